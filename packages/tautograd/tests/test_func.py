"""The arguments and results of the transforms, and custom Functions inside them."""

import itertools

import numpy as np
import pytest

import tautograd
import tcore
from tautograd import forward_ad, func

X = tcore.tensor([1.0, 2.0])
Y = tcore.tensor(3.0)


def test_grad_follows_nests_and_argnums_and_returns_aux():
    def f(params, scale, unused):
        return (params["w"][0] * X).sum() * scale, {"note": "text", "twice": scale * 2}

    gradient = func.grad_and_value(f, (0, -2, 2), has_aux=True)
    (params, scale, unused), (value, aux) = gradient({"w": [X]}, Y, X)
    assert (params["w"][0].tolist(), scale.item(), unused.tolist()) == ([3, 6], 5, [0, 0])
    assert (value.item(), aux["note"], aux["twice"].item()) == (15, "text", 6)
    assert not value.requires_grad
    assert not aux["twice"].requires_grad


def test_vjp_can_be_pulled_twice_and_jvp_gives_zeros_for_constants():
    _, pull, aux = func.vjp(lambda x, y: ({"a": x * y, "b": X}, "aux"), X, Y, has_aux=True)
    for scale in (1, 2):
        x, y = pull({"b": X, "a": scale * tcore.ones(2)})
        assert (x.tolist(), y.item(), aux) == ([3 * scale] * 2, 3 * scale, "aux")
    _, tangents = func.jvp(lambda pair: [pair[0] * pair[1], X], ([X, Y],), ([X, Y],))
    assert [tangent.tolist() for tangent in tangents] == [[6, 12], [0, 0]]


@pytest.mark.parametrize(
    ("jacobian", "options"),
    [(func.jacfwd, {}), *((func.jacrev, {"chunk_size": size}) for size in (None, 1, 2))],
)
def test_jacobians_have_a_block_for_each_output_and_input(jacobian, options):
    def f(x, y):
        return {"scaled": x * y, "total": x.sum(), "empty": x[:0]}, y + 1

    blocks, aux = jacobian(f, (0, 1), has_aux=True, **options)(X, Y)
    assert [block.tolist() for block in blocks["scaled"]] == [[[3, 0], [0, 3]], [1, 2]]
    assert [block.tolist() for block in blocks["total"]] == [[1, 1], 0]
    assert [block.shape for block in blocks["empty"]] == [(0, 2), (0,)]
    assert aux.item() == 4


def test_hessian_of_two_arguments():
    (xx, xy), (yx, yy) = func.hessian(lambda x, y: (x * x).sum() * y, (0, 1))(X, Y)
    assert (xx.tolist(), xy.tolist(), yx.tolist(), yy.item()) == (
        [[6, 0], [0, 6]],
        [2, 4],
        [2, 4],
        0,
    )


def test_a_function_may_branch_on_values_when_they_are_not_batched():
    def f(x):
        return x * x if x.sum() > 0 else -x

    for jacobian in (func.jacrev, func.jacfwd):
        assert jacobian(f)(X).tolist() == [[2, 0], [0, 4]]


def test_subclasses_keep_their_class_and_their_derivatives():
    class Tagged(tcore.Tensor):
        pass

    def f(x):
        y = x.as_subclass(Tagged) * x
        assert type(y) is Tagged
        return y

    for jacobian in (func.jacrev, func.jacfwd):
        for x in (X, X.as_subclass(Tagged)):
            assert jacobian(f)(x).tolist() == [[2, 0], [0, 4]]


def test_saved_tensor_hooks_cannot_drop_what_a_transform_follows():
    hooks = tautograd.graph.saved_tensors_hooks(tcore.Tensor.detach, lambda x: x)
    with hooks, pytest.raises(RuntimeError, match="saved_tensors_hooks"):
        func.grad(tcore.sin)(Y)
    with hooks, forward_ad.dual_level(), pytest.raises(NotImplementedError, match="tangents"):
        forward_ad.make_dual(Y.clone().requires_grad_(), Y).sin().backward()


def test_anomaly_mode_looks_at_every_sample():
    slopes = func.vmap(func.grad(tcore.sqrt))
    with tautograd.detect_anomaly():
        assert slopes(tcore.tensor([1.0, 4.0])).tolist() == [0.5, 0.25]
        with pytest.raises(RuntimeError, match="sqrt: made nan"):
            slopes(tcore.tensor([1.0, -4.0]))


def test_a_saved_tensor_that_was_overwritten_is_noticed():
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        func.grad(lambda x: x.exp().add_(1).sum())(X)


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (lambda: func.grad(tcore.sin)(X), "no dimensions"),
        (lambda: func.grad(lambda x: (x, x))(Y), "has_aux"),
        (lambda: func.grad(tcore.sin, has_aux=True)(Y), r"\(output, aux\)"),
        (lambda: func.grad(tcore.sin)(1.0), "not float"),
        (lambda: func.grad(tcore.sin)(tcore.tensor(1)), "floating"),
        (lambda: func.grad(tcore.sin, 1)(Y), "argnums"),
        (lambda: func.grad(tcore.mul, (0, -2))(Y, Y), "twice"),
        (lambda: func.grad(lambda y: X[0].add_(y))(Y), "from outside"),
        (lambda: func.vjp(tcore.sin, X)[1]((X,)), "structure"),
        (lambda: func.vjp(tcore.sin, X)[1](Y), "shape"),
        (lambda: func.jvp(tcore.sin, X, X), "tuple"),
        (lambda: func.jvp(tcore.sin, (X,), (Y,)), "shape"),
        (lambda: func.jvp(lambda x: Y, (X,), (X,), strict=True), "strict"),
        (lambda: func.jacrev(lambda x: x * 1j)(X), "real"),
        (lambda: func.jacfwd(tcore.sin)(X * 1j), "real"),
    ],
)
def test_bad_arguments_raise(use, text):
    with pytest.raises(RuntimeError, match=text):
        use()
    assert X.tolist() == [1, 2]


class Exp(tautograd.Function):
    """NumPy computes it, so only its own rules can give its derivatives."""

    @staticmethod
    def forward(x):
        return tcore.as_tensor(np.exp(x.detach().numpy()))

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output)
        ctx.save_for_forward(output)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0]

    jvp = backward


class BatchedExp(Exp):
    @staticmethod
    def vmap(info, in_dims, x):
        assert (len(x), in_dims) == (info.batch_size, (0,))
        return BatchedExp.apply(x), 0


# On a function that acts on each element, each gives its derivative or the function itself.
STEPS = {
    "grad": lambda f: func.grad(lambda x: f(x).sum()),
    "jvp": lambda f: lambda x: func.jvp(f, (x,), (tcore.ones_like(x),))[1],
    "vmap": func.vmap,
}


@pytest.mark.parametrize("function", [Exp, BatchedExp])
@pytest.mark.parametrize("names", list(itertools.product(STEPS, repeat=3)), ids="-".join)
def test_custom_functions_work_at_every_level(function, names):
    f = lambda x: function.apply(2 * x)  # noqa: E731
    for name in names:
        f = STEPS[name](f)
    x = np.arange(4.0).reshape(2, 1, 2) / 4
    wanted = np.exp(2 * x) * 2 ** (3 - names.count("vmap"))
    np.testing.assert_allclose(f(tcore.tensor(x)).numpy(), wanted)


class Double(tautograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def jvp(ctx, tangent):
        return tangent.mul_(2)


def test_a_function_that_takes_a_context_serves_forward_mode_but_not_grad():
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(X.clone(), X)
        Double.apply(dual[1:])
        assert forward_ad.unpack_dual(dual).tangent.tolist() == [1, 4]
    with pytest.raises(RuntimeError, match="setup_context"):
        func.grad(lambda x: Double.apply(x * 1))(Y)


def test_a_missing_or_wrong_jvp_is_found():
    class Missing(Exp):
        jvp = tautograd.Function.jvp

    class Wrong(Exp):
        jvp = staticmethod(lambda ctx, tangent: tangent)

    with pytest.raises(NotImplementedError, match="jvp"):
        func.jvp(Missing.apply, (X,), (X,))
    x = X.double().requires_grad_()
    assert tautograd.gradcheck(Exp.apply, x, check_forward_ad=True)
    with pytest.raises(tautograd.GradcheckError, match="by forward mode"):
        tautograd.gradcheck(Wrong.apply, x, check_forward_ad=True)
