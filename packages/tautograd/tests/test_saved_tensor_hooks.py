import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tautograd
import tcore
from tautograd.graph import disable_saved_tensors_hooks, save_on_cpu, saved_tensors_hooks


def leaf():
    return tcore.tensor([0.5, -1.0, 2.0], dtype=tcore.float64, requires_grad=True)


def through_numpy():
    return saved_tensors_hooks(lambda t: t.detach().numpy().copy(), tcore.from_numpy)


class Cube(tautograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x**3
        ctx.save_for_backward(x, None, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        x, _, y = ctx.saved_tensors
        return grad * 3 * y / x


@pytest.mark.parametrize("hooks", [through_numpy, save_on_cpu])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x,
        lambda x: x.sin().exp(),
        lambda x: (x * 2).mul_(x).tanh_(),
        lambda x: x[tcore.tensor([2, 0, 2])].square(),
        Cube.apply,
        lambda x: Cube.apply(x.cos()),
    ],
)
def test_two_derivatives_survive_packing(hooks, function):
    def hooked(x):
        with hooks():
            return function(x)

    assert tautograd.gradcheck(hooked, leaf())
    assert tautograd.gradgradcheck(hooked, leaf())


def test_each_hook_runs_once_for_a_tensor_and_only_the_innermost_pair():
    calls = []

    def logged(name):
        return lambda t: calls.append(name) or t

    x = leaf()
    with saved_tensors_hooks(logged("outer pack"), logged("outer unpack")):
        with saved_tensors_hooks(logged("pack"), logged("unpack")):
            y = x.tanh()
        y = y.exp()
    tautograd.grad(y.sin().sum(), x, create_graph=True)
    assert calls == ["pack", "outer pack", "outer unpack", "unpack"]


def test_packing_frees_the_tensor_and_backward_frees_the_package():
    data, packages = np.ones(3), []
    alive = weakref.ref(data)

    def pack(tensor):
        packages.append(weakref.ref(copy := tensor.detach().numpy().copy()))
        return copy

    with saved_tensors_hooks(pack, tcore.from_numpy):
        y = (leaf() * tcore.from_numpy(data)).sum()
    del data
    assert alive() is None and packages[0]() is not None
    y.backward()
    assert packages[0]() is None
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()


def test_cycle_through_a_package_is_collected():
    box = type("Box", (), {})()
    with saved_tensors_hooks(lambda t, box=box: (box, t), lambda pair: pair[1]):
        box.result = leaf().exp()
    alive = weakref.ref(box)
    del box
    gc.collect()
    assert alive() is None


def test_later_write_is_an_error_only_if_the_package_shares_the_memory():
    x = leaf()
    hidden = x * 1
    with through_numpy():
        copied = hidden.sin().sum()
    with save_on_cpu():
        shared = hidden.sin().sum()
    hidden.zero_()
    np.testing.assert_allclose(tautograd.grad(copied, x)[0].numpy(), np.cos([0.5, -1, 2]))
    with pytest.raises(RuntimeError, match="inplace"):
        shared.backward()


@pytest.mark.parametrize(
    ("pack", "unpack", "error"),
    [
        (lambda t: t.zero_(), lambda t: t, RuntimeError),
        (lambda t: 1 / 0, lambda t: t, ZeroDivisionError),
        (lambda t: t, lambda t: None, TypeError),
        (lambda t: t, lambda t: tcore.ones(7), RuntimeError),
        (None, None, TypeError),
    ],
)
def test_bad_hooks_raise(pack, unpack, error):
    with pytest.raises(error), saved_tensors_hooks(pack, unpack):
        leaf().exp().sum().backward()


def test_hooks_belong_to_one_thread():
    with saved_tensors_hooks(lambda t: 1 / 0, lambda t: t), ThreadPoolExecutor(1) as pool:
        assert pool.submit(leaf().exp).result().requires_grad


def test_hooks_can_be_forbidden_from_either_side():
    with pytest.raises(RuntimeError, match="banned"), save_on_cpu():
        disable_saved_tensors_hooks("banned").__enter__()
    with pytest.raises(RuntimeError, match="banned"), disable_saved_tensors_hooks("banned"):
        save_on_cpu().__enter__()
    with save_on_cpu():
        assert leaf().exp().requires_grad
