"""`load_state_dict_from_url`: checkpoints cached by URL, under the names that PyTorch uses."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import re
import zipfile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit

import tcore
from thub import _archives, _cache, _download

if TYPE_CHECKING:
    from tcore.serialization import MAP_LOCATION

HASH_IN_NAME = re.compile(r"-([a-f0-9]+)\.")
_DAMAGE = (RuntimeError, EOFError, pickle.UnpicklingError)


class _Unzipped(io.BytesIO):
    name: str


def _contents(path: Path, origin: str) -> Path | IO[bytes]:
    """The checkpoint itself: `path`, or the one file that it is a zip archive of."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return path
    try:
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/data.pkl") for name in archive.namelist()):
                return path
            files = _archives.checked_files(archive, path, origin)
            files = [entry for entry in files if not entry.filename.startswith("__MACOSX/")]
            if len(files) != 1:
                raise RuntimeError(f"{origin} is a zip archive of {len(files)} files, not of one")
            unzipped = _Unzipped(archive.read(files[0]))
    except _archives.DAMAGE as error:
        raise RuntimeError(f"{origin} is truncated or corrupted ({error})") from None
    unzipped.name = origin
    return unzipped


def _validate(path: Path, origin: str, weights_only: bool) -> None:
    """Raise if the file is damaged. One that only needs more trust, or a GPU, is sound."""
    try:
        with contextlib.suppress(ValueError):  # the tar format, which has to be loaded
            if tcore.serialization.get_unsafe_globals_in_checkpoint(_contents(path, origin)):
                if zipfile.is_zipfile(path):
                    with zipfile.ZipFile(path) as archive:
                        if any(entry.CRC for entry in archive.infolist()) and archive.testzip():
                            raise RuntimeError(f"{origin} is corrupted: a checksum is wrong")
                return
        tcore.load(_contents(path, origin), "cpu", weights_only=weights_only, mmap=False)
    except _DAMAGE as error:
        raise type(error)(str(error).replace(str(path), origin)) from None


def _place_of(url: str, folder: Path, name: str) -> Path:
    """The first URL to ask for a name gets it; another with the same name gets a subfolder."""
    owner = _cache.read_note(_cache.beside(folder / name, "url")).get("url")
    is_taken = owner not in (None, _cache.digest(url)) and (folder / name).exists()
    aside = folder / _cache.digest(url) / name
    return aside if is_taken or aside.exists() else folder / name


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: MAP_LOCATION = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """`tcore.load` of the file at `url`, which is downloaded once. It may be zipped.

    With `check_hash`, the file's name must be like ``model-1a2b3c4d.pt``, with the start of its
    SHA-256. Only a whole, valid checkpoint is cached, and a damaged one is fetched again.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tcore.save({"bias": tcore.ones(2)}, path := pathlib.Path(folder, "model.pt"))
    ...     thub.load_state_dict_from_url(path.as_uri(), f"{folder}/cache", progress=False)
    {'bias': tensor([1., 1.])}
    """
    folder = Path(_cache.get_dir(), "checkpoints") if model_dir is None else Path(model_dir)
    name, origin = file_name or urlsplit(url).path.rpartition("/")[2], _download.shown(url)
    if not file_name and not _archives.is_inside(name):
        raise ValueError(f"load_state_dict_from_url: {origin} names no file; pass file_name")
    hashes = HASH_IN_NAME.findall(name) if check_hash else [None]
    if not hashes:
        raise ValueError(
            f"load_state_dict_from_url: check_hash needs a name like model-1a2b3c4d.pt, not {name}"
        )
    prefix = max(hashes, key=lambda text: len(text or ""))  # "net-b0.v2-1a2b3c4d.pt"

    def validate(path: Path) -> None:
        _download.check_hash(path, prefix, url)
        _validate(path, origin, weights_only)

    def read(path: Path) -> Any:
        return tcore.load(_contents(path, origin), map_location, weights_only=weights_only)

    def claim(path: Path) -> None:
        _cache.write_json(_cache.beside(path, "url"), {"url": _cache.digest(url)})

    def is_sound(path: Path) -> bool:
        with contextlib.suppress(FileNotFoundError, *_DAMAGE):
            validate(path)
            return True
        return False

    if (path := _place_of(url, folder, name)).exists():
        with contextlib.suppress(*_DAMAGE):  # found again, and dealt with, below
            _download.check_hash(path, prefix, url)
            result = read(path)
            if _place_of(url, folder, name) == path:  # another URL may just have taken the name
                with contextlib.suppress(OSError):  # the cache may be read-only
                    if not _cache.beside(path, "url").exists():  # PyTorch or the user put it there
                        claim(path)
                return result
    with _cache.locked(folder / name):
        if not is_sound(path := _place_of(url, folder, name)):
            claim(path)
            _download.download(url, path, progress, validate)
    return read(path)
