import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore

NAN, INF = math.nan, math.inf
# Between them these reach vector tails, several blocks, several tiles and several threads.
SHAPES = [(1,), (67,), (70_001,), (3, 5), (300, 1100), (40_000, 3), (3, 40_000), (5, 1, 33, 7)]
LAYOUTS = {
    "contiguous": lambda x: x,
    "reversed_order": lambda x: transposed(transposed(x).contiguous()),
    "gaps": lambda x: tcore.stack([x, x * NAN], -1)[..., 0],
    "expanded": lambda x: x[:1].expand(x.shape),
}


def transposed(x):
    return x.permute(*reversed(range(x.ndim)))


def normal(shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def subsets(rank):
    return [c for n in range(1, rank + 1) for c in itertools.combinations(range(rank), n)]


ORACLES = {
    "sum": (tcore.sum, np.sum),
    "mean": (tcore.mean, np.mean),
    "amax": (tcore.amax, np.max),
    "amin": (tcore.amin, np.min),
    "var": (lambda x, dim: tcore.var(x, dim, correction=0), np.var),
    "norm": (lambda x, dim: x.norm(dim=dim), lambda a, dim: np.sqrt((a * a).sum(dim))),
    "logsumexp": (tcore.logsumexp, lambda a, dim: np.log(np.exp(a).sum(dim))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ORACLES)
def test_any_dimensions_of_any_layout_match_numpy(name, layout):
    function, oracle = ORACLES[name]
    for shape in SHAPES:
        x = LAYOUTS[layout](tcore.tensor(normal(shape) + 5))
        exact = x.numpy().astype(np.float64)
        for dim in subsets(len(shape)):
            result = function(x, dim)
            assert result.is_contiguous()
            assert_allclose(
                result.numpy(), oracle(exact, dim), 1e-5, 1e-9, err_msg=f"{shape} {dim}"
            )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int32", "int64"])
def test_integer_reductions_are_exact(dtype):
    a = np.random.default_rng(0).integers(-2, 100, (130, 3, 70)).astype(dtype)
    x = tcore.tensor(a)
    for dim in subsets(3):
        assert x.sum(dim).dtype == tcore.int64
        assert x.amax(dim).dtype == x.dtype
        assert_array_equal(x.sum(dim).numpy(), a.sum(dim, np.int64))
        assert_array_equal(x.amax(dim).numpy(), a.max(dim))
        assert_array_equal(x.amin(dim).numpy(), a.min(dim))
        assert_array_equal(x.all(dim).numpy(), a.all(dim))
        assert_array_equal((x == 0).any(dim).numpy(), (a == 0).any(dim))
        assert_array_equal(x.count_nonzero(dim).numpy(), np.count_nonzero(a, dim))
    for dim in range(3):
        assert_array_equal(x.prod(dim).numpy(), a.prod(dim, np.int64))
        assert_array_equal(x.cumsum(dim).numpy(), a.cumsum(dim, np.int64))
        assert_array_equal(x.max(dim).indices.numpy(), a.argmax(dim))


def test_complex_reductions_match_numpy():
    a = normal((2, 90, 7), np.float64)
    a = a[0] + 1j * a[1]
    x = tcore.tensor(a)
    for dim in (0, 1):
        variance, mean = tcore.var_mean(x, dim)
        assert_allclose(variance.numpy(), a.var(dim, ddof=1))
        assert_allclose(mean.numpy(), a.mean(dim))
        assert_allclose(x.mean(dim).numpy(), a.mean(dim))
        assert_allclose(x.prod(dim).numpy(), a.prod(dim))
        assert_allclose(x.cumsum(dim).numpy(), a.cumsum(dim))
        assert_allclose(x.norm(dim=dim).numpy(), np.linalg.norm(a, axis=dim))


@pytest.mark.parametrize("order", [0, 1, 2, 3, 0.5, -1, INF, -INF])
def test_vector_norms_match_numpy(order):
    a = normal((4, 50), np.float64)
    a[0, 3], a[1] = 0, 0
    with np.errstate(divide="ignore"):
        expected = np.linalg.norm(a, order, axis=1, keepdims=True)
    assert_allclose(tcore.linalg.vector_norm(tcore.tensor(a), order, 1, True).numpy(), expected)


def test_long_float32_sums_do_not_drift():
    x = tcore.full((1_000_000, 3), 0.1)
    tenth = float(np.float32(0.1))
    assert x.sum().item() == pytest.approx(3e6 * tenth, rel=1e-6)
    assert x.norm().item() == pytest.approx(math.sqrt(3e6) * tenth, rel=1e-6)
    assert_allclose(x.sum(0).numpy(), 1e6 * tenth, rtol=1e-6)
    assert_allclose(x.cumsum(0)[-1].numpy(), 1e6 * tenth, rtol=1e-6)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
def test_halves_accumulate_in_float32(dtype):
    x = tcore.full((8192, 2), 512, dtype=dtype)
    assert x.mean().dtype == dtype
    assert x.mean(0).tolist() == [512, 512]
    assert x.norm().item() == pytest.approx(65536 if dtype == tcore.bfloat16 else INF)
    assert (x / 512).sum().item() == 16384


def test_dtype_casts_each_element_before_the_sum():
    x = tcore.tensor([0.75, 0.75, -2.5])
    assert x.sum(dtype=tcore.int32).item() == -2
    assert tcore.tensor([1, -1]).sum(dtype=tcore.bool).item() is True
    assert tcore.tensor([1, 2]).mean(dtype=tcore.float64).item() == 1.5


def test_variance_is_accurate_far_from_zero():
    a = normal(5000) + np.float32(1e7)
    assert tcore.tensor(a).var().item() == pytest.approx(a.astype(float).var(ddof=1), rel=1e-6)


def test_unbiased_is_a_correction_of_one_or_zero():
    x = tcore.tensor([[1.0, 3.0], [5.0, 11.0]])
    assert x.var(False).item() == x.var(unbiased=False).item() == 14
    assert x.var(1, False, True).tolist() == [[1], [9]]
    assert x.var(0).tolist() == [8, 32]
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert math.isnan(x[0, 0].std().item())


def test_results_have_the_same_bits_with_any_number_of_threads():
    x = tcore.tensor(normal((700, 1100)))
    before = tcore.get_num_threads()
    runs = []
    try:
        for threads in (1, 3):
            tcore.set_num_threads(threads)
            runs.append([r.tolist() for r in (x.sum(), x.sum(0), x.sum(1), x.var(0), x.norm())])
    finally:
        tcore.set_num_threads(before)
    assert runs[0] == runs[1]


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64, tcore.float16])
def test_the_first_nan_wins_from_any_position(dtype):
    for position in range(67):
        x = tcore.arange(67 * 2).view(67, 2).to(dtype)
        x[position], x[-1] = NAN, NAN
        for t, dim in ((x, 0), (x.t().contiguous(), 1)):
            assert t.argmax(dim).tolist() == t.argmin(dim).tolist() == [position] * 2
            for result in (t.amax(dim), t.amin(dim), t.max(dim).values, t.min()):
                assert result.isnan().all()


@pytest.mark.parametrize("shape", [(5,), (9, 300), (300, 9), (4, 50, 3)])
def test_the_first_of_tied_extremes_is_chosen(shape):
    a = normal(shape).round()
    x = tcore.tensor(a)
    for dim in (None, *range(len(shape))):
        assert_array_equal(x.argmax(dim).numpy(), a.argmax(dim))
        assert_array_equal(x.argmin(dim, True).numpy(), a.argmin(dim, keepdims=True))


def test_empty_dimensions_give_the_identity():
    x = tcore.ones(2, 0)
    assert (x.sum(1).tolist(), x.prod(1).tolist()) == ([0, 0], [1, 1])
    assert (x.any().item(), x.all().item(), x.norm().item()) == (False, True, 0)
    assert x.logsumexp(1).tolist() == [-INF, -INF]
    assert x.mean(1).isnan().all()
    assert x.amax(0).shape == x.argmax(0).shape == (0,)


def test_an_empty_list_of_dimensions_means_all_except_for_any_and_all():
    x = tcore.ones(2, 3)
    assert x.sum(()).shape == x.amax(()).shape == ()
    assert x.any(()).shape == x.all(()).shape == (2, 3)


def test_logsumexp_survives_large_and_infinite_values():
    x = tcore.tensor([[1e4, 1e4], [-INF, -INF], [INF, 0], [-INF, 2]])
    assert_allclose(x.logsumexp(1).numpy(), [1e4 + math.log(2), -INF, INF, 2])


def test_sum_to_size_undoes_broadcasting():
    assert tcore.ones(2, 3, 4).sum_to_size(3, 1).tolist() == [[8]] * 3


def test_equal_and_allclose_give_bools():
    x = tcore.tensor([1.0, NAN])
    assert x[:1].equal(tcore.tensor([1])) is True
    assert x.equal(x) is False
    assert x.allclose(x) is False
    assert x.allclose(x + 1e-6, equal_nan=True) is True


def test_meta_tensors_give_shapes():
    x = tcore.empty(2, 3, 4, device="meta")
    assert x.sum((0, 2), keepdim=True).shape == (1, 3, 1)
    assert x.max(1).indices.shape == x.std(1).shape == x.norm(3, 1).shape == (2, 4)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: x.sum(2), IndexError, "sum: dimension 2"),
        (lambda x: x.sum((0, -2)), RuntimeError, "sum"),
        (lambda x: x.long().mean(), RuntimeError, "int64"),
        (lambda x: x.long().var(), RuntimeError, "int64"),
        (lambda x: x[:0].max(), RuntimeError, r"\(0, 3\)"),
        (lambda x: x[:0].amax(0), IndexError, "dimension 0"),
        (lambda x: x[:0].argmin(), IndexError, "dimension 0"),
        (lambda x: x[:0].norm(INF), RuntimeError, "inf"),
        (lambda x: (x * 1j).amax(), NotImplementedError, "complex64"),
        (lambda x: (x * 1j).argmax(), RuntimeError, "complex64"),
        (lambda x: x.norm(dtype=tcore.float16), RuntimeError, "float16"),
        (lambda x: x.sum_to_size(3, 3), RuntimeError, r"\(3, 3\)"),
        (lambda x: x.cumsum(-3), IndexError, "dimension -3"),
        (lambda x: tcore.ops._unreduce(x, [5, 3], 1, True), RuntimeError, r"\(5, 1\)"),
    ],
)
def test_bad_arguments_raise(call, error, text):
    with pytest.raises(error, match=text):
        call(tcore.ones(2, 3))
