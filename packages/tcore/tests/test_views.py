"""Views, changes of shape and joins, against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_array_equal

import tcore


def numbered(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


VIEWS = {
    "view": (lambda x: x.view(6, -1), lambda a: a.reshape(6, 4)),
    "view_as": (lambda x: x.view_as(tcore.empty(4, 6)), lambda a: a.reshape(4, 6)),
    "reshape": (lambda x: x[:, 1:].reshape(2, 8), lambda a: a[:, 1:].reshape(2, 8)),
    "flatten": (lambda x: x.flatten(1), lambda a: a.reshape(2, 12)),
    "unflatten": (lambda x: x.unflatten(-1, (-1, 2)), lambda a: a.reshape(2, 3, 2, 2)),
    "ravel": (lambda x: x.ravel(), lambda a: a.ravel()),
    "permute": (lambda x: x.permute(2, 0, -2), lambda a: a.transpose(2, 0, 1)),
    "transpose": (lambda x: x.transpose(0, -1), lambda a: a.swapaxes(0, -1)),
    "movedim": (lambda x: x.movedim((0, 1), (2, 0)), lambda a: np.moveaxis(a, (0, 1), (2, 0))),
    "T": (lambda x: x[1].T, lambda a: a[1].T),
    "mT": (lambda x: x.mT, lambda a: a.swapaxes(1, 2)),
    "select": (lambda x: x.select(1, -1), lambda a: a[:, -1]),
    "slice": (lambda x: tcore.ops.slice(x, 2, -3, 99, 2), lambda a: a[..., -3:99:2]),
    "huge step": (lambda x: tcore.ops.slice(x, 0, 1, None, 2**63 - 1), lambda a: a[1:]),
    "narrow": (lambda x: x.narrow(2, -2, 2), lambda a: a[..., -2:]),
    "squeeze": (lambda x: x[:1, :1].squeeze(), lambda a: a[0, 0]),
    "squeeze some": (lambda x: x[:1, :1].squeeze((1, 2)), lambda a: a[:1, 0]),
    "unsqueeze": (lambda x: x.unsqueeze(-2), lambda a: a[:, :, None]),
    "expand": (
        lambda x: x[:, :1].expand(5, -1, 3, 4),
        lambda a: np.broadcast_to(a[:, :1], (5, 2, 3, 4)),
    ),
    "diagonal above": (lambda x: x.diagonal(1, 1, 2), lambda a: a.diagonal(1, 1, 2)),
    "diagonal below": (lambda x: x.diagonal(-1, 2, 0), lambda a: a.diagonal(-1, 2, 0)),
    "unfold": (lambda x: x.unfold(2, 2, 2), lambda a: sliding_window_view(a, 2, 2)[:, :, ::2]),
    "as_strided": (
        lambda x: x[1].as_strided((3, 3), (2, 1)),
        lambda a: as_strided(a[1], (3, 3), (8, 4)),
    ),
    "split": (lambda x: x.split(3, -1)[1], lambda a: a[..., 3:]),
    "split sizes": (lambda x: x.split([1, 0, 2], 1)[2], lambda a: a[:, 1:]),
    "split keyword": (lambda x: tcore.split(x, split_size_or_sections=1)[1], lambda a: a[1:]),
    "chunk": (lambda x: x.chunk(2, 1)[0], lambda a: a[:, :2]),
    "unbind": (lambda x: x.unbind(2)[3], lambda a: a[..., 3]),
    "other dtype": (lambda x: x.view(tcore.int16), lambda a: a.view(np.int16)),
    "complex": (
        lambda x: tcore.view_as_complex(x[..., 2:]),
        lambda a: a.view(np.complex64)[..., 1],
    ),
}


@pytest.mark.parametrize("name", VIEWS)
def test_view_follows_later_writes_to_its_base(name):
    ours, numpys = VIEWS[name]
    a = numbered(2, 3, 4)
    view = ours(tcore.from_numpy(a))
    a += 100
    assert_array_equal(view.numpy(), numpys(a), strict=True)


def test_reshape_copies_exactly_when_numpy_does():
    a = numbered(2, 3, 8)[..., ::2]
    shapes = [(24,), (6, 4), (2, 12), (4, 6), (3, 8), (2, 1, 3, 2, 2), (1, 12, 2, 1)]
    for order, shape in itertools.product(itertools.permutations(range(3)), shapes):
        expected = a.transpose(order).reshape(shape)
        result = tcore.from_numpy(a).permute(order).reshape(shape).numpy()
        assert_array_equal(result, expected, strict=True)
        assert np.shares_memory(result, a) == np.shares_memory(expected, a)


def test_contiguous_returns_its_input_when_it_can():
    x = tcore.ones(2, 3, 4, 5)
    assert x.contiguous() is x
    last = x.contiguous(memory_format=tcore.channels_last)
    assert last.stride() == (60, 1, 15, 3)
    assert last.contiguous(memory_format=tcore.channels_last) is last


def test_in_place_changes_of_shape_keep_the_object_and_its_memory():
    x = tcore.arange(6).view(1, 2, 3)
    assert x.squeeze_(0).t_().unsqueeze_(-1).transpose_(0, 2) is x
    assert x.tolist() == [[[0, 1, 2], [3, 4, 5]]]
    earlier = x.view(-1)
    assert x.as_strided_((2,), (5,)).tolist() == [0, 5]
    assert x.resize_(100)[:6].tolist() == earlier.tolist() == list(range(6))


def test_broadcast_tensors_and_meshgrid_agree_with_numpy():
    arrays = numbered(2, 1), numbered(3), numbered()
    results = tcore.broadcast_tensors(*map(tcore.from_numpy, arrays))
    assert [r.tolist() for r in results] == [a.tolist() for a in np.broadcast_arrays(*arrays)]
    vectors = numbered(2), numbered(3), numbered(4)
    for indexing in ("ij", "xy"):
        results = tcore.meshgrid(*map(tcore.from_numpy, vectors), indexing=indexing)
        expected = np.meshgrid(*vectors, indexing=indexing)
        assert [r.tolist() for r in results] == [a.tolist() for a in expected]


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("side", [1, 3, 47])
def test_cat_and_stack_agree_with_numpy_in_any_layout(dim, side):
    a = numbered(side, side, side)
    parts = [a, np.take(a, [], dim), np.take(a, [0], dim) - 1, a + 0.5]
    for arrays in (parts, [*parts, a.T], [*parts, a.astype(np.float64)]):
        result = tcore.cat([tcore.from_numpy(part) for part in arrays], dim)
        assert_array_equal(result.numpy(), np.concatenate(arrays, dim), strict=True)
    for arrays in ([a], [a, -a], [a, a.T]):
        result = tcore.stack([tcore.from_numpy(part) for part in arrays], dim)
        assert_array_equal(result.numpy(), np.stack(arrays, dim), strict=True)


@pytest.mark.parametrize("dim", range(4))
def test_joins_of_channels_last_tensors_are_right_and_cat_keeps_the_format(dim):
    a = numbered(2, 9, 4, 5)
    x = tcore.from_numpy(a).contiguous(memory_format=tcore.channels_last)
    result = tcore.cat([x, x], dim)
    assert result.is_contiguous(memory_format=tcore.channels_last)
    assert_array_equal(result.numpy(), np.concatenate([a, a], dim))
    assert_array_equal(tcore.stack([x, -x], dim).numpy(), np.stack([a, -a], dim))


def test_cat_passes_over_empty_vectors_but_counts_their_dtype():
    result = tcore.cat([tcore.empty(0), tcore.ones(2, 1, dtype=tcore.int64)], 1)
    assert (result.dtype, result.tolist()) == (tcore.float32, [[1], [1]])


def test_hstack_and_vstack_raise_the_rank_as_numpy_does():
    for shape, name in itertools.product([(), (2,), (2, 3)], ["hstack", "vstack"]):
        arrays = [numbered(*shape)] * 2
        result = getattr(tcore, name)([tcore.from_numpy(a) for a in arrays])
        assert_array_equal(result.numpy(), getattr(np, name)(arrays), strict=True)


BAD = [
    (RuntimeError, "invalid for 6", lambda x: x.view(4, -1)),
    (RuntimeError, "only one", lambda x: x.view(-1, -1)),
    (RuntimeError, "any size", lambda x: x[:0].view(0, -1)),
    (RuntimeError, "overflows", lambda x: x.view(2**40, 2**40)),
    (RuntimeError, "use reshape", lambda x: x.t().view(6)),
    (RuntimeError, "whole number", lambda x: x.view(tcore.float64)),
    (RuntimeError, "out of bounds", lambda x: x.as_strided((7,), (1,))),
    (RuntimeError, "out of bounds", lambda x: x.as_strided((), (), 6)),
    (RuntimeError, "negative", lambda x: x.as_strided((2,), (-1,))),
    (RuntimeError, "overflows", lambda x: x.as_strided((3,), (2**62,))),
    (RuntimeError, "neither 1 nor 4", lambda x: x.expand(2, 4)),
    (RuntimeError, "negative", lambda x: x[:1].expand(-2, 3)),
    (RuntimeError, "repeated", lambda x: x.permute(0, -2)),
    (IndexError, "dimension 2", lambda x: x.transpose(0, 2)),
    (IndexError, "index -3", lambda x: x.select(0, -3)),
    (RuntimeError, "runs past", lambda x: x.narrow(1, 1, 2**63 - 1)),
    (RuntimeError, "add up to 3", lambda x: x.split([2**63 - 1, 2**63 - 1, 5], 1)),
    (RuntimeError, "positive", lambda x: x.split(0)),
    (RuntimeError, "parts", lambda x: x[:0].chunk(2**50)),
    (RuntimeError, "window size 4", lambda x: x.unfold(1, 4, 1)),
    (RuntimeError, "at most 64", lambda x: x.view(*[1] * 64, 6)),
    (ValueError, "at least one", lambda x: tcore.cat([])),
    (RuntimeError, r"tensor 1 is \(3, 2\)", lambda x: tcore.cat([x, x.t()])),
    (RuntimeError, "0-d", lambda x: tcore.cat([x[0, 0]])),
    (RuntimeError, "must be equal", lambda x: tcore.stack([x, x[:1]])),
    (RuntimeError, "the source has shape", lambda x: x.select_scatter(x, 0, 0)),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD)
def test_bad_geometry_raises(error, message, call):
    with pytest.raises(error, match=message):
        call(tcore.ones(2, 3))


def test_narrow_starts_at_a_tensor_with_no_dimensions():
    x = tcore.arange(5)
    assert x.narrow(0, tcore.tensor(-2), 2).tolist() == [3, 4]
    for start in (tcore.tensor([1]), tcore.tensor(1.0)):
        with pytest.raises(RuntimeError, match="start"):
            x.narrow(0, start, 2)


def test_axes_swap_in_place():
    x = tcore.ones(2, 3, 4)
    assert x.swapaxes_(0, 1).swapdims_(1, 2) is x
    assert x.shape == (3, 4, 2)
