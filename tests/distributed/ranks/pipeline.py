"""Pipelines with a stage on each rank. Every rank runs each check."""

import itertools

import pytest
from training import batch, gradients, loss_of, momentum, perceptron, same, share, train

import tcore
import tcore.distributed as dist
import tnn
import tnn.functional as F
from tnn.parallel import (
    DistributedDataParallel,
    PipelineStage,
    Schedule1F1B,
    ScheduleGPipe,
    build_stage,
    partition,
)

SCHEDULES = ScheduleGPipe, Schedule1F1B
WIDTHS = (6, *[12] * 8, 3)


def own_part(model, group=None):
    return partition(model, dist.get_world_size(group))[dist.get_rank(group)]


def stage_of(module, group=None):
    return PipelineStage(
        module, dist.get_rank(group), dist.get_world_size(group), "cpu", group=group
    )


def check_training_matches_one_process_with_any_number_of_micro_batches():
    batches = [batch(step, rows=rows) for step, rows in enumerate((24, 11, 2))]
    alone = perceptron(widths=WIDTHS)
    train(alone, momentum(alone), batches)
    for kind, count in itertools.product(SCHEDULES, (1, 3, 8)):
        part = own_part(perceptron(widths=WIDTHS))
        schedule, optimizer = kind(stage_of(part), count, F.mse_loss), momentum(part)
        for x, y in batches:
            optimizer.zero_grad()
            schedule.step(x, target=y)
            optimizer.step()
        same(part.state_dict(), own_part(alone).state_dict())


def check_the_last_stage_gets_outputs_and_losses():
    model, (x, y), losses = perceptron(widths=WIDTHS), batch(0), []
    stage = stage_of(own_part(model))
    schedule = Schedule1F1B(stage, 4, F.mse_loss)
    inputs = [x] if stage.is_first else []
    output = schedule.eval(*inputs, target=y if stage.is_last else None, losses=losses)
    if stage.is_last:
        same([output, tcore.stack(losses).mean()], [model(x), loss_of(model, (x, y))])
    else:
        assert output is None and not losses
    assert all(grad is None for grad in gradients(model))


def check_each_rank_builds_only_its_share_of_the_same_model():
    ranks = dist.get_world_size()
    layers = [
        lambda: tnn.Embedding(100, 16),
        *[lambda: tnn.TransformerEncoderLayer(16, 2, 32)] * 10,
    ]
    layers.append(lambda: tnn.Linear(16, 100))
    tcore.manual_seed(0)
    whole = build_stage(layers, 0, 1).state_dict()
    tcore.manual_seed(0)
    part = build_stage(layers, dist.get_rank(), ranks).state_dict()
    same(part, {name: whole[name] for name in part})
    held, total = (sum(tensor.numel() for tensor in state.values()) for state in (part, whole))
    assert held <= 1.4 / ranks * total  # 35% on four
    dist.all_reduce(together := tcore.tensor(held))
    assert together == total


def check_one_forward_one_backward_keeps_few_micro_batches():
    for kind, most in ((ScheduleGPipe, 8), (Schedule1F1B, dist.get_world_size() - dist.get_rank())):
        part, events = own_part(perceptron(widths=WIDTHS)), []
        part.register_forward_hook(lambda *_, events=events: events.append(1))
        next(part.parameters()).register_hook(lambda _, events=events: events.append(-1))
        x, y = batch(0)
        kind(stage_of(part), 8, F.mse_loss).step(x, target=y)
        assert max(itertools.accumulate(events)) == most


class Masked(tnn.Module):
    """Passes on a mask and a None, takes a keyword, and writes its input unless it is the first."""

    def __init__(self, index):
        super().__init__()
        self.layer, self.index = perceptron(index, (6, 6)), index

    def forward(self, x, mask=None, nothing=None, *, shift):
        x = self.layer(x.relu_() if self.index else x) + shift
        x = x if mask is None else x * mask
        return x if self.index == dist.get_world_size() - 1 else (x, x > -1, None)


def check_stages_pass_several_results_and_take_keywords():
    stages = [Masked(index) for index in range(dist.get_world_size())]
    (x, y), shift = batch(0, outputs=6), batch(1)[0]
    values = (x,)
    for stage in stages:
        values = stage(*values, shift=shift)
    F.mse_loss(values, y).backward()
    for kind in SCHEDULES:
        own = Masked(dist.get_rank())
        kind(stage_of(own), 3, F.mse_loss).step(x, target=y, shift=shift)
        same(gradients(own), gradients(stages[dist.get_rank()]))


def check_frozen_first_stages():
    model, alone = perceptron(widths=WIDTHS), perceptron(widths=WIDTHS)
    for each in (model, alone):
        each[:-2].requires_grad_(False)
    x, y = batch(0)
    Schedule1F1B(stage_of(own_part(model)), 4, F.mse_loss).step(x, target=y)
    loss_of(alone, (x, y)).backward()
    same(gradients(own_part(model)), gradients(own_part(alone)))


def check_pipelines_of_two_stages_side_by_side():
    rank, ranks = dist.get_rank(), dist.get_world_size()
    along = [dist.new_group([first, first + 1]) for first in range(0, ranks, 2)][rank // 2]
    across = [dist.new_group(range(stage, ranks, 2)) for stage in (0, 1)][rank % 2]
    alone = perceptron(widths=WIDTHS)
    train(alone, momentum(alone), map(batch, range(3)))
    for kind in SCHEDULES:
        part = own_part(perceptron(widths=WIDTHS), along)
        wrapped = DistributedDataParallel(part, process_group=across)
        schedule, optimizer = kind(stage_of(wrapped, along), 3, F.mse_loss), momentum(part)
        for step in range(3):
            x, y = share(batch(step), group=across)
            optimizer.zero_grad()
            schedule.step(x, target=y)
            optimizer.step()
        same(part.state_dict(), own_part(alone, along).state_dict())


def check_bad_uses():
    stage, (x, y) = stage_of(own_part(perceptron(widths=WIDTHS))), batch(0)
    with pytest.raises(ValueError, match="same kind of schedule and n_microbatches"):
        ScheduleGPipe(stage, 2 + dist.get_rank(), F.mse_loss).step(x, target=y)
    with pytest.raises(ValueError, match="at least one sample"):
        ScheduleGPipe(stage, 2, F.mse_loss).step(x[:0], target=y[:0])
    with pytest.raises(ValueError, match="n_microbatches must be 1 or more"):
        ScheduleGPipe(stage, 0)
    with pytest.raises(ValueError, match="got stage 0 of 9"):
        PipelineStage(tnn.ReLU(), 0, 9, "cpu")
