"""timm, and the Python parts of torchvision."""

from functools import partial
from pathlib import Path

import timm
import timm.data
import timm.optim
import torch
import torchvision
from PIL import Image
from skimage.data import chelsea
from torch import nn
from torch.utils.data import DataLoader
from torchvision import ops, transforms, tv_tensors
from torchvision.transforms import v2

from library_cases.tiny import gradient_norms

TIMM_MODELS = {
    **{f"test_{name}": {} for name in ("byobnet", "convnext", "efficientnet_evos", "mambaout")},
    **{name: {} for name in ("test_nfnet", "test_resnet", "edgenext_xx_small", "mobilevit_xxs")},
    "test_vit3": {"img_size": 64},
    "swin_tiny_patch4_window7_224": {"img_size": 64, "embed_dim": 12, "window_size": 4},
    "eva02_tiny_patch14_224": {"img_size": 64, "patch_size": 16, "depth": 2},
    "xcit_nano_12_p16_224": {"depth": 2},
}
TIMM_OPTIMIZERS = "sgdw adabelief adafactorbv adamp adan adopt lamb lars lion lookahead_adam nadamw"
TORCHVISION_MODELS = "mobilenet_v3_small regnet_y_400mf shufflenet_v2_x0_5 squeezenet1_1"
TRANSFORMS = {
    "RandomResizedCrop": (24,),
    "RandomCrop": (32, 4),
    "RandomRotation": (30, transforms.InterpolationMode.BILINEAR),
    "RandomAffine": (20, (0.1, 0.1), (0.8, 1.2), 5, transforms.InterpolationMode.BILINEAR),
    "RandomPerspective": (0.4, 1.0),
    "ElasticTransform": (),
    "ColorJitter": (0.3, 0.3, 0.3, 0.1),
    "GaussianBlur": (5,),
    "RandomAdjustSharpness": (2, 1.0),
    "RandomAutocontrast": (1.0,),
    "RandomErasing": (1.0,),
    "Grayscale": (),
}


def _cat(step=1):
    return Image.fromarray(chelsea()[::step, ::step])


def _step(model):
    """Batch normalisation keeps its stored statistics: those of two samples magnify rounding."""
    for module in model.train().modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()
    logits = model(torch.randn(2, 3, 64, 64))
    nn.functional.cross_entropy(logits, torch.tensor([1, 3])).backward()
    return logits, gradient_norms(model)


def _timm_model(name, options):
    return _step(timm.create_model(name, num_classes=5, drop_path_rate=0.1, **options))


def _torchvision_model(name):
    return _step(torchvision.models.get_model(name, num_classes=5))


def _timm_optimizer(name):
    model, x = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 2)), torch.randn(5, 6)
    optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.02, weight_decay=0.01)
    average = timm.utils.ModelEmaV3(model, decay=0.5)
    for _ in range(7):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        average.update(model)
    return model(x), average.module(x)


def _transform(name, arguments):
    image = transforms.ToTensor()(_cat(8))
    return [getattr(version, name)(*arguments)(image) for version in (transforms, v2)]


def timm_pretrained():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        return model(prepare(_cat())[None]).softmax(1).topk(3)


def timm_features_and_augmentation():
    prepare = timm.data.create_transform(64, True, auto_augment="rand-m9", re_prob=1.0)
    batch = torch.stack([prepare(_cat(4)) for _ in range(4)])
    batch, targets = timm.data.Mixup(0.8, 1.0, num_classes=4)(batch, torch.arange(4))
    model = timm.create_model("test_resnet", features_only=True).eval()
    return targets, model(batch.contiguous(memory_format=torch.channels_last))


def image_folder_training():
    for index in range(8):
        Path(f"images/{index % 2}").mkdir(parents=True, exist_ok=True)
        _cat(4).rotate(180 * (index % 2) + index).save(f"images/{index % 2}/{index}.png")
    prepare = v2.Compose(
        [
            v2.RandomResizedCrop(32),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.5] * 3, [0.25] * 3),
        ]
    )
    data = torchvision.datasets.ImageFolder("images", prepare)
    model = torchvision.models.resnet18(num_classes=2)
    optimizer = torch.optim.SGD(model.fc.parameters(), 0.01)
    losses = []
    for x, y in DataLoader(data, 4, shuffle=True, num_workers=1):
        x, y = v2.CutMix(num_classes=2)(x, y)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    torchvision.utils.save_image(x, "grid.png", nrow=2, normalize=True)
    return losses, transforms.functional.pil_to_tensor(Image.open("grid.png"))


def bytes_are_transformed_exactly():
    image = v2.functional.to_image(_cat(4))
    steps = [
        v2.Resize((40, 50)),
        v2.Resize((40, 50), transforms.InterpolationMode.BICUBIC),
        v2.Resize((90, 130), antialias=False),
        v2.RandomEqualize(1.0),
        v2.RandomPosterize(3, 1.0),
        v2.RandomSolarize(128, 1.0),
        v2.Pad(3, padding_mode="symmetric"),
    ]
    return [step(image) for step in steps]


def boxes_and_masks():
    corners = [[2.0, 3, 20, 30], [10, 10, 40, 35]]
    sample = {
        "image": tv_tensors.Image(torch.rand(3, 40, 48)),
        "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=(40, 48)),
        "mask": tv_tensors.Mask(torch.rand(2, 40, 48) > 0.5),
        "labels": torch.tensor([1, 2]),
    }
    steps = [v2.RandomIoUCrop(), v2.RandomHorizontalFlip(1), v2.Resize((32, 32))]
    sample = v2.Compose([*steps, v2.SanitizeBoundingBoxes()])(sample)
    boxes = sample["boxes"]
    drawn = torchvision.utils.draw_bounding_boxes(sample["image"], boxes, colors="red")
    kinds = [type(value).__name__ for value in sample.values()]
    return sample, kinds, drawn, ops.generalized_box_iou(boxes, boxes + 2)


FAMILIES = {
    **{f"timm-{name}": partial(_timm_model, name, o) for name, o in TIMM_MODELS.items()},
    **{f"timm-{name}": partial(_timm_optimizer, name) for name in TIMM_OPTIMIZERS.split()},
    **{name: partial(_torchvision_model, name) for name in TORCHVISION_MODELS.split()},
    **{name: partial(_transform, name, arguments) for name, arguments in TRANSFORMS.items()},
}
