import numpy as np
import pytest

import tcore


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "complex64", "complex128"])
def test_floating_limits_equal_numpys(name):
    ours, expected = tcore.finfo(getattr(tcore, name)), np.finfo(name)
    for field in ("bits", "eps", "max", "min", "tiny", "smallest_normal"):
        assert getattr(ours, field) == float(getattr(expected, field))
    assert (ours.resolution, ours.dtype) == (10.0**-expected.precision, expected.dtype.name)


@pytest.mark.parametrize("name", ["uint8", "int8", "int16", "int32", "int64"])
def test_integer_limits_equal_numpys(name):
    ours, expected = tcore.iinfo(getattr(tcore, name)), np.iinfo(name)
    assert (ours.bits, ours.min, ours.max) == (expected.bits, expected.min, expected.max)


def test_bfloat16_limits_print_as_in_pytorch():
    assert repr(tcore.finfo(tcore.bfloat16)) == (
        "finfo(resolution=0.01, min=-3.38953e+38, max=3.38953e+38, eps=0.0078125,"
        " smallest_normal=1.17549e-38, tiny=1.17549e-38, dtype=bfloat16)"
    )


def test_default_and_python_types_stand_for_dtypes():
    assert tcore.finfo() == tcore.finfo(tcore.float32) != tcore.finfo(float)
    assert tcore.iinfo(int) == tcore.iinfo(tcore.int64)


@pytest.mark.parametrize(
    ("limits", "dtype"),
    [("finfo", tcore.int32), ("finfo", 3), ("iinfo", tcore.float32), ("iinfo", tcore.bool)],
)
def test_wrong_kind_of_dtype_is_refused(limits, dtype):
    with pytest.raises(TypeError, match=limits):
        getattr(tcore, limits)(dtype)
