import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tcore


@pytest.mark.parametrize(
    ("data", "dtype", "shape"),
    [
        (True, tcore.bool, ()),
        ([True, 2], tcore.int64, (2,)),
        ([[1], [2.5]], tcore.float32, (2, 1)),
        ((1, 2j), tcore.complex64, (2,)),
        (range(3), tcore.int64, (3,)),
        ([], tcore.float32, (0,)),
        ([[], []], tcore.float32, (2, 0)),
        ([np.float64(1), 2], tcore.float64, (2,)),
        (np.int16(3), tcore.int16, ()),
        ([np.ones(2, np.uint8)] * 3, tcore.uint8, (3, 2)),
        (np.arange(6, dtype=">i4").reshape(2, 3)[:, ::-1], tcore.int32, (2, 3)),
    ],
)
def test_tensor_infers_dtype_and_shape(data, dtype, shape):
    x = tcore.tensor(data)
    assert (x.dtype, x.shape) == (dtype, shape)
    assert x.tolist() == np.array(data).tolist()


def test_tensor_reads_one_element_tensors_and_integers_beyond_64_bits():
    assert tcore.tensor([tcore.tensor(1), tcore.tensor([2.5])]).tolist() == [1, 2.5]
    assert tcore.tensor([2**70], dtype=tcore.float64).item() == 2.0**70


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("data", "dtype", "error", "words"),
    [
        ([[1, 2], [3]], None, ValueError, "both 2 and 1"),
        ([[1], 2], None, TypeError, "sequence"),
        ([1, None], None, TypeError, "NoneType"),
        (["a"], None, TypeError, "str"),
        ([300], tcore.uint8, RuntimeError, "300 cannot be converted to uint8"),
        ([math.nan], tcore.int32, RuntimeError, "nan"),
        ([2**64], None, RuntimeError, "overflows"),
        ([1j], tcore.float32, TypeError, "complex"),
        (endless_list(), None, ValueError, "nested"),
        (np.array(["a"]), None, TypeError, "<U1"),
    ],
)
def test_bad_data_is_refused_with_its_cause(data, dtype, error, words):
    with pytest.raises(error, match=f"^tensor: .*{words}"):
        tcore.tensor(data, dtype=dtype)


def test_tensor_copies_and_as_tensor_shares():
    array = np.zeros(2)
    copied, shared = tcore.tensor(array), tcore.as_tensor(array)
    array[0] = 1
    assert (copied.tolist(), shared.tolist()) == ([0, 0], [1, 0])
    with pytest.raises(ValueError, match="copy=False"):
        tcore.asarray(array, dtype=tcore.int8, copy=False)


def test_tensor_class_takes_sizes_data_or_a_tensor():
    assert tcore.Tensor().shape == (0,)
    assert tcore.Tensor(2, 3).shape == tcore.Tensor(tcore.Size([2, 3])).shape == (2, 3)
    assert tcore.Tensor([2, 3]).dtype is tcore.float32
    assert tcore.Tensor(tcore.tensor([1, 2])).tolist() == [1, 2]


@pytest.mark.parametrize(
    "arguments", [(5,), (2, 9, 3), (9, 2, -2), (0, 1, 0.3), (2**60, 2**60 + 3)]
)
def test_arange_agrees_with_numpy(arguments):
    assert_allclose(tcore.arange(*arguments).numpy(), np.arange(*arguments), rtol=1e-7)


def test_arange_of_int64_truncates_its_arguments():
    assert tcore.arange(0.0, -8.5, -4.0, dtype=tcore.int64).tolist() == [0, -4]
    with pytest.raises(ValueError, match="0 as an integer"):
        tcore.arange(0, 4, 0.5, dtype=tcore.int64)


def test_other_factories_agree_with_numpy():
    assert_allclose(tcore.linspace(-1, 2, 7).numpy(), np.linspace(-1, 2, 7))
    assert_array_equal(tcore.eye(2, 3).numpy(), np.eye(2, 3))
    assert_array_equal(tcore.full((2, 2), 3, out=tcore.empty(0)).numpy(), np.full((2, 2), 3.0))


@pytest.mark.parametrize("shape", [(2**32, 2**32), (2**62,), (-1,), (1,) * 65, (2**50,)])
def test_impossible_sizes_raise(shape):
    with pytest.raises(RuntimeError, match=r"^empty: "):
        tcore.empty(shape)


def test_default_dtype_decides_what_floats_become():
    tcore.set_default_dtype(tcore.float64)
    try:
        assert tcore.tensor(1.0).dtype is tcore.ones(1).dtype is (tcore.tensor(1) / 2).dtype
        assert tcore.tensor(1j).dtype is tcore.complex128
    finally:
        tcore.set_default_dtype(tcore.float32)
    with pytest.raises(TypeError, match="int64"):
        tcore.set_default_dtype(tcore.int64)


def test_meta_tensors_have_shapes_and_no_data():
    with tcore.device("meta"):
        x = tcore.ones(2**20, 2**20)
        assert tcore.ones(1, device="cpu").is_cpu and tcore.tensor([1]).is_meta
    assert (x @ x + 1).sum(0).shape == (2**20,)
    assert tcore.ones(1).is_cpu
    for read in (x.tolist, x[0, 0].item, x.cpu):
        with pytest.raises(NotImplementedError, match="meta"):
            read()
    with pytest.raises(RuntimeError, match="meta and cpu"):
        x[0, :2] + tcore.ones(2)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cpu:x"])
def test_bad_device_names_are_refused(name):
    with pytest.raises(RuntimeError, match="is no device"):
        tcore.device(name)
