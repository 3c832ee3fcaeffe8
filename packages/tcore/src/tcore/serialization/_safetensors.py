"""Reading safetensors: the length of a JSON header as 8 bytes, the header, then the data."""

from __future__ import annotations

import functools
import json
import math
from typing import Any

import tcore
from tcore import _C, Tensor
from tcore.serialization._records import Source
from tcore.serialization._settings import MAX_HEADER_BYTES

_DTYPES = {
    **{f"{kind[0].upper()}{n}": f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}


def _naturals(values: Any) -> list[int]:
    if not isinstance(values, list) or not all(type(n) is int and 0 <= n < 2**63 for n in values):
        raise ValueError(f"{str(values)[:60]} is no list of sizes")
    return values


def _describe(entry: Any) -> tuple[int, int, tcore.dtype, list[int]]:
    dtype = vars(tcore).get(_DTYPES.get(entry["dtype"], ""))
    if dtype is None:
        raise NotImplementedError(f"load: tcore lacks the safetensors dtype {entry['dtype']!r}")
    shape, (begin, end) = _naturals(entry["shape"]), _naturals(entry["data_offsets"])
    if len(shape) > 64 or math.prod(n or 1 for n in shape) >= 2**60:
        raise ValueError("a shape is too large")
    if math.prod(shape) * dtype.itemsize != end - begin:
        raise ValueError(f"{end - begin} bytes are not {shape} of {dtype}")
    return begin, end, dtype, shape


def load(source: Source) -> dict[str, Tensor]:
    length = int.from_bytes(source.read(source.start, 8), "little")
    if length > MAX_HEADER_BYTES:
        raise RuntimeError(
            f"load: {source.name} claims a safetensors header of {length} bytes, which is past"
            f" the limit of {MAX_HEADER_BYTES}"
        )
    base, text = source.start + 8 + length, source.read(source.start + 8, length)
    try:
        entries = json.loads(text).items()
        header = {name: _describe(entry) for name, entry in entries if name != "__metadata__"}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise source.corrupted(f"its safetensors header is malformed ({error})") from None
    covered = 0
    for begin, end in sorted(entry[:2] for entry in header.values()):
        if begin != covered:
            raise source.corrupted(f"its tensors overlap or leave a gap at byte {base + begin}")
        covered = end
    if base + covered != source.end:
        raise source.corrupted(f"it has {source.end} bytes, and its header says {base + covered}")
    tensors = {}
    for name, (begin, end, dtype, shape) in header.items():
        fetch = functools.partial(source.fetch, base + begin, end - begin)
        storage = source.storage(name, dtype, "cpu", end - begin, "little", fetch).untyped()
        strides = [math.prod(n or 1 for n in shape[d + 1 :]) for d in range(len(shape))]
        tensors[name] = _C.tensor_over(storage, dtype, shape, strides, 0)
    return tensors
