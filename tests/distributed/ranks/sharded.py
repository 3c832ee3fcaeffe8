"""ZeroRedundancyOptimizer. Every rank runs each check."""

import functools

import pytest
from training import batch, loss_of, perceptron, same, share, train

import tcore
import tcore.distributed as dist
import tnn
from tnn import optim
from tnn.parallel import DistributedDataParallel as DDP
from tnn.parallel import Join, ZeroRedundancyOptimizer

OPTIMIZERS = [
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.Adam, {"amsgrad": True}),
    (optim.AdamW, {"fused": True}),
    (optim.RMSprop, {"momentum": 0.5, "centered": True}),
    *((kind, {}) for kind in (optim.Adadelta, optim.Adagrad, optim.Adamax, optim.ASGD)),
    *((kind, {}) for kind in (optim.NAdam, optim.RAdam, optim.Rprop, optim.Adafactor)),
    (functools.partial(optim.Adam, eps=1e-3), {}),
]


def train_both(model, sharded, alone, plain, steps):
    train(model, sharded, (share(batch(step)) for step in steps))
    train(alone, plain, map(batch, steps))
    same(model.module.state_dict(), alone.state_dict())


def state_bytes(optimizer):
    states = optimizer.state.values()
    return sum(value.untyped_storage().nbytes() for state in states for value in state.values())


def check_each_optimizer_matches_one_process_and_so_does_its_state():
    for kind, options in OPTIMIZERS:
        model, alone = DDP(perceptron()), perceptron()
        sharded = ZeroRedundancyOptimizer(model.parameters(), kind, lr=0.01, **options)
        plain = kind(alone.parameters(), lr=0.01, **options)
        train_both(model, sharded, alone, plain, range(3))
        sharded.consolidate_state_dict(to=1)
        if dist.get_rank() == 1:
            same(sharded.state_dict()["state"], plain.state_dict()["state"])
            assert sharded.state_dict()["param_groups"] == plain.state_dict()["param_groups"]


def check_each_rank_holds_its_share_even_of_one_large_parameter():
    models = {
        "even layers": lambda: [tcore.randn(32, 32) for _ in range(9)],
        "an embedding": lambda: [tcore.randn(8), tcore.randn(20_000, 16), tcore.randn(16, 4)],
        "two long rows": lambda: [tcore.randn(2, 200_000), tcore.randn(2), tcore.randn(0, 3)],
        "channels last": lambda: [tcore.randn(64, 64, 5, 5).to(memory_format=tcore.channels_last)],
    }
    for name, make in models.items():
        tcore.manual_seed(0)
        ours = [tnn.Parameter(tensor) for tensor in make()]
        theirs = [tnn.Parameter(parameter.detach().clone()) for parameter in ours]
        sharded, plain = ZeroRedundancyOptimizer(ours, optim.Adam), optim.Adam(theirs)
        for optimizer, parameters in ((sharded, ours), (plain, theirs)):
            sum(parameter.sin().sum() for parameter in parameters).backward()
            optimizer.step()
        tcore.testing.assert_close(ours, theirs)
        held = state_bytes(sharded.optim) + state_bytes(sharded)
        assert held <= 1.04 / dist.get_world_size() * state_bytes(plain), name  # 26% on four


def check_groups_schedules_and_groups_added_later():
    def start(layers, kind):
        groups = [{"params": layers[0].parameters(), "lr": 0.1}, {"params": layers[2].parameters()}]
        optimizer = kind(groups, lr=0.01)
        return optimizer, optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    model, alone = DDP(perceptron()), perceptron()
    kind = functools.partial(ZeroRedundancyOptimizer, optimizer_class=optim.Adam)
    (sharded, first), (plain, second) = start(model.module, kind), start(alone, optim.Adam)
    for step in range(3):
        train_both(model, sharded, alone, plain, [step])
        first.step()
        second.step()
    for optimizer, layers in ((sharded, model.module), (plain, alone)):
        layers.zero_grad()
        optimizer.add_param_group({"params": layers[4].parameters()})
    train_both(model, sharded, alone, plain, range(3, 5))


def check_it_goes_on_from_the_state_of_a_plain_optimizer():
    alone = perceptron()
    plain = optim.Adam(alone.parameters(), lr=0.05)
    train(alone, plain, map(batch, range(2)))
    model = DDP(perceptron())
    model.module.load_state_dict(alone.state_dict())
    sharded = ZeroRedundancyOptimizer(model.parameters(), optim.Adam)
    sharded.load_state_dict(plain.state_dict())
    assert state_bytes(sharded.optim) < 1.2 / dist.get_world_size() * state_bytes(plain)
    train_both(model, sharded, alone, plain, range(2, 5))


def check_it_joins_with_the_model():
    ranks, alone, model = dist.get_world_size(), perceptron(), DDP(perceptron())
    sharded = ZeroRedundancyOptimizer(model.parameters(), optim.Adam)
    with Join([model, sharded]):
        train(model, sharded, (share(batch(step)) for step in range(dist.get_rank() + 1)))
    plain = optim.Adam(alone.parameters())
    for step in range(ranks):
        plain.zero_grad()
        (sum(loss_of(alone, share(batch(step), r)) for r in range(step, ranks)) / ranks).backward()
        plain.step()
    same(model.module.state_dict(), alone.state_dict())


def check_bad_uses():
    sharded = ZeroRedundancyOptimizer(perceptron().parameters(), optim.Adam)
    sharded.consolidate_state_dict()
    sharded.step()
    with pytest.raises(RuntimeError, match="first call consolidate_state_dict"):
        sharded.state_dict()
    with pytest.raises(ValueError, match=r"groups have \[2\] parameters"):
        sharded.load_state_dict(optim.Adam(tnn.Linear(1, 1).parameters()).state_dict())
    with pytest.raises(ValueError, match="LBFGS"):
        ZeroRedundancyOptimizer(perceptron().parameters(), optim.LBFGS)
    with pytest.raises(RuntimeError, match="models differ"):
        ZeroRedundancyOptimizer(tnn.Linear(2, dist.get_rank() + 1).parameters(), optim.Adam)
