"""Chains of pointwise ops as one kernel, their order among streams and graphs, and the profiler."""

import json

import pytest
from parity import assert_alike, sample

import tcore
import tcuda
from tcore import fusion
from tcuda import _compiler

SHAPE = (129, 256)  # just over the least that is queued


def lazily(function, *arguments):
    return fusion.run(True, function, *arguments)


def written(x, y):
    z = x - 1
    kept = z.relu()
    z.view(-1).add_(y.view(-1), alpha=2).clamp_(max=3)
    return kept, z, (z > 1) & (x < 1)


@pytest.mark.parametrize(
    ("function", "dtypes"),
    [
        (lambda x, y: (x * 2 + y.flip(0)[3]).sigmoid() * y[:, :1], [tcore.float32] * 2),
        (lambda x, y: tcore.where(x > 0, x.tanh(), y).mul_(y[1, 1]), [tcore.float32] * 2),
        (lambda x, y: (x.t() * y.view(256, -1)).abs() + tcore.tensor(2.0), [tcore.float64] * 2),
        (
            lambda x, y: (x.view(-1)[1:] * 0.3).erf() + y.view(-1)[1:],
            [tcore.float16, tcore.float32],
        ),
        (lambda x, y: (x * 3 - y).clamp(min=1) & 5, [tcore.int32, tcore.int64]),
        (written, [tcore.bfloat16] * 2),
    ],
)
def test_a_chain_gives_the_values_of_eager_code(function, dtypes):
    given = [sample(*SHAPE, dtype=dtype, seed=seed) for seed, dtype in enumerate(dtypes)]
    before = fusion.counts()
    actual = lazily(function, *(x.cuda() for x in given))
    ops, passes, _ = (now - then for now, then in zip(fusion.counts(), before, strict=True))
    assert (ops > 2, passes) == (True, 1)
    assert_alike(actual, function(*given))


def ones(count=40_000):
    return tcore.ones(count, device="cuda")


def affine(x, scale=2):
    return x * scale + 1


def test_other_sizes_and_numbers_use_the_same_kernel():
    lazily(affine, ones())
    x, before = ones(50_001), len(_compiler.requests)
    y = lazily(affine, x, 5)
    assert len(_compiler.requests) == before
    assert y.tolist() == [6] * 50_001


@pytest.mark.parametrize(
    "wait",
    [
        lambda side, usual: side.wait_stream(usual),
        lambda side, usual: side.wait_event(usual.record_event()),
        lambda side, usual: usual.synchronize(),
        lambda side, usual: tcuda.synchronize(),
    ],
)
def test_a_wait_covers_the_ops_that_were_queued(wait):
    def function(x):
        y, side = affine(x), tcuda.Stream()
        wait(side, tcuda.current_stream())
        with side:
            return y.tolist()

    assert lazily(function, ones()) == [3] * 40_000


def test_a_graph_captures_its_own_chains_and_replays_after_earlier_ones():
    def function(x):
        graph, before = tcuda.CUDAGraph(), affine(x)
        with tcuda.graph(graph):
            captured = affine(x, 4)
            x.add_(1)
            last = affine(x)
        graph.replay()
        between = affine(x)
        graph.replay()
        return [y[-1].item() for y in (before, between, captured, last)]

    assert lazily(function, ones()) == [3, 5, 9, 7]


def test_ops_on_memory_that_another_library_has_run_at_once():
    x = ones()
    assert x.__cuda_array_interface__["shape"] == (40_000,)
    before = fusion.counts()
    lazily(tcore.neg, x)
    assert fusion.counts() == before


def test_a_profile_has_kernels_memory_and_waits(tmp_path):
    x = ones()
    with tcore.profiler.profile(profile_memory=True) as profile:
        y = lazily(affine, x) + 1
        y[0].item()
        tcuda.synchronize()
    events = profile.events()
    launching = [event.name for event in events if event.kernels]
    assert launching[:2] == ["fused::mul+add", "aten::add"]
    assert [e.device_memory_usage for e in events if e.name in launching[:2]] == [
        0,
        *[y.nbytes] * 2,
    ]
    assert next(event.name for event in events if event.waits) == "aten::_to_copy"
    assert events[-1].name == "cudaDeviceSynchronize"
    assert "Device waits: none" not in events.table()
    profile.export_chrome_trace(path := tmp_path / "trace.json")
    assert "kernel" in {event.get("cat") for event in json.loads(path.read_text())["traceEvents"]}
