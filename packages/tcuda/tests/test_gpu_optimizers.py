"""The optimizers' fused steps."""

import pytest
from parity import INEXACT, assert_alike, check, for_dtypes, indices, sample, with_gaps

import tcore
import tcuda
import tnn
import tnn.functional as F
from tnn.optim import SGD, Adam, AdamW, GradScaler

SIZES = [(), (0,), (7,), (3, 4), (4100,)]


def stepped(make, params, steps=3):
    optimizer = make(params)
    for step in range(steps):
        for param in params:
            grad = sample(*param.shape, dtype=param.dtype, seed=step + 1)
            param.grad = grad.to(param.device)
        optimizer.step()
    states = [optimizer.state[param] for param in params]
    assert all(state["step"].item() >= steps for state in states if "step" in state)
    return [{name: x for name, x in state.items() if name != "step"} for state in states]


OPTIMIZERS = [
    lambda p: SGD(p, lr=0.1),
    lambda p: SGD(p, lr=0.1, momentum=0.9, dampening=0.3, weight_decay=0.1, maximize=True),
    lambda p: SGD(p, lr=0.1, momentum=0.9, nesterov=True),
    lambda p: Adam(p, lr=0.1, weight_decay=0.1, amsgrad=True, maximize=True),
    lambda p: AdamW(p, lr=0.1, betas=(0.8, 0.9), weight_decay=0.5),
    lambda p: AdamW(p, lr=0.1, fused=True),
]


@for_dtypes(*INEXACT)
@pytest.mark.parametrize("make", OPTIMIZERS)
def test_steps_match_the_cpu(make, dtype):
    check(stepped, make, [sample(*size, dtype=dtype) for size in SIZES])


@pytest.mark.parametrize("make", OPTIMIZERS[1::2])
def test_many_parameters_of_mixed_dtypes_and_layouts(make):
    odd = [with_gaps(sample(3, 4)), sample(5, 3).t(), sample(12)[1:], sample(5).to(tcore.complex64)]
    check(stepped, make, [*(sample(size) for size in range(1, 60)), *odd, sample(3).bfloat16()])


@pytest.mark.parametrize("make", OPTIMIZERS[1::2])
def test_a_group_may_span_devices(make):
    params = [sample(3).to(device) for device in ("cuda", "cpu", "cuda")]
    stepped(make, params)
    assert_alike(params[::2], [params[1]] * 2)


def test_a_parameter_listed_twice_steps_twice():
    def twice(param, grad):
        tcore.ops.sgd_step_([param, param], [grad, grad], [], [], 0.5, 0.0, 0.0, 0.1, False, False)

    check(twice, sample(3000), sample(3000, seed=1))


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64, tcore.int64])
def test_step_counts_on_the_device(dtype):
    def step(*tensors):
        lists = [[x] for x in tensors]
        tcore.ops.adam_step_(*lists, 0.1, 0.9, 0.99, 1e-8, 0.0, False, False)

    check(step, *(sample(5, seed=i).abs() for i in range(5)), tcore.tensor(4, dtype=dtype))


@pytest.mark.parametrize("capturable", [False, True])
def test_a_step_count_is_on_the_device_only_if_asked_for(capturable):
    params = [sample(3).cuda()]
    params[0].grad = sample(3).cuda()
    first, second = Adam(params, capturable=capturable), Adam(params)
    first.step()
    second.load_state_dict(first.state_dict())
    assert [x.state[params[0]]["step"].is_cuda for x in (first, second)] == [capturable] * 2


@pytest.mark.needs_caching
def test_a_graph_replays_a_training_step():
    def trained(captured):
        table = tnn.Parameter(sample(6, 8).cuda())
        named, target = indices(6, 5).cuda(), indices(8, 5).cuda()
        optimizer = AdamW([table], lr=0.1, capturable=captured)

        def step():
            optimizer.zero_grad()
            F.cross_entropy(F.layer_norm(F.embedding(named, table), (8,)), target).backward()
            optimizer.step()

        step()
        if captured:
            graph = tcuda.CUDAGraph()
            with tcuda.graph(graph):
                step()
        for _ in range(3):
            graph.replay() if captured else step()
        assert optimizer.state[table]["step"] == 4
        return table

    assert_alike(trained(True), trained(False).cpu())


@pytest.mark.needs_caching
def test_a_graph_refuses_a_step_count_on_the_cpu():
    param = sample(3).cuda()
    param.grad = sample(3).cuda()
    with pytest.raises(RuntimeError, match="capturable=True"), tcuda.graph(tcuda.CUDAGraph()):
        Adam([param]).step()


def test_a_scaler_skips_a_step_that_overflows():
    param = tnn.Parameter(tcore.ones(2, device="cuda"))
    optimizer, scaler = SGD([param], lr=0.25), GradScaler()
    for factor in (1e38, 2):
        optimizer.zero_grad()
        scaler.scale(factor * param.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert_alike(param, tcore.full((2,), 0.5))
    assert scaler.get_scale() == 2**15
