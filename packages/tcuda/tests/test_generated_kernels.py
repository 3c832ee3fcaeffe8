"""Every pointwise entry and reduction of the schema, against the CPU."""

import numpy as np
import pytest
from device_under_test import covers_all_dtypes
from parity import EVERY, FLOATS, check, for_dtypes, sample, with_gaps

import tcore
from codegen.pointwise_samples import sample_calls, supports
from codegen.schema import load_schema
from tcuda import _compiler

ENTRIES = load_schema().entries
AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-30, 30.0, -100.0, np.inf, -np.inf, np.nan]


def op_of(signature):
    return getattr(getattr(tcore.ops, signature.name), signature.overload)


def numpy_name(dtype):
    return "float32" if dtype == "bfloat16" else dtype


def pointwise_cases():
    for place, entry in enumerate(e for e in ENTRIES if e.pointwise):
        dtypes = [name for name in EVERY if supports(entry, numpy_name(name))]
        if not covers_all_dtypes():  # the first, and another that differs between entries
            dtypes = dict.fromkeys([dtypes[0], dtypes[-1 - place % max(len(dtypes) - 1, 1)]])
        for name in dtypes:
            yield pytest.param(entry, name, id=f"{entry.op.full_name}-{name}")


def calls(entry, name):
    for call in sample_calls(entry, (5, 7), numpy_name(name)):
        arguments = [tcore.tensor(v) if isinstance(v, np.ndarray) else v for v in call.values()]
        if name == "bfloat16":
            arguments = [
                a.bfloat16() if getattr(a, "dtype", 0) == tcore.float32 else a for a in arguments
            ]
        yield dict(zip(call, arguments, strict=True))


@pytest.mark.parametrize(("entry", "name"), list(pointwise_cases()))
def test_pointwise_ops_and_their_gradients(entry, name):
    op = op_of(entry.op)

    def by_name(arguments):
        return op(**arguments)

    has_gradient = (
        name == "float32" and entry.has_gradient and any((entry.partials or entry.vjp).values())
    )
    for call in calls(entry, name):
        try:
            op(**call)
        except (RuntimeError, TypeError) as refusal:  # by a rule of its own, on every device
            with pytest.raises(type(refusal)):
                check(by_name, call)
        else:
            differentiable = all(
                entry.partials.get(key, entry.vjp.get(key))
                for key, v in call.items()
                if getattr(v, "dtype", 0) == tcore.float32
            )
            check(by_name, call, grad=has_gradient and differentiable)


@pytest.mark.parametrize(
    "name", ["exp", "log", "sqrt", "tanh", "sigmoid", "erfinv", "round", "digamma"]
)
def test_awkward_values(name):
    for value in AWKWARD:
        check(getattr(tcore, name), tcore.tensor([value]))


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "exp",
        "log",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "acosh",
        "atanh",
    ],
)
def test_complex_functions_keep_their_branch_cuts(name):
    parts = [0.0, -0.0, 0.3, -0.3, 2.0, -2.0, 25.0, 1e-9]
    for z in (complex(a, b) for a in parts for b in parts):
        check(getattr(tcore, name), tcore.tensor([z], dtype=tcore.complex128))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((1027,), (1027,)),
        ((9, 16), (16,)),
        ((9, 16), (9, 1)),
        ((3, 1, 5), (4, 1)),
        ((), (6,)),
        ((0, 3), (3,)),
        ((2, 1) * 5, (1, 2) * 5),
        ((40000,), (1,)),
    ],
)
@for_dtypes(*FLOATS)
def test_operands_broadcast_with_any_strides(a, b, dtype):
    x, y = sample(*a, dtype=dtype), sample(*b, dtype=dtype, seed=1)
    check(tcore.sub, x, y)
    check(tcore.sub, with_gaps(x), y)
    check(lambda x: x.flatten()[1:] - x.flatten()[:-1], x)


def test_operands_of_mixed_kinds():
    x = sample(4, 6)
    check(lambda x: x * 2.5 + tcore.tensor(3), x)
    check(lambda x, n: x.half() + n, x, sample(6, dtype=tcore.int64) * 1001)
    check(lambda x: x.half().fill_(0.1) == 0.1, x)
    check(lambda x, out: tcore.add(x, x, out=out), x, with_gaps(x.double()))


@for_dtypes("float16", "bfloat16")
def test_a_number_at_which_a_function_jumps_is_rounded(dtype):
    x = tcore.tensor([0.3, -0.3, 0.6], dtype=dtype)
    check(lambda x: (x % 0.3, x.fmod(0.3), x.hardshrink(0.3)), x)


def test_a_write_may_overlap_its_operand():
    check(lambda x: x[1:].add_(x[:-1]), sample(5000))
    check(lambda x: x.mul_(x.t()), sample(40, 40))


def test_dividing_an_integer_by_zero_raises_at_the_next_wait():
    ones = tcore.ones(3, dtype=tcore.int64, device="cuda")
    with pytest.raises(RuntimeError, match="divisor of zero"):
        (ones // (ones - 1)).cpu()
    assert (ones + ones).tolist() == [2, 2, 2]


def reduction_cases():
    for entry in (e for e in ENTRIES if e.reduce):
        kinds = {"integer": "int64", "bool": "bool", "complex": "complex64"}
        names = [name for kind, name in kinds.items() if kind in entry.reduce["dtypes"]]
        if "floating" in entry.reduce["dtypes"] or entry.reduce.get("result") == "truth":
            names = [*FLOATS, *names]
        for name in names if covers_all_dtypes() else dict.fromkeys([names[0], names[-1]]):
            yield pytest.param(entry, getattr(tcore, name), id=f"{entry.op.full_name}-{name}")


@pytest.mark.parametrize(("entry", "dtype"), list(reduction_cases()))
def test_reductions_and_their_gradients(entry, dtype):
    types = {argument.name: argument.type for argument in entry.op.arguments}
    dims = [] if "dim" not in types else [[0, 2], [1]] if types["dim"].is_list else [0, -1]
    for options in [{"dim": dim, "keepdim": False} for dim in dims] or [{}]:
        grad = dtype == tcore.float32 and entry.has_gradient
        options |= {"dtype": None} if "dtype" in types else {}
        check(op_of(entry.op), sample(3, 4, 2, dtype=dtype), grad=grad, **options)


@pytest.mark.parametrize(
    ("shape", "dims"),
    [
        ((70001,), [0]),
        ((3, 40000), [1]),
        ((20000, 3), [0]),
        ((300, 257), [0]),
        ((257, 300), [1]),
        ((5000, 2), [1]),
        ((6, 5, 8, 8), [0, 2, 3]),
        ((2, 5000), [0]),
        ((0, 3), [0]),
        ((0, 3), [1]),
        ((), [0]),
        ((2,) * 18, list(range(0, 18, 2))),
    ],
)
@for_dtypes("float32", "int64", "bfloat16")
def test_sums_of_every_shape(shape, dims, dtype):
    x = sample(*shape, dtype=dtype) + 1
    for layout in (x, with_gaps(x)):
        check(tcore.sum, layout, dims)


def test_a_reduction_rounds_to_the_dtype_that_it_is_given():
    check(lambda x: x.sum(dtype=tcore.int8), sample(50) * 9)
    check(lambda x: x.sum(dtype=tcore.float32), sample(3000, dtype=tcore.float16))


def test_a_new_shape_compiles_nothing():
    def run(*shape):
        x = tcore.ones(shape, device="cuda")
        return (x.tanh() * x[0]).sum(0).sum().item()

    run(4, 8)
    compiled = len(_compiler.requests)
    for rows, columns in [(5, 3), (1, 1), (3000, 17), (2, 9000)]:
        assert run(rows, columns) == pytest.approx(rows * columns * np.tanh(1), rel=1e-5)
    assert len(_compiler.requests) == compiled
