"""The operations of tcore.distributed. Every rank can work out what each other rank sends."""

import functools
import itertools
import threading
from datetime import timedelta

import pytest

import tcore
import tcore.distributed as dist
import tnn
from tcore.distributed import ReduceOp

INTEGERS = [tcore.uint8, tcore.int8, tcore.int16, tcore.int32, tcore.int64]
FLOATS = [tcore.float16, tcore.bfloat16, tcore.float32, tcore.float64]
DTYPES = [tcore.bool, *INTEGERS, *FLOATS, tcore.complex64, tcore.complex128]


def place():
    return dist.get_rank(), dist.get_world_size()


def data(rank, *shape, dtype=tcore.float32):
    """Small integers, whose sums and products are exact in every dtype."""
    generator = tcore.Generator().manual_seed(rank)
    real, imaginary = tcore.randint(4, (2, *(shape or (3, 5))), generator=generator)
    return (real + 1j * imaginary if dtype.is_complex else real).to(dtype)


def everyone(*shape, **options):
    return [data(rank, *shape, **options) for rank in range(dist.get_world_size())]


def same(actual, expected):
    tcore.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def check_every_reduction_of_every_dtype():
    cases = {
        ReduceOp.SUM: (tcore.add, DTYPES),
        ReduceOp.PRODUCT: (tcore.mul, DTYPES[:-2]),
        ReduceOp.MIN: (tcore.minimum, DTYPES[:-2]),
        ReduceOp.MAX: (tcore.maximum, DTYPES[:-2]),
        ReduceOp.BAND: (tcore.bitwise_and, DTYPES[:6]),
        ReduceOp.BOR: (tcore.bitwise_or, DTYPES[:6]),
        ReduceOp.BXOR: (tcore.bitwise_xor, DTYPES[:6]),
    }
    for op, (combine, dtypes) in cases.items():
        for dtype in dtypes:
            dist.all_reduce(ours := data(dist.get_rank(), dtype=dtype), op)
            same(ours, functools.reduce(combine, everyone(dtype=dtype)))


def check_averages_scaled_sums_and_nans():
    rank, size = place()
    dist.all_reduce(mean := data(rank), ReduceOp.AVG)
    dist.all_reduce(scaled := data(rank), ReduceOp.PREMUL_SUM(0.5))
    same([mean, scaled], [sum(everyone()) / size, sum(everyone()) / 2])
    for op in (ReduceOp.MIN, ReduceOp.MAX):
        dist.all_reduce(x := tcore.ones(size).index_fill(0, tcore.tensor(rank), tcore.nan), op)
        assert x.isnan().all()


def check_large_empty_scalar_and_strided_tensors():
    rank = dist.get_rank()
    for shape, dtype in itertools.product([(1_300_001,), (0, 3)], FLOATS[1:3]):
        dist.all_reduce(x := data(rank, *shape, dtype=dtype))
        same(x, sum(everyone(*shape, dtype=dtype)))
    whole, expected = data(rank), data(rank)
    dist.all_reduce(whole.t()[::2])
    dist.all_reduce(whole[1, 1])
    expected[:, ::2], expected[1, 1] = sum(everyone())[:, ::2], sum(everyone())[1, 1]
    same(whole, expected)


def check_mpi_gets_the_memory_of_a_contiguous_tensor():
    x = tcore.ones(1 << 20)
    with tcore.profiler.profile(profile_memory=True) as profile:
        dist.all_reduce(x)
        dist.broadcast(x, 0)
    assert not [
        event for event in profile.events() if "copy" in event.name or "empty" in event.name
    ]
    assert x[-1] == dist.get_world_size()


def check_rooted_collectives():
    rank, size = place()
    for root, dtype in itertools.product(range(size), DTYPES):
        parts, is_root = everyone(dtype=dtype), rank == root
        dist.broadcast(x := parts[rank].clone(), root)
        same(x, parts[root])
        dist.reduce(x := parts[rank].clone(), root)
        same(x, functools.reduce(tcore.add, parts) if is_root else parts[rank])
        gathered = [tcore.empty_like(x) for _ in parts] if is_root else None
        dist.gather(parts[rank], gathered, root)
        same(gathered, parts if is_root else None)
        dist.scatter(x, parts if is_root else None, root)
        same(x, parts[rank])


def check_all_gather():
    rank, size = place()
    parts = [data(other, other, 2) for other in range(size)]
    dist.all_gather(gathered := [tcore.empty_like(part) for part in parts], parts[rank])
    same(gathered, parts)
    dist.all_gather_into_tensor(whole := tcore.empty(size * 3, 5), data(rank))
    same(whole, tcore.cat(everyone()))
    (whole := tcore.zeros(size, 3, 5))[rank] = data(rank)
    dist.all_gather_into_tensor(whole, whole[rank])
    same(whole, tcore.stack(everyone()))


def check_reduce_scatter():
    rank, size = place()
    expected = sum(everyone(size, 4))[rank]
    dist.reduce_scatter(x := tcore.empty(4), list(data(rank, size, 4)))
    same(x, expected)
    dist.reduce_scatter_tensor((whole := data(rank, size, 4))[0], whole)
    same(whole[0], expected)


def check_all_to_all():
    rank, size = place()
    expected = [whole[rank] for whole in everyone(size, 4)]
    dist.all_to_all(outputs := [tcore.empty(4) for _ in expected], list(data(rank, size, 4)))
    same(outputs, expected)
    dist.all_to_all_single(whole := data(rank, size, 4), whole)
    same(whole, tcore.stack(expected))
    sent = tcore.full((sum(range(size)),), rank)  # rank r is sent r elements by each
    output = tcore.empty(rank * size, dtype=tcore.int64)
    dist.all_to_all_single(output, sent, [rank] * size, list(range(size)))
    same(output, tcore.arange(size).repeat_interleave(rank))


def check_sends_and_receives():
    rank, size = place()
    right, left, x = (rank + 1) % size, (rank - 1) % size, tcore.empty(300, 1000)
    batch = [dist.P2POp(dist.isend, data(rank, 300, 1000), right), dist.P2POp(dist.irecv, x, left)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(x, data(left, 300, 1000))
    sends = [dist.isend(tcore.tensor(tag), right, tag=tag) for tag in (1, 2)]
    for tag in (2, 1):
        x = tcore.tensor(0)
        assert dist.recv(x, left, tag=tag) == left and x == tag
    assert all(work.wait() for work in sends)
    if rank:
        dist.send(tcore.tensor(rank), 0, tag=3)
    else:
        heard = {dist.recv(x, tag=3): x.item() for _ in range(1, size)}
        assert heard == {other: other for other in range(1, size)}


def check_objects():
    rank, size = place()
    items = [{"rank": other, "tensor": data(other, other).tolist()} for other in range(size)]
    dist.all_gather_object(gathered := [None] * size, items[rank])
    assert gathered == items
    dist.gather_object(items[rank], gathered := [None] * size if rank == 1 else None, dst=1)
    assert gathered == (items if rank == 1 else None)
    dist.broadcast_object_list(listed := [items[rank], data(rank)], src=1)
    assert listed[0] == items[1] and listed[1].equal(data(1))
    dist.scatter_object_list(own := [None], items if rank == 0 else None)
    assert own == [items[rank]]
    if rank == 0:
        dist.send_object_list(items, 1)
    elif rank == 1:
        assert dist.recv_object_list(listed := [None] * size, 0) == 0 and listed == items


def check_an_async_collective_ends_though_nobody_waits_for_it():
    x, done = data(dist.get_rank(), 1_000_000), threading.Event()
    dist.all_reduce(x, async_op=True).get_future().then(lambda _: done.set())
    assert done.wait(60)
    same(x, sum(everyone(1_000_000)))


def check_many_async_collectives_keep_their_order():
    tensors = [data(dist.get_rank(), 1 + 999 * n) for n in range(20)]
    for work in reversed([dist.all_reduce(x, async_op=True) for x in tensors]):
        work.wait()
    same(tensors, [sum(everyone(len(x))) for x in tensors])


def check_compiled_code_sends_what_it_has_queued():
    @tnn.compile
    def total(x):
        dist.all_reduce(y := x * 2 + 1)
        return y * 3

    same(total(data(dist.get_rank(), 300_000)), 3 * sum(2 * x + 1 for x in everyone(300_000)))


def check_a_collective_counts_as_a_write_for_autograd():
    y = tcore.ones(2, requires_grad=True).exp()
    dist.all_reduce(y)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.sum().backward()


def check_subgroups():
    rank, size = place()
    odd = dist.new_group(range(1, size, 2))
    if rank % 2:
        dist.all_reduce(x := data(rank), group=odd)
        same(x, sum(everyone()[1::2]))
        assert dist.get_global_rank(odd, dist.get_rank(odd)) == rank
        dist.destroy_process_group(odd)
    else:
        assert dist.get_rank(odd) == dist.get_world_size(odd) == -1
        with pytest.warns(UserWarning, match="not in the group"):
            dist.all_reduce(data(rank), group=odd)
    pair, _ = dist.new_subgroups(2)
    dist.broadcast(x := data(rank), group=pair, group_src=1)
    same(x, data(rank | 1))


def check_ranks_that_disagree_all_raise_and_can_go_on():
    rank = dist.get_rank()
    with pytest.raises(dist.DistBackendError, match=r"rank 0 called all_reduce\(1 of float32"):
        dist.all_reduce(tcore.ones(1 + rank))
    with pytest.raises(dist.DistBackendError, match="rank 1 called barrier"):
        dist.barrier() if rank else dist.broadcast(tcore.ones(1), 0)
    with pytest.raises(dist.DistBackendError, match="another size or dtype"):
        dist.all_gather([tcore.ones(1 + rank)] * dist.get_world_size(), tcore.ones(1 + rank))
    dist.all_reduce(x := data(rank))
    same(x, sum(everyone()))


def check_a_message_of_the_wrong_size_raises():
    for length in (3, 5):
        if dist.get_rank() == 0:
            dist.send(tcore.ones(length), 1)
        elif dist.get_rank() == 1:
            with pytest.raises(dist.DistBackendError, match="recv"):
                dist.recv(tcore.ones(4), 0)


def check_a_collective_that_a_rank_never_joins_times_out_by_name():
    groups = [dist.new_group() for _ in range(2)]
    if dist.get_rank() == 0:
        groups[0].set_timeout(timedelta(seconds=0.3))
        with pytest.raises(dist.DistBackendError, match=r"all_reduce timed out after 0\.3 s"):
            dist.all_reduce(tcore.ones(1), group=groups[0])
        with pytest.raises(dist.DistBackendError, match=r"ranks? 1.* did not come"):
            dist.monitored_barrier(groups[1], timedelta(seconds=0.3))


def check_bad_arguments():
    x, size = tcore.ones(2), dist.get_world_size()
    for error, message, call in [
        (TypeError, "must be a Tensor", lambda: dist.all_reduce([x])),
        (ValueError, "does not apply", lambda: dist.all_reduce(x, ReduceOp.BAND)),
        (RuntimeError, "share memory", lambda: dist.all_reduce(x.expand(2, 2))),
        (ValueError, "not part of", lambda: dist.broadcast(x, size)),
        (ValueError, f"1 tensors for {size} ranks", lambda: dist.all_gather([x], x)),
        (ValueError, "outside a world", lambda: dist.new_group([size])),
        (ValueError, "twice", lambda: dist.init_process_group("gloo")),
    ]:
        with pytest.raises(error, match=message):
            call()
