"""Attention on the GPU against the CPU: the fused kernels and the blocks of products."""

import math

import pytest
from device_under_test import is_simulated
from parity import FLOATS, check, for_dtypes, indices, sample, with_gaps

import tautograd  # noqa: F401
import tcore
from tcore import ops


def operands(queries, keys, width, dtype, *, batch=1, heads=1, shared=1, value_width=None):
    return (
        sample(batch, heads, queries, width, dtype=dtype, seed=1),
        sample(batch, shared, keys, width, dtype=dtype, seed=2),
        sample(batch, shared, keys, value_width or width, dtype=dtype, seed=3),
    )


def compare(qkv, mask=None, causal=False, kept=None, grad=True):
    def attend(query, key, value, mask, kept):
        mask = None if mask is None else mask.detach()
        output, statistics = ops._tiled_attention(query, key, value, mask, causal, 0.2, kept, 1.25)
        return output, statistics.detach()

    check(attend, *qkv, mask, kept, grad=grad)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(
    ("queries", "keys", "width", "causal"),
    [
        (70, 135, 32, False),
        (133, 133, 24, True),
        (20, 90, 64, True),
        (90, 35, 64, True),
        (19, 70, 128, False),
        (35, 35, 72, True),
        (5, 3, 3, False),
        (9, 140, 130, True),
    ],
)
def test_lengths_and_widths_around_a_tile(dtype, queries, keys, width, causal):
    compare(operands(queries, keys, width, dtype), causal=causal)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("width", [16, 136])
@pytest.mark.parametrize("kind", ["bool", "own", "float32", "float64", "dropout"])
def test_masks_and_dropout_with_grouped_heads(dtype, width, kind):
    qkv = operands(11, 37, width, dtype, batch=2, heads=4, shared=2, value_width=8)
    visible = indices(3, 2, 1, 11, 37) > 0
    visible[0, 0, 4] = False  # a query that sees nothing
    bias = sample(2, 1, 11, 37).masked_fill(~visible, -math.inf)
    masks = {"bool": visible, "own": bias.to(dtype), "float32": with_gaps(bias[1, 0])}
    masks["float64"] = sample(37, dtype=tcore.float64).expand(4, 11, 37)
    kept = indices(5, 2, 4, 11, 37) > 0 if kind == "dropout" else None
    compare(qkv, masks.get(kind), kind == "own", kept)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("width", [64, 128])
def test_a_mask_over_several_tiles(dtype, width):
    visible = indices(3, 67, 70) > 0
    visible[:9, :64] = False
    compare(operands(67, 70, width, dtype), visible, kept=indices(5, 1, 1, 67, 70) > 0)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("width", [16, 136])
def test_strided_operands(dtype, width):
    compare([with_gaps(x) for x in operands(18, 21, width, dtype, batch=2, heads=2, shared=2)])
    joined = sample(2, 18, 3, 2, width, dtype=dtype)
    compare([part.transpose(1, 2) for part in joined.unbind(2)], causal=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize(
    ("queries", "heads", "causal"), [(1, 6, False), (3, 2, False), (1, 4, True)]
)
def test_few_queries_against_a_long_cache(dtype, queries, heads, causal):
    qkv = operands(queries, 800, 32, dtype, heads=heads, shared=2)
    compare(qkv, causal=causal, grad=False)
    visible = indices(3, heads, queries, 800) > 0
    visible[0, :, :500] = visible[1] = False
    compare(qkv, visible, causal, grad=False)


@pytest.mark.parametrize("width", [8, 136])
def test_nan_reaches_only_the_queries_that_see_it(width):
    query, key, value = operands(20, 20, width, tcore.float32)
    key[0, 0, 12, 1] = query[0, 0, 3, 0] = math.nan
    check(lambda *qkv: ops._tiled_attention(*qkv, None, True, 0.2)[0], query, key, value)


@pytest.mark.parametrize("dtype", [tcore.float32, tcore.float64])
@pytest.mark.parametrize("sizes", [(0, 4, 8), (4, 0, 8), (4, 5, 0)])
def test_empty_operands(dtype, sizes):
    compare(operands(*sizes, dtype, value_width=3))


@for_dtypes(*FLOATS)
def test_long_sequences(dtype):
    if is_simulated():
        pytest.skip("too slow on the simulator")
    compare(operands(2200, 4100, 64, dtype, heads=4, shared=2), causal=True)
    compare(operands(2, 40000, 128, dtype, heads=2))


@pytest.mark.parametrize(("queries", "heads"), [(4200, 1), (1400, 3)])
def test_more_scores_than_one_block_holds(queries, heads):
    if is_simulated():
        pytest.skip("too slow on the simulator")
    compare(operands(queries, 4100, 2, tcore.float64, heads=heads, shared=heads), causal=True)
