"""Arguments with which tests can call any pointwise entry.

Under an entry's `samples`, an argument may be given a range `[low, high]`, or be `bool` or
`zero_dimensional`. The default range is from -2 to 2.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.entry import Entry
from codegen.schema import load_schema
from codegen.signature import Argument

_NUMBERS = {"Scalar": 1.5, "float": 0.25, "int": 1, "bool": True}
_KINDS = {"b": "bool", "i": "integer", "u": "integer", "f": "floating", "c": "complex"}


def pointwise_entries() -> list[Entry]:
    return [entry for entry in load_schema().entries if entry.pointwise]


def supports(entry: Entry, dtype: str) -> bool:
    """Whether every operand may have this NumPy dtype."""
    if entry.pointwise.get("rule") == "complex":
        return np.dtype(dtype).kind == "f"
    return _KINDS[np.dtype(dtype).kind] in entry.pointwise["dtypes"]


def _array(
    domain: Any, shape: tuple[int, ...], dtype: str, random: np.random.Generator
) -> NDArray[Any]:
    if domain == "zero_dimensional":
        domain, shape = None, ()
    if domain == "bool" or dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if np.dtype(dtype).kind in "iu":
        return np.asarray(random.integers(1, 8, shape), dtype)
    low, high = domain or (-2, 2)
    values = np.asarray(random.uniform(low, high, shape), dtype)
    if values.dtype.kind == "c":
        values.imag = random.uniform(0.1, 0.5, shape)
    return values


def _number(argument: Argument, dtype: str) -> object:
    if argument.type.base == "Scalar" and np.dtype(dtype).kind in "biu":
        return 1 if dtype == "bool" else 2
    # Two limits must differ, so one with a negative default keeps it.
    return argument.default_value if argument.default == "-1" else _NUMBERS[argument.type.base]


def sample_calls(entry: Entry, shape: tuple[int, ...], dtype: str) -> Iterator[dict[str, object]]:
    """Keyword arguments, with arrays for tensors: a set for each choice of the string."""
    random = np.random.default_rng(0)
    for choice in entry.pointwise.get("choices", [None]):
        call: dict[str, object] = {}
        for argument in entry.op.arguments:
            if argument.type.base == "Tensor":
                domain = entry.samples.get(argument.name)
                call[argument.name] = _array(domain, shape, dtype, random)
            else:
                is_string = argument.type.base == "str"
                call[argument.name] = choice if is_string else _number(argument, dtype)
        yield call
