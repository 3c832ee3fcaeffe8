"""Copies, casts and fills."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tcore

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]


@pytest.mark.filterwarnings("ignore:.*imaginary part")
@pytest.mark.parametrize("source", DTYPES)
def test_casts_between_all_dtypes_match_numpy(source):
    values = np.resize([0, 1, 0.25, 2.75, 100, 127], 1100).astype(source)
    if values.dtype.kind == "c":
        values.imag[::4] = 3
    for target, step in itertools.product(DTYPES, (1, 2)):
        whole = tcore.zeros(1100, dtype=getattr(tcore, target))
        whole[::step].copy_(tcore.tensor(values)[::step])
        expected = np.zeros(1100, target)
        expected[::step] = values[::step].astype(target)
        assert_array_equal(whole.numpy(), expected, strict=True)
    through = tcore.tensor(values).to(tcore.bfloat16).to(tcore.float64)
    assert_array_equal(through.numpy(), values.real.astype(np.float64))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_float16_conversions_round_to_nearest_even_everywhere():
    halves = np.arange(2**16).astype(np.uint16).view(np.float16)
    wide = halves.astype(np.float32)
    assert_array_equal(tcore.tensor(halves).float().numpy(), wide)
    ties = (wide[:-1] + wide[1:]) / 2
    for values in (ties, np.nextafter(ties, np.float32(0)), wide * np.float32(1.001)):
        assert_array_equal(tcore.tensor(values).half().numpy(), values.astype(np.float16))


def test_casts_keep_what_a_narrower_step_would_lose():
    assert tcore.tensor([1e-300], dtype=tcore.float64).bool().item() is True
    assert tcore.tensor([2**31 - 1], dtype=tcore.int32).double().int().item() == 2**31 - 1
    assert tcore.tensor([256], dtype=tcore.int16).bool().item() is True
    assert tcore.tensor([-1.0, -2.9]).to(tcore.int8).tolist() == [-1, -2]
    ties = tcore.tensor([1 + 2**-8, 1 + 3 * 2**-8])
    assert ties.bfloat16().tolist() == [1, 1 + 2**-6]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(300, 141), (16, 17), (3, 40, 133), (5000, 3), (2, 3, 4, 5)])
def test_every_order_of_dimensions_is_copied(shape, dtype):
    a = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    for order in itertools.permutations(range(len(shape))):
        permuted, expected = tcore.tensor(a).permute(order), a.transpose(order)
        assert_array_equal(permuted.contiguous().numpy(), expected)
        assert_array_equal(permuted[1:, ::2].clone().numpy(), expected[1:, ::2])
        wide = tcore.empty(expected.shape, dtype=tcore.complex128)
        assert_array_equal(wide.copy_(permuted).numpy(), expected)


def test_a_source_is_broadcast():
    for source in (np.float32(3), np.arange(200.0), np.arange(400.0)[:, None]):
        target = tcore.empty(400, 200).copy_(tcore.tensor(source))
        assert_array_equal(target.numpy(), np.broadcast_to(source, (400, 200)))


def test_overlapping_copies_read_the_source_first():
    a = np.arange(2500.0).reshape(50, 50)
    x = tcore.tensor(a)
    assert_array_equal(x.copy_(x.t()).numpy(), a.T)
    assert_array_equal(x[1:].copy_(x[:-1]).numpy(), a.T[:-1])


@pytest.mark.parametrize("dtype", DTYPES)
def test_fills_reach_exactly_the_elements_of_a_view(dtype):
    for index in (np.s_[:], np.s_[1:, 3:], np.s_[::2, ::3], np.s_[:, 5], np.s_[:0]):
        a = np.ones((130, 301), dtype)
        x = tcore.tensor(a)
        x[index].zero_()
        a[index] = 0
        assert_array_equal(x.numpy(), a)
        x[index].fill_(tcore.tensor(7))
        a[index] = 7
        assert_array_equal(x.numpy(), a)


def test_clone_keeps_or_sets_the_layout():
    x = tcore.zeros(2, 3, 4, 5).clone(memory_format=tcore.channels_last)
    assert x.stride() == x.clone().stride() == (60, 1, 15, 3)
    assert x.clone(memory_format=tcore.contiguous_format).is_contiguous()


def test_data_can_go_to_the_meta_device_but_not_come_back():
    meta = tcore.ones(2).to("meta")
    assert meta.copy_(tcore.ones(2)).device.type == "meta"
    for leave in (lambda: tcore.ones(2).copy_(meta), lambda: meta.to("cpu")):
        with pytest.raises(NotImplementedError, match="meta"):
            leave()


def test_dropping_an_imaginary_part_warns():
    with pytest.warns(UserWarning, match="imaginary"):
        assert tcore.tensor([1 + 2j]).float().tolist() == [1]


@pytest.mark.parametrize(
    ("write", "text"),
    [
        (lambda x: x.copy_(tcore.ones(3)), "broadcast"),
        (lambda x: x[:1].expand(2).copy_(tcore.ones(2)), "overlap"),
        (lambda x: x.fill_(300), "overflow"),
        (lambda x: x.fill_(tcore.ones(2)), "no dimensions"),
    ],
)
def test_bad_writes_raise_and_change_nothing(write, text):
    x = tcore.zeros(2, dtype=tcore.uint8)
    with pytest.raises(RuntimeError, match=text):
        write(x)
    assert x.tolist() == [0, 0]


def test_every_float_near_a_tie_rounds_to_the_nearest_even_bfloat16():
    lower = np.array([0, 1, 0x7FFE, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    words = ((np.arange(1 << 16, dtype=np.uint32) << 16)[:, None] | lower).ravel()
    is_nan = np.isnan(words.view(np.float32))
    wanted = np.where(is_nan, 0x7FC0, (words + 0x7FFF + (words >> 16 & 1)) >> 16)
    rounded = tcore.from_numpy(words.view(np.float32)).bfloat16().view(tcore.uint16)
    np.testing.assert_array_equal(rounded.numpy(), wanted)
