"""Random chains of views, broadcasts, subscripts and writes, run on tcore and on NumPy.

A step takes a list of values and returns one more, or writes to one. So later steps see earlier
writes through every alias, and NumPy can run the chain again for finite differences.
"""

import math
import operator

import hypothesis.strategies as st
import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import array_shapes

import tautograd
import tcore

repeatable = settings(
    max_examples=250,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SHAPES = array_shapes(min_dims=1, max_dims=3, min_side=1, max_side=4)
MOST_ELEMENTS = 500


def either(x, on_array, on_tensor):
    return on_tensor(x) if isinstance(x, tcore.Tensor) else on_array(x)


def copy(x):
    """In one layout on both sides, so that they agree on which later reshapes are views."""
    return either(
        x,
        lambda a: np.array(a, order="C"),
        lambda t: t.clone(memory_format=tcore.contiguous_format),
    )


def like(x, array):
    return either(x, lambda _: array, lambda _: tcore.tensor(array))


def pick(draw, options):
    return options[draw(st.integers(0, len(options) - 1))]


def basic_index(draw, shape):
    index = []
    for size in shape[: draw(st.integers(0, len(shape)))]:
        index += [None] * (draw(st.integers(0, 5)) == 5)
        if size and draw(st.integers(0, 3)) == 3:
            index.append(draw(st.integers(-size, size - 1)))
        else:
            start = pick(draw, [None, None, 1, -2, -9])
            index.append(slice(start, pick(draw, [None, None, -1, 2, 9]), pick(draw, [1, 1, 2, 3])))
    return (*index, ...)  # with which NumPy gives a view even of one element


def advanced_index(draw, shape, repeats):
    """A mask, or arrays for one or two dimensions, which need not be neighbours."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    first = draw(st.integers(0, len(shape) - 1))
    if draw(st.booleans()):
        end = draw(st.integers(first + 1, len(shape)))
        index = [*[slice(None)] * first, rng.random(shape[first:end]) < 0.6]
    else:
        dims = sorted({first, draw(st.integers(0, len(shape) - 1))})
        sizes = [shape[d] for d in dims]
        count = math.prod(sizes)
        flat = rng.integers(count, size=(2, 2)) if repeats and count else rng.permutation(count)[:3]
        index = [slice(None)] * len(shape)
        for d, places in zip(dims, np.unravel_index(flat, sizes), strict=True):
            index[d] = places - shape[d] * rng.integers(2, size=places.shape)
    return lambda x: tuple(i if isinstance(i, slice) else like(x, i) for i in index)


def subscript(draw, a):
    index = basic_index(draw, a.shape)
    return lambda x: x[index]


def permute(draw, a):
    order = draw(st.permutations(range(a.ndim)))
    return lambda x: either(x, lambda a: a.transpose(order), lambda t: t.permute(order))


def reshape(draw, a):
    rows = pick(draw, [n for n in range(1, a.size + 1) if a.size % n == 0] or [2])
    shape = pick(draw, [(a.size,), (rows, a.size // rows), (rows, 1, a.size // rows)])
    return lambda x: x.reshape(shape)


def broadcast(draw, a):
    shape = (*[2] * draw(st.integers(0, 1)), *(3 if n == 1 else n for n in a.shape))
    return lambda x: either(x, lambda a: np.broadcast_to(a, shape), lambda t: t.expand(shape))


def diagonal(draw, a):
    if a.ndim < 2:
        return permute(draw, a)
    where = draw(st.integers(-1, 1)), *draw(st.permutations(range(a.ndim)))[:2]

    def on_array(a):
        view = a.diagonal(*where)
        view.flags.writeable = a.flags.writeable
        return view

    return lambda x: either(x, on_array, lambda t: t.diagonal(*where))


def windows(draw, a):
    if a.ndim == 0 or a.shape[0] < 2:
        return permute(draw, a)
    step, slide = draw(st.integers(1, 2)), np.lib.stride_tricks.sliding_window_view
    return lambda x: either(x, lambda a: slide(a, 2, 0)[::step], lambda t: t.unfold(0, 2, step))


def gather(draw, a):
    if a.ndim == 0:
        return copy
    index = advanced_index(draw, a.shape, repeats=True)
    return lambda x: copy(x[index(x)])


def operand(draw, arrays, shape):
    """Something that broadcasts to `shape`: one of the values, perhaps reshaped or summed."""
    k = draw(st.integers(0, len(arrays) - 1))
    a, count = arrays[k], math.prod(shape)
    if a.ndim <= len(shape) and all(map(lambda m, n: m in (1, n), a.shape[::-1], shape[::-1])):
        return lambda values: values[k]
    if a.size >= count:
        return lambda values: values[k].reshape(a.size)[a.size - count :].reshape(shape)
    return lambda values: values[k].sum()


def derive(draw, arrays, k):
    make = pick(draw, [subscript, permute, reshape, broadcast, diagonal, windows, gather, None])
    if make is None:
        other = operand(draw, arrays, arrays[k].shape)
        return lambda values: copy(copy(values[k]) * copy(other(values)))
    function = make(draw, arrays[k])
    return lambda values: function(values[k])


def write(draw, arrays, k):
    """The step, and a function that gives its source."""
    a = arrays[k]
    if a.ndim and draw(st.booleans()):
        index = advanced_index(draw, a.shape, repeats=False)
    else:
        basic = basic_index(draw, a.shape)
        index = lambda x: basic  # noqa: E731
    source = operand(draw, arrays, a[index(a)].shape)
    update = pick(draw, [None, operator.iadd, operator.isub, operator.imul, "fill"])

    def step(values):
        target, where, other = values[k], index(values[k]), source(values)
        # NumPy gets a copy, which defines the right answer. A product saves its factor.
        if update is operator.imul or not isinstance(target, tcore.Tensor):
            other = copy(other)
        if update in (None, "fill"):
            target[where] = 2 if update else other
        else:
            target[where] = update(target[where], other)

    return step, source


def run(step, values):
    if (result := step(values)) is not None:
        values.append(result)


def draw_chain(draw, arrays, tensors):
    """Extend both lists in step, and return the steps."""
    steps = []
    for _ in range(draw(st.integers(3, 10))):
        k = len(arrays) - 1 - draw(st.integers(0, len(arrays) - 1))
        if arrays[k].size > MOST_ELEMENTS:
            continue
        if arrays[k].flags.writeable and draw(st.integers(0, 2)) == 2:
            step, source = write(draw, arrays, k)
            try:
                step(tensors)
            except RuntimeError as refusal:
                assert "overlap" in str(refusal), refusal
                assert np.may_share_memory(arrays[k], source(arrays)), refusal
                continue
        else:
            run(step := derive(draw, arrays, k), tensors)
        run(step, arrays)
        steps.append(step)
    return steps


@repeatable
@given(st.data(), SHAPES, SHAPES, st.sampled_from(["int64", "float64", "complex128"]))
def test_values_match_numpy_in_every_alias(data, first, second, dtype):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(-9, 10, shape).astype(dtype) for shape in (first, second)]
    tensors = [tcore.tensor(a) for a in arrays]
    draw_chain(data.draw, arrays, tensors)
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_allclose(tensor.numpy(), array, rtol=1e-14, strict=True)


@repeatable
@given(st.data(), SHAPES, SHAPES, st.booleans())
def test_gradients_match_finite_differences(data, first, second, both):
    rng = np.random.default_rng(0)
    start = [rng.uniform(-1, 1, shape) for shape in (first, second)]
    leaves = [tcore.tensor(a, requires_grad=True) for a in start[: 1 + both]]
    # A value that needs no gradient may come to need one, by a write through any of its views.
    tensors = [*map(copy, leaves), *map(tcore.tensor, start[len(leaves) :])]
    steps = draw_chain(data.draw, list(map(copy, start)), tensors)
    weights = [rng.uniform(-1, 1, tuple(t.shape)) for t in tensors]

    def loss(values):
        return sum((x * x * like(x, w)).sum() for x, w in zip(values, weights, strict=True))

    def loss_at(distance):
        values = [a + distance * d for a, d in zip(start, direction, strict=True)]
        for step in steps:
            run(step, values)
        return loss(values)

    def along(grads):
        return sum((g * tcore.tensor(d)).sum() for g, d in zip(grads, direction, strict=False))

    def slope(value, **options):
        if not value.requires_grad:
            return tcore.tensor(0.0)
        return along(tautograd.grad(value, leaves, materialize_grads=True, **options))

    direction = [rng.uniform(-1, 1, a.shape) * (i < len(leaves)) for i, a in enumerate(start)]
    h, total = 1e-3, loss(tensors)
    samples = np.array([loss_at(i * h) for i in range(-2, 3)])
    once = samples @ [1, -8, 0, 8, -1] / (12 * h)
    twice = samples @ [-1, 16, -30, 16, -1] / (12 * h * h)
    found = [slope(total, retain_graph=True), slope(slope(total, create_graph=True))]
    np.testing.assert_allclose([x.item() for x in found], [once, twice], rtol=1e-5, atol=1e-5)
