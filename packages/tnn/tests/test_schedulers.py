import math

import pytest

import tcore
from tnn.optim import SGD, Adagrad
from tnn.optim import lr_scheduler as s
from tnn.optim.swa_utils import SWALR

COSINE = [(1 + math.cos(math.pi * epoch / 3)) / 2 for epoch in range(6)]
SCHEDULES = [
    (lambda o: s.LambdaLR(o, lambda e: e + 1), [1, 2, 3, 4, 5, 6]),
    (lambda o: s.MultiplicativeLR(o, lambda e: e), [1, 1, 2, 6, 24, 120]),
    (lambda o: s.StepLR(o, 2), [1, 1, 0.1, 0.1, 0.01, 0.01]),
    (lambda o: s.MultiStepLR(o, [1, 4, 4]), [1, 0.1, 0.1, 0.1, 0.001, 0.001]),
    (lambda o: s.ConstantLR(o, 0.5, 4), [0.5, 0.5, 0.5, 0.5, 1, 1]),
    (lambda o: s.LinearLR(o, 0.2, 1, 4), [0.2, 0.4, 0.6, 0.8, 1, 1]),
    (lambda o: s.ExponentialLR(o, 2), [1, 2, 4, 8, 16, 32]),
    (lambda o: s.PolynomialLR(o, 4, 2), [1, 9 / 16, 1 / 4, 1 / 16, 0, 0]),
    (lambda o: s.CosineAnnealingLR(o, 3), COSINE),
    (lambda o: s.CosineAnnealingWarmRestarts(o, 3), COSINE[:3] * 2),
    (lambda o: s.CyclicLR(o, 1, 5, 2, mode="triangular2"), [1, 3, 5, 3, 1, 2]),
    (lambda o: s.OneCycleLR(o, 25, 6, None, None, 0.5, "linear"), [1, 13, 25, 50 / 3, 25 / 3, 0]),
    (lambda o: SWALR(o, 5, 4, "linear"), [1, 2, 3, 4, 5, 5]),
    (
        lambda o: s.ChainedScheduler([s.StepLR(o, 3), s.ExponentialLR(o, 10)]),
        [1, 10, 100, 100, 1e3, 1e4],
    ),
    (
        lambda o: s.SequentialLR(o, [s.ConstantLR(o, 0.5), s.StepLR(o, 2)], [2]),
        [0.5, 0.5, 1, 1, 0.1, 0.1],
    ),
]


def optimizer(lr=1.0):
    return SGD([tcore.ones(1)], lr)


def rates(scheduler, count):
    found = []
    for _ in range(count):
        found.append(float(scheduler.optimizer.param_groups[0]["lr"]))
        scheduler.optimizer.step()
        scheduler.step()
    return found


@pytest.mark.parametrize(("make", "expected"), SCHEDULES)
def test_rates_follow_the_formula_across_a_checkpoint(make, expected):
    first, second = make(optimizer()), make(optimizer())
    found = rates(first, 3)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(first.state_dict())
    assert found + rates(second, 3) == pytest.approx(expected, abs=2e-4)


def test_a_tensor_rate_is_written_in_place():
    lr = tcore.tensor(1.0)
    scheduler = s.ExponentialLR(optimizer(lr), 0.5)
    rates(scheduler, 2)
    assert (lr.item(), scheduler.base_lrs[0].item()) == (0.25, 1)


def test_a_plateau_cuts_the_rate_down_to_its_floor():
    scheduler = s.ReduceLROnPlateau(optimizer(), factor=0.5, patience=1, cooldown=1, min_lr=0.3)
    found = []
    for loss in [2, 1, 1, 1, 1, 1, 1]:
        scheduler.step(tcore.tensor(loss))
        found += scheduler.get_last_lr()
    assert found == [1, 1, 1, 0.5, 0.5, 0.5, 0.3]


def test_stepping_before_the_optimizer_warns():
    with pytest.warns(UserWarning, match="before optimizer.step"):
        s.StepLR(optimizer(), 1).step()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda o: s.StepLR([], 1), TypeError, "Optimizer, got list"),
        (lambda o: s.StepLR(o, 1, last_epoch=3), KeyError, "initial_lr"),
        (lambda o: s.LambdaLR(o, [abs, abs]), ValueError, "1 groups, got 2"),
        (lambda o: s.LinearLR(o, 0), ValueError, "start_factor"),
        (lambda o: s.OneCycleLR(o, 1), ValueError, "total_steps"),
        (lambda o: rates(s.OneCycleLR(o, 1, 5), 6), ValueError, "6 times"),
        (lambda o: s.CyclicLR(Adagrad([tcore.ones(1)]), 0, 1), ValueError, "cycle_momentum"),
        (lambda o: s.SequentialLR(o, [s.LinearLR(o)], [1]), ValueError, "milestones"),
        (lambda o: s.SequentialLR(o, [s.LinearLR(optimizer())], []), ValueError, "another"),
        (lambda o: s.ChainedScheduler([s.ReduceLROnPlateau(o)]), ValueError, "metric"),
    ],
)
def test_misuse_is_named(call, error, text):
    with pytest.raises(error, match=text):
        call(optimizer())
