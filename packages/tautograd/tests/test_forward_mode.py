"""Tangents against finite differences, and what dual tensors refuse."""

import gc
import weakref

import numpy as np
import pytest

import tautograd
import tcore
from tautograd import func
from tautograd.forward_ad import dual_level, make_dual, unpack_dual
from tcore import ops


def draw(*shape, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, shape)
    return tcore.tensor(values, requires_grad=True)


def write_to_plain_tensor(x, y):
    table = tcore.zeros(3, 3, dtype=x.dtype)
    older = table.diagonal()
    table[1] = x * y
    table[:, 2].add_(y).mul_(x)
    return table, older


def write_through_views(x, y):
    z = x * 2
    tail, same = z[1:], z.view(1, 3).t_()
    tail.mul_(y[:2]).sin_()
    z[0] = 5
    z *= z
    return tail, same


def write_to_complex_parts(x, y):
    z = tcore.complex(x, y)
    part = z.real
    z.imag[1:].mul_(x[:2])
    z.mul_(1 + 2j)
    return z, part


def write_by_index(x, y):
    z = x.clone()
    z[tcore.tensor([2, 0])] = y[:2].exp()
    z.index_add_(0, tcore.tensor([1, 1, 0]), x * y, alpha=2)
    return z.index_fill_(0, tcore.tensor([2]), 7.0)


def factorize(x):
    square = x @ x.t() + tcore.eye(3)
    values, vectors = tcore.linalg.eigh(square)
    factors = [tcore.linalg.cholesky(square, upper=upper) for upper in (False, True)]
    return values, vectors.square(), *factors, tcore.linalg.solve(square, x)


def convolve(x, w):
    return ops.avg_pool2d(ops.max_pool2d(tcore.conv2d(x, w, w[:, 0, 0, 0], padding=1), 2), 2)


CASES = {
    "pointwise": (lambda x, y: (x**y / (1 + y).log() - 2**x, tcore.atan2(x, y)), (2, 1), (3,)),
    "piecewise": (lambda x, y: tcore.where(x > 1, x.floor(), y.clamp(max=1) * x), (3,), (3,)),
    "complex": (
        lambda x, y: (tcore.complex(x, y).exp().abs(), (x * 1j + y).conj() * y),
        (2,),
        (2,),
    ),
    "reductions": (lambda x: (x.prod(0), x.var(), x.amax(1), x.sort()[0], x.cumsum(1)), (2, 3)),
    "joins": (lambda x: ops.constant_pad_nd(tcore.cat([x, tcore.ones(1), x * x]), [1, 1], 3), (2,)),
    "views": (
        lambda x: (x.t().reshape(-1)[1:].square(), (x * x).as_strided((2,), (3,), 1)),
        (2, 3),
    ),
    "products": (lambda a, b: tcore.addmm(b[0], a, b, beta=2, alpha=3) @ b.t(), (2, 3), (3, 2)),
    "factorizations": (factorize, (3, 3)),
    "fft": (lambda x: tcore.fft.irfft(tcore.fft.rfft(x) ** 2), (4,)),
    "convolution": (convolve, (1, 1, 4, 4), (2, 1, 3, 3)),
    "softmax": (lambda x: (x.softmax(1), ops.cross_entropy_loss(x, tcore.tensor([2, 0]))), (2, 3)),
    "layer_norm": (lambda x, w: ops.native_layer_norm(x, [3], w, w, 1e-5)[0], (2, 3), (3,)),
    "attention": (lambda q, m: ops.scaled_dot_product_attention(q, q, q, m), (1, 1, 2, 2), (2, 2)),
    **{
        f.__name__: (f, (3,), (3,))
        for f in (
            write_to_plain_tensor,
            write_through_views,
            write_to_complex_parts,
            write_by_index,
        )
    },
}


@pytest.mark.parametrize("name", CASES)
def test_tangents_match_finite_differences_alone_batched_and_over_backward(name):
    f, *shapes = CASES[name]
    inputs = [draw(*shape, seed=i) for i, shape in enumerate(shapes)]
    batched = {"check_batched_grad": True, "check_batched_forward_grad": True}
    assert tautograd.gradcheck(f, inputs, check_forward_ad=True, fast_mode=True, **batched)
    assert tautograd.gradgradcheck(f, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", CASES)
def test_tangents_can_be_differentiated_in_reverse(name):
    f, *shapes = CASES[name]
    inputs = [draw(*shape, seed=i) for i, shape in enumerate(shapes * 2)]
    half = len(shapes)
    assert tautograd.gradcheck(
        lambda *a: func.jvp(f, a[:half], a[half:])[1], inputs, fast_mode=True
    )


def test_a_plain_backward_pass_gives_gradients_with_tangents():
    x, direction = draw(3), draw(3, seed=1).detach()
    with dual_level():
        make_dual(x, direction).tanh().sum().backward()
        found = unpack_dual(x.grad).tangent
    y = np.tanh(x.detach().numpy())
    np.testing.assert_allclose(found.numpy(), -2 * y * (1 - y * y) * direction.numpy())


def test_a_dual_shares_memory_but_not_its_tangent_with_its_primal():
    x, tangent = tcore.ones(2), tcore.tensor([1.0, 2.0])
    with dual_level():
        dual = make_dual(x, tangent)
        assert unpack_dual(dual).tangent is tangent
        for plain in (x, unpack_dual(dual).primal, dual.detach(), dual.data, dual > 0):
            assert unpack_dual(plain[:1]).tangent is None
        with tcore.no_grad():
            dual.mul_(3)
        assert unpack_dual(dual).tangent.tolist() == [3, 6]
        assert unpack_dual(dual.uniform_(3, 3)).tangent.tolist() == [0, 0]
    assert (x.tolist(), tangent.tolist()) == ([3, 3], [1, 2])


def test_tangents_are_freed_with_their_level():
    with dual_level():
        y = make_dual(draw(2), tcore.ones(2)).exp()
        tangent = weakref.ref(unpack_dual(y).tangent)
    gc.collect()
    assert tangent() is None
    assert not tcore.transforms.is_marked(y)


def test_running_statistics_are_updated_once():
    mean, variance = tcore.zeros(1), tcore.ones(1)
    x = tcore.tensor([[1.0], [3.0]])
    func.jvp(
        lambda x: ops.native_batch_norm(x, None, None, mean, variance, True, 0.5, 0)[0], (x,), (x,)
    )
    assert mean.item() == 1


@pytest.mark.parametrize(
    ("use", "error", "text"),
    [
        (lambda d: make_dual(tcore.ones(2), tcore.ones(3)), RuntimeError, "shape"),
        (lambda d: make_dual(tcore.arange(2), tcore.ones(2)), ValueError, "floating"),
        (lambda d: make_dual(d, tcore.ones(2)), RuntimeError, "already"),
        (lambda d: dual_level().__enter__(), RuntimeError, "do not nest"),
        (lambda d: d.numpy(), RuntimeError, "detach"),
        (lambda d: d.resize_(4), NotImplementedError, "dual"),
        (lambda d: tcore.ones(2).add(1, alpha=d[0]), TypeError, "alpha"),
        (lambda d: tcore.ones(1).add_(d), RuntimeError, "shape"),
        (
            lambda d: ops.nll_loss_nd(tcore.ones(1, 2), tcore.tensor([0]), d, 1, -100),
            NotImplementedError,
            "weight has a tangent",
        ),
    ],
)
def test_what_would_lose_a_tangent_raises(use, error, text):
    with dual_level(), pytest.raises(error, match=text):
        use(make_dual(tcore.ones(2), tcore.ones(2)))


def test_make_dual_needs_a_level():
    with pytest.raises(RuntimeError, match="dual_level"):
        make_dual(tcore.ones(1), tcore.ones(1))
