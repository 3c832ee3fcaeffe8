"""Launching the package's CUDA kernels from Python."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import tcore
from tcuda import _C

THREADS = 256
TemplateArgument = tcore.dtype | bool | int | str
# A tensor passes its address, and None a null one. An int is an int64_t and a float a double. Bytes
# are a struct, from `layout` or `number`.
Argument = tcore.Tensor | bool | int | float | bytes | None

layout, number = _C.layout, _C.number


def widened(dtype: tcore.dtype) -> tcore.dtype:
    """The dtype that sums are kept in: float32 for the halves."""
    return tcore.float32 if dtype in (tcore.float16, tcore.bfloat16) else dtype


def _source_of(argument: TemplateArgument) -> str:
    if isinstance(argument, tcore.dtype):
        name = str(argument).rpartition(".")[2]
        return name if name == "bool" else f"tc::{name}_t"
    return f"tc::{argument}" if isinstance(argument, str) else str(argument).lower()


class Kernel:
    """One instance of a kernel, which is compiled at its first launch."""

    def __init__(self, file: str, name: str, arguments: Sequence[TemplateArgument]) -> None:
        listed = f"<{', '.join(map(_source_of, arguments))}>" if arguments else ""
        self._native = _C.Kernel(file, name + listed, "")

    def launch(
        self,
        blocks: Sequence[int],
        threads: Sequence[int],
        *arguments: Argument,
        shared_bytes: int = 0,
    ) -> None:
        self._native.launch(blocks, threads, shared_bytes, *arguments)

    def for_each(self, count: int, *arguments: Argument) -> None:
        """Launch a kernel that loops over `each(count)`."""
        self.launch([_C.blocks_for(count)], [THREADS], *arguments)


@functools.lru_cache(maxsize=None, typed=True)
def kernel(file: str, name: str, *template_arguments: TemplateArgument) -> Kernel:
    return Kernel(file, name, template_arguments)
