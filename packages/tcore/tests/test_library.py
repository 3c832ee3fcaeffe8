"""Custom ops: schemas, kernels, shape rules, gradients, modes and transforms."""

import copy
import subprocess
import sys

import numpy as np
import pytest

import tautograd
import tcore
from tcore import Tensor, library
from tcore.library import custom_op, ops


@pytest.fixture
def sine():
    @custom_op("tests::sine", mutates_args=())
    def sine(x: Tensor, scale: float = 1.0, *, shift: int = 0) -> Tensor:
        return tcore.as_tensor(np.sin(x.numpy()) * scale + shift)

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(inputs[0])
        ctx.scale = inputs[1]

    def backward(ctx, grad):
        assert ctx.needs_input_grad == (True, False)
        return grad * ctx.saved_tensors[0].cos() * ctx.scale, None

    sine.register_autograd(backward, setup_context=setup_context)
    sine.register_fake(lambda x, scale=1.0, *, shift=0: tcore.empty_like(x))
    return sine


@pytest.fixture
def lib():
    made = library.Library("older", "FRAGMENT")
    yield made
    made._destroy()


def sample(*shape):
    return tcore.randn(shape, dtype=tcore.float64, requires_grad=True)


def test_schema_follows_annotations():
    def f(
        x: Tensor,
        ys: list[Tensor],
        n: int | None = None,
        *,
        s: str = "a,)",
        d: tcore.dtype = tcore.int8,
    ) -> tuple[Tensor, int]: ...

    assert str(custom_op("tests::f", f, mutates_args=["ys"])._opoverload._schema) == (
        'tests::f(Tensor x, Tensor(a1!)[] ys, SymInt? n=None, *, str s="a,)", ScalarType d=int8)'
        " -> (Tensor, SymInt)"
    )


def test_every_spelling_runs_the_kernel(sine):
    x = tcore.tensor([0.5, 1.0])
    for op in (sine, ops.tests.sine, ops.tests.sine.default, copy.deepcopy(ops.tests.sine)):
        np.testing.assert_allclose(op(x, 2, shift=1), 2 * np.sin([0.5, 1.0]) + 1, rtol=1e-6)
    assert sine(tcore.empty(4, 5, device="meta")).shape == (4, 5)
    assert not hasattr(ops.tests, "absent") and not hasattr(ops.tests.sine, "absent")


def test_gradients_of_both_orders(sine):
    assert tautograd.gradcheck(lambda x: sine(x, 3.0), sample(4))
    assert tautograd.gradgradcheck(sine, sample(4))


def test_lists_of_tensors_have_lists_of_gradients():
    @custom_op("tests::scaled", mutates_args=())
    def scaled(xs: list[Tensor], by: list[int]) -> tuple[list[Tensor], int]:
        return [x * k for x, k in zip(xs, by, strict=True)], 7

    scaled.register_autograd(lambda ctx, grads, _: ([grads[0] * 2, grads[1] * 3], None))
    assert tautograd.gradcheck(lambda *xs: tuple(scaled(xs, (2, 3))[0]), (sample(2), sample(3)))
    assert scaled([sample(1)], [1])[1] == 7


def test_transforms_loop_or_use_the_rule(sine):
    x = sample(3, 2).detach()
    slopes = tautograd.func.vmap(tautograd.func.grad(lambda row: sine(row).sum()))(x)
    tcore.testing.assert_close(slopes, x.cos())
    seen = []

    @sine.register_vmap
    def _(info, in_dims, x, scale, *, shift):
        seen.append((info.batch_size, in_dims))
        return sine(x, scale, shift=shift), in_dims[0]

    tcore.testing.assert_close(tautograd.func.vmap(sine)(x), x.sin())
    assert seen == [(3, (0, None))]


def test_modes_see_one_op():
    inner = custom_op(
        "tests::inner", lambda x: x + x, mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    seen, x = [], sample(2)

    def note(self, op, types, args=(), kwargs=None):
        seen.append(op)
        return op(*args, **(kwargs or {}))

    functions = type("F", (tcore.overrides.TorchFunctionMode,), {"__torch_function__": note})
    dispatch = type("D", (tcore.modes.TorchDispatchMode,), {"__torch_dispatch__": note})
    with functions(), dispatch():
        y = inner(x)
    assert seen == [ops.tests.inner.default] * 2
    with pytest.raises(RuntimeError, match="tests::inner: it has no gradient"):
        y.sum().backward()
    inner.register_torch_dispatch(dispatch, lambda mode, op, types, args, kwargs: args[0] * 0)
    with dispatch():
        y = inner(x)
    assert not y.any()


def test_a_write_through_a_pointer_is_counted():
    @custom_op("tests::clear", mutates_args={"x"})
    def clear(x: Tensor) -> None:
        x.numpy()[:] = 0

    x = tcore.ones(2)
    y = (sample(2) * x).sum()
    assert clear(x) is None and not x.any()
    with pytest.raises(RuntimeError):
        y.backward()
    with pytest.raises(RuntimeError, match="requires a gradient"):
        clear(sample(2) * 1)


def test_autocast_rule_and_kernels_per_device(sine):
    sine.register_autocast("cpu", tcore.float32)
    with tcore.autocast("cpu"):
        assert sine(tcore.ones(1, dtype=tcore.bfloat16)).dtype == tcore.float32
    sine.register_kernel("cpu")(lambda x, scale, shift: x * 0 + 5)
    with sine.set_kernel_enabled("cpu", False):
        assert sine(tcore.zeros(1)) == 0
    assert sine(tcore.zeros(1)) == 5


def test_older_interface(lib):
    library.register_fake("older::pad", lambda x, n: x.new_empty(len(x) + sum(n)), lib=lib)
    assert not hasattr(ops.older, "pad")
    library.define("older::pad", "(Tensor x, int[2] n=1) -> Tensor", lib=lib)
    with pytest.raises(NotImplementedError, match="no kernel for cpu"):
        ops.older.pad(tcore.ones(1))
    library.impl(lib, "pad", "CPU")(tcore.constant_pad_nd)
    assert ops.older.pad(tcore.ones(1)).tolist() == [0, 1, 0]
    assert ops.older.pad(tcore.ones(1, device="meta"), 3).shape == (7,)
    lib.impl(lib.define("pad.named(Tensor x, str how) -> Tensor"), lambda x, how: x * len(how))
    assert tautograd.gradcheck(lambda x: ops.older.pad(x, "abc"), sample(2))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda op: op(), RuntimeError, "'x' is missing"),
        (lambda op: op([1.0]), RuntimeError, "'x' is a list"),
        (lambda op: op(sample(1), 1, 2), RuntimeError, "3 positional"),
        (lambda op: op(sample(1), x=1), RuntimeError, "repeated"),
        (lambda op: custom_op("bare", mutates_args=())(len), ValueError, "namespace::name"),
        (lambda op: custom_op("a::b", lambda x: x, mutates_args=()), ValueError, "annotated"),
        (lambda op: library.define("a::b", "(Table x) -> ()"), RuntimeError, "cannot read"),
        (lambda op: library.define("tests::sine", "() -> ()"), RuntimeError, "already"),
        (lambda op: library.impl("aten::add", "cpu", len), NotImplementedError, "built in"),
        (lambda op: op.register_kernel("Python", len), NotImplementedError, "dispatch key"),
    ],
)
def test_bad_input(sine, call, error, text):
    with pytest.raises(error, match=text):
        call(sine)


@pytest.mark.parametrize(
    ("kernel", "text"),
    [
        (lambda x: x.add_(1).clone(), "wrote to 'x'"),
        (lambda x: x[:], "shares memory"),
        (lambda x: x.double(), "the rule gives"),
        (lambda x: 3, "returned a int"),
    ],
)
def test_opcheck_finds_faults(sine, kernel, text):
    assert set(library.opcheck(sine, (sample(3),)).values()) == {"SUCCESS"}
    op = custom_op("tests::faulty", kernel, mutates_args=(), schema="(Tensor x) -> Tensor")
    op.register_fake(tcore.empty_like)
    with pytest.raises(library.OpCheckError, match=text):
        library.opcheck(op, (tcore.ones(2),))


def test_compat_has_them_in_torch_ops():
    code = """if True:
        import torch
        assert not hasattr(torch.ops.mine, "one")
        torch.library.define("mine::one", "() -> int")
        torch.library.impl("mine::one", "default", lambda: 1)
        assert torch.ops.mine.one() == torch.ops.mine.one.default() == 1
    """
    subprocess.run([sys.executable, "-m", "tcore.compat", "-c", code], check=True)
