import numpy as np
import pytest

import tcore
from tcore import ops

ALL = [True] * 3


def normal(*shape):
    return tcore.tensor(np.random.default_rng(0).standard_normal(shape, dtype=np.float32))


def layer_norm():
    x, weight = normal(700, 100), normal(100)
    output, *saved = ops.native_layer_norm(x, [100], weight, weight, 1e-5)
    return ops.native_layer_norm_backward(output, x, [100], *saved, weight, weight, ALL)


def batch_norm():
    x = normal(4, 30, 30, 20).permute(0, 3, 1, 2)
    output, *saved = ops.native_batch_norm(x, None, None, None, None, True, 0.1, 1e-5)
    return ops.native_batch_norm_backward(output, x, None, None, None, *saved, True, 1e-5, ALL)


def group_norm():
    x, weight, counts = normal(4, 30, 30, 20).permute(0, 3, 1, 2), normal(20), (4, 20, 900, 5)
    gradients = []
    for batch in (x, x.contiguous()):
        output, *saved = ops.native_group_norm(batch, weight, weight, *counts, 1e-5)
        gradients += ops.native_group_norm_backward(output, batch, *saved, weight, *counts, ALL)
    return gradients


def embedding():
    indices = (normal(3000).abs() * 9).long()
    return [ops.embedding_dense_backward(normal(3000, 40), indices, 60, -1, False)]


def attention():
    arguments = (*normal(3, 1, 1, 600, 64), None, True, 0.1)
    output, statistics = ops._tiled_attention(*arguments)
    return ops._tiled_attention_backward(output, *arguments, output, statistics)


@pytest.mark.parametrize("gradients", [layer_norm, batch_norm, group_norm, embedding, attention])
def test_gradients_have_the_same_bits_with_any_number_of_threads(gradients):
    before, results = tcore.get_num_threads(), set()
    try:
        for count in (1, 3):
            tcore.set_num_threads(count)
            results.add(tuple(g.numpy().tobytes() for g in gradients()))
    finally:
        tcore.set_num_threads(before)
    assert len(results) == 1
