import numpy as np
import pytest
from numpy.testing import assert_allclose

import tcore


def adam(params, grads, means, squares, steps=None, eps=1e-8):
    steps = [tcore.zeros(()) for _ in params] if steps is None else steps
    tcore.ops.adam_step_(
        params, grads, means, squares, [], steps, 0.1, 0.5, 0.75, eps, 0.5, True, False
    )


def sgd(params, grads, buffers=(), fresh=(), momentum=0.0):
    tcore.ops.sgd_step_(params, grads, buffers, fresh, 0.5, momentum, 0.0, 0.0, False, False)


def adam_formula(p, g, m, v, step):
    m, v = (m + g) / 2, 0.75 * v + g * g / 4
    return 0.95 * p - 0.1 * m / (1 - 0.5**step) / (np.sqrt(v / (1 - 0.75**step)) + 1e-8), g, m, v


def operands(*shape):
    """A parameter, gradient and two moments, which every floating dtype holds exactly."""
    return np.random.default_rng(0).integers(1, 64, (4, *shape)) / 16


def test_one_call_updates_every_size_and_dtype_with_its_own_step_count():
    arrays = [operands(size) for size in (1, 0, 7, 40_001, 16, 16_384, 33)]
    dtypes = [tcore.float64 if i % 3 else tcore.float32 for i in range(len(arrays))]
    rows = [tcore.tensor(a, dtype=dtype) for a, dtype in zip(arrays, dtypes, strict=True)]
    steps = [tcore.tensor(float(i)) for i in range(len(rows))]
    adam(*([row[role] for row in rows] for role in range(4)), steps)
    for i, (row, array) in enumerate(zip(rows, arrays, strict=True)):
        assert_allclose(row.numpy(), adam_formula(*array, i + 1), atol=1e-6)
        assert steps[i].item() == i + 1


@pytest.mark.parametrize("roles", [[0], [1], [2], [0, 1, 2, 3]])
@pytest.mark.parametrize(
    "layout", [lambda t: t.t().contiguous().t(), lambda t: tcore.stack([t, t], -1)[..., 1]]
)
def test_result_does_not_depend_on_memory_layout(layout, roles):
    array = operands(5, 7)
    tensors = [layout(t) if i in roles else t for i, t in enumerate(map(tcore.tensor, array))]
    adam(*([tensor] for tensor in tensors))
    assert_allclose([tensor.numpy() for tensor in tensors], adam_formula(*array, 1), rtol=1e-12)


@pytest.mark.parametrize("dtype", [tcore.float16, tcore.bfloat16])
def test_halves_are_rounded_once(dtype):
    array = operands(50)
    tensors = tcore.tensor(array).to(dtype)
    adam(*([tensor] for tensor in tensors))
    assert tcore.equal(tensors, tcore.tensor(np.array(adam_formula(*array, 1))).to(dtype))


def test_complex_parameter_is_a_pair_of_reals():
    array = operands(18)
    tensors = tcore.tensor(array.view(complex))
    adam(*([tensor] for tensor in tensors))
    assert_allclose(tensors.numpy().view(float), adam_formula(*array, 1), rtol=1e-12)


def test_parameter_listed_twice_moves_twice():
    p, g = tcore.zeros(100_000), tcore.ones(100_000)
    sgd([p, p], [g, g])
    assert (p == -1).all()


def test_tiny_gradients_count_when_eps_is_zero_and_denormals_survive_the_step():
    p = tcore.zeros(9)
    adam([p], [tcore.full((9,), 2.0**-70)], [tcore.zeros(9)], [tcore.zeros(9)], eps=0.0)
    assert_allclose(p.numpy(), -0.1, rtol=1e-6)
    sgd([p], [p])
    assert (tcore.tensor(2.0**-126) / 4).item() == 2.0**-128


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda x: sgd([x], []), RuntimeError),
        (lambda x: sgd([x], [x[:2]]), RuntimeError),
        (lambda x: sgd([x], [x.to("meta")]), RuntimeError),
        (lambda x: sgd([x.long()], [x.long()]), NotImplementedError),
        (lambda x: sgd([x[:1].expand(3)], [x]), RuntimeError),
        (lambda x: sgd([x], [x], momentum=0.9), RuntimeError),
        (lambda x: sgd([x], [x], [x.clone()], [1], 0.9), IndexError),
        (lambda x: sgd([None], [x]), TypeError),
        (lambda x: adam([x], [x], [x], []), RuntimeError),
        (lambda x: adam([x], [x], [x], [x], [x[:0]]), RuntimeError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse(tcore.ones(3))
