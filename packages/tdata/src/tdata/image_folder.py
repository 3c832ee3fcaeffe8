"""A folder of images with one subfolder for each class. It needs Pillow."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import tcore
from tcore import Tensor
from tdata.dataset import Dataset
from tdata.shared_list import SharedList

if TYPE_CHECKING:
    from PIL.Image import Image

_EXTENSIONS = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"),
    *(".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"),
}
# What archivers, Windows and file servers leave in folders.
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

Size = int | tuple[int, int]


def _pillow() -> Any:
    try:
        import PIL.Image
        import PIL.ImageOps
    except ModuleNotFoundError as error:
        error.add_note("ImageFolder needs Pillow: pip install './packages/tdata[images]'")
        raise
    return PIL


def _visible(folder: str | Path) -> list[os.DirEntry[str]]:
    """In an order that does not depend on how the file system spells accents."""
    with os.scandir(folder) as entries:
        kept = [e for e in entries if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS]
    return sorted(kept, key=lambda entry: unicodedata.normalize("NFC", entry.name))


def _images_under(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads in a circle
        return
    entries = _visible(folder)
    for entry in entries:
        if os.path.splitext(entry.name)[1].lower() in _EXTENSIONS and not entry.is_dir():
            yield entry.path
    for entry in entries:
        if entry.is_dir():
            yield from _images_under(entry.path, above | {real})


def _read_rgb(path: str) -> Image:
    """The image as a viewer shows it: upright, and on white where it is transparent."""
    pillow = _pillow()
    try:
        with pillow.Image.open(path) as opened:
            image: Image = pillow.ImageOps.exif_transpose(opened)
        if image.mode == "F":
            raise ValueError("its pixels are floating-point numbers, which have no set range")
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip at 255
            levels = np.asarray(image).clip(0, 65535) / 257
            image = pillow.Image.fromarray(levels.round().astype(np.uint8))
        if image.has_transparency_data:
            white = pillow.Image.new("RGBA", image.size, "white")
            image = pillow.Image.alpha_composite(white, image.convert("RGBA"))
        return image if image.mode == "RGB" else image.convert("RGB")
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise OSError(f"ImageFolder: cannot read the image {path!r}: {error}") from error


def _check_size(name: str, size: Size | None) -> None:
    sides = [size] if isinstance(size, int) else size
    if sides is not None and not (
        (isinstance(size, int) or len(sides) == 2)
        and all(isinstance(side, int) and side > 0 for side in sides)
    ):
        raise ValueError(f"ImageFolder: {name} must be a positive int or two, not {size!r}")


def _per_channel(name: str, values: float | Sequence[float]) -> Tensor:
    tensor = tcore.tensor(values, dtype=tcore.float32, device="cpu")
    if tensor.numel() not in (1, 3):
        raise ValueError(f"ImageFolder: {name} must be one number or three, not {values!r}")
    return tensor.view(-1, 1, 1)


class ImageFolder(Dataset[tuple[Any, int]]):
    """The images under `root/<class>/`, as float32 RGB of shape (3, height, width), with labels.

    These steps apply in order. Random ones draw from tcore's default generator.

    - `resize`: the length of the shorter side, or (height, width).
    - `crop`: the side of a square, or (height, width); central, unless `random_crop`.
    - `random_flip`: mirror half of the images from left to right.
    - `mean` and `std`: `(x - mean) / std`, for `x` from 0 to 1; one number, or one for each colour.
    - `transform`: any function of the resulting tensor.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        resize: Size | None = None,
        crop: Size | None = None,
        random_crop: bool = False,
        random_flip: bool = False,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        transform: Callable[[Tensor], Any] | None = None,
    ) -> None:
        _pillow()
        _check_size("resize", resize)
        _check_size("crop", crop)
        if random_crop and crop is None:
            raise ValueError("ImageFolder: random_crop needs a size in crop")
        self.root = Path(root).expanduser()
        self.resize, self.crop = resize, (crop, crop) if isinstance(crop, int) else crop
        self.random_crop, self.random_flip, self.transform = random_crop, random_flip, transform
        self.mean, self.std = _per_channel("mean", mean), _per_channel("std", std)
        if not self.std.all():
            raise ValueError(f"ImageFolder: std must not be zero, but is {std!r}")

        # A folder without images keeps its number, so that labels agree between splits.
        folders = [entry for entry in _visible(self.root) if entry.is_dir()]
        self.classes = [unicodedata.normalize("NFC", folder.name) for folder in folders]
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        samples = [
            (path, label)
            for label, folder in enumerate(folders)
            for path in _images_under(folder.path)
        ]
        if not samples:
            raise FileNotFoundError(
                f"ImageFolder: found no images in the subfolders of {str(self.root)!r};"
                " each class needs a folder of its own, as in cat/1.jpg"
            )
        self.samples = SharedList(samples)
        self.targets = [label for _, label in samples]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, label = self.samples[index]
        pixels = tcore.from_numpy(np.asarray(self._cropped(self._resized(_read_rgb(path)), path)))
        if self.random_flip and tcore.rand((), device="cpu") < 0.5:
            pixels = pixels.flip(1)
        image = (
            pixels.permute(2, 0, 1).contiguous().float().div_(255).sub_(self.mean).div_(self.std)
        )
        return image if self.transform is None else self.transform(image), label

    def _resized(self, image: Image) -> Image:
        if self.resize is None:
            return image
        if isinstance(self.resize, int):
            width, height = (side * self.resize // min(image.size) for side in image.size)
        else:
            height, width = self.resize
        return image.resize((width, height), _pillow().Image.Resampling.BILINEAR)

    def _cropped(self, image: Image, path: str) -> Image:
        if self.crop is None:
            return image
        height, width = self.crop
        spare = image.height - height, image.width - width
        if min(spare) < 0:
            raise ValueError(
                f"ImageFolder: cannot crop {self.crop} from the {(image.height, image.width)} of"
                f" {path!r}; use resize"
            )
        if self.random_crop:
            top, left = (int(tcore.randint(room + 1, (), device="cpu")) for room in spare)
        else:
            top, left = (round(room / 2) for room in spare)
        return image.crop((left, top, left + width, top + height))
