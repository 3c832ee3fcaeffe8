"""Einstein summation, other products, distances and statistics, against NumPy."""

import numpy as np
import pytest

import tcore


def draw(*shapes):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape) for shape in shapes]


def check(ours, oracle, shapes):
    arrays = draw(*shapes)
    result, expected = ours(*map(tcore.tensor, arrays)), np.asarray(oracle(*arrays))
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, atol=1e-11)
    assert ours(*(tcore.tensor(array).to("meta") for array in arrays)).shape == expected.shape


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ij,jk->ki", [(2, 3), (3, 4)]),
        ("ij,jk", [(2, 0), (0, 4)]),
        ("ij,jk", [(2, 1), (3, 4)]),
        ("bA", [(2, 3)]),
        ("iji->j", [(3, 2, 3)]),
        ("iii", [(3, 3, 3)]),
        (",i", [(), (3,)]),
        ("...i, ...i -> ...", [(2, 1, 3), (4, 3)]),
        ("i...j,j", [(2, 5, 4, 3), (3,)]),
        ("ij,kl->kilj", [(2, 1), (4, 5)]),
        ("bhqd,bkhd,hk->bqh", [(2, 3, 4, 5), (2, 6, 3, 5), (3, 6)]),
        ("ia,ib,ic,i->abc", [(5, 2), (5, 3), (5, 4), (5,)]),
    ],
)
def test_einsum(equation, shapes):
    check(lambda *x: tcore.einsum(equation, *x), lambda *x: np.einsum(equation, *x), shapes)


def test_einsum_avoids_an_outer_product_that_no_memory_could_hold():
    v = tcore.ones(1).expand(2**20)
    assert tcore.einsum("i,j,i,j", v, v, v, v).item() == 2**40


def test_einsum_takes_sublists():
    x = tcore.arange(6).view(2, 3)
    assert tcore.einsum(x, [..., 27], x, [..., 27], [...]).tolist() == [5, 50]


def norms(a, b, p):
    return np.linalg.norm(a[..., None, :] - b[..., None, :, :], p, -1)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, np.inf])
@pytest.mark.parametrize("width", [3, 21])
def test_distances(p, width):
    for shapes in [((2, 1, 4, width), (3, 5, width)), ((30, width), (2, 5, width))]:
        check(lambda a, b: tcore.cdist(a, b, p), lambda a, b: norms(a, b, p), shapes)
    (x,) = draw((70, width))
    expected = norms(x, x, p)[np.triu_indices(70, 1)]
    np.testing.assert_allclose(tcore.pdist(tcore.tensor(x).float(), p), expected, rtol=1e-4)


@pytest.mark.parametrize("p", [0, 1, 2, 3, np.inf])
def test_a_nan_reaches_its_distances(p):
    x = tcore.eye(2, 20)
    x[0, 1] = np.nan
    assert tcore.cdist(x, x, p).isnan().tolist() == [[True, True], [True, False]]


COUNTS, POINTS = [1, 2, 0, 3], [0.0, 0.5, 2.0, 2.25]


def like(x, values):
    return tcore.tensor(np.array(values)).to(x.device)


@pytest.mark.parametrize(
    ("ours", "oracle", "shapes"),
    [
        (tcore.tensordot, np.tensordot, [(2, 3, 4), (3, 4, 5)]),
        (tcore.inner, np.inner, [(2, 3, 4), (5, 4)]),
        (tcore.kron, np.kron, [(2, 1, 3), (4, 2)]),
        (tcore.trace, np.trace, [(3, 4)]),
        (tcore.addr, lambda c, a, b: c + np.outer(a, b), [(3,), (2,), (3,)]),
        (tcore.addbmm, lambda c, a, b: c + (a @ b).sum(0), [(5,), (2, 3, 4), (2, 4, 5)]),
        (tcore.dist, lambda a, b: np.linalg.norm(a - b), [(2, 3), (3,)]),
        (
            lambda x: x.renorm(1, 1, 2),
            lambda x: x * np.minimum(1, 2 / (abs(x).sum(0) + 1e-7)),
            [(3, 9)],
        ),
        (tcore.cov, np.cov, [(3, 4)]),
        (tcore.corrcoef, np.corrcoef, [(3, 4)]),
        (
            lambda x: x.cov(fweights=like(x, COUNTS), aweights=like(x, POINTS)),
            lambda x: np.cov(x, fweights=COUNTS, aweights=POINTS),
            [(3, 4)],
        ),
        (lambda x, a: x.diff(2, 0, a), lambda x, a: np.diff(x, 2, 0, a), [(4, 3), (2, 3)]),
        (lambda x: tcore.gradient(x, spacing=2)[1], lambda x: np.gradient(x, 2)[1], [(2, 5)]),
        (
            lambda x: tcore.gradient(x, spacing=[like(x, POINTS)], dim=0, edge_order=2)[0],
            lambda x: np.gradient(x, POINTS, axis=0, edge_order=2),
            [(4, 3)],
        ),
        (tcore.trapezoid, np.trapezoid, [(3, 4), (4,)]),
        (lambda y: tcore.trapz(y, dx=3, dim=0), lambda y: np.trapezoid(y, dx=3, axis=0), [(5, 2)]),
        (lambda y, x: tcore.cumulative_trapezoid(y, x)[:, -1], np.trapezoid, [(3, 4), (3, 4)]),
    ],
)
def test_values_and_meta_shapes(ours, oracle, shapes):
    check(ours, oracle, shapes)


@pytest.mark.parametrize("equation", ["i", "ijk", "ii", "ij,j", "ij->k", "ij->ii", "i.j", "......"])
def test_einsum_refuses_subscripts_that_do_not_fit(equation):
    with pytest.raises(RuntimeError, match="einsum: "):
        tcore.einsum(equation, tcore.ones(2, 3))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tcore.einsum("ij,ji", x, x),
        lambda x: tcore.tensordot(x, x, 1),
        lambda x: tcore.tensordot(x, x, ([0, 0], [0, 0])),
        lambda x: tcore.inner(x, x.t()),
        lambda x: tcore.addr(x.long(), x[:, 0].long(), x[0].long(), beta=0.5),
        lambda x: tcore.cdist(x, x.t()),
        lambda x: tcore.pdist(x, -1),
        lambda x: x.renorm(0, 0, 1),
        lambda x: x.cov(aweights=-x[0]),
        lambda x: x.diff(prepend=x[0]),
        lambda x: tcore.gradient(x, edge_order=2),
        lambda x: tcore.trapezoid(x, x[:, 0]),
    ],
)
def test_bad_input_raises(call):
    with pytest.raises(RuntimeError):
        call(tcore.ones(2, 3))
