"""Streams, events, and the streams that backward runs on."""

import pytest

import tautograd
import tcore
import tcuda


def ones(count=4, **options):
    return tcore.ones(count, device="cuda", **options)


def test_the_current_stream_is_restored():
    side, usual = tcuda.Stream(), tcuda.default_stream()
    with pytest.raises(KeyError), tcuda.stream(side), usual, side:
        assert tcuda.current_stream() == side == tcuda.ExternalStream(side.cuda_stream) != usual
        raise KeyError
    assert tcore.accelerator.current_stream() == usual


def test_streams_come_from_a_pool_for_each_priority():
    assert len({tcuda.Stream() for _ in range(100)}) == 32
    least, greatest = tcuda.Stream.priority_range()
    assert [tcuda.Stream(priority=p).priority for p in (5, -1, -99)] == [least, -1, greatest]


def test_the_classes_of_tcore_give_those_of_the_device():
    stream, event = tcore.Stream(priority=-1), tcore.Event("cuda", enable_timing=True)
    assert (type(stream), stream.priority, type(event)) == (tcuda.Stream, -1, tcuda.Event)
    assert isinstance(stream, tcore.Stream)
    assert tcore.Stream("cpu") != tcuda.default_stream()


@pytest.mark.parametrize(
    "wait",
    [
        lambda side: tcuda.current_stream().wait_stream(side),
        lambda side: tcuda.current_stream().wait_event(side.record_event()),
        lambda side: side.record_event(tcuda.Event(blocking=True)).synchronize(),
        lambda side: side.synchronize(),
        lambda side: next(filter(None, iter(side.query, None))),
        lambda side: next(filter(None, iter(side.record_event().query, None))),
    ],
)
def test_each_kind_of_wait_orders_two_streams(wait):
    with tcuda.Stream() as side:
        x = ones() + 2
    wait(side)
    assert x.tolist() == [3] * 4


def test_events_time_the_work_between_them():
    start, end = tcuda.Event(enable_timing=True), tcuda.Event(enable_timing=True)
    assert start.query()
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    start.record()
    ones()
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(tcuda.current_stream().record_event())


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda: tcuda.set_stream(3), TypeError),
        (lambda: tcuda.Event().record("side"), TypeError),
        (lambda: tcuda.Event(interprocess=True), NotImplementedError),
        (lambda: tcuda.ExternalStream(-5), ValueError),
        (lambda: ones().record_stream(None), TypeError),
        (lambda: tcuda.set_sync_debug_mode("loud"), RuntimeError),
    ],
)
def test_bad_arguments_are_refused(use, error):
    with pytest.raises(error):
        use()


def test_waits_can_be_made_to_warn_or_raise():
    try:
        tcuda.set_sync_debug_mode("warn")
        with pytest.warns(UserWarning, match="synchronizing"):
            ones(1).item()
        tcuda.set_sync_debug_mode(2)
        with pytest.raises(RuntimeError, match="synchronizing"):
            ones(1).item()
    finally:
        tcuda.set_sync_debug_mode(0)


class Noted(tautograd.Function):
    @staticmethod
    def forward(ctx, x, seen):
        ctx.seen = seen
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        ctx.seen.append(tcuda.current_stream())
        return grad * 2, None


def through(streams, x, seen):
    for stream in streams:
        stream.wait_stream(tcuda.current_stream())
        with stream:
            x = Noted.apply(x, seen) * 3
        tcuda.current_stream().wait_stream(stream)
    return x.sum()


def test_backward_runs_on_the_streams_of_forward_and_comes_back():
    x, seen, streams = ones(requires_grad=True), [], [tcuda.Stream(), tcuda.Stream()]
    through(streams * 2, x, seen).backward()
    assert seen == streams[::-1] * 2
    assert tcuda.current_stream() == tcuda.default_stream()
    assert x.grad.tolist() == [6**4] * 4


def test_memory_that_backward_passed_between_streams_is_not_reused_early():
    x, first, second = ones(requires_grad=True), tcuda.Stream(), tcuda.Stream()
    through([first, second], x, []).backward()
    with second:
        taken = [ones() for _ in range(16)]
    second.synchronize()
    assert (x.grad.tolist(), len(taken)) == ([36] * 4, 16)


def test_a_failed_backward_comes_back_too():
    x, side = ones(requires_grad=True), tcuda.Stream()
    with pytest.raises(AttributeError):
        through([side], x, None).backward()
    assert tcuda.current_stream() == tcuda.default_stream()
