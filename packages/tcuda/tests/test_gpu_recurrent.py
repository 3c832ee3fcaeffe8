"""Recurrent layers on the GPU against the CPU."""

import pytest
from parity import check, for_dtypes, sample, with_gaps

import tautograd  # noqa: F401
import tcore
from tcore import ops

TANH, RELU, LSTM, GRU = range(4)
for_cells = pytest.mark.parametrize("cell", [TANH, RELU, LSTM, GRU])


def operands(cell, leading, batch, hidden, dtype=tcore.float32, projected=0, bias=True):
    gates, state = hidden * {LSTM: 4, GRU: 3}.get(cell, 1), projected or hidden
    return [
        sample(*leading, gates, dtype=dtype),
        sample(batch, state, dtype=dtype, seed=1),
        sample(batch, hidden, dtype=dtype, seed=2) if cell == LSTM else None,
        sample(gates, state, dtype=dtype, seed=3) / max(state, 1) ** 0.5,
        sample(gates, dtype=dtype, seed=4) if bias else None,
        sample(state, hidden, dtype=dtype, seed=5) / hidden**0.5 if projected else None,
    ]


def compare(tensors, cell, sizes=(), reverse=False, fixed=()):
    def layer(*given):
        given = [x.detach() if i in fixed and x is not None else x for i, x in enumerate(given)]
        *results, saved = ops._recurrent_layer(*given, sizes, cell, reverse)
        return results, saved.detach()

    check(layer, *tensors, grad=True)


@for_dtypes("float32", "float64")
@for_cells
@pytest.mark.parametrize("reverse", [False, True])
def test_padded_sequences(dtype, cell, reverse):
    compare(operands(cell, (3, 5), 5, 35, dtype, bias=reverse), cell, reverse=reverse)


@for_cells
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("batch", [9, 1030], ids=["fused", "products"])
def test_packed_sequences(cell, reverse, batch):
    sizes = [batch, 6, 6, 1, 0]
    compare(operands(cell, [sum(sizes)], batch, 3), cell, sizes, reverse)


@for_dtypes("float32", "float64")
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("projected", [2, 11])
def test_projections(dtype, reverse, projected):
    compare(operands(LSTM, [9], 4, 5, dtype, projected), LSTM, [4, 3, 2], reverse)


@pytest.mark.parametrize("cell", [LSTM, GRU])
@pytest.mark.parametrize("fixed", [(), (1, 2), (0, 3, 4)])
def test_strided_operands_and_unwanted_gradients(cell, fixed):
    tensors = [x if x is None else with_gaps(x) for x in operands(cell, (2, 3), 3, 4)]
    compare(tensors, cell, fixed=fixed)


def test_an_empty_batch():
    compare(operands(LSTM, (2, 0), 0, 4), LSTM)
