"""Compiled code gives the bits of eager code, on random programs with views and writes."""

import random

import numpy as np
import pytest

import tcore
import tnn
from tcore import fusion
from tnn import functional as F

SHAPE = (33, 32, 32)  # just over the least that is queued, and no multiple of a block

UNARY = [
    tcore.tanh,
    tcore.sigmoid,
    tcore.sin,
    tcore.neg,
    tcore.abs,
    tcore.relu,
    F.silu,
    lambda x: F.gelu(x, approximate="tanh"),
    lambda x: x * 0.3,
    lambda x: 1 - x,
    lambda x: x**2,
    lambda x: x.clamp(max=0.7),
    lambda x: x.fmod(0.9),
    lambda x: ((x.clamp(-9, 9).int() * 3 - 1) & 7).to(x.dtype) + x,
]
BINARY = [
    tcore.add,
    tcore.mul,
    tcore.maximum,
    lambda x, y: tcore.sub(x, y, alpha=0.5),
    lambda x, y: x / (y.abs() + 1),
    lambda x, y: tcore.where((x > 0) & ~(y > x), x, y),
    lambda x, y: x.masked_fill(y < 0.1, 2),
    lambda x, y: x * (y >= 0),
    lambda x, y: tcore.addcmul(x, x, y, value=0.25),
]
# Each keeps the shape.
VIEWS = [
    lambda x: x[:],
    lambda x: x.transpose(1, 2),
    lambda x: x.reshape(-1).tanh().view(SHAPE),
    lambda x: x.permute(2, 0, 1).sin().permute(1, 2, 0),
    lambda x: x.detach(),
    lambda x: x.data,
    lambda x: x.clone(),
    lambda x: x.flip(0),
]
# Each broadcasts to it.
PARTS = [
    lambda x: x[3],
    lambda x: x[1, 2],
    lambda x: x[:, :, 5:6],
    lambda x: x[:, :1].expand(SHAPE),
    lambda x: x[0, 0, 0],
    lambda x: x.mean(1, keepdim=True),
    lambda x: x[2, 2, 2].item(),
]


def write_out(x, y):
    with tcore.no_grad():
        tcore.mul(y, 0.5, out=x)


WRITES = [
    lambda x, y: x.add_(y),
    lambda x, y: x.mul_(0.5).tanh_(),
    lambda x, y: x.copy_(y),
    lambda x, y: x[1:].sub_(y[:-1]),
    lambda x, y: x.transpose(1, 2).add_(y),
    lambda x, y: x.__setitem__((slice(None), 4), y[:, 7]),
    lambda x, y: x.data.mul_(y.data.tanh()),
    lambda x, y: x.transpose_(1, 2),
    write_out,
]


def program(seed, leaves):
    draw, values = random.Random(seed), [leaf * 1 for leaf in leaves]

    def pick():
        return draw.choice(values[-2:] if draw.random() < 0.6 else values)

    for _ in range(draw.randrange(5, 50)):
        kind = draw.random()
        if kind < 0.3:
            values.append(draw.choice(UNARY)(pick()))
        elif kind < 0.55:
            values.append(draw.choice(BINARY)(pick(), draw.choice([pick(), *leaves])))
        elif kind < 0.65:
            values.append(draw.choice([tcore.add, tcore.mul])(pick(), draw.choice(PARTS)(pick())))
        elif kind < 0.8:
            values.append(draw.choice(VIEWS)(pick()))
        else:
            draw.choice(WRITES)(pick(), pick())
        if len(values) > 2 and draw.random() < 0.7:
            del values[draw.randrange(len(values) - 1)]
    return values


def outcome(function, seed, dtypes, with_gradients):
    """All that a caller can see: the error, or the values, strides, versions and gradients."""
    numbers = np.random.default_rng(seed)
    leaves = [
        tcore.tensor(numbers.standard_normal(SHAPE), dtype=dtype, requires_grad=with_gradients)
        for dtype in dtypes
    ]
    try:
        values = function(seed, leaves)
        if any(value.requires_grad for value in values):
            sum(value.double().sum() for value in values).backward()
    except RuntimeError as error:  # such as a write to what backward needs
        return str(error)
    # A gradient's version only tells how the engine chose to add up its parts.
    seen = [(value, value._version) for value in values]
    seen += [(leaf.grad, None) for leaf in leaves if leaf.grad is not None]
    return [(t.dtype, t.stride(), version, t.detach().double().numpy()) for t, version in seen]


@pytest.mark.parametrize("with_gradients", [False, True])
@pytest.mark.parametrize(
    "dtypes",
    [
        [tcore.float32] * 2,
        [tcore.float32, tcore.float64, tcore.bfloat16],
        [tcore.float16] * 2,
    ],
    ids=["float32", "mixed", "float16"],
)
def test_random_programs_give_the_bits_of_eager_code(dtypes, with_gradients):
    before, finished = fusion.counts(), 0
    for seed in range(60):
        expected = outcome(program, seed, dtypes, with_gradients)
        actual = outcome(tnn.compile(program), seed, dtypes, with_gradients)
        if isinstance(expected, str) or isinstance(actual, str):
            assert actual == expected, seed
            continue
        finished += 1
        for got, wanted in zip(actual, expected, strict=True):
            assert got[:3] == wanted[:3], seed
            np.testing.assert_array_equal(got[3], wanted[3], err_msg=f"seed {seed}")
    ops, passes, stored = np.subtract(fusion.counts(), before)
    assert finished >= 15
    assert passes < stored < ops
