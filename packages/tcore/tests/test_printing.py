"""The expected text is what PyTorch 2.13 prints, with `tcore.` for `torch.`."""

from math import inf, nan

import pytest

import tcore
from tcore import tensor


class Image(tcore.Tensor):
    pass


@pytest.fixture(autouse=True)
def default_options():
    yield
    tcore.set_printoptions(profile="default")


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (1.0, None, "1."),
        (1e10, None, "1.0000e+10"),
        (nan, None, "nan"),
        ([], None, "[]"),
        ([True, False], None, "[ True, False]"),
        ([1, -200, 3], None, "[   1, -200,    3]"),
        ([1.0, 1000.0], None, "[   1., 1000.]"),
        ([1.0, 1001.0], None, "[1.0000e+00, 1.0010e+03]"),
        ([1e8], None, "[100000000.]"),
        ([1e-5, -1e-5, 0.0], None, "[ 1.0000e-05, -1.0000e-05,  0.0000e+00]"),
        ([0.0, 0.0, nan], None, "[0., 0., nan]"),
        ([0.0, -0.0, 1.5, -inf], None, "[0.0000, -0.0000, 1.5000,   -inf]"),
        ([1.5 + 2j, -100 - 0.25j], None, "[   1.5000+2.0000j, -100.0000-0.2500j]"),
        ([1 + 1j, 2], "complex128", "[1.+1.j, 2.+0.j], dtype=tcore.complex128"),
        ([0.1, 3], "bfloat16", "[0.1001, 3.0000], dtype=tcore.bfloat16"),
        ([0.1, 3], "float16", "[0.1000, 3.0000], dtype=tcore.float16"),
        ([1e300, 1e-300], "float64", "[1.0000e+300, 1.0000e-300], dtype=tcore.float64"),
        ([7, 255], "uint8", "[  7, 255], dtype=tcore.uint8"),
        ([], "int64", "[], dtype=tcore.int64"),
        ([[], []], None, "[], size=(2, 0)"),
    ],
)
def test_notation_and_width_follow_the_values(values, dtype, expected):
    assert repr(tensor(values, dtype=dtype and getattr(tcore, dtype))) == f"tensor({expected})"


LAYOUTS = {
    "blocks": (
        lambda: tcore.arange(8).view(2, 2, 2),
        ["tensor([[[0, 1],", "         [2, 3]],", "", "        [[4, 5],", "         [6, 7]]])"],
    ),
    "wrapped row": (
        lambda: tcore.arange(20),
        [
            "tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,",
            "        18, 19])",
        ],
    ),
    "summary": (
        lambda: tcore.arange(2000).view(200, 10),
        [
            "tensor([[   0,    1,    2,  ...,    7,    8,    9],",
            "        [  10,   11,   12,  ...,   17,   18,   19],",
            "        [  20,   21,   22,  ...,   27,   28,   29],",
            "        ...,",
            "        [1970, 1971, 1972,  ..., 1977, 1978, 1979],",
            "        [1980, 1981, 1982,  ..., 1987, 1988, 1989],",
            "        [1990, 1991, 1992,  ..., 1997, 1998, 1999]])",
        ],
    ),
    "summary reads only the edges": (
        lambda: tcore.ones(1).expand(2**40),
        ["tensor([1., 1., 1.,  ..., 1., 1., 1.])"],
    ),
    "meta, with a wrapped note": (
        lambda: tcore.empty(2, 3, device="meta", dtype=tcore.complex64, requires_grad=True),
        [
            "tensor(..., device='meta', size=(2, 3), dtype=tcore.complex64,",
            "       requires_grad=True)",
        ],
    ),
    "subclass": (
        lambda: tcore.ones(2, 2).as_subclass(Image),
        ["Image([[1., 1.],", "       [1., 1.]])"],
    ),
    "parameter": (
        lambda: tcore.Parameter(tcore.ones(2)),
        ["Parameter containing:", "tensor([1., 1.], requires_grad=True)"],
    ),
    "parameter of a subclass": (
        lambda: tcore.Parameter(tcore.ones(2).as_subclass(Image)),
        ["Parameter(Image([1., 1.], requires_grad=True))"],
    ),
}


@pytest.mark.parametrize(("make", "lines"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout(make, lines):
    assert repr(make()).split("\n") == lines


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sci_mode": False}, "[  0.0000,   1.5000, 100.0000]"),
        ({"precision": 0}, "[1e-05, 2e+00, 1e+02]"),
        ({"profile": "short"}, "[1.00e-05, 1.50e+00, 1.00e+02]"),
        ({"threshold": 2, "edgeitems": 1}, "[1.0000e-05,  ..., 1.0000e+02]"),
        ({"threshold": 2, "edgeitems": 0}, "[...], size=(3,)"),
        ({"linewidth": 5}, "[1.0000e-05,\n        1.5000e+00,\n        1.0000e+02]"),
    ],
)
def test_options(options, expected):
    tcore.set_printoptions(**options)
    assert repr(tensor([1e-5, 1.5, 100])) == f"tensor({expected})"


def test_default_dtype_is_the_one_not_named():
    single, double = tcore.ones(1), tcore.ones(1, dtype=tcore.float64)
    tcore.set_default_dtype(tcore.float64)
    try:
        assert (repr(single), repr(double)) == ("tensor([1.], dtype=tcore.float32)", "tensor([1.])")
    finally:
        tcore.set_default_dtype(tcore.float32)


@pytest.mark.parametrize("options", [{"profile": "long"}, {"precision": -1}, {"edgeitems": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="set_printoptions"):
        tcore.set_printoptions(**options)
