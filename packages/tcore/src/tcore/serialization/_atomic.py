"""Replacing a file so that, whenever the process or the machine stops, one version is whole."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from typing import IO


def _open_nameless(folder: int) -> IO[bytes] | None:
    """A file that vanishes with the process, where the system and the file system have them."""
    try:
        return open(os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666, dir_fd=folder), "w+b")
    except (AttributeError, OSError):
        return None


def _create(name: str, folder: int) -> IO[bytes]:
    return open(os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666, dir_fd=folder), "wb")


def _finish(file: IO[bytes], mode: int | None) -> None:
    file.flush()
    if mode is not None:
        with contextlib.suppress(OSError):  # not every file system has modes
            os.fchmod(file.fileno(), stat.S_IMODE(mode))
    os.fsync(file.fileno())


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the place and the permissions of `path` if the block succeeds."""
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):  # a pipe or a device cannot be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    if mode is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    parent, name = os.path.split(os.path.realpath(path))
    if not os.path.isdir(parent):
        raise RuntimeError(f"save: the folder {parent} does not exist")
    draft, folder = f".{name[:40]}.{os.urandom(8).hex()}.tmp", os.open(parent, os.O_RDONLY)
    try:
        nameless = _open_nameless(folder)
        with nameless or _create(draft, folder) as file:
            yield file
            _finish(file, mode)
            if nameless:
                try:
                    os.link(f"/proc/self/fd/{file.fileno()}", draft, dst_dir_fd=folder)
                except OSError:  # there is no /proc
                    with _create(draft, folder) as copy:
                        file.seek(0)
                        shutil.copyfileobj(file, copy)
                        _finish(copy, mode)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        with contextlib.suppress(OSError):  # not every file system can sync a folder
            os.fsync(folder)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise
    finally:
        os.close(folder)
