"""The limited dtypes beside PyTorch's: casts bit for bit, promotion, and printing."""

import io
import itertools
import warnings

import numpy as np
import pytest
import torch

import tcore
from tcore._dtype import DTYPES

NAMES = [dtype._name for dtype in DTYPES]
LIMITED = NAMES[NAMES.index("uint16") :]
PAIRS = [pair for pair in itertools.product(NAMES, NAMES) if set(pair) & set(LIMITED)]


def assert_agree(function):
    found = []
    for module in (tcore, torch):
        try:
            with warnings.catch_warnings(action="ignore"):
                found.append(repr(function(module)).replace("tcore", "torch"))
        except RuntimeError:
            found.append("RuntimeError")
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_every_half_and_its_neighbours_round_to_the_same_bits(name):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    with np.errstate(all="ignore"):
        values = np.concatenate([halves, *(np.nextafter(halves, end) for end in (0, np.inf))])
    ours, theirs = (
        m.from_numpy(values).to(getattr(m, name)).view(m.uint8).numpy() for m in (tcore, torch)
    )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_casts_agree(source, target):
    def cast(m):
        values = m.tensor([5, 0, 0.3, 1, 1.5, 2.5, 17, 100, 119], dtype=m.float64)
        return values.to(getattr(m, source))[1:].to(getattr(m, target)).tolist()

    assert_agree(cast)


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_promotion_agrees(a, b):
    assert_agree(lambda m: m.promote_types(getattr(m, a), getattr(m, b)))


@pytest.mark.parametrize("name", [*LIMITED[:4], "float16", "bfloat16"])
@pytest.mark.parametrize("number", [True, 3, 2.5, 1j])
def test_numbers_promote_and_print_alike(name, number):
    assert_agree(lambda m: m.tensor([1, 20, 3]).to(getattr(m, name)) * number)


@pytest.mark.parametrize("name", LIMITED)
@pytest.mark.parametrize(("writer", "reader"), [(tcore, torch), (torch, tcore)])
def test_each_loads_what_the_other_saves(name, writer, reader):
    file = io.BytesIO()
    writer.save(writer.tensor([1, 2, 3]).to(getattr(writer, name))[1:], file)
    file.seek(0)
    loaded = reader.load(file)
    assert (loaded.dtype, loaded.tolist()) == (getattr(reader, name), [2, 3])
