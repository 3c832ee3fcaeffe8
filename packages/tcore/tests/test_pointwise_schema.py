"""What holds for every pointwise entry of the schema."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore
from codegen.pointwise_samples import pointwise_entries, sample_calls, supports

DTYPES = ("bool", "int32", "float32", "float64", "complex64")
SHAPE = (3, 37)  # whole vectors and a tail at every width
every_entry = pytest.mark.parametrize("entry", pointwise_entries(), ids=lambda e: e.op.full_name)


def calls(entry, dtypes=DTYPES):
    for dtype in dtypes:
        if supports(entry, dtype):
            for call in sample_calls(entry, SHAPE, dtype):
                if not (dtype == "complex64" and call.get("rounding_mode")):
                    yield call


def run(op, call, make=tcore.tensor, **more):
    tensors = {name: make(v) if isinstance(v, np.ndarray) else v for name, v in call.items()}
    overload = getattr(getattr(tcore.ops, op.signature.name), op.signature.overload)
    return overload(**tensors, **more)


def with_gaps(array):
    if array.ndim == 0:
        return tcore.tensor(array)
    return tcore.from_numpy(np.repeat(array.T, 2, axis=0))[::2].t()


@every_entry
def test_in_place_and_out_forms_agree_with_the_plain_one(entry):
    plain = entry.ops[0]
    for call in calls(entry):
        expected = run(plain, call)
        for op in (op for op in entry.ops if op.plain is plain):
            if op.variant == "out":
                target = tcore.empty(0, dtype=expected.dtype)
                result = run(op, call, out=target)
            else:
                target = tcore.tensor(call["input"])
                if target.dtype != expected.dtype:
                    continue
                result = run(op, call | {"input": target})
            assert result is target
            assert_array_equal(target.numpy(), expected.numpy())


@every_entry
def test_strided_operands_give_the_same_bits_as_contiguous_ones(entry):
    for call in calls(entry):
        strided = run(entry.ops[0], call, with_gaps)
        assert_array_equal(strided.numpy(), run(entry.ops[0], call).numpy(), strict=True)


@every_entry
def test_meta_tensors_give_the_same_shape_strides_and_dtype(entry):
    for call in calls(entry):
        real = run(entry.ops[0], call)
        meta = run(entry.ops[0], call, lambda array: tcore.tensor(array).to("meta"))
        assert meta.device.type == "meta"
        assert (meta.shape, meta.stride(), meta.dtype) == (real.shape, real.stride(), real.dtype)


@pytest.mark.parametrize(
    "entry",
    [e for e in pointwise_entries() if "floating" in e.pointwise["dtypes"]],
    ids=lambda e: e.op.full_name,
)
def test_narrow_floats_agree_with_wider_ones(entry):
    def cast(*dtypes):
        def make(array):
            tensor = tcore.tensor(array)
            for dtype in dtypes if tensor.is_floating_point() else ():
                tensor = tensor.to(dtype)
            return tensor

        return make

    op = entry.ops[0]
    for call in calls(entry, ["float32"]):
        double = run(op, call, cast(tcore.float64)).numpy()
        assert_allclose(run(op, call).numpy(), double, rtol=1e-5, atol=1e-6)
        if entry.op.name in ("nextafter", "float_power"):  # these do not round a float32 result
            continue
        for half in (tcore.float16, tcore.bfloat16):
            narrow, wide = run(op, call, cast(half)), run(op, call, cast(half, tcore.float32))
            assert narrow.dtype == (tcore.bool if wide.dtype == tcore.bool else half)
            assert_array_equal(narrow.float().numpy(), wide.to(narrow.dtype).float().numpy())
