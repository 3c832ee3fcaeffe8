import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
import tnn
from tnn.optim import SGD, Adam, AdamW


def sgd_formula(p, grads, lr, momentum=0, dampening=0, weight_decay=0, nesterov=False):
    buffer = None
    for g in grads:
        g = g + weight_decay * p
        buffer = g if buffer is None else momentum * buffer + (1 - dampening) * g
        p = p - lr * (g + momentum * buffer if nesterov else buffer)
    return p


def adam_formula(
    p, grads, lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, amsgrad=False, decay=0
):
    m = v = peak = 0
    for t, g in enumerate(grads, 1):
        g = g + weight_decay * p
        m, v = betas[0] * m + (1 - betas[0]) * g, betas[1] * v + (1 - betas[1]) * g * g
        peak = np.maximum(peak, v) if amsgrad else v
        step = m / (1 - betas[0] ** t) / (np.sqrt(peak / (1 - betas[1] ** t)) + eps)
        p = p * (1 - lr * decay) - lr * step
    return p


def adamw_formula(p, grads, lr, weight_decay=0.01):
    return adam_formula(p, grads, lr, decay=weight_decay)


CASES = [
    (SGD, sgd_formula, {}),
    (SGD, sgd_formula, {"momentum": 0.9, "dampening": 0.5, "weight_decay": 0.1}),
    (SGD, sgd_formula, {"momentum": 0.9, "nesterov": True}),
    (Adam, adam_formula, {}),
    (Adam, adam_formula, {"betas": (0.3, 0.5), "eps": 0.1, "weight_decay": 0.1, "amsgrad": True}),
    (AdamW, adamw_formula, {}),
    (AdamW, adamw_formula, {"weight_decay": 0.5}),
]


@pytest.mark.parametrize("mode", [{}, {"maximize": True}, {"differentiable": True}])
@pytest.mark.parametrize(("optimizer", "formula", "options"), CASES)
def test_steps_match_the_formula_and_skip_missing_gradients(optimizer, formula, options, mode):
    start, *grads = np.random.default_rng(0).standard_normal((6, 37))
    always, late, never = (tcore.tensor(start) for _ in range(3))
    stepper = optimizer([always, late, never], lr=0.1, **options, **mode)
    for index, grad in enumerate(grads):
        always.grad = tcore.tensor(-grad if "maximize" in mode else grad)
        late.grad = always.grad if index >= 2 else None
        stepper.step()
    assert_allclose(always.numpy(), formula(start, grads, 0.1, **options), rtol=1e-10)
    assert_allclose(late.numpy(), formula(start, grads[2:], 0.1, **options), rtol=1e-10)
    assert never.tolist() == start.tolist() and never not in stepper.state


def test_differentiable_step_gives_the_gradient_of_the_learning_rate():
    lr = tcore.tensor(0.1, requires_grad=True)
    p = tcore.ones(2, requires_grad=True).clone()
    p.grad = tcore.tensor([2.0, 3.0])
    SGD([p], lr=lr, differentiable=True).step()
    assert tautograd.grad(p.sum(), lr)[0].item() == -5


def train(layer, optimizer, steps):
    def closure():
        optimizer.zero_grad()
        loss = (layer(tcore.ones(2)) ** 2).sum()
        loss.backward()
        return loss

    return [optimizer.step(closure).item() for _ in range(steps)]


@pytest.mark.parametrize(("optimizer", "options"), [(SGD, {"momentum": 0.9}), (AdamW, {})])
def test_training_resumes_exactly_from_a_state_dict_or_a_pickle(optimizer, options):
    layer = tnn.Linear(2, 2)
    first = optimizer(layer.parameters(), lr=0.01, **options)
    train(layer, first, 3)
    twin, unpickled = copy.deepcopy(layer), pickle.loads(pickle.dumps((layer, first)))
    second = optimizer(twin.parameters())
    second.load_state_dict(first.state_dict())
    assert train(layer, first, 3) == train(twin, second, 3) == train(*unpickled, 3)


def test_state_dict_has_the_layout_of_pytorch():
    layer = tnn.Linear(2, 2)
    optimizer = Adam(layer.named_parameters())
    train(layer, optimizer, 1)
    saved = optimizer.state_dict()
    (group,) = saved["param_groups"]
    assert (group["params"], group["param_names"]) == ([0, 1], ["weight", "bias"])
    assert list(saved["state"][1]) == ["step", "exp_avg", "exp_avg_sq"]
    wide = Adam(layer.double().parameters())
    wide.load_state_dict(saved)
    state = wide.state[layer.bias]
    assert (state["step"].dtype, state["exp_avg"].dtype) == (tcore.float32, tcore.float64)


def test_hooks_surround_the_step_of_a_subclass():
    class Logged(tnn.optim.Optimizer):
        def step(self, closure=None):
            events.append(closure)

    events = []
    optimizer = Logged([tcore.ones(1)], {})
    optimizer.register_step_pre_hook(lambda self, args, kwargs: (args, {"closure": "replaced"}))
    optimizer.register_step_post_hook(lambda *_: events.append("after"))
    optimizer.register_state_dict_post_hook(lambda self, state: state | {"epoch": 3})
    optimizer.register_load_state_dict_pre_hook(lambda self, state: events.append(state["epoch"]))
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    assert events == ["replaced", "after", 3]


def test_zero_grad_drops_or_clears():
    p = tnn.Parameter(tcore.ones(2))
    p.grad = tcore.ones(2)
    SGD([p]).zero_grad(set_to_none=False)
    assert p.grad.tolist() == [0, 0]
    SGD([p]).zero_grad()
    assert p.grad is None


def test_step_invalidates_a_graph_that_saved_the_parameter():
    p = tnn.Parameter(tcore.ones(2))
    loss = (p * p).sum()
    p.grad = tcore.ones(2)
    Adam([p]).step()
    with pytest.raises(RuntimeError):
        loss.backward()


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda p: SGD(p), TypeError),
        (lambda p: SGD([]), ValueError),
        (lambda p: SGD([1.0]), TypeError),
        (lambda p: SGD([p * 2]), ValueError),
        (lambda p: SGD([{"params": p}, {"params": p}]), ValueError),
        (lambda p: SGD([{"params": {p}}]), TypeError),
        (lambda p: SGD([("p", p), tcore.ones(1)]), ValueError),
        (lambda p: SGD([p], lr=-1), ValueError),
        (lambda p: SGD([p], lr=tcore.ones(2)), ValueError),
        (lambda p: SGD([p], nesterov=True), ValueError),
        (lambda p: SGD([p], fused=True, foreach=True), RuntimeError),
        (lambda p: SGD([p]).load_state_dict(SGD([p, tcore.ones(1)]).state_dict()), ValueError),
        (lambda p: Adam([p], betas=(0.9, 1.0)), ValueError),
        (lambda p: Adam([p], eps=float("nan")), ValueError),
        (lambda p: (p.sum().backward(), AdamW([p], capturable=True).step()), AssertionError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse(tnn.Parameter(tcore.ones(2)))
