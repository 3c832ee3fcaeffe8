"""DistributedDataParallel and SyncBatchNorm. Every rank runs each check."""

import copy
import gc
import itertools
import weakref
from unittest import mock

import pytest
from training import (
    batch,
    gradients,
    loss_of,
    momentum,
    perceptron,
    same,
    share,
    train,
    train_both,
    twins,
)

import tautograd
import tcore
import tcore.distributed as dist
import tnn
from tautograd.checkpoint import checkpoint
from tnn.parallel import DistributedDataParallel as DDP
from tnn.parallel import comm_hooks

TINY = 1e-4  # megabytes: about a bucket for each parameter
BOTH = (False, True)


def check_training_matches_one_process_that_starts_as_rank_0():
    for cap, views, set_to_none in itertools.product((None, TINY), BOTH, BOTH):
        model = DDP(perceptron(dist.get_rank()), bucket_cap_mb=cap, gradient_as_bucket_view=views)
        train_both(model, perceptron(0), set_to_none=set_to_none)


def check_buckets_leave_while_backward_runs():
    model, sent_before_the_first_layer = DDP(perceptron(), bucket_cap_mb=TINY), []
    with mock.patch.object(dist, "all_reduce", wraps=dist.all_reduce) as reduce:
        model.module[0].weight.register_hook(
            lambda _: sent_before_the_first_layer.append(reduce.call_count)
        )
        for step in range(2):
            reduce.reset_mock()
            loss_of(model, share(batch(step))).backward()
    assert min(sent_before_the_first_layer) >= 2


def check_no_sync_sends_nothing_and_the_next_step_averages_the_sums():
    for views in BOTH:
        model, alone = DDP(perceptron(), gradient_as_bucket_view=views), perceptron()
        for first in (0, 3):
            with model.no_sync(), mock.patch.object(dist, "all_reduce", side_effect=AssertionError):
                for step in (first, first + 1):
                    loss_of(model, share(batch(step))).backward()
            loss_of(model, share(batch(first + 2))).backward()
            for step in range(first, first + 3):
                loss_of(alone, batch(step)).backward()
            same(gradients(model), gradients(alone))


class Branches(tnn.Module):
    def __init__(self):
        super().__init__()
        self.branches = tnn.ModuleList(perceptron(seed) for seed in range(4))

    def forward(self, x, branch):
        return self.branches[branch](x)


def check_ranks_may_use_different_parameters():
    ranks = dist.get_world_size()
    for views in BOTH:
        options = {"bucket_cap_mb": TINY, "gradient_as_bucket_view": views}
        model, alone = DDP(Branches(), find_unused_parameters=True, **options), Branches()
        for step in range(4):
            model.zero_grad()
            alone.zero_grad()
            loss_of(model, share(batch(step)), step * dist.get_rank() % 3).backward()
            for rank in range(ranks):
                (loss_of(alone, share(batch(step), rank), step * rank % 3) / ranks).backward()
            same(gradients(model), gradients(alone))
            assert model.module.branches[3][0].weight.grad is None


def check_unused_parameters_are_named_on_every_rank():
    model = DDP(perceptron())
    part = model.module[:2] if dist.get_rank() else model.module
    with mock.patch.object(model.module, "forward", tnn.Sequential(*part).forward):
        model(batch(0)[0]).sum().backward()
    with pytest.raises(RuntimeError, match=r"2\.weight, 2\.bias.*find_unused_parameters=True"):
        model(batch(1)[0])


class Repeated(tnn.Module):
    """Uses one layer twice, each time under a checkpoint."""

    def __init__(self, reentrant):
        super().__init__()
        self.first, self.middle, self.last = perceptron()[::2]
        self.reentrant = reentrant

    def forward(self, x):
        x = self.first(x)
        for layer in (self.middle, self.middle, self.last):
            x = checkpoint(layer, x.tanh(), use_reentrant=self.reentrant)
        return x


def check_checkpointed_layers_that_are_used_twice():
    for reentrant, views in itertools.product(BOTH, BOTH):
        model = DDP(Repeated(reentrant), bucket_cap_mb=TINY, gradient_as_bucket_view=views)
        train_both(model, Repeated(reentrant))


def check_two_forward_passes_and_a_gradient_penalty_in_one_loss():
    def backward(model, x, y):
        x = x.clone().requires_grad_()
        (slope,) = tautograd.grad(model(x).sum(), x, create_graph=True)
        (loss_of(model, (x, y)) + slope.square().mean()).backward()

    model, alone = DDP(perceptron(), bucket_cap_mb=TINY), perceptron()
    for step in range(2):
        backward(model, *share(batch(step)))
        backward(alone, *batch(step))
        same(gradients(model), gradients(alone))


def check_tied_frozen_and_later_thawed_parameters():
    model = perceptron(widths=(6, 6, 6, 3))
    model[2].weight = model[0].weight
    model[4].requires_grad_(False)
    model, alone = twins(model)
    wrapped = DDP(model)
    train_both(wrapped, alone)
    for each in (model, alone):
        each[4].requires_grad_()
        each[0].bias.requires_grad_(False)
    train_both(wrapped, alone)


def check_channels_last_and_mixed_dtypes():
    class Mixed(tnn.Module):
        def __init__(self):
            super().__init__()
            tcore.manual_seed(0)
            self.conv = tnn.Conv2d(2, 3, 3).double().to(memory_format=tcore.channels_last)
            self.turn = tnn.Parameter(tcore.randn(3, dtype=tcore.complex128))
            self.scale = tnn.Parameter(tcore.tensor(2.0, dtype=tcore.float64))

        def forward(self, x):
            return (self.conv(x).mean((2, 3)) * self.turn).abs() * self.scale

    for views in BOTH:
        model = DDP(Mixed(), gradient_as_bucket_view=views)
        train_both(model, Mixed(), shape=(2, 5, 5))
        assert model.module.conv.weight.grad.stride() == model.module.conv.weight.stride()


def check_sparse_gradients_stay_sparse():
    tcore.manual_seed(0)
    model, alone = twins(tnn.Embedding(50, 3, sparse=True).double())
    tensors = tcore.randint(50, (24,)), batch(0)[1]
    wrapped = DDP(model)
    loss_of(wrapped, share(tensors)).backward()
    loss_of(alone, tensors).backward()
    assert model.weight.grad.is_sparse
    same(model.weight.grad.to_dense(), alone.weight.grad.to_dense())


def check_buffers_follow_rank_0_unless_told_not_to():
    for follows in BOTH:
        model = DDP(tnn.BatchNorm1d(6, momentum=1.0).double(), broadcast_buffers=follows)
        loss_of(model, share(batch(0, outputs=6))).backward()
        model.eval()(batch(1)[0])
        expected = share(batch(0), 0 if follows else None)[0].mean(0)
        same(model.module.running_mean, expected)


def check_models_that_differ_are_reported_on_every_rank():
    last = dist.get_world_size() - 1
    others = {
        r"'weight' of shape \(3, 2\).*'weight' of shape \(4, 2\)": tnn.Linear(2, 4),
        r"float32.*float64": tnn.Linear(2, 3).double(),
        r"rank 0 has parameter 'bias'": tnn.Linear(2, 3, bias=False),
        r"frozen": tnn.Linear(2, 3).requires_grad_(False),
    }
    for message, other in others.items():
        with pytest.raises(RuntimeError, match=message) as error:
            DDP(other if dist.get_rank() == last else tnn.Linear(2, 3))
        assert f"rank {last} has" in str(error.value)


def check_bad_arguments():
    with pytest.raises(RuntimeError, match="no parameter that requires a gradient"):
        DDP(tnn.ReLU())
    with pytest.raises(RuntimeError, match="run the model once"):
        DDP(tnn.LazyLinear(3))
    with pytest.raises(ValueError, match="leave them out"):
        DDP(perceptron(), device_ids=[0])
    with pytest.raises(NotImplementedError, match="device_mesh"):
        DDP(perceptron(), device_mesh=object())


def check_a_backward_pass_that_raises_early_is_forgotten():
    model = DDP(perceptron(), bucket_cap_mb=TINY)
    output = model(batch(0)[0])
    output.grad_fn.register_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        output.sum().backward()
    train_both(model, perceptron())


def check_a_copy_trains_and_a_dropped_wrapper_lets_go():
    model = DDP(perceptron())
    train_both(copy.deepcopy(model), perceptron())
    loss_of(model, batch(0)).backward()
    inner, reducer = model.module, weakref.ref(model.reducer)
    del model
    gc.collect()
    assert reducer() is None
    with mock.patch.object(dist, "all_reduce", side_effect=AssertionError):
        loss_of(inner, batch(0)).backward()


def check_communication_hooks():
    alone = perceptron()
    loss_of(alone, batch(0)).backward()
    hooks = {
        comm_hooks.allreduce_hook: 1e-12,
        comm_hooks.fp16_compress_hook: 1e-3,
        comm_hooks.bf16_compress_wrapper(comm_hooks.allreduce_hook): 1e-2,
    }
    for hook, tolerance in hooks.items():
        model = DDP(perceptron(), bucket_cap_mb=TINY)
        model.register_comm_hook(None, hook)
        loss_of(model, share(batch(0))).backward()
        for ours, exact in zip(gradients(model), gradients(alone), strict=True):
            assert (ours - exact).norm() < 2 * tolerance * exact.norm()


def check_ranks_with_fewer_batches_join():
    ranks = dist.get_world_size()
    for counts_finished in BOTH:
        model, alone = DDP(perceptron(), bucket_cap_mb=TINY), perceptron()
        with model.join(divide_by_initial_world_size=counts_finished):
            train(model, momentum(model), (share(batch(s)) for s in range(dist.get_rank() + 1)))
        optimizer = momentum(alone)
        for step in range(ranks):
            optimizer.zero_grad()
            total = sum(loss_of(alone, share(batch(step), rank)) for rank in range(step, ranks))
            (total / (ranks if counts_finished else ranks - step)).backward()
            optimizer.step()
        same(model.module.state_dict(), alone.state_dict())


def check_subgroups_train_apart():
    groups = [dist.new_group(range(parity, dist.get_world_size(), 2)) for parity in (0, 1)]
    parity = dist.get_rank() % 2
    model, alone = (
        DDP(perceptron(dist.get_rank()), process_group=groups[parity]),
        perceptron(parity),
    )
    loss_of(model, share(batch(parity), group=groups[parity])).backward()
    loss_of(alone, batch(parity)).backward()
    same(gradients(model), gradients(alone))


def check_sync_batch_norm_trains_as_one_batch():
    def network(**options):
        tcore.manual_seed(0)
        return tnn.Sequential(
            *(tnn.BatchNorm2d(2, **options), tnn.Conv2d(2, 4, 3), tnn.BatchNorm2d(4, **options)),
            *(tnn.ReLU(), tnn.Flatten(), tnn.Linear(36, 3), tnn.BatchNorm1d(3, **options)),
        ).double()

    for options in ({}, {"momentum": None}, {"affine": False, "track_running_stats": False}):
        model = tnn.SyncBatchNorm.convert_sync_batchnorm(network(**options))
        train_both(DDP(model, bucket_cap_mb=TINY), network(**options), shape=(2, 5, 5))


def check_sync_batch_norm_with_uneven_and_empty_batches():
    ends = [*[0, 0, 1, 8][: dist.get_world_size()], 24]
    rows = slice(*ends[dist.get_rank() :][:2])
    x, seed = batch(0, outputs=6)
    x = (x + 1000).requires_grad_()  # a variance from squares would lose its digits
    own = x[rows].detach().requires_grad_()
    norm, alone = tnn.SyncBatchNorm(6).double(), tnn.BatchNorm1d(6).double()
    output, expected = norm(own), alone(x)
    output.backward(seed[rows])
    expected.backward(seed)
    dist.all_reduce(norm.weight.grad)
    same([output, own.grad, norm.weight.grad], [expected[rows], x.grad[rows], alone.weight.grad])
    same(norm.state_dict(), alone.state_dict())


def check_sync_batch_norm_of_halves():
    x, seed = (tensor.bfloat16() for tensor in batch(0, outputs=6))
    own, whole = share([x])[0].clone().requires_grad_(), x.float().requires_grad_()
    output, expected = tnn.SyncBatchNorm(6)(own), tnn.BatchNorm1d(6)(whole)
    output.backward(share([seed])[0])
    expected.backward(seed.float())
    wanted = share([expected.bfloat16(), whole.grad.bfloat16()])
    tcore.testing.assert_close([output, own.grad], wanted)
