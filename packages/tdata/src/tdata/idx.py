"""IDX files, the format of MNIST and Fashion-MNIST."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tcore
from tcore import Tensor
from tdata.dataset import Dataset

# A file is two zero bytes, one of these codes, the rank, the sizes and the data, all big-endian.
_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: str | os.PathLike[str]) -> Tensor:
    """The tensor in an IDX file, which may be gzipped whatever its name."""
    import gzip
    import zlib

    name = f"read_idx: {os.fspath(path)!r}"
    data = Path(path).expanduser().read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"{name} is a damaged gzip file: {error}") from None
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _DTYPES:
        raise ValueError(f"{name} is not an IDX file: it starts with {data[:16]!r}")
    kind, start = np.dtype(_DTYPES[data[2]]), 4 + 4 * data[3]
    if len(data) < start:
        raise ValueError(f"{name} is damaged: it ends inside its header")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    if (needed := math.prod(shape) * kind.itemsize) != len(data) - start:
        raise ValueError(
            f"{name} is damaged: the shape {shape} needs {needed} bytes of data, and it has"
            f" {len(data) - start}"
        )
    values = np.frombuffer(data, kind, offset=start).astype(kind.newbyteorder("="))
    return tcore.from_numpy(values).view(shape)


def _find(root: Path, train: bool, part: str) -> Path:
    """The names vary: a dot for the last dash after some unpackers, a prefix in EMNIST."""
    splits = ("train",) if train else ("t10k", "test")
    endings = tuple(
        f"{split}-{part}{mark}idx{rank}-ubyte"
        for split in splits
        for mark in "-."
        for rank in "123"
    )
    found = {}
    for path in sorted(root.iterdir(), reverse=True):
        name = path.name.lower().removesuffix(".gz")
        if name.endswith(endings) and not name.startswith(".") and path.is_file():
            found[name.replace(".", "-")] = path
    if not found:
        wanted = f"{splits[0]}-{part}-idx{3 if part == 'images' else 1}-ubyte"
        raise FileNotFoundError(f"IdxDataset: {str(root)!r} has no {wanted} or {wanted}.gz")
    if len(found) > 1:
        raise ValueError(f"IdxDataset: {str(root)!r} holds several data sets: {sorted(found)}")
    return found.popitem()[1]


class IdxDataset(Dataset[tuple[Any, int]]):
    """A folder with the four files of MNIST, or of a data set in its form.

    A sample is a float32 image of shape (1, height, width), and its label. Bytes are scaled to lie
    from 0 to 1. `data` and `targets` hold the files' contents.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        train: bool = True,
        transform: Callable[[Tensor], Any] | None = None,
    ) -> None:
        self.root, self.train, self.transform = Path(root).expanduser(), train, transform
        images, labels = _find(self.root, train, "images"), _find(self.root, train, "labels")
        self.data, self.targets = read_idx(images), read_idx(labels).long()
        if self.data.ndim != 3 or self.targets.shape != self.data.shape[:1]:
            raise ValueError(
                f"IdxDataset: expected images and one label for each, but {str(images)!r} has shape"
                f" {tuple(self.data.shape)} and {str(labels)!r} has {tuple(self.targets.shape)}"
            )

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        pixels = self.data[index].unsqueeze(0)
        image = pixels.to(tcore.float32, copy=True)
        if pixels.dtype is tcore.uint8:
            image /= 255
        return image if self.transform is None else self.transform(image), int(self.targets[index])
