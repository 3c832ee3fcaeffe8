import gzip
import json
import os
import threading

import pytest

import tcore
from tcore import fusion, profiler, spans
from tcore.profiler import ProfilerActivity, profile, record_function


def names(events):
    return [event.key for event in events]


def row(prof, key):
    (found,) = (event for event in prof.key_averages() if event.key == key)
    return found


def test_events_nest_as_the_calls_do():
    x = tcore.ones(2, 3)
    with profile() as prof:
        with record_function("block"):
            x @ x.t()
        x.exp()
    x.sin()
    block, exp = (event for event in prof.events() if not event.cpu_parent)
    assert (block.name, block.is_user_annotation, exp.name) == ("block", True, "aten::exp")
    assert names(block.cpu_children) == ["aten::t", "aten::matmul"]
    assert "aten::mm" in names(block.cpu_children[1].cpu_children)
    assert [event.id for event in prof.events()] == list(range(len(prof.events())))


def test_own_times_add_up_to_the_outermost_events():
    with profile() as prof, record_function("all"):
        tcore.ones(8, 8).softmax(0).std().item()
    whole = prof.events()[0]
    assert prof.key_averages().self_cpu_time_total == pytest.approx(whole.cpu_time_total)
    assert whole.time_range.elapsed_us() == pytest.approx(whole.cpu_time_total)


def test_calls_are_grouped_by_name_and_by_shapes():
    a, b = tcore.ones(2), tcore.ones(3, 1)
    with profile(record_shapes=True) as prof:
        a * 2, a * 3, a * b, tcore.cat([a, a])
    assert row(prof, "aten::mul").count == 3
    assert [(e.key, e.input_shapes, e.count) for e in prof.key_averages(True)] == [
        ("aten::mul", [[2], []], 2),
        ("aten::mul", [[2], [3, 1]], 1),
        ("aten::cat", [[[2], [2]], []], 1),
    ]


def test_indexing_and_views_are_recorded():
    x = tcore.ones(2, 3)
    with profile() as prof:
        x[0], x[:, 1:], x.view(6)
    assert {"aten::select", "aten::slice", "aten::view"} <= set(names(prof.events()))


def test_memory_goes_to_the_event_that_takes_or_frees_it():
    earlier = tcore.ones(1000)
    with profile(profile_memory=True) as prof, record_function("block"):
        kept, _ = earlier.exp(), earlier[:10].sin()
        earlier.cos()
        del earlier
    ops = [row(prof, f"aten::{op}").self_cpu_memory_usage for op in ("exp", "sin", "cos")]
    block = row(prof, "block")
    assert ops == [kept.nbytes, 40, 4000]
    assert (block.self_cpu_memory_usage, block.cpu_memory_usage) == (-4000, 4040)


def test_arithmetic_is_counted_once():
    a, b, image, kernel = map(tcore.ones, [(2, 3), (3, 5), (1, 2, 6, 6), (4, 2, 3, 3)])
    with profile(with_flops=True) as prof:
        a @ b, a + a, tcore.conv2d(image, kernel)
    assert prof.events().total_average().flops == 2 * 2 * 3 * 5 + 6 + 2 * (4 * 4 * 4) * 18
    assert not any(event.input_shapes for event in prof.events())


def test_a_fused_chain_is_an_event_of_its_own():
    x = tcore.ones(100_000)
    with profile(profile_memory=True) as prof:
        y = fusion.run(True, lambda: (x * 2).exp())
    assert names(prof.events()) == ["aten::mul", "aten::exp", "fused::mul+exp"]
    assert [event.cpu_memory_usage for event in prof.events()] == [0, 0, y.nbytes]


def test_an_error_ends_its_events_and_the_recording():
    with pytest.raises(RuntimeError, match="add"), profile() as prof, record_function("block"):
        tcore.ones(2) + tcore.ones(3)
    assert not spans.is_recording()
    assert names(prof.events()[0].cpu_children)[-1] == "aten::add"


def test_spans_may_overlap_and_outlast_the_profile():
    first, second = record_function("first"), record_function("second")
    with profile() as prof:
        first.__enter__(), second.__enter__(), first.__exit__()
    second.__exit__()
    assert [(e.name, e.cpu_parent) for e in prof.events()] == [("first", None), ("second", None)]


def test_a_label_decorates_a_recursive_function():
    @record_function("down")
    def down(count):
        return count and down(count - 1)

    down(2)
    with profile() as prof:
        down(2)
    assert row(prof, "down").count == 3


def test_each_thread_has_its_own_profiler():
    x, other, refusals = tcore.ones(2), profile(), []

    def work():
        x.cos()
        with other:
            x.sin()
        with pytest.raises(RuntimeError, match="only the thread") as caught:
            prof.stop()
        refusals.append(caught)

    with profile() as prof:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        x.exp()
    assert (names(prof.events()), names(other.events())) == (["aten::exp"], ["aten::sin"])
    assert refusals


def test_a_forked_child_does_not_record():
    with profile():
        if not (child := os.fork()):
            os._exit(spans.is_recording())
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, [(4, [2, 3]), (6, [6])]),
        ({"repeat": 1}, [(4, [2, 3])]),
        ({"skip_first": 1}, [(5, [3, 4])]),
        ({"skip_first": 1, "skip_first_wait": 1}, [(4, [2, 3]), (6, [6])]),
    ],
)
def test_a_schedule_hands_over_each_cycle(options, steps):
    def ready(prof):
        labels = [event.trace_name for event in prof.events() if event.name == "ProfilerStep*"]
        seen.append((prof.step_num, [int(label.partition("#")[2]) for label in labels]))

    seen, plan = [], profiler.schedule(wait=1, warmup=1, active=2, **options)
    with profile(schedule=plan, on_trace_ready=ready) as prof:
        for _ in range(6):
            prof.step()
    assert seen == steps


@pytest.mark.parametrize(("accumulate", "count"), [(False, 1), (True, 3)])
def test_cycles_replace_each_other_unless_they_accumulate(accumulate, count):
    x, plan = tcore.ones(1), profiler.schedule(wait=1, warmup=0, active=1)
    with profile(schedule=plan, acc_events=accumulate) as prof:
        for _ in range(6):
            x.exp()
            prof.step()
    assert row(prof, "aten::exp").count == count


def test_the_table_sorts_limits_and_ends_with_hints():
    x = tcore.ones(4, 4)
    with profile(record_shapes=True, profile_memory=True) as prof:
        x.exp(), x.sin(), x.sin(), x.t().reshape(16)
    lines = prof.key_averages(True).table(sort_by="count", row_limit=1).splitlines()
    assert all(title in lines[1] for title in ("Self CPU", "CPU Mem", "Input Shapes"))
    assert lines[3].startswith("aten::sin")
    assert lines[3].endswith("2  [[4, 4]]")
    assert set(lines[4]) == {"-", " "}
    assert "most in aten::reshape" in lines[-4]
    assert lines[-3:-1] == ["  Device waits: none.", "  Loader: none."]
    assert "aten::clone" not in prof.events().table(top_level_events_only=True)


def test_a_label_stays_text(tmp_path):
    label = 'a\n"b"; \x1b[0m'
    with profile() as prof, record_function(label):
        pass
    prof.export_chrome_trace(tmp_path / "trace.json")
    assert names(prof.events()) == [label]
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"][0]["name"] == label
    assert prof.events().table().splitlines()[3].startswith(r'a\n"b"; \x1b[0m')


def test_the_handler_writes_a_chrome_trace(tmp_path):
    handler = profiler.tensorboard_trace_handler(tmp_path / "logs", "worker", use_gzip=True)
    x = tcore.ones(3)
    with profile(on_trace_ready=handler, record_shapes=True, profile_memory=True) as prof:
        prof.add_metadata_json("run", "[1]")
        with record_function("block"):
            x.exp()
    (path,) = (tmp_path / "logs").glob("worker.*.pt.trace.json.gz")
    trace = json.loads(gzip.decompress(path.read_bytes()))
    block, exp, *memory = trace["traceEvents"]
    assert (exp["ph"], exp["name"], exp["args"]["Input Dims"]) == ("X", "aten::exp", [[3]])
    assert block["ts"] <= exp["ts"] <= exp["ts"] + exp["dur"] <= block["ts"] + block["dur"]
    assert [(sample["ph"], sample["args"]["bytes"]) for sample in memory] == [("C", 12), ("C", 0)]
    assert trace["run"] == [1]


def test_stacks_name_the_calling_line(tmp_path):
    def first():
        return tcore.ones(300, 300).exp()

    with profile(with_stack=True) as prof:
        first(), first().exp()
    averages = prof.key_averages(group_by_stack_n=1)
    inner, outer = (event for event in averages if event.key == "aten::exp")
    assert inner.stack == [f"{__file__}({first.__code__.co_firstlineno + 1}): first"]
    assert (inner.count, outer.count) == (2, 1)
    assert "): first" in averages.table()
    prof.export_stacks(tmp_path / "stacks")
    assert "_first;aten::exp " in (tmp_path / "stacks").read_text()


def finished():
    with profile() as prof:
        pass
    return prof


def nested():
    with profile():
        finished()


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (nested, RuntimeError, "already running"),
        (lambda: profile().events(), AssertionError, "no events"),
        (lambda: profile().stop(), RuntimeError, "not started"),
        (lambda: profile(activities=[]), AssertionError, "empty"),
        (lambda: profile(activities=["cpu"]), TypeError, "ProfilerActivity"),
        (lambda: profile(schedule=int).start(), TypeError, "ProfilerAction"),
        (lambda: profile(experimental_config=1), NotImplementedError, "experimental_config"),
        (lambda: profiler.schedule(wait=0, warmup=0, active=0), AssertionError, "active=0"),
        (lambda: finished().events().table(sort_by="speed"), AttributeError, "cannot sort"),
        (lambda: finished().events().table(time_unit="h"), ValueError, "time_unit"),
        (lambda: finished().export_stacks("unwritten"), AssertionError, "with_stack"),
        (lambda: record_function(3).__enter__(), TypeError, "must be a str"),
    ],
)
def test_misuse_names_its_cause(bad, error, message):
    with pytest.raises(error, match=message):
        bad()
    assert not spans.is_recording()


def test_a_missing_device_is_reported():
    with pytest.warns(UserWarning, match="no XPU"):
        profile(activities=[ProfilerActivity.CPU, ProfilerActivity.XPU])
