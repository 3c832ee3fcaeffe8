import contextlib
import gc
import weakref
from functools import partial

import numpy as np
import pytest

import tautograd
import tcore
from tautograd.checkpoint import (
    CheckpointError,
    checkpoint,
    checkpoint_sequential,
    set_checkpoint_early_stop,
)

both_kinds = pytest.mark.parametrize("reentrant", [False, True])
modern = partial(checkpoint, use_reentrant=False)


def leaf():
    return tcore.tensor([0.5, -1.0, 2.0], dtype=tcore.float64, requires_grad=True)


def noisy(x, weight):
    return (x * weight * tcore.rand_like(x)).tanh()


PROGRAMS = {
    "random": lambda run, x, w: run(noisy, x, w),
    "closure": lambda run, x, w: run(lambda x: noisy(x, w), x),
    "several results": lambda run, x, w: run(lambda x, n: (x > 0, n, x**n * w), x, 3)[2],
    "in place": lambda run, x, w: run(lambda x: (x * w).relu_().add(1).log(), x),
    "chained": lambda run, x, w: run(noisy, run(noisy, x, w), w),
    "nested": lambda run, x, w: run(lambda x: run(noisy, run(noisy, x.sin(), w), w).exp(), x),
}


@both_kinds
@pytest.mark.parametrize("name", PROGRAMS)
def test_values_gradients_and_later_random_numbers_are_unchanged(name, reentrant):
    found = []
    for run in (lambda f, *args: f(*args), partial(checkpoint, use_reentrant=reentrant)):
        tcore.manual_seed(0)
        x, w = leaf(), leaf()
        y = PROGRAMS[name](run, x, w)
        between = tcore.rand(1)
        y.sum().backward(retain_graph=True)
        y.sum().backward()
        found.append(tcore.cat([y.detach(), x.grad, w.grad, between, tcore.rand(1)]).numpy())
    np.testing.assert_allclose(*found, rtol=1e-14)


@both_kinds
def test_without_preserve_rng_state_the_second_run_draws_anew(reentrant):
    x = leaf()
    y = checkpoint(
        lambda x: x * tcore.rand_like(x), x, use_reentrant=reentrant, preserve_rng_state=False
    )
    y.sum().backward()
    assert not tcore.allclose(x.grad * x, y)


@both_kinds
def test_no_intermediate_is_kept_and_nothing_needs_the_cycle_collector(reentrant):
    arrays = []

    def function(x):
        arrays.append(weakref.ref(array := np.ones(3)))
        return (x * tcore.from_numpy(array)).sin()

    gc.disable()
    try:
        y = checkpoint(function, leaf(), use_reentrant=reentrant)
        assert [ref() for ref in arrays] == [None]
        y.sum().backward()
        assert [ref() for ref in arrays] == [None, None]
    finally:
        gc.enable()


def test_keywords_nests_and_second_derivatives():
    def inner(pair, *, scale):
        return {"y": (pair[0] * scale).sin() * pair[1].exp()}

    def function(x, w):
        return modern(lambda x: modern(inner, [x, w], scale=x.cos())["y"].tanh(), x)

    assert tautograd.gradcheck(function, (leaf(), leaf()))
    assert tautograd.gradgradcheck(function, (leaf(), leaf()))


def test_function_may_take_a_gradient_itself():
    def slope(x):
        return tautograd.grad(x.sin().exp().sum(), x, create_graph=True)[0]

    assert tautograd.gradcheck(partial(modern, slope), leaf())


def test_checkpoint_goes_around_a_transform_and_not_inside():
    assert tautograd.gradcheck(partial(modern, tautograd.func.vmap(tcore.sin)), leaf())
    with pytest.raises(NotImplementedError, match="around"):
        tautograd.func.vmap(partial(modern, tcore.sin))(leaf())


def test_second_run_stops_at_the_last_saved_tensor_unless_told_not_to():
    def count_ends(**options):
        ends = []
        modern(lambda x: [x.exp(), ends.append(1)][0], leaf(), **options).sum().backward()
        return len(ends)

    assert (count_ends(), count_ends(early_stop=False)) == (1, 2)
    with set_checkpoint_early_stop(False):
        assert count_ends() == 2


def test_each_run_has_its_context():
    log = []

    @contextlib.contextmanager
    def note(name):
        log.append(name)
        yield

    modern(tcore.exp, leaf(), context_fn=lambda: (note(1), note(2))).sum().backward()
    assert log == [1, 2]


@pytest.mark.parametrize("second", [lambda x: x + 1, lambda x: x[:2].exp()])
def test_function_that_changes_between_runs_raises(second):
    runs = iter([tcore.exp, second])
    with pytest.raises(CheckpointError, match="the same both times"):
        modern(lambda x: next(runs)(x), leaf()).sum().backward()


@both_kinds
def test_overwritten_argument_raises(reentrant):
    hidden = leaf() * 2
    y = checkpoint(tcore.exp, hidden, use_reentrant=reentrant)
    hidden.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="inplace"):
        checkpoint(lambda x: x.exp_().sin(), hidden, use_reentrant=reentrant).sum().backward()


def test_overwritten_parameter_or_intermediate_raises():
    weight = leaf()
    y = modern(lambda x: x * weight, leaf())
    weight.detach().zero_()
    for result in (y, modern(lambda x: x.exp().add_(1).sin(), leaf())):
        with pytest.raises(RuntimeError, match="inplace"):
            result.sum().backward()


def test_reentrant_kind_refuses_what_it_would_get_wrong():
    x = leaf()
    y = checkpoint(tcore.exp, x, use_reentrant=True).sum()
    with pytest.raises(RuntimeError, match="use_reentrant=False"):
        tautograd.grad(y, x)
    with pytest.raises(RuntimeError, match="use_reentrant=False"):
        y.backward(create_graph=True)
    with pytest.raises(ValueError, match="alpha"):
        checkpoint(tcore.add, x, x, use_reentrant=True, alpha=2)
    with pytest.warns(UserWarning, match="no argument requires"):
        checkpoint(tcore.exp, x.detach(), use_reentrant=True)
    with pytest.warns(UserWarning, match="pass use_reentrant"):
        checkpoint(tcore.exp, x)


@both_kinds
@pytest.mark.parametrize("segments", [1, 2, 3, 5])
def test_sequence_in_segments(segments, reentrant):
    x, steps = leaf(), [tcore.sin, tcore.exp, tcore.log, tcore.asin, tcore.square]
    checkpoint_sequential(steps, segments, x / 2, reentrant).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), [0.25, -0.5, 1])
    with pytest.raises(ValueError, match="from 1 to 5, got 6"):
        checkpoint_sequential(steps, 6, x, reentrant)
