"""What the checks share. The oracle is one process that trains on the whole batch, in float64."""

import copy
import itertools

import tcore
import tcore.distributed as dist
import tnn
import tnn.functional as F

ROWS = 24


def same(actual, expected):
    tcore.testing.assert_close(actual, expected, rtol=1e-9, atol=1e-11)


def perceptron(seed=0, widths=(6, 16, 16, 3)):
    tcore.manual_seed(seed)
    model = tnn.Sequential()
    for inputs, outputs in itertools.pairwise(widths):
        model.extend([tnn.Linear(inputs, outputs), tnn.Tanh()])
    return model.double()


def twins(model):
    return model, copy.deepcopy(model)


def batch(step, shape=(6,), outputs=3, rows=ROWS):
    generator = tcore.Generator().manual_seed(step)
    options = {"generator": generator, "dtype": tcore.float64}
    return tcore.randn(rows, *shape, **options), tcore.randn(rows, outputs, **options)


def share(tensors, rank=None, group=None):
    rank = dist.get_rank(group) if rank is None else rank
    return [tensor.tensor_split(dist.get_world_size(group))[rank] for tensor in tensors]


def loss_of(model, tensors, *args):
    return F.mse_loss(model(tensors[0], *args), tensors[1])


def gradients(model):
    return [parameter.grad for parameter in model.parameters()]


def momentum(model):
    return tnn.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)


def train(model, optimizer, batches, set_to_none=True):
    for tensors in batches:
        optimizer.zero_grad(set_to_none)
        loss_of(model, tensors).backward()
        optimizer.step()


def train_both(wrapped, alone, steps=4, set_to_none=True, **shapes):
    batches = [batch(step, **shapes) for step in range(steps)]
    train(wrapped, momentum(wrapped), map(share, batches), set_to_none)
    train(alone, momentum(alone), batches)
    same(wrapped.module.state_dict(), alone.state_dict())
