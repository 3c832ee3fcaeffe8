"""Where downloads are kept, and how processes share that folder. docs/thub.md has its layout."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_chosen: str | None = None


def home() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.expanduser(os.environ.get("TORCH_HOME") or os.path.join(cache, "torch"))


def get_dir() -> str:
    """The cache's folder: what `set_dir` chose, or the one that PyTorch uses.

    >>> thub.get_dir().endswith("hub")
    True
    """
    return os.path.join(home(), "hub") if _chosen is None else _chosen


def set_dir(d: str | os.PathLike[str]) -> None:
    """Choose the cache's folder. Files from Hugging Face stay in that library's own cache."""
    global _chosen
    _chosen = os.path.expanduser(d)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other threads and processes from making `path`. A process that dies lets go."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(beside(path, "lock")):
        yield


def write_json(path: Path, value: object) -> None:
    """Readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = beside(path, uuid.uuid4().hex)
    try:
        draft.write_text(json.dumps(value, indent=1) + "\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_note(path: Path) -> dict[str, Any]:
    """One of the cache's own JSON files. One that is missing or damaged says nothing."""
    try:
        note = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return note if isinstance(note, dict) else {}
