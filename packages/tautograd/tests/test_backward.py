import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore


def leaf(*values, dtype=tcore.float64):
    return tcore.tensor(values, dtype=dtype, requires_grad=True)


def test_gradients_add_up_over_paths_and_passes():
    x = leaf(1, 2)
    for _ in range(2):
        y = x * 3
        (y * y + y + x).sum().backward()
    assert x.grad.tolist() == [44, 80]


@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 1), (1, 3), (1, 1, 1), (2, 3)])
def test_gradient_is_summed_over_broadcasting_and_cast(shape):
    x = tcore.ones(shape, dtype=tcore.float32, requires_grad=True)
    (x + tcore.ones(4, 2, 3, dtype=tcore.complex128)).real.sum().backward()
    assert (x.grad.dtype, x.grad.shape) == (tcore.float32, shape)
    assert (x.grad.numpy() == 24 / x.numel()).all()


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda x: x * 0.1, lambda x: 0.1),
        (lambda x: 0.1 / x, lambda x: -0.1 / x**2),
        (lambda x: x**0.1, lambda x: 0.1 * x**-0.9),
        (lambda x: 0.1**x, lambda x: 0.1**x * np.log(0.1)),
        (lambda x: tcore.sub(3, x, alpha=0.1), lambda x: -0.1),
    ],
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_numbers_in_formulas_keep_double_precision(function, slope, create_graph):
    x = leaf(0.7)
    (found,) = tautograd.grad(function(x), x, create_graph=create_graph)
    assert_allclose(found.item(), slope(0.7), rtol=1e-14)


def test_higher_derivatives():
    x = leaf(0.3)
    y, found = x.sin(), []
    for _ in range(4):
        (y,) = tautograd.grad(y, x, create_graph=True)
        found.append(y.item())
    assert_allclose(found, [np.cos(0.3), -np.sin(0.3), -np.cos(0.3), np.sin(0.3)])
    assert x.grad is None


def test_grad_of_intermediates_repeats_and_the_output_itself():
    x = leaf(2)
    y = x * 3
    z = y * y
    assert [g.item() for g in tautograd.grad([z, z], [y, x, y, z])] == [24, 72, 24, 2]


def test_unused_inputs():
    x, unused = leaf(1), leaf(1, 2)
    with pytest.raises(RuntimeError, match=r"input 1 .* allow_unused"):
        tautograd.grad(x * 2, [x, unused])
    assert tautograd.grad(x * 2, [x, unused], allow_unused=True)[1] is None
    assert tautograd.grad(x * 2, unused, materialize_grads=True)[0].tolist() == [0, 0]


def test_inputs_limit_what_is_computed():
    a, b = leaf(2), leaf(3)
    skipped, kept = b.exp(), a * 1
    skipped.register_hook(lambda grad: pytest.fail("an unneeded gradient was computed"))
    (kept * 5 + skipped).backward(inputs=[a, kept])
    assert (a.grad.item(), kept.grad.item(), b.grad) == (5, 5, None)


def test_only_what_the_needed_gradients_read_is_saved():
    y = leaf(1) * 1
    z = y * tcore.tensor([4.0])
    y.add_(1)  # the constant's gradient would read y
    z.backward()


def test_second_pass_needs_retain_graph_only_where_tensors_were_saved():
    x = leaf(0)
    y = x.exp()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match=r"ExpBackward0.*retain_graph"):
        y.backward()
    y = x + 1
    y.backward()
    y.backward()
    assert x.grad.item() == 4


def test_grad_has_the_strides_of_its_leaf():
    for x in (
        tcore.ones(3, 2).t(),
        tcore.ones(2, 3, 4, 5).contiguous(memory_format=tcore.channels_last),
    ):
        x = x.detach().requires_grad_()
        x.backward(tcore.ones(x.shape))
        assert x.grad.stride() == x.stride()
    x = tcore.ones(2).expand(3, 2).detach().requires_grad_()
    x.sum().backward()
    assert x.grad.stride() == (2, 1)


def test_no_gradient_that_python_can_reach_is_overwritten():
    a, b, seen = leaf(1, 1), leaf(1, 1), []
    y = a + b + a
    y.register_hook(lambda grad: seen.append(grad.numpy()))
    (y * 2).sum().backward()
    (a + b).sum().backward()
    assert (seen[0].tolist(), a.grad.tolist(), b.grad.tolist()) == ([2, 2], [5, 5], [3, 3])


def test_leaf_can_change_shape_and_dtype_while_an_old_graph_lives():
    x = leaf(1)
    old = x * 2
    x.data = tcore.ones(3)
    (x * 3).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([3, 3, 3], tcore.float32)
    with pytest.raises(RuntimeError, match="shape"):
        old.backward()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: x.backward(), RuntimeError, r"\(2,\).*scalar"),
        (lambda x: x.backward(tcore.ones(3)), RuntimeError, r"\(2,\).*\(3,\)"),
        (lambda x: x.backward(tcore.ones(2) * 1j), RuntimeError, "complex"),
        (lambda x: x.backward([1.0]), TypeError, "float"),
        (lambda x: (x * 1j).sum().backward(), RuntimeError, "complex"),
        (lambda x: x.detach().sum().backward(), RuntimeError, "does not require grad"),
        (lambda x: x.sum().backward(inputs=[]), RuntimeError, "empty"),
        (lambda x: tautograd.grad(x.sum(), x.detach()), RuntimeError, "input 0"),
        (lambda x: tautograd.backward([x, x], [x]), RuntimeError, "2 outputs and 1"),
        (lambda x: tautograd.grad(x, x, x, is_grads_batched=True), RuntimeError, "has shape"),
        (lambda x: tautograd.queue_callback(print), RuntimeError, "no backward pass"),
        (lambda x: x.detach().register_hook(print), RuntimeError, "does not require grad"),
        (lambda x: tautograd.graph.Node().next_functions, TypeError, "node"),
    ],
)
def test_bad_requests_raise(call, error, text):
    with pytest.raises(error, match=text):
        call(leaf(1, 2))
    assert tcore.is_grad_enabled()


def test_op_without_a_derivative_raises_and_changes_nothing():
    index, target = tcore.tensor([0]), tcore.zeros(2, dtype=tcore.float64)
    with pytest.raises(NotImplementedError, match=r"scatter.*upgrade tautograd"):
        target.scatter(0, index, leaf(1), reduce="add")
    with pytest.raises(NotImplementedError, match=r"scatter.*upgrade tautograd"):
        target.scatter_(0, index, leaf(1), reduce="add")
    assert target.tolist() == [0, 0]
    assert target.scatter(0, index, leaf(1).detach(), reduce="add").tolist() == [1, 0]


def test_graph_can_be_walked():
    x = leaf(1, 2)
    y = (x * 2).unbind()[1]
    assert (y.grad_fn.name(), y.output_nr, x.grad_fn) == ("UnbindBackward0", 1, None)
    assert y.grad_fn is y.grad_fn
    ((product, _),) = y.grad_fn.next_functions
    (accumulator, _), constant = product.next_functions
    assert (type(product).__name__, constant) == ("MulBackward0", (None, 0))
    assert accumulator.variable is x


def test_deep_graph_is_walked_and_freed_on_a_small_stack():
    x = leaf(1)

    def work():
        y = x
        for _ in range(20_000):
            y = y * 1 + x
        x.grad = tautograd.grad(y, x)[0]

    before = threading.stack_size(256 * 1024)
    try:
        thread = threading.Thread(target=work)
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert x.grad.item() == 20_001


def test_threads_that_share_a_leaf_lose_no_gradient():
    x = tcore.ones(100_000, requires_grad=True)

    def work():
        for _ in range(20):
            (x * 2).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (x.grad.numpy() == 120).all()


@pytest.mark.parametrize("build", [lambda y: y.exp(), lambda y: y.add_(y.sin())])
def test_saved_tensors_close_no_cycle(build):
    gc.disable()
    try:
        x = leaf(1)
        watcher = weakref.ref(x)
        y = build(x * 2)
        del x
        assert watcher() is not None
        del y
        assert watcher() is None
    finally:
        gc.enable()


def test_tensor_from_inference_mode_cannot_be_saved():
    with tautograd.inference_mode():
        constant = tcore.ones(1)
    with pytest.raises(RuntimeError, match="inference"):
        leaf(1) * constant
