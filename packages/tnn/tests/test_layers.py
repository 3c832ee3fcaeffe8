import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import tcore
import tnn
import tnn.functional as F


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def array(tensor):
    return tensor.detach().numpy()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(
    ("layer", "args", "formula"),
    [
        (tnn.ReLU, (), lambda x: np.maximum(x, 0)),
        (tnn.ReLU6, (), lambda x: x.clip(0, 6)),
        (tnn.LeakyReLU, (0.2,), lambda x: np.maximum(x, 0.2 * x)),
        (tnn.ELU, (2.0,), lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
        (tnn.Hardtanh, (-2, 3), lambda x: x.clip(-2, 3)),
        (tnn.SiLU, (), lambda x: x * sigmoid(x)),
        (tnn.Mish, (), lambda x: x * np.tanh(np.log1p(np.exp(x)))),
        (tnn.Hardsigmoid, (), lambda x: (x + 3).clip(0, 6) / 6),
        (tnn.Hardswish, (), lambda x: x * (x + 3).clip(0, 6) / 6),
    ],
)
def test_activation_matches_its_formula(layer, args, formula, inplace):
    a = np.linspace(-8, 8, 33)
    x = tcore.tensor(a)
    y = layer(*args, inplace=inplace)(x)
    assert_allclose(array(y), formula(a), atol=1e-12)
    assert (y is x) == inplace


@pytest.mark.parametrize(
    ("padding", "sides"), [((1, 2), [(1, 1), (2, 2)]), ("same", [(1, 1), (0, 1)])]
)
@pytest.mark.parametrize(
    ("mode", "numpy_mode"),
    [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
@pytest.mark.filterwarnings("ignore:.*same")
def test_convolution_pads_in_every_mode(padding, sides, mode, numpy_mode):
    a = normal(2, 3, 5, 4)
    conv = tnn.Conv2d(3, 2, (3, 2), padding=padding, padding_mode=mode, dtype=tcore.float64)
    windows = sliding_window_view(np.pad(a, [(0, 0), (0, 0), *sides], numpy_mode), (3, 2), (2, 3))
    expected = np.einsum("nchwij,ocij->nohw", windows, array(conv.weight))
    assert_allclose(array(conv(tcore.tensor(a))), expected + array(conv.bias)[:, None, None])


@pytest.mark.parametrize(("momentum", "weights"), [(0.5, [0.25, 0.5]), (None, [0.5, 0.5])])
def test_batch_norm_tracks_statistics_and_uses_them_in_eval(momentum, weights):
    batches = normal(2, 6, 3)
    norm = tnn.BatchNorm1d(3, momentum=momentum).double()
    for batch in batches:
        output = norm(tcore.tensor(batch))
        assert_allclose(array(output), (batch - batch.mean(0)) / np.sqrt(batch.var(0) + 1e-5))
    mean, var = weights @ batches.mean(1), weights @ batches.var(1, ddof=1) + 1 - sum(weights)
    output = norm.eval()(tcore.tensor(batches[0]))
    assert_allclose(array(output), (batches[0] - mean) / np.sqrt(var + 1e-5))
    assert norm.num_batches_tracked.item() == 2


def test_embedding_shrinks_only_the_rows_it_reads_and_spares_the_padding_row():
    table = tcore.tensor([[3.0, 4.0], [0.3, 0.4], [6.0, 8.0]])
    layer = tnn.Embedding.from_pretrained(table, freeze=False, padding_idx=-2, max_norm=1)
    layer(tcore.tensor([0, 1, 0])).sum().backward()
    assert_allclose(array(layer.weight), [[0.6, 0.8], [0.3, 0.4], [6, 8]], rtol=1e-6)
    assert layer.weight.grad.tolist() == [[2, 2], [0, 0], [0, 0]]


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("kdim", [None, 5])
def test_attention_matches_numpy_with_both_masks(need_weights, kdim):
    layer = tnn.MultiheadAttention(6, 2, kdim=kdim, vdim=kdim, batch_first=True).double()
    tnn.init.normal_(layer.in_proj_bias)
    a = normal(2, 4, 6)
    b = a if kdim is None else normal(2, 4, kdim, seed=1)
    future, padding = (
        np.triu(np.ones((4, 4), bool), 1),
        np.array([[0, 0, 0, 0], [0, 0, 1, 1]], bool),
    )
    separate = [layer.q_proj_weight, layer.k_proj_weight, layer.v_proj_weight]
    matrices = separate if kdim else layer.in_proj_weight.chunk(3)
    q, k, v = (
        (x @ array(w).T + array(bias)).reshape(2, 4, 2, 3)
        for x, w, bias in zip((a, b, b), matrices, layer.in_proj_bias.chunk(3), strict=True)
    )
    scores = np.einsum("nlhd,nshd->nhls", q, k) / np.sqrt(3)
    weights = softmax(np.where(future | padding[:, None, None], -np.inf, scores))
    mixed = np.einsum("nhls,nshd->nlhd", weights, v).reshape(2, 4, 6)

    query = tcore.tensor(a)
    key = query if kdim is None else tcore.tensor(b)
    output, mean = layer(query, key, key, tcore.tensor(padding), need_weights, tcore.tensor(future))
    assert_allclose(array(output), mixed @ array(layer.out_proj.weight).T)
    if need_weights:
        assert_allclose(array(mean), weights.mean(1))
    else:
        assert mean is None


def test_losses_pass_on_their_options():
    logits, weight = normal(3, 2), np.array([1.0, 3.0])
    picked = -np.log(softmax(logits))[[0, 1], [0, 1]] * weight
    x, w, target = tcore.tensor(logits), tcore.tensor(weight), tcore.tensor([0, 1, 7])
    assert_allclose(tnn.CrossEntropyLoss(w, ignore_index=7)(x, target).item(), picked.sum() / 4)
    nll = tnn.NLLLoss(w, ignore_index=7, reduction="none")
    assert_allclose(array(nll(tnn.LogSoftmax(1)(x), target)), [*picked, 0])
    assert F.mse_loss(w, w * 0, weight=w).item() == (1 + 27) / 4
    with pytest.warns(UserWarning, match="deprecated"):
        assert tnn.MSELoss(size_average=False)(w, w * 0).item() == 10
    with pytest.warns(UserWarning, match="broadcast"):
        assert F.mse_loss(w, w[:, None]).item() == 2


def attend(*shapes, **options):
    return tnn.MultiheadAttention(4, 2)(*(tcore.ones(shape) for shape in shapes), **options)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: tnn.Conv2d(3, 4, 1, groups=2), ValueError),
        (lambda: tnn.Conv1d(1, 1, 3, stride=2, padding="same"), ValueError),
        (lambda: tnn.Conv1d(1, 1, 3, padding_mode="mirror"), ValueError),
        (lambda: tnn.BatchNorm2d(2)(tcore.ones(2, 2)), ValueError),
        (lambda: tnn.BatchNorm1d(2)(tcore.ones(1, 2)), ValueError),
        (lambda: tnn.Dropout(1.5), ValueError),
        (lambda: tnn.Embedding(3, 2, padding_idx=3), AssertionError),
        (lambda: tnn.MSELoss(reduction="max")(tcore.ones(1), tcore.ones(1)), ValueError),
        (lambda: tnn.MultiheadAttention(5, 2), AssertionError),
        (lambda: attend((3, 5), (3, 4), (3, 4)), AssertionError),
        (lambda: attend((3, 4), (3, 4), (2, 4)), AssertionError),
        (lambda: attend((3, 4), (3, 4), (3, 4), attn_mask=tcore.ones(3, 2)), RuntimeError),
        (lambda: attend((3, 4), (3, 4), (3, 4), is_causal=True), RuntimeError),
        (lambda: tnn.init.xavier_normal_(tcore.ones(3)), ValueError),
        (lambda: tnn.init.kaiming_normal_(tcore.ones(3, 3), mode="fan"), ValueError),
        (lambda: tnn.init.trunc_normal_(tcore.ones(3), a=1, b=-1), ValueError),
        (lambda: tnn.init.calculate_gain("gelu"), ValueError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse()
