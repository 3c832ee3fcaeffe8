import numpy as np
import pytest

import tcore

DATA = np.random.default_rng(0).normal(size=(2, 5, 3))


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_each_row_has_its_own_segments(reduce):
    lengths = [[2, 3], [4, 1]]
    wanted = [
        [getattr(part, reduce)(0) for part in np.split(rows, first[:1])]
        for rows, first in zip(DATA, lengths, strict=True)
    ]
    found = tcore.segment_reduce(tcore.tensor(DATA), reduce, lengths=tcore.tensor(lengths), axis=1)
    np.testing.assert_allclose(found.numpy(), wanted)


def test_offsets_may_skip_elements_and_empty_segments_keep_the_initial_value():
    data, offsets = tcore.tensor([9.0, 2, 4, 9]), tcore.tensor([1, 3, 3])
    assert tcore.segment_reduce(data, "max", offsets=offsets).tolist() == [4, -np.inf]
    assert tcore.segment_reduce(data, "mean", offsets=offsets, initial=2).tolist() == [4, 2]


@pytest.mark.parametrize("lengths", [[1, 2], [5, -1], [[4]]])
def test_lengths_must_cover_the_data(lengths):
    with pytest.raises(RuntimeError, match="lengths"):
        tcore.segment_reduce(tcore.ones(4), "sum", lengths=tcore.tensor(lengths))


@pytest.mark.parametrize("depth", [3, 25])
@pytest.mark.parametrize("dim", [(), (1,), (0, -1)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "bool", "int8", "uint16", "uint64"])
def test_a_hash_is_the_xor_of_wide_bits(dim, dtype, depth):
    wide = "float64" if "float" in dtype else "int64"
    values = np.random.default_rng(0).uniform(-99, 99, (depth, 151, 149))
    array = (values if "float" in dtype else values.astype("int64")).astype(dtype)
    wanted = np.bitwise_xor.reduce(array.astype(wide).view(np.uint64), dim or None)
    np.testing.assert_array_equal(tcore.tensor(array).hash_tensor(dim).numpy(), wanted, strict=True)
