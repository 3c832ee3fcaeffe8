import pytest

import tautograd
import tcore
from tautograd.checkpoint import checkpoint
from tautograd.func import grad, vmap
from tcore import bfloat16, float32


def leaf(seed):
    return tcore.randn(3, 3, generator=tcore.Generator().manual_seed(seed)).requires_grad_()


def test_gradients_are_those_of_explicit_casts():
    x, w = leaf(0), leaf(1)
    low = w.bfloat16()
    expected = tautograd.grad((x.bfloat16() @ low @ low).sum(), (x, w))
    with tcore.autocast("cpu"):
        found = tautograd.grad((x @ w @ w).sum(), (x, w))
    tcore.testing.assert_close(found, expected, rtol=0, atol=0)


def test_a_cast_made_without_gradients_is_not_reused_with_them():
    w = leaf(0)
    with tcore.autocast("cpu"):
        with tcore.no_grad():
            w @ w
        for _ in range(2):  # nor does a backward pass use a cast up
            (tcore.ones(3) @ w).sum().backward()
    assert w.grad.tolist() == [[2, 2, 2]] * 3


def test_backward_runs_with_autocast_off():
    x, w = leaf(0), leaf(1)
    loss = (x @ w).sum()
    with tcore.autocast("cpu"):
        loss.backward()
        assert tcore.is_autocast_enabled("cpu")
    tcore.testing.assert_close(x.grad, w.sum(1).expand(3, 3))


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_recomputes_in_the_same_precision(reentrant):
    x, w = leaf(0), leaf(1)

    def block(x):
        return ((x @ w).tanh() @ x).sum()

    with tcore.autocast("cpu"):
        plain, saved = block(x), checkpoint(block, x, use_reentrant=reentrant)
    (expected,) = tautograd.grad(plain, w)
    saved.backward()
    assert tcore.equal(w.grad, expected)


def test_it_casts_outside_function_transforms():
    xs, w = leaf(0).detach(), leaf(1).detach()
    with tcore.autocast("cpu"):
        assert vmap(lambda x: x @ w)(xs).dtype == bfloat16
        found = vmap(grad(lambda w, x: (x @ w).sum()), (None, 0))(w, xs)
    assert tcore.equal(found, xs.bfloat16().float()[:, :, None].expand(3, 3, 3))


@pytest.mark.parametrize(("cast_inputs", "inside"), [(None, bfloat16), (float32, float32)])
def test_a_custom_backward_runs_as_its_forward_did(cast_inputs, inside):
    seen = []

    class Square(tautograd.Function):
        @staticmethod
        @tcore.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @tcore.amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append((grad.float() @ grad.float()).dtype)
            return grad

    with tcore.autocast("cpu"):
        y = Square.apply(leaf(0).bfloat16())
    y.sum().backward()
    assert (y.dtype, seen) == (inside, [inside])
