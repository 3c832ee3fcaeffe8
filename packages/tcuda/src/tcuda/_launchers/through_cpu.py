"""The native ops that the CPU computes for a GPU: the factorisations and solvers of `linalg`."""

from __future__ import annotations

import functools
from typing import Any

import tcore
from tcore.through_cpu import through_cpu
from tcuda._launchers import provides

# Each op, and how many results it has.
OPS = {
    "_cholesky": 2,
    "_householder_factor": 2,
    "_inverse": 2,
    "_ldl_factor": 3,
    "_ldl_solve": 1,
    "_lu_factor": 3,
    "_pivot_order": 1,
    "_reflect": 1,
    "_reflect_identity": 1,
    "_solve_triangular": 1,
    "_triangle_condition": 1,
}


def _launch(name: str, *given: Any) -> None:
    count = OPS[name]

    def fill(*on_cpu: Any) -> None:
        computed = getattr(tcore.ops, name)(*on_cpu[:-count])
        for result, value in zip(
            on_cpu[-count:], computed if count > 1 else [computed], strict=True
        ):
            result.copy_(value)

    through_cpu(name, fill, given[:-count], given[-count:])


for _name in OPS:
    provides(_name)(functools.partial(_launch, _name))
