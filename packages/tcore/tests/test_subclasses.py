import gc
import threading
import weakref

import pytest

import tcore
from tcore.modes import TorchDispatchMode
from tcore.overrides import TorchFunctionMode


class Tagged(tcore.Tensor):
    pass


class Boxed(tcore.Tensor):
    """A wrapper subclass that computes with the tensor inside it."""

    __torch_function__ = tcore.Parameter.__torch_function__

    def __new__(cls, inner):
        box = tcore.Tensor._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), dtype=inner.dtype
        )
        box.inner = inner
        return box

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return cls(op(*(a.inner if isinstance(a, cls) else a for a in args), **kwargs))


class Calls(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.seen.append(function.__name__)
        return function(*args, **kwargs)


class Ops(TorchDispatchMode):
    def __init__(self):
        self.seen = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.seen.append((op, args[1:], kwargs))
        return op(*args, **kwargs)


def test_dispatch_mode_can_repeat_an_operator_that_took_a_number():
    x = tcore.tensor([1, 4])
    with Ops():
        results = [x > 2, x == 1, x % 3, 9 % x, x & 1, x << 1]
    assert tcore.stack(results).tolist() == [[0, 1], [1, 0], [1, 1], [0, 1], [1, 0], [2, 8]]


def test_subclass_survives_functions_operators_lists_and_named_tuples():
    x = Tagged([[1, 2], [3, 4]])
    for result in (x.tanh(), 1 - x, x @ x, x[0], x.T, tcore.cat([x, x]), x.max(0).values, *x):
        assert type(result) is Tagged
    assert (1 - x).tolist() == [[0, -1], [-2, -3]]
    assert x.add_(1) is x and type(tcore.Parameter(tcore.ones(1)).detach()) is tcore.Tensor


def test_any_class_can_take_over_a_call():
    class Duck:
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            return "quack" if function is tcore.add else NotImplemented

    assert tcore.add(tcore.ones(1), other=Duck()) == "quack"
    with pytest.raises(TypeError, match=r"mul: .* Duck returned NotImplemented"):
        tcore.mul(Duck(), 1)


def test_function_modes_nest_and_see_a_composite_once():
    x = tcore.ones(2, 2)
    with Calls() as outer, Calls() as inner:
        x.new_zeros(2)[0] = 1
    assert outer.seen == inner.seen == ["new_zeros", "__setitem__"]


def test_dispatch_modes_see_primitives_without_their_defaults():
    x = tcore.ones(2, 2)
    with Ops() as mode:
        view = x.reshape(4)[1:]
        view.add_(1, alpha=2)
    assert mode.seen == [
        (tcore.ops.view.default, ([4],), {}),
        (tcore.ops.slice.Tensor, (0, 1, 2**63 - 1), {}),
        (tcore.ops.add_.Tensor, (1,), {"alpha": 2}),
    ]
    assert x.tolist() == [[1, 3], [3, 3]] and view._base is x and x._version == 1


def test_modes_belong_to_their_thread():
    with Calls() as calls, Ops() as ops:
        thread = threading.Thread(target=tcore.ones, args=(1,))
        thread.start()
        thread.join()
    assert calls.seen == ops.seen == []


def test_a_handler_that_returns_nonsense_raises():
    class Broken(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            return "nonsense"

    with Broken(), pytest.raises(TypeError, match="ones: a tensor was to be returned, not str"):
        tcore.ones(1)


def test_wrapper_subclass_computes_through_its_handler_and_has_no_data():
    box = Boxed(tcore.arange(4.0))
    result = (box * 2)[1:]
    assert type(result) is Boxed and result.inner.tolist() == [2, 4, 6] and result.is_cpu
    for read in (box.tolist, box.numpy, box.__dlpack__):
        with pytest.raises((RuntimeError, TypeError), match=r"no (data|bytes)"):
            read()


def test_attributes_outlive_the_last_python_reference():
    base = Tagged([1, 2])
    base.note, view = "kept", base[:1]
    del base
    gc.collect()
    assert type(view._base) is Tagged and view._base.note == "kept"


def test_cycles_through_a_gradient_or_a_base_are_collected():
    x = tcore.ones(2)
    x.grad = tcore.ones(2)
    x.grad.owner, x.part = x, x[:1]
    watcher = weakref.ref(x)
    del x
    gc.collect()
    assert watcher() is None


def test_data_assignment_keeps_identity_and_version():
    weight = tcore.Parameter(tcore.ones(2))
    with tcore.no_grad():
        weight += 1
    weight.data = tcore.zeros(3, dtype=tcore.float64)
    assert (weight.shape, weight.dtype, weight._version) == ((3,), tcore.float64, 1)
    with pytest.raises(RuntimeError, match="cannot hold int64"):
        weight.data = tcore.tensor([1])
    with pytest.raises(RuntimeError, match=r"grad: .*\(3,\).*\(2,\)"):
        weight.grad = tcore.ones(2)


def test_tensors_in_use_are_not_swapped():
    a, b = tcore.ones(2), tcore.zeros(1)
    view = a[0]
    with pytest.raises(RuntimeError, match="still refers"):
        tcore.swap_tensors(a, b)
    assert view._base is a and a.tolist() == [1, 1]


def test_grad_modes_decorate_functions_and_generators():
    @tcore.no_grad
    def plain():
        return tcore.is_grad_enabled()

    @tcore.set_grad_enabled(False)
    def generator():
        yield tcore.is_grad_enabled()
        yield tcore.is_grad_enabled()

    assert not plain()
    assert [(inside, tcore.is_grad_enabled()) for inside in generator()] == [(False, True)] * 2
    with tcore.inference_mode():
        assert tcore.ones(1).is_inference() and not tcore.is_grad_enabled()
    assert not tcore.ones(1).is_inference() and tcore.is_grad_enabled()
