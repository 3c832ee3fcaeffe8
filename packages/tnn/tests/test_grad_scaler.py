import math
import pickle
import subprocess
import sys

import pytest

import tcore
import tnn
from tnn.optim import SGD, GradScaler


def prepared(slope=1.0, dtype=tcore.float32, **options):
    param, scaler = tnn.Parameter(tcore.zeros(1, dtype=dtype)), GradScaler("cpu", 4.0, **options)
    scaler.scale(param.sum() * slope).backward()
    return param, SGD([param], lr=1), scaler


@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan])
@pytest.mark.parametrize("position", [0, 500, 1000])
def test_one_bad_element_skips_the_step_and_lowers_the_scale(bad, position):
    param, optimizer, scaler = prepared()
    others = [tnn.Parameter(tcore.zeros(size)) for size in (1001, 0)]
    optimizer.add_param_group({"params": others})
    for other in others:
        other.grad = tcore.ones_like(other)
    others[0].grad[position] = bad
    scaler.step(optimizer)
    scaler.update()
    assert (param.item(), scaler.get_scale()) == (0, 2)


def test_the_scale_grows_after_good_steps_and_survives_saving():
    param, optimizer, scaler = prepared(3.0, growth_interval=2)
    scaler.unscale_(optimizer)
    assert param.grad.item() == 3
    scaler.step(optimizer)
    scaler.update()
    loaded = GradScaler("cpu")
    loaded.load_state_dict(pickle.loads(pickle.dumps(scaler)).state_dict())
    optimizer.zero_grad()
    loaded.scale([param.sum()])[0].backward()
    loaded.step(optimizer)
    loaded.update()
    assert (param.item(), loaded.get_scale()) == (-4, 8)


def test_scaling_saves_gradients_that_float16_would_lose():
    def gradient(enabled):
        layer, scaler = tnn.Linear(1, 1), GradScaler("cpu", enabled=enabled)
        with tcore.autocast("cpu", dtype=tcore.float16):
            loss = layer(tcore.ones(1)).float().sum() * 2.0**-28
        scaler.scale(loss).backward()
        scaler.step(SGD(layer.parameters()))
        return layer.weight.grad.item()

    assert (gradient(False), gradient(True)) == (0, 2.0**-28)


@pytest.mark.parametrize(
    ("calls", "error"),
    [
        (["step", "step"], RuntimeError),
        (["unscale_", "unscale_"], RuntimeError),
        (["step", "unscale_"], RuntimeError),
    ],
)
def test_calls_out_of_order_raise(calls, error):
    _, optimizer, scaler = prepared()
    getattr(scaler, calls[0])(optimizer)
    with pytest.raises(error, match="call update first"):
        getattr(scaler, calls[1])(optimizer)


def test_float16_gradients_are_refused():
    _, optimizer, scaler = prepared(dtype=tcore.float16)
    with pytest.raises(ValueError, match="float16"):
        scaler.step(optimizer)


def test_every_spelling_is_there_under_compat():
    program = """
import torch
from torch.cuda.amp import GradScaler, autocast
from torch.amp.grad_scaler import OptState
from torch.optim.lr_scheduler import _LRScheduler
scalers = [GradScaler(), torch.cpu.amp.GradScaler(), torch.GradScaler("cpu")]
assert all(isinstance(scaler, torch.amp.GradScaler) for scaler in scalers)
assert issubclass(autocast, torch.autocast) and torch.amp.autocast is torch.autocast
"""
    subprocess.run([sys.executable, "-m", "tcore.compat", "-c", program], check=True)
