"""uint16, uint32, uint64, complex32 and the float8 dtypes, which have no kernels of their own."""

import copy
import math
import pickle

import numpy as np
import pytest

import tcore

UNSIGNED = [tcore.uint16, tcore.uint32, tcore.uint64]
FLOAT8 = [tcore.float8_e4m3fn, tcore.float8_e5m2]
LIMITED = [*UNSIGNED, tcore.complex32, *FLOAT8]
ROWS = [[3, 0, 1], [2, 6, 4]]


def magnitudes(fraction_bits, bias, count):
    """The value of each code, from the definition of the format."""
    exponent, fraction = np.divmod(np.arange(count), 2**fraction_bits)
    return (fraction / 2**fraction_bits + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)


@pytest.mark.parametrize(
    ("dtype", "values"), [(FLOAT8[0], magnitudes(3, 7, 127)), (FLOAT8[1], magnitudes(2, 15, 124))]
)
def test_float8_codes_decode_and_ties_round_to_even(dtype, values):
    codes = tcore.arange(len(values), dtype=tcore.uint8)
    assert codes.view(dtype).double().tolist() == values.tolist()
    assert (codes + 128).view(dtype).tolist() == (-values).tolist()
    ties = tcore.from_numpy((values[:-1] + values[1:]) / 2)
    lower = codes[:-1]
    for shifted, wanted in [(0.999, lower), (1, lower + lower % 2), (1.001, lower + 1)]:
        assert (ties * shifted).to(dtype).view(tcore.uint8).equal(wanted)


@pytest.mark.parametrize(("dtype", "top"), [(FLOAT8[0], 448), (FLOAT8[1], math.inf)])
def test_float8_overflows_and_keeps_nan(dtype, top):
    given = [1e6, -math.inf, math.nan]
    for made in (tcore.tensor(given).to(dtype), tcore.tensor(given, dtype=dtype)):
        np.testing.assert_array_equal(made.tolist(), [top, -top, math.nan])


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
@pytest.mark.parametrize("other", ["bool", "int8", "int64", "uint16", "float32", "float64"])
def test_unsigned_casts_match_numpy(name, other):
    array = np.random.default_rng(0).integers(np.iinfo(name).max, size=1500, dtype=name)[::2]
    cast = tcore.from_numpy(array).to(getattr(tcore, other))
    np.testing.assert_array_equal(cast.numpy(), array.astype(other), strict=True)
    back = cast.to(getattr(tcore, name)).numpy()
    np.testing.assert_array_equal(back, array.astype(other).astype(name), strict=True)


def test_uint64_keeps_values_beyond_int64():
    top = 2**64 - 1
    x = tcore.tensor([top, 2**63, 1], dtype=tcore.uint64)
    assert x.tolist() == [top, 2**63, 1]
    assert (x[0].item(), int(x[1]), float(x[1])) == (top, 2**63, 2.0**63)
    assert (x == top).tolist() == [True, False, False]
    assert (x ^ top).tolist() == [0, 2**63 - 1, top - 1]
    assert (tcore.ones(1) * x[1]).tolist() == (tcore.ones(1) * 2**63).tolist() == [2.0**63]
    assert tcore.full((1,), top, dtype=tcore.uint64).item() == top
    assert str(top) in repr(x)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tcore.tensor([2**63]),
        lambda: tcore.tensor([1]) < 2**63,
        lambda: tcore.full((1,), 2**64, dtype=tcore.uint64),
        lambda: tcore.full((1,), 2**16, dtype=tcore.uint16),
        lambda: tcore.full((1,), 1e5, dtype=tcore.complex32),
        lambda: tcore.ones(1, dtype=tcore.uint16) == tcore.ones(1, dtype=tcore.int64),
        lambda: tcore.ones(1, dtype=tcore.float8_e5m2) * tcore.ones(1),
    ],
)
def test_overflow_and_missing_promotions_raise(call):
    with pytest.raises(RuntimeError, match=r"overflow|no common dtype"):
        call()


@pytest.mark.parametrize("dtype", LIMITED)
@pytest.mark.parametrize(
    "move",
    [
        lambda x: x.t().contiguous(),
        lambda x: tcore.cat([x, x.flip(1)], 1),
        lambda x: tcore.stack([x, tcore.ones_like(x)]),
        lambda x: x[[1, 0], [2, 1]],
        lambda x: x[x != 0],
        lambda x: x.index_put((tcore.tensor([0]),), x[1]),
        lambda x: x.masked_fill(x == 6, 2),
        lambda x: tcore.where(x == 3, x, x.roll(1)),
        lambda x: x.clone().fill_(5),
        lambda x: x * tcore.ones_like(x),
        lambda x: x.nonzero(),
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: tcore.from_dlpack(x),
        lambda x: x.view(tcore.uint8).view(x.dtype),
        copy.deepcopy,
    ],
)
def test_elements_move_as_floats_do(dtype, move):
    moved = move(tcore.tensor(ROWS, dtype=dtype))
    assert moved.tolist() == move(tcore.tensor(ROWS, dtype=tcore.float32)).tolist()


@pytest.mark.parametrize("dtype", LIMITED)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x < x,
        lambda x: x.amax(),
        lambda x: x.argmax(),
        lambda x: x @ x.t(),
        lambda x: x.softmax(0),
        lambda x: x.index_add(0, tcore.tensor([0, 1]), x),
        lambda x: tcore.arange(3, dtype=x.dtype),
        lambda x: tcore.rand(3, dtype=x.dtype),
    ],
)
def test_other_ops_are_not_implemented(dtype, call):
    with pytest.raises(NotImplementedError, match=dtype._name):
        call(tcore.tensor(ROWS, dtype=dtype))


def test_complex32_is_a_pair_of_halves():
    parts = tcore.tensor([[1.5, -2.0], [0.0, 3.0]]).half()
    z = tcore.view_as_complex(parts)
    assert (z.dtype, z.tolist()) == (tcore.chalf, [1.5 - 2j, 3j])
    assert tcore.view_as_real(z).equal(parts)
    assert (z * z + z).tolist() == [-0.25 - 8j, -9 + 3j]
    assert z.abs().tolist() == [2.5, 3]
    assert z.cdouble().chalf().bool().all()
    assert (parts * 1j).dtype is tcore.complex32
    with pytest.raises(TypeError, match="cfloat"):
        z.numpy()
