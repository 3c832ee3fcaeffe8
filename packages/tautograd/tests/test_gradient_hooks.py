import gc
import weakref

import pytest

import tautograd
import tcore


def leaf():
    return tcore.ones(1, requires_grad=True)


def test_hooks_run_in_order():
    x, log = leaf(), []
    y = x * 2
    y.grad_fn.register_hook(lambda given, taken: log.append(("post", given[0].item(), given[1])))
    y.grad_fn.register_prehook(lambda taken: (taken[0] * 10,))
    y.retain_grad()
    y.register_hook(lambda grad: grad * 3)
    y.register_hook(lambda grad: tautograd.queue_callback(lambda: log.append("end")))
    x.register_post_accumulate_grad_hook(lambda same: log.append(("sum", same.grad.item())))
    x.register_hook(lambda grad: grad + 1)
    y.backward()
    assert log == [("post", 60, None), ("sum", 61), "end"]
    assert y.retains_grad and y.grad.item() == 3


def test_hook_of_a_leaf_outlives_graphs_and_can_remove_itself():
    x = leaf()

    def once(grad):
        handle.remove()
        return grad * 10

    handle = x.register_hook(once)
    x.register_hook(lambda grad: grad + 1)
    assert [tautograd.grad(x * 1, x)[0].item() for _ in range(2)] == [11, 2]


def test_hook_stays_with_the_old_value_and_retain_grad_with_the_new():
    y, seen = leaf() * 1, []
    y.register_hook(lambda grad: seen.append(grad.item()))
    y.retain_grad()
    y.mul_(5).backward()
    assert (seen, y.grad.item()) == ([5], 1)


def test_retaining_tensor_may_die_before_backward():
    x = leaf()
    y = x + 1
    y.retain_grad()
    y = y + 1
    y.backward()
    assert x.grad.item() == 1


def test_hook_can_start_another_pass_over_the_same_nodes():
    x = leaf()
    shared = x * 2
    inner, outer = shared * 10, shared * 100
    outer.register_hook(lambda grad: inner.backward())
    outer.backward()
    assert x.grad.item() == 220


def test_endless_nesting_raises():
    y = leaf() + 1
    y.register_hook(lambda grad: y.backward())
    with pytest.raises(RecursionError):
        y.backward()


@pytest.mark.parametrize(
    ("register", "error"),
    [
        (lambda y: y.register_hook(lambda grad: 1.0), TypeError),
        (lambda y: y.register_hook(lambda grad: grad.double()), RuntimeError),
        (lambda y: y.register_hook(lambda grad: grad.expand(2)), RuntimeError),
        (lambda y: y.register_hook(lambda grad: 1 / 0), ZeroDivisionError),
        (lambda y: y.grad_fn.register_prehook(lambda taken: taken * 2), RuntimeError),
        (lambda y: y.grad_fn.register_hook(lambda given, taken: given[0]), TypeError),
        (lambda y: y.register_post_accumulate_grad_hook(print), RuntimeError),
    ],
)
def test_bad_hook_raises_and_leaves_grad_mode_on(register, error):
    y = leaf() * 2
    with pytest.raises(error):
        register(y)
        y.backward()
    assert tcore.is_grad_enabled()


@pytest.mark.parametrize("make", [leaf, lambda: leaf() * 2])
def test_hook_that_holds_its_tensor_is_collected(make):
    tensor = make()
    tensor.register_hook(lambda grad, held=tensor: None)
    watcher = weakref.ref(tensor)
    del tensor
    gc.collect()
    assert watcher() is None
