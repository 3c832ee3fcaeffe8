"""Flips, rolls, repeats, triangles and padding, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore
from tcore import ops

WIDTHS = ((0, 0), (2, 0), (1, 3))
CASES = {
    "flip": (lambda x: x.flip(0, -1), lambda a: np.flip(a, (0, -1))),
    "roll": (lambda x: x.roll((1, -7), (0, 2)), lambda a: np.roll(a, (1, -7), (0, 2))),
    "roll flat": (lambda x: x.roll(5), lambda a: np.roll(a, 5)),
    "repeat": (lambda x: x.repeat(2, 1, 1, 3), lambda a: np.tile(a, (2, 1, 1, 3))),
    "tile": (lambda x: x.tile(2, 0), lambda a: np.tile(a, (2, 0))),
    "repeat each": (lambda x: x.repeat_interleave(2, -2), lambda a: a.repeat(2, -2)),
    "repeat by counts": (
        lambda x: x[:3].repeat_interleave(tcore.tensor([2, 0, 1]), 0),
        lambda a: a[:3].repeat([2, 0, 1], 0),
    ),
    "tril": (lambda x: x.tril(-1), lambda a: np.tril(a, -1)),
    "triu": (lambda x: x.triu(2), lambda a: np.triu(a, 2)),
    "tril of all": (lambda x: x.tril(2**63 - 1), lambda a: a),
    "triu in place": (lambda x: x.clone().triu_(), np.triu),
    "diag of a vector": (lambda x: x[0, 0].diag(-2), lambda a: np.diag(a[0, 0], -2)),
    "diag of a matrix": (lambda x: x[0].diag(1), lambda a: np.diag(a[0], 1)),
    "diag_embed": (lambda x: x[0].diag_embed(1), lambda a: np.stack([np.diag(r, 1) for r in a[0]])),
    "constant": (
        lambda x: ops.pad(x, (1, 3, 2, 0), value=7),
        lambda a: np.pad(a, WIDTHS, constant_values=7),
    ),
    "crop": (
        lambda x: ops.pad(x, (-1, 3, 2, -2)),
        lambda a: np.pad(a[:, :-2, 1:], ((0, 0), (2, 0), (0, 3))),
    ),
    "reflect": (
        lambda x: ops.pad(x, (1, 3, 2, 0), "reflect"),
        lambda a: np.pad(a, WIDTHS, "reflect"),
    ),
    "replicate": (
        lambda x: ops.pad(x, (1, 3, 2, 0), "replicate"),
        lambda a: np.pad(a, WIDTHS, "edge"),
    ),
    "circular": (
        lambda x: ops.pad(x, (1, 3, 2, 0), "circular"),
        lambda a: np.pad(a, WIDTHS, "wrap"),
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("shape", [(3, 4, 5), (20, 50, 41)])
def test_result_is_a_copy_that_agrees_with_numpy(name, shape):
    ours, numpys = CASES[name]
    for dtype, order in [(np.float32, "C"), (np.int8, "F"), (np.complex128, "C")]:
        a = np.random.default_rng(0).integers(1, 99, shape).astype(dtype, order=order)
        result = ours(tcore.from_numpy(a)).numpy()
        assert_array_equal(result, numpys(a), strict=True)
        assert not np.may_share_memory(result, a)


BAD = [
    (RuntimeError, "repeated", lambda x: x.flip(0, 0)),
    (RuntimeError, "a shift for each", lambda x: x.roll((1, 2), 0)),
    (RuntimeError, "at least 2 counts", lambda x: x.repeat(2)),
    (RuntimeError, "negative", lambda x: x.repeat_interleave(tcore.tensor([1, -1]), 0)),
    (RuntimeError, "overflows", lambda x: x.repeat_interleave(tcore.tensor([2**62] * 2), 0)),
    (RuntimeError, "add up to 4", lambda x: x.repeat_interleave(tcore.tensor(2), 0, output_size=3)),
    (RuntimeError, "matrix", lambda x: x[0].tril()),
    (RuntimeError, "pairs", lambda x: ops.pad(x, (1,))),
    (RuntimeError, "crop", lambda x: ops.pad(x, (-2, -2))),
    (RuntimeError, "overflows", lambda x: ops.pad(x, (2**62, 2**62))),
    (RuntimeError, "below 3", lambda x: ops.pad(x, (3, 0), "reflect")),
    (RuntimeError, "exceed 3", lambda x: ops.pad(x, (0, 4), "circular")),
    (RuntimeError, "takes no value", lambda x: ops.pad(x, (1, 1), "replicate", 2.0)),
    (NotImplementedError, "mirror", lambda x: ops.pad(x, (1, 1), "mirror")),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD)
def test_bad_arguments_raise(error, message, call):
    with pytest.raises(error, match=message):
        call(tcore.ones(2, 3))


@pytest.mark.parametrize("length", [7, 8, 9, 31])
def test_flipping_bytes(length):
    rows = [list(range(row, row + length)) for row in range(3)]
    flipped = tcore.tensor(rows, dtype=tcore.uint8).flip(1)
    assert flipped.tolist() == [row[::-1] for row in rows]
