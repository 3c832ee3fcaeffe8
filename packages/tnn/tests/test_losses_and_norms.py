import numpy as np
import pytest
from numpy.testing import assert_allclose

import tautograd
import tcore
import tnn
from tnn import functional as F

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((2, 3, 4)) * 2
P, Q = RANDOM.uniform(0.05, 0.95, (2, 3, 4))
SIGNS = np.sign(Y)
CLASSES = np.array([2, 0, 3])
LABELS = np.array([[3, 0, -1, 1], [1, 1, 2, -1], [-1, 0, 0, 0]])
IMAGES = RANDOM.standard_normal((2, 4, 3, 2))
FORMS = RANDOM.standard_normal((2, 4, 4))
SCALES = P[0]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def huber(d, delta):
    return np.where(abs(d) < delta, d * d / 2, delta * (abs(d) - delta / 2))


def entropy(p, t, positive=1):
    return -positive * t * np.log(p) - (1 - t) * np.log(1 - p)


def length(x):
    return np.linalg.norm(x, axis=-1)


def cosine(x, y):
    return (x * y).sum(1) / length(x) / length(y)


def hinges(x, label_lists, power=1):
    return [
        sum(max(0, 1 - row[j] + row[i]) ** power for j in js for i in range(4) if i not in js) / 4
        for row, js in zip(x, label_lists, strict=True)
    ]


def standardized(x, groups):
    rows = x.reshape(len(x), groups, -1)
    rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-5)
    return rows.reshape(x.shape)


def response(x):
    squares = np.pad(x * x, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (2 + 0.5 * (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]) / 3) ** 0.75


def each(loss, **options):
    return lambda *tensors: loss(*tensors, reduction="none", **options)


# A function, its arrays, and its value from NumPy.
FORMULAS = {
    "celu": (tnn.CELU(2), [X], np.where(X > 0, X, 2 * np.expm1(X / 2))),
    "prelu": (F.prelu, [X, SCALES], np.where(X > 0, X, X * SCALES)),
    "hardshrink": (tnn.Hardshrink(), [X], X * (abs(X) > 0.5)),
    "softshrink": (tnn.Softshrink(), [X], X - X.clip(-0.5, 0.5)),
    "softsign": (tnn.Softsign(), [X], X / (1 + abs(X))),
    "glu": (tnn.GLU(), [X], X[:, :2] * sigmoid(X[:, 2:])),
    "softmin": (tnn.Softmin(1), [X], np.exp(-X) / np.exp(-X).sum(1, keepdims=True)),
    "mse": (each(F.mse_loss), [X, Y], (X - Y) ** 2),
    "weighted l1": (
        lambda x, y, w: F.l1_loss(x, y, weight=w),
        [X, Y, P],
        (abs(X - Y) * P).sum() / P.sum(),
    ),
    "huber": (each(F.huber_loss, delta=2.0), [X, Y], huber(X - Y, 2)),
    "smooth l1": (each(F.smooth_l1_loss, beta=2.0), [X, Y], huber(X - Y, 2) / 2),
    "bce": (each(F.binary_cross_entropy), [P, Q], entropy(P, Q)),
    "bce with logits": (
        lambda x, t, w: F.binary_cross_entropy_with_logits(x, t, pos_weight=w),
        [X, Q, SCALES],
        entropy(sigmoid(X), Q, SCALES).mean(),
    ),
    "soft margin": (each(F.soft_margin_loss), [X, SIGNS], np.log1p(np.exp(-X * SIGNS))),
    "kl": (tnn.KLDivLoss(reduction="batchmean"), [X, Q], (Q * (np.log(Q) - X)).sum() / 3),
    "kl of logs": (each(F.kl_div, log_target=True), [X, Y], np.exp(Y) * (Y - X)),
    "poisson": (each(F.poisson_nll_loss), [X, Q], np.exp(X) - Q * X),
    "gaussian": (each(F.gaussian_nll_loss), [X, Y, P], (np.log(P) + (X - Y) ** 2 / P) / 2),
    "ranking": (each(F.margin_ranking_loss), [X, Y, SIGNS], (SIGNS * (Y - X)).clip(0)),
    "multi margin": (each(F.multi_margin_loss, p=2), [X, CLASSES], hinges(X, CLASSES[:, None], 2)),
    "multilabel": (each(F.multilabel_margin_loss), [X, LABELS], hinges(X, [[3, 0], [1, 1, 2], []])),
    "triplet": (
        each(F.triplet_margin_loss, eps=0.0),
        [X, Y, P],
        (length(X - Y) - length(X - P) + 1).clip(0),
    ),
    "cosine": (tnn.CosineSimilarity(), [X, Y], cosine(X, Y)),
    "pairwise": (tnn.PairwiseDistance(), [X, Y], length(X - Y + 1e-6)),
    "bilinear": (F.bilinear, [X, Y, FORMS], np.einsum("bi,kij,bj->bk", X, FORMS, Y)),
    "normalize": (F.normalize, [X], X / length(X)[:, None]),
    "group norm": (
        lambda x, w, b: F.group_norm(x, 2, w, b),
        [IMAGES, SCALES, Q[0]],
        standardized(IMAGES, 2) * SCALES[:, None, None] + Q[0, :, None, None],
    ),
    "instance norm": (tnn.InstanceNorm2d(4), [IMAGES], standardized(IMAGES, 4)),
    "rms norm": (
        lambda x, w: F.rms_norm(x, [4], w),
        [X, SCALES],
        X / (length(X)[:, None] / 2) * SCALES,
    ),
    "response norm": (tnn.LocalResponseNorm(3, 0.5, k=2), [IMAGES], response(IMAGES)),
}
every_formula = pytest.mark.parametrize(
    ("function", "arrays", "expected"), FORMULAS.values(), ids=FORMULAS
)


@every_formula
def test_values_follow_the_formula(function, arrays, expected):
    assert_allclose(function(*map(tcore.tensor, arrays)).numpy(), expected, rtol=1e-9, atol=1e-12)


@every_formula
def test_two_derivatives_agree_with_finite_differences(function, arrays, expected):
    tensors = [tcore.tensor(a, requires_grad=a.dtype.kind == "f") for a in arrays]
    assert tautograd.gradcheck(function, tensors, fast_mode=True)
    assert tautograd.gradgradcheck(function, tensors, fast_mode=True)


@every_formula
def test_meta_tensors_give_the_shape(function, arrays, expected):
    output = function(*(tcore.tensor(a).to("meta") for a in arrays))
    assert (output.is_meta, output.shape) == (True, np.shape(expected))


@every_formula
def test_vmap_agrees_with_a_loop(function, arrays, expected):
    batches = [tcore.tensor(np.stack([a, a[::-1]])) for a in arrays]
    looped = [function(*sample).numpy() for sample in zip(*batches, strict=True)]
    assert_allclose(tautograd.func.vmap(function)(*batches).numpy(), looped, atol=1e-12)


@pytest.mark.parametrize(
    "layer",
    [
        tnn.GroupNorm(2, 4),
        tnn.InstanceNorm1d(4, affine=True, track_running_stats=True),
        tnn.RMSNorm(6),
        tnn.PReLU(4),
    ],
)
def test_an_empty_batch_gives_zero_gradients_and_keeps_the_statistics(layer):
    before = [buffer.tolist() for buffer in layer.buffers()]
    layer(tcore.ones(0, 4, 6)).sum().backward()
    assert not any(parameter.grad.any() for parameter in layer.parameters())
    assert [buffer.tolist() for buffer in layer.buffers()] == before


def test_bilinear_joins_its_blocks():
    x, y = RANDOM.standard_normal((2, 700, 30))
    weight = tcore.tensor(RANDOM.standard_normal((30, 30, 30)), requires_grad=True)
    output = F.bilinear(tcore.tensor(x), tcore.tensor(y), weight)
    expected = np.einsum("bi,kij,bj->bk", x, weight.detach().numpy(), y)
    assert_allclose(output.detach().numpy(), expected, atol=1e-9)
    output.sum().backward()
    assert_allclose(weight.grad[7].numpy(), x.T @ y, atol=1e-9)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("target", [np.array([2, -100, 0]), P[:, :3]])
def test_chunks_do_not_change_linear_cross_entropy(target, reduction):
    matrix, weight = tcore.tensor(Y, requires_grad=True), tcore.tensor(SCALES[:3])
    x, target = tcore.tensor(X), tcore.tensor(target)
    shared = {"weight": weight, "reduction": reduction, "label_smoothing": 0.1}
    options = tnn.LinearCrossEntropyOptions(batch_chunk_size=2)
    chunked = F.linear_cross_entropy(x, matrix, target, options=options, **shared)
    whole = F.cross_entropy(x @ matrix.t(), target, **shared)
    tcore.testing.assert_close(chunked, whole)
    tcore.testing.assert_close(*(tautograd.grad(loss.sum(), matrix) for loss in (chunked, whole)))


def test_adaptive_softmax_is_one_distribution_in_all_its_methods():
    tcore.manual_seed(0)
    layer, x = tnn.AdaptiveLogSoftmaxWithLoss(16, 9, [2, 5], 2.0), tcore.randn(9, 16) * 4
    table = layer.log_prob(x).detach()
    output, loss = layer(x, tcore.arange(9))
    assert_allclose(table.exp().sum(1).numpy(), 1, rtol=1e-5)
    assert_allclose(output.detach().numpy(), table.diagonal().numpy(), rtol=1e-5, atol=1e-6)
    assert loss.item() == pytest.approx(-table.diagonal().mean().item())
    assert layer.predict(x).tolist() == table.argmax(1).tolist()


def test_channel_dropout_keeps_or_drops_whole_channels():
    tcore.manual_seed(0)
    planes = tnn.Dropout2d(0.75)(tcore.ones(8, 8, 2, 2)).view(64, 4)
    assert set(map(tuple, planes.tolist())) == {(0.0,) * 4, (4.0,) * 4}


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    tcore.manual_seed(0)
    output = tnn.AlphaDropout(0.3)(tcore.randn(100_000))
    assert (output.mean().item(), output.var().item()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize(
    ("lazy", "plain", "shape"),
    [
        (lambda: tnn.LazyLinear(2), lambda: tnn.Linear(4, 2), (3, 4)),
        (tnn.LazyBatchNorm1d, lambda: tnn.BatchNorm1d(4), (3, 4)),
        (tnn.LazyInstanceNorm1d, lambda: tnn.InstanceNorm1d(3, 1e-5, 0.1, True, True), (3, 4)),
    ],
)
@pytest.mark.parametrize("loaded", [False, True])
def test_a_lazy_layer_becomes_the_plain_one(lazy, plain, shape, loaded):
    x, layer = tcore.randn(shape), lazy()
    tcore.manual_seed(0)
    expected = plain()
    if loaded:
        layer.load_state_dict(expected.state_dict())
    tcore.manual_seed(0)
    assert layer(x).tolist() == expected(x).tolist()
    assert repr(layer) == repr(expected)


def test_conversion_to_sync_batch_norm_shares_the_tensors():
    norm, x = tnn.BatchNorm1d(4, bias=False).eval(), tcore.tensor(X).float()
    converted = tnn.SyncBatchNorm.convert_sync_batchnorm(tnn.Sequential(norm))[0]
    assert type(converted) is tnn.SyncBatchNorm
    assert converted.weight is norm.weight
    assert converted.running_var is norm.running_var
    assert converted(x).tolist() == norm(x).tolist()


def test_grouped_mm_multiplies_each_group_by_its_own_matrix():
    ends = tcore.tensor([1, 2], dtype=tcore.int32)
    output = F.grouped_mm(tcore.tensor(X), tcore.tensor(FORMS), offs=ends)
    assert_allclose(output.numpy(), [X[0] @ FORMS[0], X[1] @ FORMS[1], np.zeros(4)])


ROWS = tcore.ones(2, 3)
BAD_CALLS = [
    (lambda: F.multi_margin_loss(ROWS, tcore.tensor([0, 7])), RuntimeError, "7 .* 3 classes"),
    (lambda: F.multilabel_margin_loss(ROWS, -2 * ROWS.long()), RuntimeError, "-2 .* 3 classes"),
    (
        lambda: tnn.AdaptiveLogSoftmaxWithLoss(3, 5, [2], 1.0)(ROWS, tcore.tensor([0, 5])),
        RuntimeError,
        "5 .* 5 classes",
    ),
    (lambda: F.binary_cross_entropy(ROWS * 1.5, ROWS), RuntimeError, "input holds 1.5"),
    (lambda: F.binary_cross_entropy(ROWS, ROWS * np.nan), RuntimeError, "target holds nan"),
    (lambda: F.binary_cross_entropy_with_logits(ROWS, ROWS[0]), ValueError, r"\(2, 3\)"),
    (lambda: F.gaussian_nll_loss(ROWS, ROWS, -ROWS), ValueError, "-1.0"),
    (lambda: F.huber_loss(ROWS, ROWS, delta=0), RuntimeError, "delta is 0"),
    (lambda: F.l1_loss(ROWS, ROWS, reduction="total"), ValueError, "'total'"),
    (lambda: F.group_norm(ROWS, 2), RuntimeError, "3 channels .* 2 equal groups"),
    (lambda: F.group_norm(ROWS, 0), RuntimeError, "0 equal groups"),
    (lambda: F.instance_norm(ROWS[..., None]), ValueError, "more than one value"),
    (lambda: F.rms_norm(ROWS, [2]), RuntimeError, "must end with"),
    (lambda: F.prelu(ROWS, tcore.ones(2)), RuntimeError, "vector of 3"),
    (lambda: F.softshrink(ROWS, -1), RuntimeError, "lambd is -1"),
    (lambda: F.glu(ROWS), RuntimeError, "even"),
    (lambda: F.dropout1d(ROWS, 2), ValueError, "got 2"),
    (lambda: F.bilinear(ROWS, ROWS, tcore.ones(1, 3, 2)), RuntimeError, r"\(1, 3, 2\)"),
]


@pytest.mark.parametrize(("call", "kind", "message"), BAD_CALLS)
def test_bad_input_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
