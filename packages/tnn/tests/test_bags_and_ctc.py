import itertools
import math

import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
import tnn.functional as F


@pytest.fixture(autouse=True)
def seeded():
    tcore.manual_seed(0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(tcore.float32, 1e-5), (tcore.float16, 1e-3)])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_reduce_all_but_the_padding(mode, transposed, dtype, tolerance):
    table = (tcore.randn(139, 90).t() if transposed else tcore.randn(90, 139)).to(dtype)
    indices, offsets = tcore.randint(90, (200,)), [0, 0, 1, 4, 190]
    padding = indices[0].item()
    options = {"mode": mode, "padding_idx": padding, "include_last_offset": True}
    bags = F.embedding_bag(indices, table, tcore.tensor(offsets), **options)
    for bag, (start, end) in zip(bags, itertools.pairwise(offsets), strict=True):
        rows = table.double().numpy()[[i for i in indices[start:end].tolist() if i != padding]]
        expected = getattr(rows, mode)(0) if len(rows) else 0
        assert_allclose(bag.double().numpy(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_derivatives_of_bags(mode):
    indices, offsets = tcore.tensor([1, 3, 1, 0, 3, 2]), tcore.tensor([0, 3, 3, 5])
    shapes = [(5, 2), (6,)][: 1 + (mode == "sum")]
    inputs = [tcore.randn(shape, dtype=tcore.float64, requires_grad=True) for shape in shapes]

    def bags(table, factors=None):
        return F.embedding_bag(
            indices, table, offsets, mode=mode, per_sample_weights=factors, include_last_offset=True
        )

    assert tautograd.gradcheck(bags, inputs)
    assert tautograd.gradgradcheck(bags, inputs)


def test_frequent_rows_get_the_mean_of_their_gradients_and_padding_gets_none():
    table = tcore.ones(4, 1, requires_grad=True)
    bags = F.embedding_bag(
        tcore.tensor([[2, 1], [2, 0]]), table, mode="sum", scale_grad_by_freq=True, padding_idx=0
    )
    bags.backward(tcore.tensor([[1.0], [5.0]]))
    assert table.grad.flatten().tolist() == [0, 1, 3, 0]


def by_enumeration(log_probs, target):
    steps, classes = log_probs.shape
    total = sum(
        math.exp(log_probs[range(steps), path].sum())
        for path in itertools.product(range(classes), repeat=steps)
        if [label for label, _ in itertools.groupby(path) if label] == target
    )
    return -math.log(total) if total else math.inf


TARGETS, STEPS = [[1, 2, 1], [2, 2], [], [1, 1], [2]], [5, 4, 3, 2, 1]


def ctc(scores, **options):
    joined = tcore.tensor([label for target in TARGETS for label in target])
    return F.ctc_loss(scores.log_softmax(2), joined, STEPS, list(map(len, TARGETS)), **options)


@pytest.mark.parametrize(("dtype", "tolerance"), [(tcore.float32, 1e-5), (tcore.float64, 1e-12)])
def test_ctc_sums_every_alignment(dtype, tolerance):
    scores = tcore.randn(5, 5, 3, dtype=dtype)
    log_probs = scores.double().log_softmax(2).numpy()
    expected = [by_enumeration(log_probs[:n, i], TARGETS[i]) for i, n in enumerate(STEPS)]
    assert_allclose(ctc(scores, reduction="none").numpy(), expected, rtol=tolerance)


def test_derivatives_of_ctc():
    scores = tcore.randn(5, 5, 3, dtype=tcore.float64, requires_grad=True)

    def loss(x):
        return ctc(x, zero_infinity=True)

    assert tautograd.gradcheck(loss, [scores])
    assert tautograd.gradgradcheck(loss, [scores], fast_mode=True)
    grads = [tautograd.grad(loss(scores), scores, create_graph=higher) for higher in (False, True)]
    tcore.testing.assert_close(*grads)


TABLE, SCORES, ints = tcore.ones(3, 2), tcore.ones(4, 1, 3), tcore.tensor


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: F.embedding_bag(ints([[3]]), TABLE), RuntimeError, "index 3"),
        (lambda: F.embedding_bag(ints([0]), TABLE, ints([1])), RuntimeError, "offset 0 is 1"),
        (lambda: F.embedding_bag(ints([0]), TABLE, ints([0, 2])), RuntimeError, "offset 1 is 2"),
        (lambda: F.embedding_bag(ints([0]), TABLE), ValueError, "offsets"),
        (
            lambda: F.embedding_bag(ints([[0]]), TABLE, mode="max", sparse=True),
            ValueError,
            "sparse",
        ),
        (
            lambda: F.ctc_loss(SCORES, ints([[3]]), [4], [1]),
            RuntimeError,
            "3 is out of range for 3",
        ),
        (lambda: F.ctc_loss(SCORES, ints([[1]]), [5], [1]), RuntimeError, "from 0 to 4"),
        (lambda: F.ctc_loss(SCORES, ints([[1]]), [4], [2]), RuntimeError, "do not fit"),
        (lambda: F.ctc_loss(SCORES, ints([[1]]), [4], [1], blank=3), RuntimeError, "blank"),
    ],
)
def test_bad_input_raises(call, error, text):
    with pytest.raises(error, match=text):
        call()
