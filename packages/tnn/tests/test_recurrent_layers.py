import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tautograd
import tcore
import tnn
from tnn.utils import rnn

KINDS = [
    ("RNN", {}),
    ("RNN", {"nonlinearity": "relu"}),
    ("GRU", {}),
    ("LSTM", {}),
    ("LSTM", {"proj_size": 2}),
]


@pytest.fixture(autouse=True)
def seeded():
    tcore.manual_seed(0)


def array(x):
    return x.detach().double().numpy()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def one_way(mode, xs, w_ih, w_hh, b_ih, b_hh, w_hr=None):
    h, c, outputs = np.zeros(w_hh.shape[1]), 0, []
    for x in xs:
        given, kept = w_ih @ x + b_ih, w_hh @ h + b_hh
        if mode == "LSTM":
            i, f, g, o = np.split(given + kept, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
            h = h if w_hr is None else w_hr @ h
        elif mode == "GRU":
            r, z, _ = np.split(sigmoid(given + kept), 3)
            h = z * h + (1 - z) * np.tanh(np.split(given, 3)[2] + r * np.split(kept, 3)[2])
        else:
            h = np.tanh(given + kept) if mode == "RNN_TANH" else np.maximum(given + kept, 0)
        outputs.append(h)
    return np.array(outputs)


def both_ways(layer, xs):
    weights = [[array(w) for w in group] for group in layer.all_weights]
    for ahead, back in zip(weights[::2], weights[1::2], strict=True):
        xs = np.hstack(
            [one_way(layer.mode, xs, *ahead), one_way(layer.mode, xs[::-1], *back)[::-1]]
        )
    return xs


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(tcore.float32, 1e-5), (tcore.float64, 1e-12), (tcore.bfloat16, 2e-2)]
)
@pytest.mark.parametrize(("lengths", "hidden"), [([1], 3), ([2, 5, 1, 5, 3, 4, 4], 67)])
@pytest.mark.parametrize(("name", "options"), KINDS)
def test_packed_stacks_treat_each_sequence_alone(name, options, lengths, hidden, dtype, tolerance):
    layer = getattr(tnn, name)(4, hidden, 2, bidirectional=True, dtype=dtype, **options)
    items = [tcore.randn(n, 4, dtype=dtype) for n in lengths]
    packed, final = layer(rnn.pack_sequence(items, enforce_sorted=False))
    h = final[0] if name == "LSTM" else final
    for i, (item, output) in enumerate(zip(items, rnn.unpack_sequence(packed), strict=True)):
        expected = both_ways(layer, array(item))
        assert_allclose(array(output), expected, atol=tolerance)
        assert_allclose(array(h[-2, i]), expected[-1, : h.shape[2]], atol=tolerance)
        assert_allclose(array(layer(item)[0]), expected, atol=tolerance)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("name", "options"), KINDS)
def test_first_and_second_derivatives(name, options, packed):
    layer = getattr(tnn, name)(2, 3, bidirectional=True, dtype=tcore.float64, **options)
    widths = [layer.proj_size or 3, 3][: 1 + (name == "LSTM")]
    shapes = [(3, 3, 2), *((2, 3, width) for width in widths)]
    leaves = [tcore.randn(shape, dtype=tcore.float64, requires_grad=True) for shape in shapes]

    def run(x, *rest):
        hx = rest[:2] if name == "LSTM" else rest[0]
        steps = tuple(rnn.pack_padded_sequence(x, [3, 2, 1])[:2]) if packed else (x,)
        settings = (True, 1, 0.0, False, True, *([] if packed else [False]))
        return tuple(getattr(tcore, layer.mode.lower())(*steps, hx, rest[len(widths) :], *settings))

    inputs = (*leaves, *layer.parameters())
    assert tautograd.gradcheck(run, inputs, fast_mode=True)
    assert tautograd.gradgradcheck(run, inputs, fast_mode=True)
    fused, plain = (
        tautograd.grad(sum(y.sin().sum() for y in run(*inputs)), inputs, create_graph=higher)
        for higher in (False, True)
    )
    tcore.testing.assert_close(fused, plain)


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
def test_cells_take_the_layers_steps(name):
    layer, cell = getattr(tnn, name)(3, 5), getattr(tnn, f"{name}Cell")(3, 5)
    cell.load_state_dict({key[:-3]: value for key, value in layer.state_dict().items()})
    xs, state = tcore.randn(4, 2, 3), None
    for x, expected in zip(xs, layer(xs)[0], strict=True):
        state = cell(x, state)
        assert_allclose(array(state[0] if name == "LSTM" else state), array(expected), atol=1e-6)


def test_threads_change_no_bit():
    layer, x = tnn.LSTM(8, 150, proj_size=70), tcore.randn(4, 50, 8)
    before, runs = tcore.get_num_threads(), []
    try:
        for count in (1, 3):
            tcore.set_num_threads(count)
            output = layer(x)[0]
            runs.append([output, *tautograd.grad(output.sum(), list(layer.parameters()))])
    finally:
        tcore.set_num_threads(before)
    for first, second in zip(*runs, strict=True):
        assert_array_equal(array(first), array(second))


@pytest.mark.parametrize(("device", "batch"), [("cpu", 0), ("meta", 2)])
def test_batches_with_no_data(device, batch):
    layer = tnn.GRU(3, 4, 2, batch_first=True, device=device)
    output, h = layer(tcore.ones(batch, 5, 3, device=device))
    output.sum().backward()
    assert (output.shape, h.shape) == ((batch, 5, 4), (2, batch, 4))
    assert device == "meta" or not layer.weight_hh_l0.grad.any()


def test_the_output_may_be_overwritten():
    layer, x = tnn.GRU(3, 4), tcore.randn(5, 2, 3)
    grads = [
        tautograd.grad(relu(layer(x)[0]).sum(), layer.weight_hh_l0)
        for relu in (tcore.relu, tcore.relu_)
    ]
    tcore.testing.assert_close(*grads)


def test_copies_use_their_own_weights():
    layer, x = tnn.RNN(3, 4, bias=False), tcore.ones(2, 3)
    for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        other.weight_ih_l0 = tnn.Parameter(tcore.zeros(4, 3))
        assert layer(x)[0].any()
        assert not other(x)[0].any()


X, H = tcore.ones(5, 2, 3), tcore.ones(1, 2, 4)
W = [tcore.ones(4, 3), tcore.ones(4, 4)]


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: tnn.LSTM(3, 4, proj_size=4), ValueError, "proj_size"),
        (lambda: tnn.GRU(3, 4, proj_size=2), ValueError, "only an LSTM"),
        (lambda: tnn.GRU(3, 4, dropout=2), ValueError, "dropout"),
        (lambda: tnn.GRU(2, 4)(X), RuntimeError, "input_size=2"),
        (lambda: tnn.GRU(3, 4)(X.double()), ValueError, "float64"),
        (lambda: tnn.GRU(3, 4)(X[:0]), RuntimeError, "at least one step"),
        (lambda: tnn.GRU(3, 4, 2)(X, H), RuntimeError, r"\(2, 2, 4\), got \(1, 2, 4\)"),
        (lambda: tnn.LSTM(3, 4)(X, H), RuntimeError, "pair"),
        (lambda: tnn.GRUCell(3, 4)(X[0], H[0, :1]), RuntimeError, "hidden state"),
        (
            lambda: tcore.rnn_tanh(X[0], tcore.tensor([2, 1]), H, W, False, 1, 0.0, False, False),
            RuntimeError,
            "add up",
        ),
        (lambda: rnn.pack_padded_sequence(X, [2, 3]), RuntimeError, "enforce_sorted=False"),
        (lambda: rnn.pack_padded_sequence(X, [6, 1]), RuntimeError, "from 1 to 5"),
        (
            lambda: rnn.pad_packed_sequence(rnn.pack_sequence([X]), total_length=4),
            ValueError,
            "total_length=4",
        ),
    ],
)
def test_bad_input_raises(call, error, text):
    with pytest.raises(error, match=text):
        call()
