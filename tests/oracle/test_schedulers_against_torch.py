import copy
import inspect
import types

import pytest
import torch
from test_optimizers_against_torch import SIDES, assert_same, moved

import tnn

pytestmark = pytest.mark.filterwarnings("ignore:.*epoch.*deprecated", "ignore:The epoch parameter")


class Decay:
    def __init__(self):
        self.rate = 0.9

    def __call__(self, epoch):
        return self.rate**epoch


SIMPLE = {
    "lambda": lambda s, o, **k: s.LambdaLR(o, [Decay(), lambda e: 1 / (e + 1)], **k),
    "multiplicative": lambda s, o, **k: s.MultiplicativeLR(o, Decay(), **k),
    "step": lambda s, o, **k: s.StepLR(o, 3, 0.5, **k),
    "multi-step": lambda s, o, **k: s.MultiStepLR(o, [0, 2, 6, 6], 0.5, **k),
    "constant": lambda s, o, **k: s.ConstantLR(o, total_iters=6, **k),
    "linear": lambda s, o, **k: s.LinearLR(o, 0.2, 0.9, 9, **k),
    "exponential": lambda s, o, **k: s.ExponentialLR(o, 0.9, **k),
    "polynomial": lambda s, o, **k: s.PolynomialLR(o, 9, 2.0, **k),
    "cosine": lambda s, o, **k: s.CosineAnnealingLR(o, 4, 0.01, **k),
    "restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 4, 1, 0.01, **k),
    "longer restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 2, 2, **k),
    "cyclic": lambda s, o, **k: s.CyclicLR(o, [0.01, 0.02], 0.5, 3, 2, **k),
    "halving": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.5, 2, mode="triangular2", **k),
    "exp_range": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.5, 2, mode="exp_range", gamma=0.9, **k),
    "scale_fn": lambda s, o, **k: s.CyclicLR(o, 0.01, 0.5, 2, scale_fn=Decay(), **k),
    "one cycle": lambda s, o, **k: s.OneCycleLR(o, [0.5, 0.3], 16, **k),
    "three phases": lambda s, o, **k: s.OneCycleLR(
        o, 0.5, None, 4, 5, anneal_strategy="linear", three_phase=True, **k
    ),
    "swa": lambda s, o, **k: s.SWALR(o, [0.01, 0.3], 9, **k),
    "swa at once": lambda s, o, **k: s.SWALR(o, 0.01, 0, "linear", **k),
}
ALL = SIMPLE | {
    "chained": lambda s, o: s.ChainedScheduler([s.ConstantLR(o), s.CosineAnnealingLR(o, 7)]),
    "sequential": lambda s, o: s.SequentialLR(
        o, [s.LinearLR(o), s.CosineAnnealingLR(o, 4), s.LambdaLR(o, Decay())], [3, 9]
    ),
    "warm restarts": lambda s, o: s.SequentialLR(
        o, [s.ConstantLR(o), s.CosineAnnealingWarmRestarts(o, 3), s.OneCycleLR(o, 1, 9)], [3, 9]
    ),
    "nested": lambda s, o: s.SequentialLR(
        o, [s.ChainedScheduler([s.LinearLR(o), s.StepLR(o, 2)]), s.ExponentialLR(o, 0.9)], [5]
    ),
    "plateau": lambda s, o: s.ReduceLROnPlateau(o, patience=1, cooldown=1, min_lr=[0.002, 0]),
    "rising": lambda s, o: s.ReduceLROnPlateau(o, "max", 0.5, 0, 0.5, "abs"),
}


class Run:
    def __init__(self, side, kind="SGD", tensor_lr=False):
        lib, optim = side
        rates = [lib.tensor(r, dtype=lib.float64) if tensor_lr else r for r in (0.1, 0.5)]
        self.optimizer = getattr(optim, kind)([{"params": lib.ones(1), "lr": r} for r in rates])
        self.names = types.SimpleNamespace(**vars(optim.lr_scheduler), SWALR=optim.swa_utils.SWALR)
        self.history = []

    def start(self, make, **options):
        self.scheduler = make(self.names, self.optimizer, **options)
        self.record()
        return self

    def record(self):
        states = [self.optimizer.state_dict()["param_groups"], self.scheduler.state_dict()]
        states = copy.deepcopy(moved(states, None))
        for group in states[0]:
            group["betas"] = list(group.get("betas", []))
        self.history.append(states)

    def go(self, steps):
        for step in steps:
            self.optimizer.step()
            follows_metric = hasattr(self.scheduler, "patience")
            self.scheduler.step(*[abs(step - 3)] * follows_metric)
            self.record()
        return self


def assert_same_runs(run):
    expected, found = (run(side).history for side in SIDES)
    assert_same(found, expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("name", torch.optim.lr_scheduler.__all__)
def test_arguments_and_defaults_are_the_same(name):
    def described(optim):
        arguments = inspect.signature(getattr(optim.lr_scheduler, name)).parameters.values()
        return [(a.name, a.kind, a.default) for a in arguments]

    assert described(tnn.optim) == described(torch.optim)


@pytest.mark.parametrize(("kind", "tensor_lr"), [("SGD", False), ("Adam", False), ("SGD", True)])
@pytest.mark.parametrize("name", ALL)
def test_rates_momenta_and_states_are_the_same_at_every_step(name, kind, tensor_lr):
    assert_same_runs(lambda side: Run(side, kind, tensor_lr).start(ALL[name]).go(range(15)))


@pytest.mark.parametrize("name", ALL)
def test_a_schedule_goes_on_from_the_state_that_torch_saved(name):
    saved = Run(SIDES[0]).start(ALL[name]).go(range(5))

    def resume(side):
        run = Run(side).start(ALL[name])
        run.optimizer.load_state_dict(saved.optimizer.state_dict())
        run.scheduler.load_state_dict(copy.deepcopy(saved.scheduler.state_dict()))
        return run.go(range(5, 15))

    assert_same_runs(resume)


@pytest.mark.parametrize("name", SIMPLE)
def test_last_epoch_resumes_in_the_same_way(name):
    make = SIMPLE[name]
    assert_same_runs(
        lambda side: Run(side).start(make).go(range(5)).start(make, last_epoch=5).go(range(8))
    )


@pytest.mark.parametrize("name", SIMPLE)
def test_jumping_to_an_epoch_gives_the_same(name):
    def jump(side):
        run = Run(side).start(SIMPLE[name]).go(range(1))
        for epoch in (7, 2, 6, 6.5 if "restarts" in name else 14):
            run.scheduler.step(epoch)
            run.record()
        return run

    assert_same_runs(jump)
