"""ResNet: He et al., "Deep Residual Learning for Image Recognition" (2015)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tnn
from tcore import Tensor
from thub.models._config import MAX_LAYERS, Config
from thub.models._model import Model, renamed

# The blocks in each stage, and whether they are bottlenecks: table 1 of the paper.
DEPTHS = {
    "resnet18": ((2, 2, 2, 2), False),
    "resnet34": ((3, 4, 6, 3), False),
    "resnet50": ((3, 4, 6, 3), True),
    "resnet101": ((3, 4, 23, 3), True),
    "resnet152": ((3, 8, 36, 3), True),
}


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> tnn.Conv2d:
    conv = tnn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    tnn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv


class ResidualBlock(tnn.Module):
    """Two 3x3 convolutions, or a bottleneck of three, added to the input.

    The bottleneck strides in its 3x3 convolution, as published weights expect ("v1.5").
    """

    def __init__(self, inputs: int, outputs: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.bottleneck = bottleneck
        inner = outputs // 4 if bottleneck else outputs
        self.conv1 = _conv(inputs, inner, 1) if bottleneck else _conv(inputs, inner, 3, stride)
        self.bn1 = tnn.BatchNorm2d(inner)
        self.conv2 = _conv(inner, inner, 3, stride if bottleneck else 1)
        self.bn2 = tnn.BatchNorm2d(inner)
        if bottleneck:
            self.conv3 = _conv(inner, outputs, 1)
            self.bn3 = tnn.BatchNorm2d(outputs)
        self.downsample = tnn.Sequential()
        if stride != 1 or inputs != outputs:
            self.downsample.extend([_conv(inputs, outputs, 1, stride), tnn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        if self.bottleneck:
            y = self.bn3(self.conv3(y.relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNet(Model):
    """Images (batch, channels, height, width) to logits, or with no classes to pooled features.

    Stage `i` is ``layer{i + 1}``, with ``depths[i]`` blocks and ``widths[i]`` output channels.

    >>> thub.models.ResNet([1, 1], [8, 16], num_classes=5)(tcore.ones(2, 3, 32, 32)).shape
    tcore.Size([2, 5])
    """

    def __init__(
        self,
        depths: Sequence[int],
        widths: Sequence[int] | None = None,
        bottleneck: bool = False,
        num_classes: int = 1000,
        channels: int = 3,
        stem_width: int = 64,
    ) -> None:
        super().__init__(locals())
        widths = widths or [(256 if bottleneck else 64) << i for i in range(len(depths))]
        if len(widths) != len(depths) or min(depths, default=0) < 1:
            raise ValueError(f"ResNet: the depths {depths} do not go with the widths {widths}")
        self.conv1 = _conv(channels, stem_width, 7, 2)
        self.bn1 = tnn.BatchNorm2d(stem_width)
        self.maxpool = tnn.MaxPool2d(3, 2, padding=1)
        self.width = stem_width
        for i, (depth, width) in enumerate(zip(depths, widths, strict=True)):
            first = ResidualBlock(self.width, width, 2 if i else 1, bottleneck)
            rest = (ResidualBlock(width, width, 1, bottleneck) for _ in range(depth - 1))
            self.add_module(f"layer{i + 1}", tnn.Sequential(first, *rest))
            self.width = width
        self.replace_head(num_classes)

    def replace_head(self, num_classes: int) -> None:
        self.fc = self._new_head(self.width, num_classes)

    def forward(self, images: Tensor) -> Tensor:
        x = self.maxpool(self.bn1(self.conv1(images)).relu_())
        for i in range(len(self.options["depths"])):
            x = getattr(self, f"layer{i + 1}")(x)
        logits: Tensor = self.fc(x.mean((2, 3)))
        return logits

    @staticmethod
    def options_from(config: Config) -> dict[str, Any]:
        if "architecture" in config:  # timm's
            config.require(global_pool="avg", model_args={})
            depths, bottleneck = DEPTHS[config.choice("architecture", DEPTHS, None)]
            classes = 0 if config.get("num_classes") == 0 else config.size("num_classes", 1000)
            return {"depths": depths, "bottleneck": bottleneck, "num_classes": classes}
        config.require(
            hidden_act="relu", downsample_in_first_stage=False, downsample_in_bottleneck=False
        )
        kind = config.architecture(["ResNetModel", "ResNetForImageClassification"])
        layer = config.choice("layer_type", ["basic", "bottleneck"], "bottleneck")
        return {
            "depths": config.sizes("depths", [3, 4, 6, 3], MAX_LAYERS),
            "widths": config.sizes("hidden_sizes", [256, 512, 1024, 2048]),
            "bottleneck": layer == "bottleneck",
            "num_classes": 0 if kind == "ResNetModel" else config.class_count(),
            "channels": config.size("num_channels", 3),
            "stem_width": config.size("embedding_size", 64),
        }

    @staticmethod
    def adapt(weights: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        rules = {  # timm's names are ours already
            r"^resnet\.": "",
            r"^embedder\.embedder": "layer.0",
            r"^encoder\.stages\.(\d+)\.layers": lambda m: f"layer{int(m[1]) + 1}",
            r"layer\.(\d)\.convolution": lambda m: f"conv{int(m[1]) + 1}",
            r"layer\.(\d)\.normalization": lambda m: f"bn{int(m[1]) + 1}",
            r"shortcut\.convolution": "downsample.0",
            r"shortcut\.normalization": "downsample.1",
            r"^classifier\.1": "fc",
        }
        return renamed(weights, rules)


def _named(name: str) -> Callable[..., ResNet]:
    def build(num_classes: int = 1000, channels: int = 3) -> ResNet:
        depths, bottleneck = DEPTHS[name]
        return ResNet(depths, None, bottleneck, num_classes, channels)

    build.__name__ = build.__qualname__ = name
    build.__doc__ = f"An untrained ResNet-{name.removeprefix('resnet')}."
    return build


resnet18, resnet34, resnet50, resnet101, resnet152 = map(_named, DEPTHS)
