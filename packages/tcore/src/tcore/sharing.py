"""Memory that several processes map. It has no name, so it goes with the last one to use it."""

from __future__ import annotations

import contextlib
import errno
import os
import resource
import threading
from collections.abc import Iterator

from tcore import _C
from tcore._dtype import strided
from tcore._tensor import Tensor

__all__ = ["descriptor_room", "is_sent_as_storage", "map_memory", "new_memory"]

_LAST_FEW = range(32, 64, 13)


def new_memory(nbytes: int) -> int:
    """Return the descriptor of a new anonymous file of zeros, for the caller to close.

    On Linux it lies in memory, and the size of /dev/shm does not limit it.
    """
    with descriptor_room():
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("tcore")
        else:
            import tempfile

            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
    try:
        os.ftruncate(descriptor, nbytes)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def map_memory(descriptor: int, nbytes: int) -> Tensor:
    """The first `nbytes` of a file as a uint8 tensor, which holds no descriptor open.

    >>> import os
    >>> descriptor = tcore.sharing.new_memory(2)
    >>> first, second = (tcore.sharing.map_memory(descriptor, 2) for _ in range(2))
    >>> os.close(descriptor)
    >>> first[0] = 7
    >>> second.tolist()
    [7, 0]
    """
    return _C.bytes_of_file(descriptor, nbytes, False)


def is_sent_as_storage(tensor: Tensor) -> bool:
    """Whether a storage, a class and attributes describe it. Other tensors pickle themselves."""
    cls = type(tensor)
    return (
        cls.__reduce_ex__ is Tensor.__reduce_ex__
        and cls.__torch_dispatch__ is Tensor.__torch_dispatch__
        and tensor.layout is strided
    )


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


@contextlib.contextmanager
def descriptor_room() -> Iterator[None]:
    """Raise the soft limit on open files if it is near, and explain running out in the block."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The system gives out the lowest free number, so a high one in use means that few are left.
    if soft != hard and any(_is_open(max(0, soft - left)) for left in _LAST_FEW):
        wanted = 2 * soft + _LAST_FEW.stop
        soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    try:
        yield
    except OSError as error:
        if error.errno != errno.EMFILE:
            raise
        raise OSError(
            errno.EMFILE,
            f"Too many open files: this process may have {soft} file descriptors, and each shared"
            " storage and each loader worker holds some. Raise the limit (ulimit -n), or keep"
            " clones of shared tensors instead of the tensors",
        ) from None


def move_to_shared_memory(flat: Tensor) -> None:
    """Move a CPU storage, given as a tensor of all its bytes, unless it is empty or shared."""
    if not flat.numel() or _C.shared_descriptor(flat) >= 0:
        return
    # A queue pickles on a thread of its own, while a kernel may be reading the old memory.
    in_use = threading.current_thread() is not threading.main_thread()
    with descriptor_room():
        descriptor = new_memory(flat.numel())
        try:
            _C.move_to_file(flat, descriptor, in_use)
        finally:
            os.close(descriptor)
