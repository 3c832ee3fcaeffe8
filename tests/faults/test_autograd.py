import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose


def test_changing_a_saved_tensor_through_any_alias_makes_backward_raise():
    for change in (
        lambda h: h.add_(1),
        lambda h: h.view(2, 2).t()[0].zero_(),
        lambda h: h.detach().mul_(2),
        lambda h: h.__setitem__(0, 5.0),
        lambda h: torch.neg(torch.ones(4), out=h),
    ):
        hidden = torch.ones(4, requires_grad=True) * 2
        loss = hidden.sin().sum()
        with torch.no_grad():
            change(hidden)
        with pytest.raises(RuntimeError, match=r"in-?place"):
            loss.backward()


def test_in_place_change_of_a_view_reaches_gradients_of_its_base_and_siblings():
    x = torch.ones(2, 3, requires_grad=True)
    scale = torch.tensor(5.0, requires_grad=True)
    base = x * 2
    row = base[0]  # taken before the change
    base[:, 1].mul_(3)
    base[:, 2] = scale
    (base.sum() + 10 * row.sum()).backward()
    assert x.grad.tolist() == [[22, 66, 0], [2, 6, 0]]
    assert scale.grad.item() == 12


def test_gradients_share_no_memory_with_each_other_or_the_seed():
    a, b = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True)
    seed = torch.ones(3)
    (a + b).backward(seed)
    (a * 4).sum().backward()
    b.grad.mul_(2)
    assert (a.grad.tolist(), b.grad.tolist(), seed.tolist()) == ([5] * 3, [2] * 3, [1] * 3)


def test_repeated_indices_accumulate_their_gradients():
    index, seed = torch.tensor([2, 0, 2, 2]), torch.tensor([1.0, 2.0, 4.0, 8.0])
    for pick in (
        lambda x: x[index],
        lambda x: x.gather(0, index),
        lambda x: x.index_select(0, index),
    ):
        x = torch.zeros(3, requires_grad=True)
        pick(x).backward(seed)
        assert x.grad.tolist() == [2, 0, 13]


def test_saturated_activations_have_finite_values_and_gradients():
    points = np.array([-1e4, -200, 200, 1e4])
    step = (points > 0) * 1.0
    for function, value, slope in [
        (torch.sigmoid, step, 0 * step),
        (torch.tanh, 2 * step - 1, 0 * step),
        (F.softplus, points * step, step),
        (F.silu, points * step, step),
        (F.gelu, points * step, step),
        (F.logsigmoid, points * (1 - step), 1 - step),
    ]:
        x = torch.tensor(points, dtype=torch.float32, requires_grad=True)
        y = function(x)
        y.sum().backward()
        assert_allclose(y.detach().numpy(), value, rtol=1e-6, atol=1e-6, err_msg=str(function))
        assert_allclose(x.grad.numpy(), slope, atol=1e-6, err_msg=str(function))


@pytest.mark.isolated
def test_very_deep_graph_is_differentiated_and_freed_without_stack_overflow():
    x = torch.ones(1, requires_grad=True)
    for differentiate in (False, True):
        y = x
        for _ in range(150_000):
            y = y + x
        if differentiate:
            y.backward()
        del y
    assert x.grad.item() == 150_001


def test_graph_that_saves_its_own_output_is_freed_without_the_cycle_collector():
    data = np.ones(8, dtype=np.float32)
    alive = weakref.ref(data)  # lives as long as any tensor that uses its memory
    gc.disable()
    try:
        y = (torch.ones(8, requires_grad=True) * torch.from_numpy(data)).exp()
        del data
        assert alive() is not None
        del y
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.isolated
def test_backward_from_several_threads_loses_no_gradient():
    weight = torch.ones(50_000, requires_grad=True)
    start = threading.Barrier(4)

    def train(factor):
        start.wait()
        for _ in range(100):
            (weight * factor).sum().backward()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(train, [1, 2, 3, 4]))
    assert (weight.grad.numpy() == 1000).all()


@pytest.mark.isolated
def test_no_grad_affects_only_its_own_thread():
    x = torch.ones(1, requires_grad=True)
    with ThreadPoolExecutor(1) as pool:
        with torch.no_grad():
            assert not (x * 2).requires_grad
            assert pool.submit(lambda: x * 2).result().requires_grad
        pool.submit(torch.set_grad_enabled, False).result()
        assert (x * 2).requires_grad
