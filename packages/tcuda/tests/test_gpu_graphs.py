"""Capturing work in a graph, and replaying it."""

import gc

import pytest

import tcore
import tcuda
import tnn
import tnn.optim


def full(value, **options):
    return tcore.full((4,), float(value), device="cuda", **options)


def captured(work, pool=None):
    graph = tcuda.CUDAGraph()
    with tcuda.graph(graph, pool):
        result = work()
    return graph, result


def test_work_runs_at_each_replay_and_not_at_capture():
    x = full(1)
    graph, (y, capturing) = captured(lambda: (x.add_(1) * 3, tcuda.is_current_stream_capturing()))
    assert (x.tolist(), capturing, tcuda.is_current_stream_capturing()) == ([1] * 4, True, False)
    for expected in (6, 9):
        graph.replay()
        assert y.tolist() == [expected] * 4


def test_a_graphs_memory_is_kept_from_all_else_until_its_last_user_goes():
    x = full(1)
    first, y = captured(lambda: (x + 1) * 3)
    second, z = captured(lambda: y + 1, pool := first.pool())
    tcuda.empty_cache()
    with tcuda.graphs.capture_stream(0):
        bystanders = [full(5) for _ in range(8)]
    tcuda.synchronize()
    first.replay()
    second.replay()
    assert (z.tolist(), [each[0].item() for each in bystanders]) == ([7] * 4, [5] * 8)
    y = z = first = None
    tcuda.empty_cache()
    assert len(tcuda.memory_snapshot(pool)) == 1
    second.reset()
    tcuda.empty_cache()
    assert tcuda.memory_snapshot(pool) == []


def test_a_stream_joins_a_capture_by_waiting_for_it():
    x, side, graph = full(1, requires_grad=True), tcuda.Stream(), tcuda.CUDAGraph()
    with tcuda.graph(graph):
        side.wait_event(tcuda.current_stream().record_event())
        with side:
            y = x * x
        tcuda.current_stream().wait_stream(side)
        y.sum().backward()
    segments = tcuda.memory_snapshot(graph.pool())
    assert side.cuda_stream in [each["stream"] for each in segments]
    assert not side.is_capturing()
    x.detach().fill_(5)
    graph.replay()
    assert x.grad.tolist() == [10] * 4


@pytest.mark.parametrize("own", [False, True])
def test_replays_draw_the_numbers_that_plain_calls_would(own):
    generator = tcore.Generator("cuda") if own else tcuda.default_generators[0]

    def draw():
        return [tcore.rand(5, device="cuda", generator=generator if own else None) for _ in "ab"]

    graph, results = captured(draw)
    generator.manual_seed(2**63 + 9)
    expected = [[x.tolist() for x in draw()] for _ in range(3)]
    generator.manual_seed(2**63 + 9)
    for each in expected[:2]:
        graph.replay()
        assert [x.tolist() for x in results] == each
    assert [x.tolist() for x in draw()] == expected[2] != expected[1]


def test_the_end_of_a_capture_waits_for_the_streams_that_joined_it():
    def work():
        side.wait_stream(tcuda.current_stream())
        with side:
            return full(1)

    side = tcuda.Stream()
    graph, y = captured(work)
    graph.replay()
    assert y.tolist() == [1] * 4


def test_a_captured_training_step_gives_the_weights_of_plain_steps():
    def train(graphed):
        tcore.manual_seed(0)
        model = tnn.Sequential(tnn.Linear(4, 8), tnn.Dropout(), tnn.Linear(8, 1)).cuda()
        optimizer = tnn.optim.Adam(model.parameters(), lr=0.1, capturable=True)

        def step():
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

        step()
        again = captured(step)[0].replay if graphed else step
        for _ in range(3):
            again()
        return model[0].weight.tolist()

    x = tcore.ones(5, 4, device="cuda")
    assert train(graphed=True) == train(graphed=False)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: full(1)[0].item(), "captured"),
        (tcuda.synchronize, "captured"),
        (lambda: tcore.ones(3).cuda(), "pinned"),
        (lambda: tcuda.CUDAGraph().capture_begin(), "already"),
    ],
)
def test_a_failed_capture_leaves_the_gpu_usable(work, message):
    with pytest.raises(RuntimeError, match=message):
        captured(work)
    gc.collect()
    graph, y = captured(lambda: full(2))
    graph.replay()
    assert (y.tolist(), tcuda.current_stream()) == ([2] * 4, tcuda.default_stream())


@pytest.mark.parametrize("name", ["capture_begin", "capture_end", "replay", "pool"])
def test_calls_out_of_order_are_refused(name):
    with pytest.raises(RuntimeError):
        getattr(tcuda.CUDAGraph(), name)()


class Scale(tnn.Module):
    def __init__(self):
        super().__init__()
        self.weight = tnn.Parameter(full(3))

    def forward(self, x):
        return {"y": x * self.weight, "plain": x.detach() + 1}


def test_graphed_callables_give_results_and_gradients():
    samples = (full(0, requires_grad=True),), (full(0, requires_grad=True),)
    module, square = tcuda.make_graphed_callables((Scale(), lambda y: y * y), samples)
    total = 0
    for value in (1, 2):
        x = full(value, requires_grad=True)
        out = module(x)
        square(out["y"]).sum().backward()
        total += 6 * value**2
        assert (x.grad.tolist(), module.weight.grad.tolist()) == ([18 * value] * 4, [total] * 4)
        assert (out["plain"].tolist(), out["plain"].requires_grad) == ([value + 1] * 4, False)
    with pytest.raises(RuntimeError, match="shapes"):
        module(x[:1])
    assert module.eval()(x[:1])["y"].tolist() == [6] * 4
