"""tcuda's launchers of pointwise entries and reductions, with their expressions as CUDA source."""

from __future__ import annotations

import json
import re

from codegen import pointwise, reductions
from codegen.entry import Entry
from codegen.kernel_expressions import SPECIAL_FUNCTIONS, operands_of, parameters_of
from codegen.schema import Schema
from codegen.signature import Argument
from codegen.templating import fill

_LIMITS = {"lowest": "lowest<T>()", "highest": "highest<T>()"}


def _names(entry: Entry) -> str:
    return ", ".join(json.dumps(op.full_name) for op in (entry.op, *entry.also))


def _pointwise(entry: Entry) -> dict[str, str]:
    kernel, arguments = pointwise.kernel_of(entry), entry.op.arguments

    def positions(chosen: list[Argument]) -> str:
        return f"{len(chosen)}, {{{', '.join(str(arguments.index(a)) for a in chosen)}}}"

    is_special = SPECIAL_FUNCTIONS & set(re.findall(r"(\w+)\(", kernel.body))
    rounds = json.dumps(pointwise.rounds(entry))
    return {
        "names": _names(entry),
        "file": "special.cuh" if is_special else "pointwise.cuh",
        "source": json.dumps(fill("cuda_functor.j2", kernel=kernel, rounds=rounds)),
        "positions": f"{positions(operands_of(arguments))}, {positions(parameters_of(arguments))}",
    }


def _reduction(entry: Entry) -> dict[str, str]:
    rule = entry.reduce
    reads_truth = json.dumps(rule.get("result") == "truth")
    with entry.blamed():
        source = fill(
            "cuda_fold.j2",
            reads_truth=reads_truth,
            identity=_LIMITS.get(rule["identity"], f"T({rule['identity']})"),
            map=reductions.translate(rule.get("map", "input"), ["input"], False),
            combine=reductions.translate(rule["combine"], ["a", "b"], False),
            finish=reductions.translate(rule.get("finish", "total"), ["total", "count"], False),
        )
    return {"names": _names(entry), "source": json.dumps(source), "reads_truth": reads_truth}


def render(schema: Schema) -> dict[str, str]:
    text = fill(
        "cuda_kernels.cpp.j2",
        pointwise=[_pointwise(entry) for entry in schema.entries if entry.pointwise],
        reductions=[_reduction(entry) for entry in schema.entries if entry.reduce],
    )
    return {"generated/kernels.cpp": text}
