"""Each op's translation against ONNX Runtime: at fixed sizes, at changing ones and in each opset.

A case takes `x`, which is (batch, 4, height, width).
"""

import math
import random

import numpy as np
import pytest
from runtimes import exported, flat

import tcore as T
import tnn
from tcore.testing import assert_close
from tnn import functional as F
from tnn.onnx.errors import UnsupportedOperatorError

pytestmark = pytest.mark.filterwarnings("error::tnn.jit.TracerWarning")

SHAPES = (2, 4, 6, 8), (3, 4, 9, 7), (1, 4, 7, 10)
DYNAMIC = [{0: "batch", 2: "height", 3: "width"}]


def weight(*shape):
    return T.from_numpy(np.random.default_rng(len(shape)).standard_normal(shape, np.float32) / 2)


def ints(x):
    return (x * 4).long()


def classes(x):
    return x.argmax(1)


def odd(x):
    """With NaNs and infinities."""
    return T.where(x > 1.2, math.nan, T.where(x.abs() < 0.2, x.sign() * math.inf, x))


def written(change):
    def case(x):
        y = x * 2
        first_row = y[:, 0]
        change(y)
        return y, first_row + 1

    return case


def put(index, value):
    return written(lambda y: y.__setitem__(index(y), value(y)))


def unary(names, prepare=lambda x: x, module=T):
    return {n: lambda x, n=n: getattr(module, n)(prepare(x)) for n in names.split()}


def binary(names, prepare=lambda x: x, suffix=""):
    def case(name):
        return lambda x: getattr(T, name)(prepare(x), prepare(x[:, :1].flip(-1)) * 2 + 1)

    return {name + suffix: case(name) for name in names.split()}


def layer(make, prepare=lambda x: x):
    T.manual_seed(0)
    module = make().eval()
    return lambda x: module(prepare(x))


def rows(x):
    """(height, batch, 4)"""
    return x[..., 0].permute(2, 0, 1)


def resized(mode, prepare=lambda x: x, **options):
    def case(x):
        x = prepare(x)
        sizes = [{"size": 5}, {"size": [n + 4 for n in x.shape[2:]]}]
        factors = [{"scale_factor": factor} for factor in (2, 3, 1.5, 0.6)]
        return [F.interpolate(x, mode=mode, **each, **options) for each in sizes + factors]

    return case


def heads(x):
    return x, x.flip(2), x.sin()


POINTWISE = {
    **unary("abs neg sign sgn reciprocal exp exp2 expm1 erf erfc sin cos atan sinh cosh tanh"),
    **unary("asinh floor ceil round trunc frac square sinc deg2rad rad2deg positive sigmoid"),
    **unary("sqrt rsqrt log log2 log10 log1p acosh", lambda x: x.abs() + 1),
    **unary("asin acos atanh tan", lambda x: x.tanh() * 0.9),
    **unary("isnan isinf isfinite isposinf isneginf nan_to_num", odd),
    **unary("signbit logical_not", lambda x: x.round()),
    **unary("relu relu6 elu celu selu gelu silu mish hardtanh hardswish", lambda x: x * 4, F),
    **unary("hardsigmoid leaky_relu rrelu softplus softsign logsigmoid", lambda x: x * 9, F),
    **unary("hardshrink softshrink tanhshrink normalize", module=F),
    **binary("add sub rsub mul div remainder fmod floor_divide maximum minimum max min atan2"),
    **binary("hypot copysign logaddexp eq ne lt le gt ge isclose heaviside"),
    **binary("add sub mul div remainder fmod floor_divide maximum eq lt ge", ints, " of ints"),
    **binary("bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor", ints),
    **binary("fmax fmin", odd),
    "small log1p and expm1": lambda x: ((x * 1e-9).log1p() * 1e9, (x * 1e-9).expm1() * 1e9),
    "numbers": lambda x: (1 - x, 2 / x, x + 1, 2**x, x**2, x**3, x.abs() ** 0.3, x % 0.7, 3 // x),
    "alpha": lambda x: (T.add(x, x.cos(), alpha=2), T.sub(x, 3, alpha=0.5)),
    "promotion": lambda x: (ints(x) * 0.5, ints(x) + x, x.double() + x, ints(x) > 0.5, (x > 0) + 1),
    "rounding modes": lambda x: [T.div(ints(x), 3, rounding_mode=m) for m in ("floor", "trunc")],
    "bools": lambda x: ((x > 0) & (x < 1) | ~(x < -1), (x > 0) + (x > 1), (x > 0) == (x > 1)),
    "shifts": lambda x: (ints(x) << 2, ints(x) >> 1),
    "clamp": lambda x: (x.clamp(-1, 0.5), x.clamp(min=0), x.clamp(max=x.cos()), x.clamp(1, 0)),
    "clamp of ints": lambda x: (ints(x).clamp(-1, 2), ints(x).clamp_min(0), ints(x).relu()),
    "where": lambda x: (
        T.where(x > 0, x, 0),
        T.where(x > 0, 1, 2.5),
        T.where(x > 0, x > 1, x < -1),
    ),
    "masked_fill": lambda x: x.masked_fill(x[:1] > 0, -math.inf),
    "lerp and addcmul": lambda x: (
        x.lerp(-x, 0.3),
        x.addcmul(x, x, value=2),
        x.addcdiv(x, x.exp()),
    ),
    "logit and xlogy": lambda x: (x.sigmoid().logit(0.2), x.relu().xlogy(x.relu())),
    "decimals": lambda x: (ints(x) / 7).round(decimals=2),
    "gelu by tanh": lambda x: F.gelu(x, approximate="tanh"),
    "options": lambda x: (F.elu(x, 2), F.celu(x, 2), F.softplus(x, 3, 2), F.threshold(x, 0.1, 5)),
    "prelu and glu": lambda x: (F.prelu(x, weight(4)), F.prelu(x, weight(1)), F.glu(x, 1)),
    "softmax": lambda x: (
        x.softmax(1),
        x.log_softmax(-1),
        x.softmax(0, T.float64),
        F.softmin(x, 2),
    ),
    "conversions": lambda x: (x.double(), x.int(), x.bool(), x.half(), ints(x).type_as(x)),
    "halves": lambda x: ((x.half() * 1e-4).half() * 1e5, x.half() + x.half()),
    "dropout": lambda x: (F.dropout(x, training=False), F.dropout2d(x, 0), F.alpha_dropout(x)),
}
LAYOUTS = {
    "view": lambda x: (x.view(x.size(0), 2, -1), x.reshape(-1, x.size(3)), x.view_as(x), x.ravel()),
    "flatten": lambda x: (x.flatten(), x.flatten(1, 2), x.unflatten(1, (2, -1))),
    "squeeze": lambda x: (x[:, :1].squeeze(1), x.squeeze(1), x[0, :, :1, 0].squeeze()),
    "unsqueeze": lambda x: (x.unsqueeze(-1), x[None, ..., None, :]),
    "permute": lambda x: (x.permute(0, 3, 1, 2), x.transpose(1, -1), x.mT, x[0, 0].t(), x[0, 0].T),
    "movedim": lambda x: (x.movedim(1, -1), x.movedim((0, 1), (2, 0)), x.swapaxes(0, 2)),
    "expand": lambda x: (x[:, :1].expand(2, -1, 3, -1, -1), x[:1, :1].expand_as(x)),
    "broadcast_tensors": lambda x: T.broadcast_tensors(x[:1], x[:, :1, :1]),
    "slices": lambda x: (x[:, 1:, ::2, -3:], x[-1, 2], x[..., : x.size(3) // 2], x[:, 4:]),
    "narrow": lambda x: (x.narrow(2, 1, 3), x.narrow(3, -2, 2), x.narrow(2, 1, x.size(2) - 2)),
    "split": lambda x: (*x.split(3, 1), *x.split([2, x.size(2) - 2], 2), *x.unbind(1)),
    "chunk": lambda x: (*x.chunk(2, -1), *x.chunk(3, 1), *x.tensor_split(3, 1)),
    "diagonal": lambda x: (x.diagonal(0, 2, 3), x.diagonal(-1, 3, 1), x[0, 0].trace()),
    "diag_embed": lambda x: (x[0, 0, 0].diag(), x[0].diag_embed(-1, 0, 2)),
    "unfold": lambda x: x.unfold(2, 3, 2),
    "cat": lambda x: (T.cat([x, ints(x)], -1), T.cat([T.tensor([]), x], 2), T.stack([x, -x], -2)),
    "stacks": lambda x: (T.hstack([x, x]), T.vstack([x, x]), T.dstack([x, x])),
    "flip": lambda x: (x.flip(0, -1), x.rot90(1, (2, 3))),
    "roll": lambda x: (x.roll((2, -3), (2, 3)), x.roll(5), x.roll(x.size(0), 1)),
    "repeat": lambda x: (x.repeat(2, 1, 1, 2, 1), x.tile(2), weight(3).repeat(x.size(0), 1)),
    "repeat_interleave": lambda x: (x.repeat_interleave(2, 1), x.repeat_interleave(x.size(0))),
    "repeat by counts": lambda x: x.repeat_interleave(T.tensor([2, 0, 1, 3]), 1),
    "triangles": lambda x: (x.tril(), x.triu(1), (x > 0).tril(-1), x.triu(x.size(0))),
    "constant pad": lambda x: (F.pad(x, (1, 2, 0, -1), value=3), F.pad(x, (0, -x.size(3) % 4))),
    "pad of masks": lambda x: (
        F.pad(x > 0, (1, 0), value=True),
        F.pad(ints(x), (0, 1), value=-100),
    ),
    **{
        f"{mode} pad": lambda x, mode=mode: [F.pad(x, (2, 1, n, 3), mode) for n in (0, -1)]
        for mode in ("reflect", "replicate", "circular")
    },
    "pixel_shuffle": lambda x: (F.pixel_shuffle(x, 2), F.pixel_shuffle(x[0], 2)),
    "pixel_unshuffle": lambda x: (F.pixel_unshuffle(x[..., :6, :4], 2), F.channel_shuffle(x, 2)),
    "meshgrid": lambda x: T.meshgrid(x[0, 0, 0], x[0, 0, :, 0], indexing="xy"),
}
CREATION = {
    "fills": lambda x: (T.zeros(x.shape), x.new_ones(x.size(0), 2), T.full((2,), x.size(0))),
    "likes": lambda x: (T.zeros_like(x), T.ones_like(x, dtype=T.bool), T.full_like(x, 2.5)),
    "arange": lambda x: (T.arange(x.size(2)), T.arange(x.size(3), 0, -2), T.arange(0, 1, 0.3)),
    "floating arange": lambda x: (T.arange(0, x.size(2), 1.5), T.arange(x.size(0), dtype=x.dtype)),
    "linspace and eye": lambda x: (T.linspace(-1, 1, x.size(2)), T.eye(x.size(0), 3)),
    "tensor of sizes": lambda x: (T.tensor([[x.size(0), 1], [2, x.numel()]]), T.tensor(x.size(2))),
    "size arithmetic": lambda x: x * x.size(2) ** -0.5 + math.ceil(x.size(3) / 3) - -x.size(0) // 2,
    "returned size": lambda x: (x.size(0), x.size(1), x),
    "a tensor as a size": lambda x: T.arange((x > 0).sum()),
}
INDEXING = {
    "index": lambda x: (x[:, [3, -1]], x[:, classes(x)], x[..., [0, 1], [2, -1]]),
    "index apart": lambda x: x[:, T.tensor([[0], [1]]), :, T.tensor([1, 2, 3])],
    "index by batch": lambda x: x[T.arange(x.size(0)), classes(x)[:, 0, 0]],
    "mask": lambda x: (
        x[x > 0],
        x[x[..., 0] > 0],
        x[:, x[0, :, :, 0] > 0],
        x.masked_select(x[0] > 0),
    ),
    "nonzero": lambda x: ((x > 1).nonzero(), *T.where(x > 1), *x.relu().nonzero(as_tuple=True)),
    "index_select": lambda x: (x.index_select(1, T.tensor([2, 0])), x.take(T.tensor([[5, -1]]))),
    "gather": lambda x: (x.gather(1, classes(x)[:, None]), x.take_along_dim(x[:1].argsort(1), 1)),
    "scatter": lambda x: (
        x.scatter(1, classes(x)[:, None], -x),
        x.scatter(1, classes(x)[:, None], 2),
    ),
    "scatter_add": lambda x: x.scatter_add(1, ints(x).abs() % 4, x),
    **{
        f"scatter_reduce {how}": lambda x, how=how: [
            x.scatter_reduce(1, ints(x).abs() % 3, x.cos(), how, include_self=keeps)
            for keeps in (True, False)
        ]
        for how in ("sum", "prod", "mean", "amax", "amin")
    },
    "index_add": lambda x: x.index_add(1, T.tensor([1, 1]), x[:, :2], alpha=2),
    "index_copy": lambda x: x.index_copy(1, T.tensor([3]), x[:, :1]).index_fill(
        2, T.tensor([1]), 7
    ),
    "accumulate": lambda x: x.index_put((T.tensor([0, 0]),), x[0], accumulate=True),
    "masked_scatter": lambda x: x.masked_scatter(x > 0, x.cos()),
    "one_hot": lambda x: (F.one_hot(classes(x), 5), F.one_hot(classes(x))),
    "embedding": lambda x: F.embedding(classes(x), weight(4, 3), padding_idx=1),
    **{
        f"embedding_bag {mode}": lambda x, mode=mode: F.embedding_bag(
            classes(x)[0], weight(4, 3), mode=mode, padding_idx=1
        )
        for mode in ("sum", "mean", "max")
    },
    "bucketize": lambda x: T.bucketize(x, T.tensor([-1.0, 0.0, 0.5])),
    "searchsorted": lambda x: T.searchsorted(x.sort()[0], x, right=True),
    "isin": lambda x: T.isin(ints(x), T.tensor([1, -2])),
    "write to a slice": put(lambda y: (slice(None), slice(2), slice(1, None, 2)), lambda y: 5),
    "write to a row": put(lambda y: (-1, 0), lambda y: y[0, 1, :1].cos()),
    "write by a mask": put(lambda y: y > 0, lambda y: 0),
    "write many by a mask": put(lambda y: y > 0, lambda y: -y[y > 0]),
    "write by indices": put(
        lambda y: (slice(None), [0, 2], slice(None), [1, 3]), lambda y: y[0, 0, :, 0].cos()
    ),
    "write by a list": put(lambda y: (..., [0, 2]), lambda y: y[..., :2].cos()),
    "write through views": written(lambda y: y.view(y.size(0), -1).t()[3:].mul_(3).relu_()),
    "write to pieces": written(lambda y: y.chunk(2, 1)[0].unbind(1)[0].zero_()),
    "write to a diagonal": written(lambda y: y.diagonal(0, 2, 3).fill_(1)),
    "write to a copy": written(lambda y: y.mT.contiguous().add_(1)),
    "write by out": written(lambda y: T.add(y[:, 1], 1, out=y[:, 0])),
    "in-place activations": written(
        lambda y: F.selu(F.relu6(F.dropout(y, 0.5, False, True), True), True)
    ),
    "in-place shapes": lambda x: x.clone().unsqueeze_(0).transpose_(1, 2).add_(1),
}
REDUCTIONS = {
    **{
        f"{n} of all": getattr(T, n)
        for n in [
            "sum",
            "mean",
            "max",
            "min",
            "argmax",
            "argmin",
            "var",
            "std",
            "median",
            "norm",
            "count_nonzero",
        ]
    },
    **{
        f"{name} along": lambda x, name=name: (
            getattr(T, name)(x, 2),
            getattr(T, name)(x, -1, keepdim=True),
        )
        for name in [
            "sum",
            "mean",
            "prod",
            "amax",
            "amin",
            "max",
            "min",
            "argmax",
            "argmin",
            "var",
            "std",
            "var_mean",
            "logsumexp",
            "median",
        ]
    },
    "several dimensions": lambda x: (x.sum((1, 3)), x.var((0, 2), correction=0), x.amax((2, 3))),
    "of ints": lambda x: ((x > 0).sum(1), ints(x).max(), (x > 0).int().argmax(1), (x > 0).amax(1)),
    "of NaNs": lambda x: (odd(x).amax(1), odd(x).min(), odd(x).nan_to_num(0, 0, 0).sum()),
    "any and all": lambda x: ((x > 1).any(), (x > 1).any(1), (x > -1).all((1, 2), keepdim=True)),
    "norms": lambda x: [T.linalg.vector_norm(x, p, (1, 2)) for p in (0, 1, 2, 3, math.inf)],
    "cumsum": lambda x: (x.cumsum(2), (x > 0).cumsum(-1), x.diff()),
    "sort": lambda x: (*x.sort(2), x.argsort(descending=True), *ints(x).sort(stable=True)),
    "topk": lambda x: (*x.topk(2, 1), *x.topk(x.size(0), largest=False), *x.kthvalue(2)),
}
PRODUCTS = {
    "matmul": lambda x: (
        x @ x.mT,
        x[0, 0] @ x[0, 0, 0],
        x[0, 0, 0].dot(x[0, 1, 0]),
        x[0].bmm(x[0].mT),
    ),
    "addmm": lambda x: T.addmm(weight(3), x[:, :, 0, 0], weight(4, 3), beta=2, alpha=0.5),
    "baddbmm": lambda x: [
        T.baddbmm(x[0, :, :, :1], x[0], x[0].mT, beta=b, alpha=2) for b in (0, 1)
    ],
    "linear": lambda x: [F.linear(y, weight(3, 4), weight(3)) for y in (rows(x), rows(x)[0])],
    "outer": lambda x: T.outer(x[0, 0, 0], x[0, 0, :, 0]),
    "einsum": lambda x: (T.einsum("bchw,bcHw->bhH", x, x), T.einsum("...ij,...kj", x, x[0])),
    "tensordot": lambda x: T.tensordot(x, weight(4, 3), ([1], [0])),
    "distances": lambda x: (
        T.cdist(x, x + 1),
        F.cosine_similarity(x, x + 1),
        F.pairwise_distance(x, -x),
    ),
    "attention": lambda x: F.scaled_dot_product_attention(*heads(x)),
    "causal attention": lambda x: F.scaled_dot_product_attention(x[:, :, 2:], x, x, is_causal=True),
    "masked attention": lambda x: F.scaled_dot_product_attention(
        *heads(x), x[..., :1] + x[..., 0][:, :, None] > 1
    ),
    "biased attention": lambda x: F.scaled_dot_product_attention(
        *heads(x), x[0, 0, :, :1].T, scale=2
    ),
    "grouped attention": lambda x: F.scaled_dot_product_attention(
        x, x[:, :2], x[:, 2:], enable_gqa=True
    ),
}
LAYERS = {
    "conv2d": layer(lambda: tnn.Conv2d(4, 6, (3, 2), 2, (1, 0), 2, groups=2)),
    "conv1d": layer(lambda: tnn.Conv1d(4, 2, 4, padding="same"), lambda x: x[0, :, 0]),
    "conv3d": layer(
        lambda: tnn.Conv3d(1, 2, 2, padding=1, padding_mode="reflect"), lambda x: x[:, None]
    ),
    "conv_transpose2d": layer(lambda: tnn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2)),
    "conv_transpose1d": layer(
        lambda: tnn.ConvTranspose1d(4, 2, 3, 3, dilation=2), lambda x: x[:, :, 0]
    ),
    "max_pool": lambda x: (F.max_pool2d(x, 3, 2, 1), F.max_pool1d(x[0], 2), F.max_pool3d(x, 2)),
    "max_pool by ceiling": lambda x: [
        F.max_pool2d(x, k, s, p, d, True)
        for k, s, p, d in ((3, 2, 0, 1), (2, 2, 1, 1), (2, 3, 1, 2))
    ],
    "max_pool indices": lambda x: F.max_pool2d(x, 2, return_indices=True),
    "max_unpool": lambda x: F.max_unpool2d(
        *F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape
    ),
    "avg_pool": lambda x: (
        F.avg_pool2d(x, 3, 2, 1),
        F.avg_pool1d(x[0], 2),
        F.avg_pool3d(x, 2),
        F.lp_pool2d(x, 2, 2),
    ),
    "avg_pool by ceiling": lambda x: [
        F.avg_pool2d(x, 3, 2, p, True, c) for p in (0, 1) for c in (True, False)
    ],
    "avg_pool by a divisor": lambda x: F.avg_pool2d(x, 2, 2, 1, True, divisor_override=3),
    "avg_pool of everything": lambda x: F.avg_pool2d(x, x.shape[2:]),
    "adaptive_avg_pool": lambda x: [
        F.adaptive_avg_pool2d(x, size) for size in (1, 2, (4, 11), (None, 3))
    ],
    "adaptive_max_pool": lambda x: [F.adaptive_max_pool2d(x, size) for size in (1, 2, (4, 11))],
    "other adaptive pools": lambda x: (F.adaptive_avg_pool1d(x[0], 3), F.adaptive_avg_pool3d(x, 3)),
    "im2col": lambda x: F.unfold(x, (2, 3), (2, 1), 1, 2),
    "col2im": lambda x: F.fold(F.unfold(x, 3, 1, 1), x.shape[2:], 3, 1, 1),
    **{mode: resized(mode) for mode in ("nearest", "nearest-exact", "area")},
    **{mode: resized(mode) for mode in ("bilinear", "bicubic")},
    **{f"aligned {mode}": resized(mode, align_corners=True) for mode in ("bilinear", "bicubic")},
    **{f"antialiased {mode}": resized(mode, antialias=True) for mode in ("bilinear", "bicubic")},
    "linear resize": resized("linear", lambda x: x[0]),
    "trilinear": resized("trilinear", lambda x: x[:, None]),
    **{
        f"grid_sample {mode}": lambda x, mode=mode: [
            F.grid_sample(x, x[:, :2].movedim(1, -1), mode, padding, padding == "border")
            for padding in ("zeros", "border", "reflection")
        ]
        for mode in ("bilinear", "nearest", "bicubic")
    },
    "affine_grid": lambda x: [
        F.affine_grid(x[:, 0, :2, :3], x.shape, each) for each in (True, False)
    ],
    "batch_norm": lambda x: F.batch_norm(x, weight(4), weight(4).exp(), weight(4), None),
    "batch_norm in training": lambda x: F.batch_norm(x, None, None, weight(4), weight(4), True),
    "instance_norm": lambda x: (F.instance_norm(x), F.instance_norm(x, weight=weight(4))),
    "group_norm": lambda x: F.group_norm(x, 2, weight(4), weight(4)),
    "layer_norm": lambda x: (
        F.layer_norm(x, x.shape[2:]),
        F.layer_norm(rows(x), [4], weight(4), weight(4)),
    ),
    "rms_norm": lambda x: (F.rms_norm(x, x.shape[2:]), F.rms_norm(rows(x), [4], weight(4), 0.1)),
    "local_response_norm": lambda x: F.local_response_norm(x, 3),
    "lstm": layer(lambda: tnn.LSTM(4, 3, 2, bidirectional=True), rows),
    "batch-first lstm": layer(lambda: tnn.LSTM(4, 3, bias=False, batch_first=True), rows),
    "gru": layer(lambda: tnn.GRU(4, 3, 2, bidirectional=True), rows),
    "unbatched gru": layer(lambda: tnn.GRU(4, 3), lambda x: rows(x)[:, 0]),
    "rnn": layer(lambda: tnn.RNN(4, 3, 2), rows),
    "relu rnn": layer(lambda: tnn.RNN(4, 3, nonlinearity="relu", bidirectional=True), rows),
    **{
        kind.__name__: layer(lambda kind=kind: kind(4, 3), lambda x: rows(x)[0])
        for kind in (tnn.LSTMCell, tnn.GRUCell, tnn.RNNCell)
    },
    "bilinear layer": lambda x: F.bilinear(rows(x), rows(x).cos(), weight(3, 4, 4), weight(3)),
}
LOSSES = {
    "cross_entropy": lambda x: [
        F.cross_entropy(
            x, classes(-x), weight(4).exp(), ignore_index=1, reduction=how, label_smoothing=even
        )
        for how in ("mean", "sum", "none")
        for even in (0, 0.1)
    ],
    "soft cross_entropy": lambda x: F.cross_entropy(x, x.cos().softmax(1), label_smoothing=0.1),
    "nll_loss": lambda x: (
        F.nll_loss(x[:, :, 0, 0], classes(x)[:, 1, 1]),
        F.nll_loss(x, classes(x)),
    ),
    **{
        name: lambda x, name=name: getattr(F, name)(x.sigmoid(), x.cos().abs(), reduction="none")
        for name in [
            "mse_loss",
            "l1_loss",
            "smooth_l1_loss",
            "huber_loss",
            "kl_div",
            "binary_cross_entropy",
        ]
    },
    "with logits": lambda x: F.binary_cross_entropy_with_logits(x, x.sigmoid(), pos_weight=x.exp()),
}
TABLES = POINTWISE, LAYOUTS, CREATION, INDEXING, REDUCTIONS, PRODUCTS, LAYERS, LOSSES
CASES = {name: case for table in TABLES for name, case in table.items()}
assert len(CASES) == sum(map(len, TABLES))

#: The first opset that has what a case needs, if that is not the oldest.
FIRST_OPSETS = {
    "einsum": 12,
    **{name: 16 for name in CASES if name.startswith(("scatter_", "grid_sample", "embedding_bag"))},
    **dict.fromkeys(["index_add", "accumulate"], 16),
    **{name: 18 for name in CASES if name.startswith(("bitwise", "antialiased", "col2im"))},
    **dict.fromkeys(["scatter_reduce amax", "scatter_reduce amin", "embedding_bag max"], 18),
}


def check(case, shapes, **options):
    run = exported(case, T.randn(shapes[0]), **options)
    for shape in shapes:
        x = T.randn(shape)
        assert_close(run(x), flat(case(x)), equal_nan=True, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("name", CASES)
def test_at_fixed_sizes(name):
    check(CASES[name], SHAPES[:1])


@pytest.mark.parametrize("name", CASES)
def test_at_changing_sizes(name):
    check(CASES[name], SHAPES, dynamic_shapes=DYNAMIC)


@pytest.mark.parametrize("opset", [11, 13, 17, 23])
@pytest.mark.parametrize("name", CASES)
def test_in_other_opsets(name, opset):
    if opset >= FIRST_OPSETS.get(name, 0):
        check(CASES[name], SHAPES[:2], dynamic_shapes=DYNAMIC, opset_version=opset)
    else:
        with pytest.raises(UnsupportedOperatorError, match="opset"):
            tnn.onnx.export(CASES[name], T.randn(SHAPES[0]), opset_version=opset)


DRAWS = {
    "rand": (lambda x: T.rand_like(x), 0.5, 12**-0.5),
    "randn": (lambda x: T.randn(x.shape) * 2 + 1, 1, 2),
    "two draws": (lambda x: T.randn_like(x) - T.randn_like(x), 0, 2**0.5),
    "normal": (lambda x: T.normal(x + 3, 0.5), 3, 0.5),
    "randint": (lambda x: T.randint(2, 5, x.shape), 3, (2 / 3) ** 0.5),
    "bernoulli": (lambda x: T.bernoulli(x + 0.2), 0.2, 0.4),
    "exponential": (lambda x: T.empty_like(x).exponential_(2), 0.5, 0.5),
    "dropout": (lambda x: F.dropout(x + 1, 0.2), 1, 0.5),
}


@pytest.mark.parametrize(("draw", "mean", "std"), DRAWS.values(), ids=DRAWS)
def test_random_ops_keep_their_distribution(draw, mean, std):
    [sample] = exported(draw, T.zeros(3), dynamic_shapes=[["n"]])(T.zeros(200_000))
    assert_close(
        T.std_mean(sample.float()), (T.tensor(std * 1.0), T.tensor(mean * 1.0)), atol=0.03, rtol=0
    )


STEPS = [
    *(lambda a, b: a + b, lambda a, b: a.sin(), lambda a, b: a.clone(), lambda a, b: a.t()),
    *(lambda a, b: a.detach(), lambda a, b: a.contiguous(), lambda a, b: a.to(a.dtype)),
    *(lambda a, b: a.reshape(-1).view(a.shape), lambda a, b: T.zeros(a.shape)),
    *(lambda a, b: a.add_(1), lambda a, b: F.dropout(a, training=False)),
    lambda a, b: T.einsum("ij->ji", a),
    lambda a, b: (a[0].mul_(3), b)[1],
    lambda a, b: (a[1:, ::2].t()[-1].copy_(b.sum(0)[1:]), b)[1],
    lambda a, b: (a.__setitem__(a > 1, 0.5), b)[1],
]


@pytest.mark.parametrize("seed", range(150))
def test_random_programs_with_views_and_writes_keep_their_meaning(seed):
    def program(x, y):
        draw, values = random.Random(seed), [x, y]
        steps = draw.sample(STEPS, 6)
        for _ in range(12):
            values.append(draw.choice(steps)(*draw.choices(values[:4] + values[-1:], k=2)))
        return values[::3]

    run = exported(program, (T.rand(2, 2), T.rand(2, 2)), dynamic_shapes=[["n", "n"]] * 2)
    x, y = T.randn(3, 3), T.randn(3, 3)
    assert_close(run(x, y), program(x, y))
