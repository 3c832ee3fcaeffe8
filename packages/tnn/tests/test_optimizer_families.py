import copy
import pickle

import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
import tnn
from tnn import optim

ELEMENTWISE = ["Adadelta", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop", "Rprop"]
GRADS = [[0.3, -2.0], [0.1, 1.0], [-0.7, 0.5], [0.2, 0.4], [0.9, -0.1], [0.4, 0.3], [0.1, -1.0]]
# From PyTorch 2.13: the parameter [[1, -2]] after GRADS, with lr=0.1.
RECORDED = {
    "Adadelta": [0.99897324, -1.99992633],
    "Adafactor": [0.53137125, -1.91142989],
    "Adagrad": [0.81980795, -1.95303246],
    "Adamax": [0.78898635, -1.87641491],
    "ASGD": [0.86993642, -1.90986498],
    "Muon": [0.74220651, -1.85852524],
    "NAdam": [0.75241474, -1.9318378],
    "RAdam": [0.94613427, -1.75743076],
    "RMSprop": [-0.81105723, -1.52914817],
    "Rprop": [0.45792, -2.04],
}


def run(name, start, grads, **options):
    param = tnn.Parameter(start)
    optimizer = getattr(optim, name)([param], **{"lr": 0.1} | options)
    for grad in grads:
        param.grad = grad.clone()
        optimizer.step()
        assert tcore.equal(param.grad, grad)
    return param.detach(), optimizer


def rows(values):
    return [tcore.tensor([row], dtype=tcore.float64) for row in values]


@pytest.mark.parametrize("name", RECORDED)
def test_steps_give_the_recorded_values(name):
    found, _ = run(name, *rows([[1, -2]]), rows(GRADS))
    assert_allclose(found[0], RECORDED[name], atol=1e-3 if name == "Muon" else 1e-7)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_complex_parameter_moves_as_two_real_ones(name):
    start, *grads = map(tcore.view_as_complex, rows([[1, -2], *GRADS]))
    found, _ = run(name, start, grads, lr=tcore.tensor([0.1], dtype=tcore.float64))
    assert_allclose(tcore.view_as_real(found)[0], RECORDED[name], atol=1e-7)


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_like_the_original(name, duplicate):
    _, optimizer = run(name, *rows([[1, -2]]), rows(GRADS[:3]))
    twin = duplicate(optimizer)
    (param,) = twin.param_groups[0]["params"]
    for param.grad in rows(GRADS[3:]):
        twin.step()
    assert tcore.equal(param, run(name, *rows([[1, -2]]), rows(GRADS))[0])


@pytest.mark.parametrize("name", [*ELEMENTWISE, "Adam", "SGD"])
def test_differentiable_steps_agree_with_finite_differences(name):
    options = {"SGD": {"momentum": 0.9}, "Rprop": {}}.get(name, {"weight_decay": 0.1})

    def train(start):
        param = start.clone()
        optimizer = getattr(optim, name)([param], 0.1, differentiable=True, **options)
        for _ in range(7):
            param.grad = (param * 2).sin() + 2
            optimizer.step()
        return param

    assert tautograd.gradcheck(train, [rows([[1, -2]])[0].requires_grad_()])


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_solves_a_complex_least_squares_problem_and_leaves_unused_parameters(search):
    goal, weights = tcore.tensor([1 + 2j, -3j], dtype=tcore.complex128), tcore.tensor([1.0, 9.0])
    param, unused = tnn.Parameter(tcore.zeros_like(goal)), tnn.Parameter(tcore.ones(2).double())
    optimizer = optim.LBFGS([unused, param], line_search_fn=search)

    def closure():
        optimizer.zero_grad()
        loss = (tcore.view_as_real(param - goal).square().sum(1) * weights).sum()
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == 86
    assert_allclose(param.detach(), goal, atol=1e-4)
    assert unused.tolist() == [1, 1]


def test_the_line_search_backs_away_from_nan():
    param = tnn.Parameter(tcore.tensor([0.5], dtype=tcore.float64))
    optimizer = optim.LBFGS([param], lr=10, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = (10 * param - param.log()).sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    assert param.item() == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "error", "text"),
    [
        ("Adadelta", {"rho": 1.5}, ValueError, "rho .* 1.5"),
        ("Adafactor", {"d": 0.5}, ValueError, "d .* 0.5"),
        ("Adagrad", {"lr_decay": -1}, ValueError, "lr_decay .* -1"),
        ("Adamax", {"betas": (0.9, 1.0)}, ValueError, "betas"),
        ("LBFGS", {"lr": float("nan")}, ValueError, "lr .* nan"),
        ("Muon", {}, ValueError, r"matrices.*\(2,\)"),
        ("NAdam", {"capturable": True}, NotImplementedError, "capturable"),
        ("RMSprop", {"alpha": -1}, ValueError, "alpha .* -1"),
        ("Rprop", {"etas": (1.2, 0.5)}, ValueError, "etas"),
    ],
)
def test_bad_options_are_named(name, options, error, text):
    with pytest.raises(error, match=f"{name}: .*{text}"):
        getattr(optim, name)([tcore.ones(2)], **options)
