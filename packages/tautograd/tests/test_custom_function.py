import gc
import weakref

import pytest

import tautograd
import tcore
from tautograd.function import once_differentiable


def leaf(*values, dtype=tcore.float64):
    return tcore.tensor(values, dtype=dtype, requires_grad=True)


def function(forward, backward=lambda ctx, *grads: grads):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (tautograd.Function,), methods).apply


class ScaledExp(tautograd.Function):
    @staticmethod
    def forward(x, scale=2.0):
        return (x * scale).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]
        ctx.save_for_backward(output, None)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.scale * ctx.saved_tensors[0].conj(), None


class DoubleInPlace(tautograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


@pytest.mark.parametrize("x", [leaf(0.1, 0.2), leaf(0.1 + 0.3j, dtype=tcore.complex128)])
def test_saved_output_is_differentiated_twice(x):
    assert tautograd.gradcheck(lambda x: ScaledExp.apply(x, scale=3), x)
    assert tautograd.gradgradcheck(ScaledExp.apply, x)


def test_node_shows_the_context():
    node = ScaledExp.apply(leaf(1)).grad_fn
    assert (node.name(), node.scale) == ("ScaledExpBackward", 2)
    assert node.needs_input_grad == (True, False)


def test_dirty_view_rebases_its_base():
    def doubled(x):
        y = x * 1
        return DoubleInPlace.apply(y[1:]), y

    assert tautograd.gradcheck(doubled, leaf(1, 2, 3))
    with pytest.raises(RuntimeError, match="leaf"):
        DoubleInPlace.apply(leaf(1))


@pytest.mark.parametrize("materialize", [True, False])
def test_outputs_without_gradients(materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        constant = x * 3
        ctx.mark_non_differentiable(constant)
        return x * 1, x * 2, constant, x.long(), "text"

    def backward(ctx, *grads):
        seen.extend(None if grad is None else grad.item() for grad in grads)

    x = leaf(1)
    outputs = function(forward, backward)(x)
    assert [output.requires_grad for output in outputs[:4]] == [True, True, False, False]
    outputs[0].backward()
    assert seen == [1, *[0 if materialize else None] * 3, None]
    assert x.grad is None


def test_returned_input_becomes_a_view_that_cannot_be_written():
    x = leaf(1)
    a, b = function(lambda ctx, x: (x, x), lambda ctx, a, b: a * 10 + b)(x)
    assert x.is_leaf and a is not x and a is not b
    with pytest.raises(RuntimeError, match="custom Function"):
        a.mul_(2)
    (a + 2 * b).backward()
    assert x.grad.item() == 12


def test_backward_can_recompute_with_a_pass_of_its_own():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    def backward(ctx, grad):
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with tcore.enable_grad():
            (x * x).backward(grad)
        return x.grad

    assert tautograd.gradcheck(function(forward, backward), leaf(1, 3))


def test_once_differentiable_refuses_a_second_derivative():
    x = leaf(1)
    y = function(lambda ctx, x: x * 2, once_differentiable(lambda ctx, grad: grad * 2))(x)
    (slope,) = tautograd.grad(y * y, x, create_graph=True)
    assert slope.item() == 8
    with pytest.raises(RuntimeError, match="once_differentiable"):
        slope.backward()


@pytest.mark.parametrize(
    ("backward", "error", "text"),
    [
        (lambda ctx, grad: grad, RuntimeError, "1 gradients, but forward has 2"),
        (lambda ctx, grad: (grad, grad), RuntimeError, "None for input 1"),
        (lambda ctx, grad: (1.0, None), TypeError, "float"),
        (lambda ctx, grad: (grad.repeat(3), None), RuntimeError, r"CustomBackward.*\(6,\).*\(2,\)"),
    ],
)
def test_bad_gradients_raise(backward, error, text):
    with pytest.raises(error, match=text):
        function(lambda ctx, x, n: x * n, backward)(leaf(1, 2), 3).sum().backward()


def test_saved_tensors_are_checked_and_freed():
    y = ScaledExp.apply(leaf(1))
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    with pytest.raises(RuntimeError, match="inplace"):
        ScaledExp.apply(leaf(1)).add_(1).backward()


def test_output_kept_on_the_context_is_collected():
    def forward(ctx, x):
        ctx.output = x * 2
        return ctx.output

    watcher = weakref.ref(function(forward)(leaf(1)))
    gc.collect()
    assert watcher() is None


@pytest.mark.parametrize("fast_mode", [False, True])
@pytest.mark.parametrize(
    ("x", "wrong"),
    [
        (leaf(1, 2), lambda grad, x: grad * x),
        (leaf(1 + 2j, dtype=tcore.complex128), lambda grad, x: grad * 2 * x),  # no conjugate
    ],
)
def test_gradcheck_finds_a_wrong_gradient(x, wrong, fast_mode):
    square = function(lambda ctx, x: x * x, lambda ctx, grad: wrong(grad, x.detach()))
    assert not tautograd.gradcheck(square, x, raise_exception=False, fast_mode=fast_mode)
    with pytest.raises(tautograd.GradcheckError, match="output 0 with respect to input 0"):
        tautograd.gradcheck(square, x, fast_mode=fast_mode)


def test_gradgradcheck_finds_a_backward_that_is_cut_from_the_graph():
    x = leaf(1, 2)
    square = function(lambda ctx, x: x * x, lambda ctx, grad: grad * 2 * x.detach())
    assert tautograd.gradcheck(square, x)
    assert not tautograd.gradgradcheck(square, x, raise_exception=False)
