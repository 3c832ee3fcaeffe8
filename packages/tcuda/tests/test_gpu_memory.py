"""The caching allocator, and pinned memory."""

import gc

import pytest

import tcore
import tcuda

MIB = 2**20


def block(size):
    return tcore.empty(size, dtype=tcore.uint8, device="cuda")


@pytest.fixture(autouse=True)
def _with_an_empty_cache():
    gc.collect()
    tcuda.empty_cache()


@pytest.mark.needs_caching
def test_counters_follow_a_block_from_allocation_to_the_driver():
    with tcuda.Stream():
        tcuda.reset_peak_memory_stats()
        used, reserved = tcuda.memory_allocated(), tcuda.memory_reserved()
        x = block(30 * MIB - 100)
        address = x.data_ptr()
        del x
        assert (tcuda.memory_allocated(), tcuda.max_memory_allocated()) == (used, used + 30 * MIB)
        assert block(30 * MIB).data_ptr() == address
    assert tcuda.memory_reserved() == reserved + 30 * MIB
    tcuda.empty_cache()
    assert (tcuda.memory_reserved(), tcuda.max_memory_reserved()) == (reserved, reserved + 30 * MIB)
    tcuda.reset_accumulated_memory_stats()
    assert tcuda.memory_stats()["allocated_bytes.all.freed"] == 0


def test_the_snapshot_adds_up_to_the_counters():
    held = [block(size) for size in (1, 700, 3 * MIB, 40, 2 * MIB, 5000, 9)][::2]
    stats = tcuda.memory_stats()
    segments = [each for each in tcuda.memory_snapshot() if each["device"] == 0]
    split = [b for each in segments if len(each["blocks"]) > 1 for b in each["blocks"]]
    for name, total in {
        "reserved_bytes": sum(each["total_size"] for each in segments),
        "allocated_bytes": sum(each["allocated_size"] for each in segments),
        "active_bytes": sum(each["active_size"] for each in segments),
        "inactive_split_bytes": sum(b["size"] for b in split if b["state"] == "inactive"),
        "segment": len(segments),
    }.items():
        pools = stats[f"{name}.small_pool.current"] + stats[f"{name}.large_pool.current"]
        assert stats[f"{name}.all.current"] == pools == total
    assert {x.data_ptr() for x in held} <= {b["address"] for s in segments for b in s["blocks"]}
    assert "Allocated memory" in tcuda.memory_summary(abbreviated=True)


def test_a_recorded_stream_finishes_before_the_memory_is_reused():
    side, x = tcuda.Stream(), tcore.full((1000,), 7.0, device="cuda")
    side.wait_stream(tcuda.current_stream())
    with side:
        y = x + 1
    x[10:].record_stream(side)
    del x
    assert tcore.zeros(1000, device="cuda").sum().item() == 0
    side.synchronize()
    assert y.tolist() == [8] * 1000


@pytest.mark.needs_caching
def test_running_out_frees_the_cache_first_and_the_process_goes_on():
    room = tcuda.memory_reserved() + 60 * MIB
    failures = tcuda.memory_stats()["num_ooms"]
    tcuda.set_per_process_memory_fraction(room / tcuda.mem_get_info()[1])
    try:
        with tcuda.Stream():
            block(30 * MIB)
            held = block(40 * MIB)
            with pytest.raises(tcore.OutOfMemoryError, match=r"40\.00 MiB.* free of .* limited"):
                block(len(held))
    finally:
        tcuda.set_per_process_memory_fraction(1.0)
    for size in (2**50, 2**62):
        with pytest.raises(tcore.cuda.OutOfMemoryError):
            block(size)
    assert tcuda.memory_stats()["num_ooms"] == failures + 3
    assert tcore.ones(2, device="cuda").tolist() == [1, 1]


def test_memory_is_lent_by_address():
    used = tcuda.memory_allocated()
    address = tcuda.caching_allocator_alloc(512)
    assert tcuda.memory_allocated() == used + 512
    tcuda.caching_allocator_delete(address)
    with pytest.raises(RuntimeError, match="not an address"):
        tcuda.caching_allocator_delete(address)


@pytest.mark.parametrize(
    "make",
    [
        lambda: tcore.ones(2, 3).pin_memory(),
        lambda: tcore.ones(3, 2).t().pin_memory(),
        lambda: tcore.ones(1).expand(2, 3).pin_memory(),
        lambda: tcore.ones(2, 3, pin_memory=True, requires_grad=True),
        lambda: tcore.tensor([[1.0] * 3] * 2, pin_memory=True),
    ],
)
def test_pinned_tensors_travel_without_a_wait(make):
    x = make()
    assert (x[1].is_pinned(), x.clone().is_pinned(), x.is_leaf) == (True, False, True)
    assert x.pin_memory() is x
    back = tcore.zeros(2, 3, pin_memory=True)
    back.copy_(x.cuda(non_blocking=True) + 1, non_blocking=True)
    tcuda.current_stream().synchronize()
    assert back.tolist() == [[2] * 3] * 2


def test_pinned_memory_is_not_reused_while_a_copy_reads_it():
    x = tcore.full((77,), 5.0).pin_memory().cuda(non_blocking=True)
    tcore.zeros(77).pin_memory()
    tcore.accelerator.empty_host_cache()
    assert x.tolist() == [5] * 77


def test_only_cpu_tensors_are_pinned():
    with pytest.raises(RuntimeError, match="only CPU"):
        tcore.ones(1, device="cuda", pin_memory=True)


def test_a_loader_pins_its_batches():
    import tdata

    batch = next(iter(tdata.DataLoader([{"x": 1}, {"x": 2}], batch_size=2, pin_memory=True)))
    assert (batch["x"].is_pinned(), batch["x"].tolist()) == (True, [1, 2])
