"""Embeddings and bags of them."""

import math

import pytest
from parity import FLOATS, INEXACT, check, for_dtypes, indices, sample, with_gaps

import tcore
import tcuda
import tnn.functional as F


@for_dtypes(*INEXACT)
@pytest.mark.parametrize(
    ("rows", "width", "uses"), [(50, 8, (3, 4)), (5, 600, (9,)), (2, 77, (90,)), (4, 3, (0,))]
)
def test_lookup_and_its_gradient(rows, width, uses, dtype):
    table, named = sample(rows, width, dtype=dtype), indices(rows, *uses)
    check(F.embedding, named, table, grad=True)
    check(F.embedding, named.int(), with_gaps(table), 1, scale_grad_by_freq=True, grad=True)


def test_the_gradient_of_more_uses_than_one_launch_takes():
    named = indices(4, 4200) * (tcore.arange(4200) % 40 == 0)
    check(F.embedding, named, sample(4, 3), 0, scale_grad_by_freq=True, grad=True)


@pytest.mark.parametrize("order", [2.0, 1.5, math.inf])
def test_max_norm_limits_each_named_row_once(order):
    check(F.embedding, tcore.tensor([1, 3, 1]), sample(5, 6), max_norm=1.2, norm_type=order)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("includes_last", [False, True])
def test_bags(mode, includes_last, dtype):
    table, offsets = with_gaps(sample(6, 5, dtype=dtype)), tcore.tensor([0, 3, 3, 7, 10])
    factors = sample(10, dtype=dtype) if mode == "sum" else None
    options = {"per_sample_weights": factors, "include_last_offset": includes_last}
    check(F.embedding_bag, indices(6, 10), table, offsets, mode=mode, padding_idx=2, **options)
    check(F.embedding_bag, indices(6, 10), table, offsets, mode=mode, grad=True, **options)


@pytest.mark.parametrize("index", [4, -1])
@pytest.mark.parametrize(
    "use",
    [
        F.embedding,
        F.embedding_bag,
        lambda named, table: tcore.ops.embedding_dense_backward(
            table[None, :2], named, 4, -1, False
        ),
    ],
)
def test_a_bad_index_raises_at_the_next_wait(use, index):
    use(tcore.tensor([[0, index]]).cuda(), sample(4, 3).cuda())
    with pytest.raises(IndexError, match=f"index {index} is out of range"):
        tcuda.synchronize()


@pytest.mark.parametrize("offsets", [[1, 2], [0, 9], [0, 2, 1]])
def test_bad_offsets_raise_at_the_next_wait(offsets):
    arguments = sample(4, 3), indices(4, 3), tcore.tensor(offsets)
    tcore.ops._embedding_bag(*(x.cuda() for x in arguments))
    with pytest.raises(RuntimeError, match="embedding_bag"):
        tcuda.synchronize()
