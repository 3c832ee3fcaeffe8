"""Softmax and the losses over classes."""

import math

import pytest
from parity import FLOATS, check, for_dtypes, indices, sample, with_gaps

import tcore
import tcuda
import tnn.functional as F

# Part of a warp, a warp, a block and more than registers hold, packed or not; then strided lines.
SHAPES = [((), 0), ((37, 3), 1), ((5, 128), -1), ((3, 1000), 1), ((2, 4099), 1), ((1, 33000), 1)]
SHAPES += [((3, 5, 7), 1), ((300, 2), 0), ((2, 3, 4500), 1), ((0, 4), 1), ((4, 0), 1)]


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("function", [tcore.softmax, tcore.log_softmax])
@pytest.mark.parametrize(("shape", "dim"), SHAPES)
def test_softmax_along_any_dimension(function, shape, dim, dtype):
    check(function, sample(*shape, dtype=dtype), dim, grad=True)


def test_softmax_of_views_and_extreme_values():
    check(tcore.softmax, with_gaps(sample(4, 8)), 1, grad=True)
    check(tcore.softmax, sample(33)[1:].view(4, 8), 1, grad=True)
    inf, low = math.inf, tcore.finfo(tcore.float32).min
    rows = [[-inf, 0, 1], [-inf] * 3, [inf, 0, 1], [0, math.nan, 1], [low] * 3, [1e4, 1e4, 0]]
    for row in rows:
        check(tcore.softmax, tcore.tensor(row), 0)
        check(tcore.log_softmax, tcore.tensor(row), 0)


def test_softmax_of_halves_can_give_floats():
    check(tcore.ops._softmax, sample(3, 16, dtype=tcore.bfloat16), 1, True, grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("loss", [F.nll_loss, F.cross_entropy])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(9, 5), (3, 1200), (2, 4501), (0, 3), (7,), (2, 3, 4, 5)])
def test_class_losses(loss, reduction, shape, dtype):
    classes = shape[len(shape) > 1]
    scores = sample(*shape, dtype=dtype)
    target = indices(classes, *(shape[:1] + shape[2:] if len(shape) > 1 else ()))
    check(loss, scores, target, reduction=reduction, grad=True)
    weight = sample(classes, dtype=dtype).abs() + 0.5

    def weighted(x, y, w):
        return loss(x, y, w.detach(), ignore_index=2, reduction=reduction)

    check(weighted, with_gaps(scores), with_gaps(target), weight, grad=True)


@pytest.mark.parametrize("loss", [F.nll_loss, F.cross_entropy])
def test_a_loss_over_many_samples_is_the_same_in_each_run(loss):
    scores, target = sample(9000, 2), indices(2, 9000).to(tcore.uint8)
    check(loss, scores, target)
    assert len({loss(scores.cuda(), target.cuda()).item() for _ in range(2)}) == 1


@pytest.mark.parametrize("loss", [F.nll_loss, F.cross_entropy])
@pytest.mark.parametrize("target", [3, -1])
def test_a_class_out_of_range_raises_at_the_next_wait(loss, target):
    loss(sample(2, 3).cuda(), tcore.tensor([0, target]).cuda())
    with pytest.raises(IndexError, match=f"target {target} is out of range for 3 classes"):
        tcuda.synchronize()
