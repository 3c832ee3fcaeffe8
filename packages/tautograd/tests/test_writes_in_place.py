import numpy as np
import pytest

import tautograd
import tcore


def sample(*shape, dtype=tcore.float64):
    values = np.random.default_rng(len(shape)).uniform(0.5, 1.5, (2, *shape))
    values = values[0] + 1j * values[1] if dtype.is_complex else values[0]
    return tcore.tensor(values, dtype=dtype, requires_grad=True)


WRITES = {
    "whole": lambda y, w: y.mul_(w),
    "itself": lambda y, w: y.mul_(y),
    "result is saved": lambda y, w: y.add_(w).tanh_(),
    "row": lambda y, w: y[0].mul_(w),
    "strided": lambda y, w: y.t()[::2].exp_(),
    "reshaped": lambda y, w: y.view(3, 2).sin_(),
    "from a sibling": lambda y, w: y[0].mul_(y[1]),
    "twice": lambda y, w: y[:, 1:].mul_(w[0])[1].div_(w[1:]),
    "assigned": lambda y, w: y.__setitem__(1, w),
    "zeroed": lambda y, w: y[:, 0].zero_(),
    "indexed": lambda y, w: y[1].__setitem__(tcore.tensor([2, 0]), w[:2]),
    "geometry": lambda y, w: y[:1].t_().mul_(w[0]),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("dtype", [tcore.float64, tcore.complex128])
@pytest.mark.parametrize("transposed", [False, True])
def test_write_reaches_the_base_and_its_older_views(write, dtype, transposed):
    def function(x, w):
        y = (
            x.t().contiguous().t().clone()
            if transposed and write is not WRITES["reshaped"]
            else x * 1
        )
        row, column = y[0], y[:, 1]
        returned = write(y, w)
        return y, row, column, y if returned is None else returned

    inputs = sample(2, 3, dtype=dtype), sample(3, dtype=dtype)
    assert tautograd.gradcheck(function, inputs, fast_mode=True)
    assert tautograd.gradgradcheck(function, inputs, fast_mode=True)


def test_write_through_a_view_of_another_dtype():
    def function(z, x):
        z, x = z * 1, x * 1
        real, paired = z.real, tcore.view_as_complex(x)
        z.imag[1:].mul_(x[0, 0].clone())
        paired[1:].mul_(z[1:].clone())
        return z, x, real, paired

    assert tautograd.gradcheck(function, (sample(3, dtype=tcore.complex128), sample(3, 2)))


def test_constant_gains_a_history_by_a_write():
    w, base = sample(2), tcore.zeros(3, 2, dtype=tcore.float64)
    column = base[:, 0]
    base[1] = w * 2
    assert column.requires_grad and not column.is_leaf
    column.sum().backward()
    assert w.grad.tolist() == [2, 0]


def test_gradient_of_a_written_view_passes_through_its_base():
    base = sample(3) * 1
    view = base[1:].mul_(2)
    assert tautograd.grad(view.sum(), base)[0].tolist() == [0, 1, 1]


def test_random_fill_has_a_gradient_of_zero():
    x = sample(2)
    (x * 1).uniform_().sum().backward()
    assert x.grad.tolist() == [0, 0]


def view_without_grad(x):
    y = x * 1
    with tcore.no_grad():
        return y[0]


@pytest.mark.parametrize(
    ("target", "text"),
    [
        (lambda x: x, "a leaf"),
        (lambda x: x[0], "view of a leaf"),
        (lambda x: x.detach()[:1].requires_grad_()[0], "view of a leaf"),
        (lambda x: (x * 1).unbind()[0], "one of several"),
        (lambda x: (x * 1).split(1)[0][0], "one of several"),
        (view_without_grad, "gradients were off"),
    ],
)
def test_write_that_cannot_be_recorded_is_refused_before_it_happens(target, text):
    tensor = target(sample(2))
    before = tensor.tolist()
    with pytest.raises(RuntimeError, match=f"^mul_: .*{text}"):
        tensor.mul_(2)
    assert tensor.tolist() == before
    with tcore.no_grad():
        tensor.mul_(2)


@pytest.mark.parametrize("view", [lambda y: y.expand(2, 3), lambda y: y.unfold(0, 2, 1)])
def test_write_to_overlapping_elements_is_refused(view):
    with pytest.raises(RuntimeError, match="overlap"):
        view(sample(3) * 1).fill_(sample(1)[0])


def test_one_of_several_views_is_refused_after_a_write_to_its_base():
    base = sample(2) * 1
    first, _ = base.unbind()
    base.mul_(2)
    with pytest.raises(RuntimeError, match="one of several"):
        first + 1


@pytest.mark.parametrize(
    "change",
    [lambda y: y.add_(1), lambda y: y.detach()[0].zero_(), tautograd.graph.increment_version],
)
def test_change_to_a_saved_tensor_names_the_op_that_saved_it(change):
    y = sample(2).exp()
    loss = y.sum()
    change(y)
    with pytest.raises(RuntimeError, match=r"ExpBackward0: .*\(2,\).*inplace"):
        loss.backward()
