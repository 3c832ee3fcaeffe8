"""How a model's inputs were prepared when it was trained."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tcore
from thub.models._config import Config

_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")  # by Pillow's numbers


@dataclass(frozen=True)
class TextPreprocessing:
    """`tokenizer` names the repository that holds the tokenizer's files."""

    tokenizer: str
    max_length: int
    pad_token_id: int | None = None
    bos_token_id: int | None = None
    eos_token_id: int | None = None


@dataclass(frozen=True)
class ImagePreprocessing:
    """Resize, keep the centre `size` (height, width), scale to 0..1 and normalise.

    `shorter_side` is what that side is resized to; with None the picture is squeezed to `size`.
    A margin that ends in a half is rounded to even, as in timm, or without `rounds_margin` down.
    Call it with a path or a Pillow image, to get a tensor of shape (channels, height, width).

    >>> from PIL import Image
    >>> thub.models.ImagePreprocessing((2, 2), 4)(Image.new("RGB", (9, 6))).shape
    tcore.Size([3, 2, 2])
    """

    size: Sequence[int] = (224, 224)
    shorter_side: int | None = 256
    interpolation: str = "bilinear"
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    rounds_margin: bool = True

    def __post_init__(self) -> None:
        for name in "size", "mean", "std":
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if self.interpolation not in _FILTERS:
            raise ValueError(f"interpolation is one of {_FILTERS}, not {self.interpolation!r}")

    def __call__(self, image: Any) -> tcore.Tensor:
        import numpy as np

        try:
            from PIL import Image, ImageOps
        except ModuleNotFoundError as error:
            error.add_note("Reading pictures needs Pillow: pip install pillow")
            raise
        if isinstance(image, (str, os.PathLike)):
            with Image.open(image) as opened:
                image = ImageOps.exif_transpose(opened)
        if not isinstance(image, Image.Image):
            raise TypeError(f"expected a path or a Pillow image, not {type(image).__name__}")
        (height, width), side = self.size, self.shorter_side
        resized = [n * side // min(image.size) for n in image.size] if side else [width, height]
        image = image.convert("L" if len(self.mean) == 1 else "RGB")
        image = image.resize(tuple(resized), _FILTERS.index(self.interpolation))
        margins = (image.width - width) / 2, (image.height - height) / 2
        left, top = (round(m) if self.rounds_margin else int(m) for m in margins)
        pixels = np.array(image.crop((left, top, left + width, top + height)), np.float32) / 255
        pixels = (np.atleast_3d(pixels) - self.mean) / self.std
        return tcore.tensor(pixels.transpose(2, 0, 1).copy(), dtype=tcore.get_default_dtype())

    @classmethod
    def from_timm(cls, config: Config) -> ImagePreprocessing:
        config.require(crop_mode="center")
        size = config.sizes("input_size", [3, 224, 224])[1:]
        side = int(min(size) / (config.fraction("crop_pct", 0.875) or 1))
        interpolation = config.choice("interpolation", _FILTERS, "bicubic")
        return cls(size, side, interpolation, config["mean"], config["std"])

    @classmethod
    def from_transformers(cls, config: Config) -> ImagePreprocessing:
        config.require(
            do_resize=True, do_rescale=True, rescale_factor=1 / 255, do_center_crop=False
        )
        sizes = config.section("size") if isinstance(config.get("size"), dict) else config
        edge = sizes.size("shortest_edge", sizes.size("size", 224))
        size = sizes.size("height", edge), sizes.size("width", edge)
        crops = "crop_pct" in config or "shortest_edge" in sizes
        # ResNets there use ConvNeXt's recipe, which crops only below 384 pixels.
        side = (
            int(edge / (config.fraction("crop_pct", 0.875) or 1)) if crops and edge < 384 else None
        )
        interpolation = _FILTERS[config.choice("resample", range(len(_FILTERS)), 2)]
        mean, std = (0, 0, 0), (1, 1, 1)
        if config.get("do_normalize", True):
            mean, std = config["image_mean"], config["image_std"]
        return cls(size, side, interpolation, mean, std, rounds_margin=False)
