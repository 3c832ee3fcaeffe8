"""Unpacking zip archives that come from the network."""

from __future__ import annotations

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

MAX_ENTRIES = 200_000
MAX_EXPANSION, ALWAYS_EXPANDED_BYTES = 100, 2**28
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


def is_inside(name: str) -> bool:
    """Whether a relative path from an untrusted source stays in the folder that it is joined to."""
    path = PurePosixPath(name)
    return bool(path.parts) and not (path.is_absolute() or ".." in path.parts or "\\" in name)


def checked_files(archive: zipfile.ZipFile, path: Path, origin: str) -> list[zipfile.ZipInfo]:
    files = [entry for entry in archive.infolist() if not entry.is_dir()]
    size, expanded = path.stat().st_size, sum(entry.file_size for entry in files)
    if len(files) > MAX_ENTRIES or expanded > max(MAX_EXPANSION * size, ALWAYS_EXPANDED_BYTES):
        raise RuntimeError(
            f"{origin} expands from {size} to {expanded} bytes in {len(files)} files, which is past"
            f" the limit of {MAX_EXPANSION} times or {MAX_ENTRIES} files"
        )
    for entry in files:
        if not is_inside(entry.filename):
            raise RuntimeError(f"{origin} would write {entry.filename!r}, outside its folder")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise RuntimeError(f"{origin} has {entry.filename!r} neither stored nor deflated")
    return files


def unpack(path: Path, folder: Path, origin: str) -> None:
    """Write the archive's files under `folder`. A link becomes a file that holds its target."""
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in checked_files(archive, path, origin):
                (target := folder / entry.filename).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except DAMAGE as error:
        with path.open("rb") as file:
            is_page = file.read(64).lstrip().startswith(b"<")
        cause = "a web page (HTML)" if is_page else f"empty, truncated or corrupted ({error})"
        raise RuntimeError(f"{origin} is no zip archive: it is {cause}") from None
