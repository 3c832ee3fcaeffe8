"""Frozen layers against the same layers in float64."""

import copy
import itertools
import math
import random

import pytest

import tautograd
import tcore
import tnn
import tnn.functional as F


def frozen(model, *example, **options):
    return tnn.jit.freeze(tnn.jit.trace(model.eval(), example, check_trace=False), **options)


def ops_of(module):
    return [node.op.name for node in module.graph.nodes() if not node.op.is_primitive]


def assert_matches(fast, model, *inputs):
    expected = copy.deepcopy(model).double()(*(x.double() for x in inputs)).detach()
    found = fast(*inputs)
    assert found.dtype == tcore.float32 and found.shape == expected.shape
    assert found.is_contiguous()
    if found.numel():
        assert (found - expected).abs().max() <= 6e-6 * max(expected.abs().max(), 1)


def norm(dims, channels, **options):
    layer = getattr(tnn, f"BatchNorm{dims}d")(channels, **options)
    for tensor in (*layer.parameters(), layer.running_mean):
        tensor.data.normal_()
    layer.running_var.uniform_(0.5, 2)
    return layer


class Summed(tnn.Module):
    def __init__(self, layer, activation):
        super().__init__()
        self.layer, self.activation = layer, activation

    def forward(self, x, residual):
        return self.activation(self.layer(x) + residual)


@pytest.fixture(autouse=True)
def _seed():
    tcore.manual_seed(0)


@pytest.mark.parametrize("depth", [1, 7, 385, 1000])
@pytest.mark.parametrize("columns", [1, 15, 16, 50, 129, 300])
def test_linear_at_any_number_of_rows(depth, columns):
    model = Summed(tnn.Linear(depth, columns), tnn.ReLU())
    fast = frozen(model, tcore.randn(2, depth), tcore.randn(2, columns))
    assert ops_of(fast) == ["_packed_linear", "contiguous"]
    for rows in [(), (0,), *((n,) for n in range(1, 9)), (3, 5), (301,)]:
        assert_matches(fast, model, tcore.randn(*rows, depth), tcore.randn(*rows, columns))
    assert_matches(fast, model, tcore.randn(depth, 5).t(), tcore.randn(columns, 5).t())
    assert_matches(fast, model, tcore.randn(5, depth + 3)[:, 3:], tcore.randn(columns))
    assert_matches(fast, model, tcore.randn(1, depth), tcore.randn(2, 3, columns))


@pytest.mark.parametrize("seed", range(120))
def test_random_convolutions(seed):
    draw = random.Random(seed)
    dims, groups = draw.choice([1, 2, 2, 2, 3]), draw.choice([1, 1, 1, 2, 3, 19, 70])
    widths = [1] * 3 + [2] if groups > 3 else [1, 3, 8, 17, 32, 70]
    channels, filters = (groups * draw.choice(widths) for _ in range(2))
    kernel, stride, dilation, padding = (
        [draw.choice(among) for _ in range(dims)]
        for among in ([1, 2, 3, 3, 5], [1, 1, 2, 3], [1, 1, 2], [0, 1, 1, 4])
    )
    settings = kernel, stride, padding, dilation, groups, draw.random() < 0.5
    layer = tnn.Sequential(
        getattr(tnn, f"Conv{dims}d")(channels, filters, *settings), norm(dims, filters)
    )
    model = Summed(layer, draw.choice([tnn.ReLU(), tnn.SiLU(), tnn.Identity()])).eval()

    def inputs(batch):
        spare = [0, 1, 2, 3] if dims == 3 else [0, 1, 6, 13, 300 if dims == 1 else 20]
        size = [(k - 1) * d + 1 + draw.choice(spare) for k, d in zip(kernel, dilation, strict=True)]
        x = tcore.randn(batch, channels, *size)
        if draw.random() < 0.5:
            x = x.movedim(1, -1).contiguous().movedim(-1, 1)
        return x, tcore.randn(layer(x).shape)

    fast = frozen(model, *inputs(2))
    assert ops_of(fast) == ["_packed_convolution", "contiguous"]
    for batch in (0, 1, 3):
        assert_matches(fast, model, *inputs(batch))


def points_of(module):
    [node] = [node for node in module.graph.nodes() if node.op.name == "_packed_convolution"]
    transformed = node.argument("transformed")
    return transformed and transformed.shape[1] // node.argument("weight_size")[1]


@pytest.mark.parametrize(("example", "points"), [(10, 16), (60, 36)])
@pytest.mark.parametrize(("channels", "filters"), [(48, 64), (67, 45), (130, 150)])
@pytest.mark.parametrize("padding", [0, 1, (3, 2)])
def test_both_sizes_of_winograd(example, points, channels, filters, padding):
    layer = tnn.Conv2d(channels, filters, 3, padding=padding)
    model = Summed(layer, tnn.GELU() if padding == 1 else tnn.ReLU6())

    def inputs(batch, height, width):
        x = tcore.randn(batch, channels, height, width)
        return x, tcore.randn(layer(x).shape)

    side = [example + 2 - 2 * each for each in layer.padding]
    fast = frozen(model, *inputs(1, *side))
    assert points_of(fast) == points
    for size in [(1, 3, 3), (2, 7, 10), (3, 21, 17)]:
        assert_matches(fast, model, *inputs(*size))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: tnn.Conv2d(4, 6, (2, 3), padding="same", dilation=(3, 2)), (2, 4, 7, 8)),
        (lambda: tnn.Conv1d(4, 6, 4, padding="same"), (4, 9)),
        (lambda: tnn.Conv2d(4, 6, 3, padding="valid"), (4, 7, 8)),
        (lambda: tnn.Conv2d(4, 6, 3, padding=1, padding_mode="reflect"), (2, 4, 7, 8)),
        (lambda: tnn.utils.parametrizations.weight_norm(tnn.Conv1d(4, 6, 3)), (2, 4, 9)),
    ],
)
def test_other_spellings_of_convolution(make, shape):
    model, x = make(), tcore.randn(shape)
    fast = frozen(model, x)
    assert ops_of(fast)[-2:] == ["_packed_convolution", "contiguous"]
    assert_matches(fast, model, x)


class Call(tnn.Module):
    def __init__(self, function, **shapes):
        super().__init__()
        self.function = function
        for name, shape in shapes.items():
            setattr(self, name, tnn.Parameter(tcore.rand(shape) + 0.5))

    def forward(self, x):
        return self.function(x, *self.parameters())


ACTIVATIONS = [
    *(tnn.ReLU(), tnn.ReLU(True), tnn.ReLU6(), tnn.ReLU6(True), tnn.Hardtanh(-0.5, 2)),
    *(tnn.LeakyReLU(0.2), tnn.GELU(), tnn.GELU("tanh"), tnn.SiLU(True), tnn.Hardswish()),
    *(tnn.Hardsigmoid(), tnn.Sigmoid(), tnn.Tanh()),
    *(Call(lambda x: x.clamp(max=0.25)), Call(lambda x: x.clamp_min(-1))),
]
LAYERS = [
    (lambda: tnn.Linear(5, 21), (7, 5)),
    (lambda: tnn.Conv2d(20, 20, 3, groups=20), (1, 20, 6, 9)),
    (lambda: tnn.Conv2d(32, 40, 3), (2, 32, 18, 18)),
]


@pytest.mark.parametrize(("activation", "layer"), list(itertools.product(ACTIVATIONS, LAYERS)))
def test_activations_are_fused_and_keep_nan_and_gradients(activation, layer):
    model, x = tnn.Sequential(layer[0](), activation), 4 * tcore.randn(layer[1])
    fast = frozen(model, x)
    assert [name.startswith("_packed") for name in ops_of(fast) if name != "contiguous"] == [True]
    tcore.testing.assert_close(fast(x), model(x), atol=4e-5, rtol=1e-5)
    leaf = x.clone().requires_grad_()
    found, expected = (tautograd.grad(f(leaf).square().sum(), leaf) for f in (fast, model))
    tcore.testing.assert_close(found, expected)
    x.view(-1)[[3, -9]] = tcore.tensor([math.nan, math.inf])
    tcore.testing.assert_close(fast(x)[:1], model(x)[:1], atol=4e-5, rtol=1e-5, equal_nan=True)
    assert tcore.equal(fast(x).isnan(), model(x).isnan())


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, w: x @ w, {"w": (6, 4)}),
        (lambda x, w: x.mm(w.t()) / 3 - 1, {"w": (4, 6)}),
        (lambda x, w, b: tcore.addmm(b, x, w), {"w": (6, 4), "b": (4,)}),
        (lambda x, w, s: s + s * F.linear(x, w * 2) / s.exp(), {"w": (4, 6), "s": (1, 4)}),
    ],
)
def test_products_and_scales_become_one_op(function, shapes):
    model, x = Call(function, **shapes), tcore.randn(4, 6)
    fast = frozen(model, x)
    assert [name for name in ops_of(fast) if name != "contiguous"] == ["_packed_linear"]
    assert_matches(fast, model, x)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, w, s: F.linear(x, w) * s, {"w": (4, 4), "s": (4, 1)}),
        (lambda x, w, s: s / F.linear(x.abs(), w) + (s - F.linear(x, w)), {"w": (4, 4), "s": (4,)}),
        (lambda x, w, s: F.conv1d(x, w) * s, {"w": (4, 4, 1), "s": (4,)}),
        (lambda x, w, s: tcore.add(F.linear(x, w), s, alpha=3), {"w": (4, 4), "s": (4,)}),
        (lambda x, w: tcore.add(F.linear(x, w), x, alpha=3), {"w": (4, 4)}),
        (lambda x, w, s: F.batch_norm(F.linear(x, w), s.data, s.data), {"w": (4, 4), "s": (4,)}),
        (lambda x, w: (y := F.linear(x, w)) + y, {"w": (4, 4)}),
        (lambda x, w: (y := F.linear(x, w)).relu() * y, {"w": (4, 4)}),
        (lambda x, w: F.linear(x, w).clamp(1, -1) + x, {"w": (4, 4)}),
        (lambda x, w: (y := F.conv1d(x, w)).relu().view(y.shape[0], -1), {"w": (4, 4, 2)}),
    ],
)
def test_what_only_looks_fusible(function, shapes):
    model, x = Call(function, **shapes), tcore.randn(4, 4, 4)
    assert_matches(frozen(model, x), model, x)


@pytest.mark.parametrize("groups", [1, 2])
def test_a_norm_folds_into_a_transposed_convolution(groups):
    model = tnn.Sequential(tnn.ConvTranspose2d(4, 6, 3, 2, groups=groups), norm(2, 6, affine=False))
    fast = frozen(model, x := tcore.randn(2, 4, 5, 5))
    assert "batch_norm" not in ops_of(fast)
    assert_matches(fast, model, x)


def test_a_folded_norm_refuses_another_rank():
    model = Call(lambda x, w, s: F.batch_norm(F.linear(x, w), s.data, s.data), w=(4, 4), s=(4,))
    with pytest.raises(RuntimeError, match="number of dimensions"):
        frozen(model, tcore.randn(4, 4))(tcore.randn(4, 4, 4))


@pytest.mark.parametrize("dtype", [tcore.float64, tcore.bfloat16])
def test_other_dtypes_fold_but_do_not_pack(dtype):
    model = tnn.Sequential(tnn.Conv2d(3, 4, 3), norm(2, 4), tnn.ReLU()).to(dtype)
    fast = frozen(model, x := tcore.randn(2, 3, 5, 5, dtype=dtype))
    assert ops_of(fast) == ["conv2d", "relu_", "contiguous"]
    expected = model(x)
    assert (fast(x) - expected).abs().max() <= 4 * tcore.finfo(dtype).eps * expected.abs().max()


def test_infinite_weights_and_scales_act_as_in_eager_mode():
    model = tnn.Sequential(tnn.Conv2d(2, 2, 3, padding=1, groups=2), norm(2, 2, eps=1e-300))
    model[0].weight.data[0, 0, 0, 0], model[1].running_var[1] = math.inf, 0
    fast = frozen(model, x := tcore.randn(1, 2, 4, 4))
    tcore.testing.assert_close(fast(x), model(x), equal_nan=True)


def test_without_optimize_numerics_whole_numbers_stay_exact():
    model = tnn.Sequential(tnn.Conv2d(32, 32, 3, bias=False), Call(lambda x: x / 3))
    model[0].weight.data.random_(-4, 4)
    x = tcore.randint(-9, 9, (1, 32, 40, 40)).float()
    expected = F.conv2d(x.double(), model[0].weight.double()).float() / 3
    assert tcore.equal(frozen(model, x, optimize_numerics=False)(x), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": tcore.ones(1, 5, 4, 4)}, "channels"),
        ({"input": tcore.ones(1, 2, 4, 4).double()}, "float32"),
        ({"weight": tcore.ones(1, 17, 16)}, "shape"),
        ({"weight": tcore.ones(1, 16, 18).mT}, "contiguous"),
        ({"bias": tcore.ones(4)}, "bias"),
        ({"transformed": tcore.ones(1, 20, 16)}, "transformed"),
        ({"weight_size": [3, 2, 1 << 40, 1 << 40]}, "cannot hold"),
        ({"weight_size": []}, "weight"),
        ({"residual": tcore.ones(7)}, "7"),
        ({"activation": "swish"}, "swish"),
    ],
)
def test_the_packed_op_checks_its_operands(change, message):
    arguments = {
        **{"input": tcore.ones(1, 2, 4, 4), "weight": tcore.ones(1, 18, 16), "transformed": None},
        **{"bias": tcore.ones(3), "weight_size": [3, 2, 3, 3], "groups": 1},
        **{"stride": [1], "padding": [0], "dilation": [1]},
    }
    assert tcore.ops._packed_convolution(**arguments).unique().tolist() == [19]
    with pytest.raises(RuntimeError, match=message):
        tcore.ops._packed_convolution(**arguments | change)
