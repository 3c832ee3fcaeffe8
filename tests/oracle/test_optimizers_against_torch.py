import inspect

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tcore
import tnn

SIDES = [(torch, torch.optim), (tcore, tnn.optim)]
OPTIONS = {
    "Adadelta": {"rho": 0.8, "weight_decay": 0.1},
    "Adafactor": {"weight_decay": 0.1, "d": 1.1},
    "Adagrad": {"lr_decay": 0.1, "initial_accumulator_value": 0.5},
    "Adam": {"amsgrad": True},
    "Adamax": {"maximize": True},
    "AdamW": {},
    "ASGD": {"t0": 2, "lambd": 0.1},
    "Muon": {"adjust_lr_fn": "match_rms_adamw", "nesterov": False},
    "NAdam": {"weight_decay": 0.1, "decoupled_weight_decay": True},
    "RAdam": {"weight_decay": 0.1},
    "RMSprop": {"centered": True, "momentum": 0.5},
    "Rprop": {},
    "SGD": {"momentum": 0.9},
}


def moved(value, lib):
    """Nested state, with its tensors as those of `lib`, or as arrays."""
    if isinstance(value, (torch.Tensor, tcore.Tensor)):
        array = value.detach().numpy().copy()
        return lib.tensor(array) if lib else array
    if isinstance(value, dict):
        return {key: moved(item, lib) for key, item in value.items()}
    return [moved(item, lib) for item in value] if isinstance(value, list) else value


def assert_same(found, expected, **tolerance):
    assert type(found) is type(expected) or {type(found), type(expected)} == {int, float}
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, **tolerance)
    elif isinstance(expected, (np.ndarray, float)):
        assert_allclose(found, expected, strict=isinstance(expected, np.ndarray), **tolerance)
    else:
        assert found == expected


@pytest.mark.parametrize("name", [*OPTIONS, "LBFGS"])
def test_arguments_and_defaults_are_the_same(name):
    def described(optim):
        arguments = inspect.signature(getattr(optim, name)).parameters.values()
        return [(a.name, a.kind, a.default) for a in arguments]

    assert described(tnn.optim) == described(torch.optim)


@pytest.mark.parametrize("order", [SIDES, SIDES[::-1]], ids=["to us", "from us"])
@pytest.mark.parametrize("name", OPTIONS)
def test_a_run_goes_on_from_the_others_state(name, order):
    start, *grads = np.random.default_rng(0).normal(size=(9, 4, 3))

    def run(lib, optim, value, grads, saved=None):
        param, frozen = lib.tensor(value, requires_grad=True), lib.ones(2, 2)
        optimizer = getattr(optim, name)([("w", param), ("frozen", frozen)], 0.05, **OPTIONS[name])
        if saved:
            optimizer.load_state_dict(moved(saved, lib))
        for grad in grads:
            param.grad = lib.tensor(grad)
            optimizer.step()
        return moved(param, None), optimizer.state_dict()

    value, saved = run(*order[0], start, grads[:4])
    found, expected = (moved(list(run(*side, value, grads[4:], saved)), None) for side in order)
    assert_same(found, expected, rtol=1e-6, atol=1e-3 if name == "Muon" else 1e-12)


# PyTorch's SGD drops the gradient through its first momentum buffer; tnn's tests check ours.
@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"Adafactor", "Muon", "Rprop", "SGD"}))
def test_differentiable_steps_have_the_same_gradient(name):
    def run(lib, optim):
        start = lib.tensor([0.5, -1.5], dtype=lib.float64, requires_grad=True)
        param = start.clone()
        optimizer = getattr(optim, name)([param], 0.05, differentiable=True, **OPTIONS[name])
        param.grad = (start * 3).sin() + start
        optimizer.step()
        param.square().sum().backward()
        return moved(start.grad, None)

    assert_allclose(run(*SIDES[1]), run(*SIDES[0]), rtol=1e-6)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
@pytest.mark.parametrize("limits", [{}, {"history_size": 2, "max_iter": 6}, {"max_eval": 3}])
@pytest.mark.parametrize("lr", [0.01, 0.3, 1])
def test_lbfgs_evaluates_the_same_points(search, limits, lr):
    def run(lib, optim):
        x, points = lib.tensor([-1.2, 1.0, 0.3], dtype=lib.float64, requires_grad=True), []
        optimizer = optim.LBFGS([x], lr, line_search_fn=search, **limits)

        def closure():
            optimizer.zero_grad()
            points.append(x.tolist())
            loss = (10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss.backward()
            return loss

        for _ in range(3):
            optimizer.step(closure)
        state = optimizer.state[x]
        return points, (sorted(state), state["func_evals"], state["n_iter"])

    (expected, counts), (found, our_counts) = (run(*side) for side in SIDES)
    assert our_counts == counts
    assert_allclose(found, expected, rtol=1e-5)


def ema(swa):
    return {"multi_avg_fn": swa.get_ema_multi_avg_fn(0.7), "use_buffers": True}


@pytest.mark.parametrize(
    "options",
    [
        lambda swa: {},
        lambda swa: {"use_buffers": True},
        lambda swa: {"avg_fn": swa.get_ema_avg_fn(0.7)},
        lambda swa: {"avg_fn": swa.get_swa_avg_fn()},
        lambda swa: {"multi_avg_fn": swa.get_swa_multi_avg_fn()},
        ema,
    ],
)
def test_averaged_models_are_the_same(options):
    def run(lib, optim, nn):
        lib.manual_seed(0)
        model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
        averaged = optim.swa_utils.AveragedModel(model, **options(optim.swa_utils))
        for _ in range(4):
            model[0].reset_parameters()
            model(lib.rand(5, 2))
            averaged.update_parameters(model)
        before = moved(averaged.state_dict(), None)
        optim.swa_utils.update_bn([(lib.rand(5, 2), None) for _ in range(3)], averaged)
        return [before, moved(averaged.state_dict(), None)]

    assert_same(run(*SIDES[1], tnn), run(*SIDES[0], torch.nn), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("init_scale", [3.0, 2.0**16, 2.0**126])
def test_the_scaler_skips_the_same_steps(init_scale):
    slopes = np.random.default_rng(0).choice([1, 1, 1, 1, 1, 30, 1e34, np.inf, np.nan], (60, 2))

    def run(lib, optim, make_scaler):
        params = [lib.ones(3, requires_grad=True) for _ in range(2)]
        optimizers = [optim.Adam([param], 0.1, eps=1e-3) for param in params]
        scaler, history = make_scaler("cpu", init_scale, 2.5, 0.75, 2), []
        for pair in slopes.tolist():
            for param, slope in zip(params, pair, strict=True):
                param.grad = None
                scaler.scale(param[1] * slope + param[2]).backward()
            scaler.unscale_(optimizers[0])
            for param, optimizer in zip(params, optimizers, strict=True):
                scaler.step(optimizer)
                history.append(float(optimizer.state[param].get("step", 0)))
            scaler.update()
            history.append(scaler.state_dict())
        return history, [param[2].item() for param in params]

    found, expected = run(*SIDES[1], tnn.optim.GradScaler), run(*SIDES[0], torch.amp.GradScaler)
    assert found[0] == expected[0]
    assert_allclose(found[1], expected[1], atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda f, x, y: f("add")(x, y, alpha=2),
        lambda f, x, y: f("add_")(x, [1, 2]),
        lambda f, x, y: f("mul_")(x, y[0][0]),
        lambda f, x, y: f("addcdiv_")(x, x, y, value=0.5),
        lambda f, x, y: f("addcmul")(x, x, y, [2, 3]),
        lambda f, x, y: f("addcmul")(x, x, y, y[0]),
        lambda f, x, y: f("lerp_")(x, y, weight=0.25),
        lambda f, x, y: f("maximum_")(x, y),
        lambda f, x, y: f("minimum")(x, 0.5),
        lambda f, x, y: f("pow")(2.0, x),
        lambda f, x, y: f("norm")(x, ord=1),
        lambda f, x, y: f("max")(x),
        lambda f, x, y: f("sqrt")(x),
        lambda f, x, y: f("copy_")(x, y, non_blocking=True),
        lambda f, x, y: f("zero_")(x),
    ],
)
def test_foreach_functions_give_the_same(call):
    def run(lib):
        lib.manual_seed(0)
        x, y = ([lib.rand(2), lib.rand(3, 1)] for _ in range(2))
        result = call(lambda name: getattr(lib, f"_foreach_{name}"), x, y)
        return [type(result), moved([*result, *x], None)]

    assert_same(run(tcore), run(torch), rtol=1e-6)
