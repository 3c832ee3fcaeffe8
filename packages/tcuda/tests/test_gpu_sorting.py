"""sort and topk on the GPU."""

import pytest
from parity import REALS, check, for_dtypes, sample, with_gaps

import tcore

# Several lines in a block, one, and lines of two, three and five runs.
CASES = [
    ((), 0),
    ((0, 3), 1),
    ((3, 0), 1),
    ((300, 3), 1),
    ((5, 33, 4), 1),
    ((2, 1025), -1),
    ((4096,), 0),
    ((4097, 2), 0),
    ((2, 9000), 1),
]


def with_ties(*shape, dtype):
    x = sample(*shape, dtype=dtype)
    if not dtype.is_floating_point:
        return x
    return (x * 20).round().masked_fill(x > 2, float("nan")).masked_fill(x < -2, float("-inf"))


@for_dtypes(*REALS)
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(("shape", "dim"), CASES)
def test_sort_is_stable_with_nan_as_the_largest(dtype, descending, shape, dim):
    x = with_gaps(with_ties(*shape, dtype=dtype))
    check(lambda x: tuple(x.sort(dim=dim, descending=descending, stable=True)), x)


@for_dtypes(*REALS[:-1])
@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize(
    ("length", "k"), [(9, 0), (9, 4), (700, 700), (9000, 3), (17000, 1000), (9000, 3000)]
)
def test_topk_takes_the_first_of_ties(dtype, largest, length, k):
    check(lambda x: tuple(x.topk(k, largest=largest)), with_ties(2, length, dtype=dtype))


def test_the_ends_of_int64_sort_among_the_padding():
    x = tcore.tensor([2**63 - 1, -(2**63), 0, 2**63 - 1, -(2**63)] * 900)
    for descending in (False, True):
        check(lambda x, d: tuple(x.sort(descending=d)), x, descending)


def test_gradients_and_many_dimensions():
    check(lambda x: x.sort(0).values, sample(6, 5), grad=True)
    check(lambda x: tuple(x.topk(1, 4)), with_gaps(sample(*[2] * 11)), grad=True)
