"""Layers that convert large halves a piece at a time give the float32 result, rounded once."""

import pytest

import tautograd
import tcore
import tnn.functional as F
from tcore.testing import assert_close

IMAGES, HEADS = (9, 6, 101, 100), (3, 6, 301, 100)


def attend(query, key, **options):
    return F.scaled_dot_product_attention(query, key, key * 2, **options)


def warp(images, grid):
    return F.grid_sample(images, grid, align_corners=False)


def resize(size, memory_format=tcore.contiguous_format):
    return lambda x: F.interpolate(x.contiguous(memory_format=memory_format), size, mode="bilinear")


LAYERS = {
    "conv": (lambda x, w: F.conv2d(x, w, w[:, 0, 0, 0], padding=1), IMAGES, (4, 6, 3, 3)),
    "transposed conv": (lambda x, w: F.conv_transpose2d(x, w, stride=2), IMAGES, (6, 2, 2, 2)),
    "grid_sample": (warp, IMAGES, (9, 101, 100, 2)),
    "causal attention": (lambda q, k: attend(q, k, is_causal=True), HEADS, HEADS),
    "shared keys": (lambda q, k: attend(q, k, enable_gqa=True), HEADS, (3, 2, 50, 100)),
    "masked attention": (
        lambda q, k: attend(q, k, attn_mask=k[:, :1, None, :, 0] > 0),
        HEADS,
        (3, 6, 50, 100),
    ),
    "shrinking": (resize((211, 300)), (1, 2, 500, 601)),
    "shrinking a lot": (resize((40, 9)), (1, 1, 900, 601)),
    "shrinking to a few rows": (resize((5, 300)), (1, 1, 900, 601)),
    "taller and narrower": (resize((700, 90)), (1, 1, 211, 601)),
    "volumes": (lambda x: F.interpolate(x, (40, 90, 33), mode="trilinear"), (1, 1, 70, 50, 61)),
    "growing": (resize((500, 601)), (1, 2, 211, 300)),
    "channels last": (resize((40, 33), tcore.channels_last), (1, 300, 21, 20)),
    "few channels last": (resize((60, 70), tcore.channels_last), (2, 5, 131, 150)),
    "cosines": (
        lambda x, y: F.cosine_embedding_loss(x, y, x[:, 0].sign().detach(), reduction="none"),
        (801, 700),
        (801, 700),
    ),
    "margins": (
        lambda x: F.multi_margin_loss(x, tcore.arange(801) // 2, reduction="none"),
        (801, 700),
    ),
    "adaptive mean": (lambda x: F.adaptive_avg_pool2d(x, (3, 2)), (1, 2, 701, 500)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients(name):
    layer, *shapes = LAYERS[name]
    tcore.manual_seed(0)
    halves = [tcore.randn(shape).half().requires_grad_() for shape in shapes]
    floats = [x.detach().float().requires_grad_() for x in halves]
    found, wanted = layer(*halves), layer(*floats)
    assert_close(found, wanted.half())
    seed = tcore.randn_like(found)
    gradients = tautograd.grad(found, halves, seed), tautograd.grad(wanted, floats, seed.float())
    for ours, exact in zip(*gradients, strict=True):
        # Backward passes read the rounded output, and add rounded gradients.
        assert_close(ours.float(), exact, rtol=0, atol=2e-3 * exact.abs().max().item())


@pytest.mark.parametrize("value", [0.0, 9.0, tcore.inf, -tcore.inf, tcore.nan])
def test_a_pooling_window_that_spans_several_bands(value):
    x = tcore.zeros(1, 701, 500)
    x[0, [3, 200, 340, 699], 77] = value
    x[0, 351:, 250:] = -tcore.inf
    found = F.adaptive_max_pool2d(x.half(), 2, return_indices=True)
    values, indices = F.adaptive_max_pool2d(x, 2, return_indices=True)
    assert_close(found, (values.half(), indices), rtol=0, atol=0, equal_nan=True)
