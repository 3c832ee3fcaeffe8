"""Teach a pretrained ResNet your own classes. Needs Pillow and tdata.

    python examples/finetune.py pictures/ --out my-model
    python examples/classify.py new.jpg --repo my-model --source local

`pictures/` has a folder for each class. A fifth of the pictures is held out, and is used only
once, for the figure on the last line.
"""

import argparse
from dataclasses import replace

from tqdm import tqdm

import tcore
import tdata
import thub
import tnn
import tnn.functional as F

# Early layers find edges and textures, which serve any task, so the rest of the model is frozen.
RATES = {"layer3": 3e-5, "layer4": 1e-4, "fc": 3e-3}


def train(model: tnn.Module, loader: tdata.DataLoader, epochs: int) -> None:
    model.requires_grad_(False)
    groups = [
        {"params": model.get_submodule(name).requires_grad_().parameters(), "lr": rate}
        for name, rate in RATES.items()
    ]
    optimizer = tnn.optim.AdamW(groups)
    model.eval()  # batch norm keeps ImageNet's statistics: a few pictures would give worse ones
    for epoch in range(epochs):
        for images, labels in (bar := tqdm(loader, f"epoch {epoch + 1}")):
            loss = F.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            bar.set_postfix(loss=f"{loss.item():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--repo", default="timm/resnet18.a1_in1k")
    parser.add_argument("--out", default="finetuned", help="the folder to save the model in")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    tcore.manual_seed(args.seed)
    classes = tdata.ImageFolder(args.folder).classes
    model = thub.load(args.repo, "resnet", num_classes=len(classes))
    model.labels = classes
    # The saved model then prepares new pictures as ImageFolder prepared these.
    recipe = model.preprocessing = replace(model.preprocessing, interpolation="bilinear")
    options = {"resize": recipe.shorter_side, "crop": recipe.size}
    options |= {"mean": recipe.mean, "std": recipe.std}
    varied = tdata.ImageFolder(args.folder, random_crop=True, random_flip=True, **options)
    order = tcore.randperm(len(varied)).tolist()
    cut = len(order) // 5
    training = tdata.Subset(varied, order[cut:])
    held_out = tdata.Subset(tdata.ImageFolder(args.folder, **options), order[:cut])
    train(model, tdata.DataLoader(training, batch_size=16, shuffle=True), args.epochs)
    thub.save_pretrained(model, args.out)

    with tcore.no_grad():
        batches = tdata.DataLoader(held_out, batch_size=16)
        right = sum((model(x).argmax(1) == y).sum().item() for x, y in batches)
    print(f"right on {right} of {len(held_out)} held-out pictures")


if __name__ == "__main__":
    main()
