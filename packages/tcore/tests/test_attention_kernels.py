import numpy as np
import pytest
from numpy.testing import assert_allclose

import tcore
from tcore import ops

attention = ops.scaled_dot_product_attention


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32).astype(np.float64)


def formula(q, k, v, mask=None, causal=False, scale=None):
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True).clip(min=-1e300))
    return weights / weights.sum(-1, keepdims=True).clip(min=1e-300) @ v


def boolean_mask(queries, keys):
    mask = normal(queries, keys) > 0
    mask[0] = False
    mask[-1, :-1] = False  # whole tiles are masked before the first key that counts
    return mask


MASKS = {
    "none": lambda queries, keys: None,
    "bool": boolean_mask,
    "float": lambda queries, keys: normal(2, 1, 1, keys),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [(tcore.float32, 2e-5), (tcore.float64, 1e-7)])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kind", MASKS)
@pytest.mark.parametrize(
    ("queries", "keys", "width", "value_width"),
    [(5, 7, 3, 9), (2, 600, 16, 16), (150, 140, 64, 64), (100, 530, 20, 8)],
)
def test_attention_and_its_gradients(
    queries, keys, width, value_width, kind, causal, dtype, tolerance
):
    sizes = [(queries, 2, width), (keys, 1, width), (keys, 1, value_width)]
    arrays = [normal(2, *size, seed=i).swapaxes(1, 2) for i, size in enumerate(sizes)]
    mask, seed = MASKS[kind](queries, keys), normal(2, 2, queries, value_width, seed=3)
    operands = [tcore.from_numpy(a).to(dtype) for a in arrays]
    arguments = (*operands, None if mask is None else tcore.tensor(mask), causal, 0.2)

    output, statistics = ops._tiled_attention(*arguments)
    assert_allclose(output.numpy(), formula(*arrays, mask, causal, 0.2), atol=tolerance)

    grad = tcore.tensor(seed).to(dtype)
    for i, got in enumerate(ops._tiled_attention_backward(grad, *arguments, output, statistics)):
        direction = normal(*got.shape, seed=4)
        ahead, behind = (
            formula(
                *(a + step * direction if j == i else a for j, a in enumerate(arrays)),
                mask,
                causal,
                0.2,
            )
            for step in (1e-5, -1e-5)
        )
        terms = got.numpy() * direction
        error = terms.sum() - ((ahead - behind) * seed).sum() / 2e-5
        assert abs(error) <= tolerance * (1 + np.linalg.norm(terms))


@pytest.mark.parametrize(
    "shapes",
    [
        [(4, 8), (5, 8), (5, 3)],
        [(3, 4, 8), (3, 5, 8), (3, 5, 8)],
        [(1, 3, 4, 8), (2, 1, 5, 8), (5, 8)],
        [(2, 2, 3, 4, 8), (2, 2, 3, 5, 8), (2, 2, 3, 5, 8)],
        [(0, 3, 4, 8), (0, 3, 5, 8), (0, 3, 5, 8)],
    ],
)
def test_leading_dimensions_broadcast(shapes):
    arrays = [*(normal(*shape, seed=i) for i, shape in enumerate(shapes)), boolean_mask(4, 5)]
    assert_allclose(attention(*map(tcore.tensor, arrays)).numpy(), formula(*arrays), atol=1e-12)


@pytest.mark.parametrize("value_heads", [2, 3])
def test_consecutive_heads_share_keys_and_values(value_heads):
    q, k, v = (normal(1, heads, 5, 4, seed=i) for i, heads in enumerate((6, 2, value_heads)))
    expected = formula(q, k.repeat(3, 1), v.repeat(6 // value_heads, 1))
    got = attention(*map(tcore.tensor, (q, k, v)), enable_gqa=True)
    assert_allclose(got.numpy(), expected, atol=1e-12)


def test_heads_that_a_view_split_are_joined_by_a_view():
    q, k, v = (p.view(2, 5, 3, 8).transpose(1, 2) for p in tcore.ones(2, 5, 72).split(24, 2))
    assert attention(q, k, v, is_causal=True).transpose(1, 2).is_contiguous()


def test_halves_and_transposed_features():
    array = normal(1, 2, 9, 9).round(1)
    x = tcore.tensor(array).half().transpose(2, 3)
    expected = formula(*[x.double().numpy()] * 3)
    assert_allclose(attention(x, x, x).numpy(), expected, atol=2e-3)


def test_a_huge_finite_mask_leaves_weights_that_sum_to_one_in_the_gradient():
    x = tcore.ones(1, 1, 4, 2)
    arguments = (x, x, x, tcore.full((4, 4), -1e30), False, 1.0)
    grad_value = ops._tiled_attention_backward(x, *arguments, *ops._tiled_attention(*arguments))[2]
    assert_allclose(grad_value.numpy(), 1)


def test_dropout_zeroes_some_weights_and_scales_the_rest():
    tcore.manual_seed(0)
    x = tcore.zeros(16, 4)
    weights = attention(x, x, tcore.eye(16), dropout_p=0.5)
    assert set(weights.flatten().tolist()) == {0, 1 / 8}


def test_no_keys_give_zeros():
    none = tcore.ones(1, 1, 0, 2)
    assert attention(tcore.ones(1, 1, 1, 2), none, none).tolist() == [[[[0, 0]]]]


X = tcore.ones(1, 4, 3, 2)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: attention(X, X.double(), X), "one floating dtype"),
        (lambda: attention(X, X[..., :1], X), "their shapes are"),
        (lambda: attention(X, X, X[:, :, :2]), "their shapes are"),
        (lambda: attention(X, X, X, tcore.ones(3, 4)), r"\(3, 4\)"),
        (lambda: attention(X, X, X, tcore.ones(3, 3).long()), "attn_mask must be"),
        (lambda: attention(X, X, X, dropout_p=1.5), "between 0 and 1"),
        (lambda: attention(X, X[:, :3], X[:, :3], enable_gqa=True), "must divide"),
        (lambda: attention(X[0], X[0], X[0], tcore.ones(3, 3), is_causal=True), "is_causal"),
    ],
)
def test_bad_input_raises(call, text):
    with pytest.raises(RuntimeError, match=text):
        call()
