"""What PyTorch's own samples leave out: random draws, printing, signatures and rare layers."""

import inspect

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tcore
import tnn

X = np.random.default_rng(0).standard_normal((4, 8, 3, 4)).astype(np.float32)
EDGES = np.array([np.nan, np.inf, -np.inf, 0, 0.5, -0.5, -1, 100, -100], np.float32)


def adaptive(lib, nn, x):
    layer = nn.AdaptiveLogSoftmaxWithLoss(96, 9, [2, 5], head_bias=True)
    return layer(x.flatten(1), lib.tensor([0, 3, 8, 1])).output + layer.log_prob(x.flatten(1))[:, 6]


def grouped(lib, nn, x):
    rows, ends = x.view(24, 16), lib.tensor([4, 24], dtype=lib.int32)
    stack, product = x.view(6, 16, 4)[:2], nn.functional.grouped_mm
    parts = [
        product(rows, stack, offs=ends),
        product(rows.t(), rows, offs=ends),
        product(stack.mT, rows.t(), offs=ends),
    ]
    return lib.cat([part.flatten() for part in parts])


def against_zero(loss):
    return lambda lib, nn, x: getattr(nn, loss)(reduction="none")(x, lib.zeros_like(x))


def layer(name, *arguments):
    return lambda lib, nn, x: getattr(nn, name)(*arguments)(x * 1)


CASES = {
    **{
        f"{name}-{inplace}": (layer(name, 0.3, inplace), X)
        for name in ("Dropout", "Dropout2d", "Dropout3d", "AlphaDropout", "FeatureAlphaDropout")
        for inplace in (False, True)
    },
    "Dropout1d": (layer("Dropout1d"), X[0, 0]),
    "native_dropout": (lambda lib, nn, x: lib.native_dropout(x, 0.3, True)[0], X),
    "RReLU": (layer("RReLU"), X),
    "RReLU in place": (layer("RReLU", 0.1, 0.5, True), X),
    "SELU in place": (layer("SELU", True), X),
    "CELU in place": (layer("CELU", 2.0, True), X),
    "Threshold in place": (layer("Threshold", 0.5, 2.0, True), X),
    "gumbel": (lambda lib, nn, x: nn.functional.gumbel_softmax(x, 0.5), X),
    "hard gumbel": (lambda lib, nn, x: nn.functional.gumbel_softmax(x, hard=True, dim=1), X),
    "LazyLinear": (layer("LazyLinear", 5), X),
    "LazyInstanceNorm2d": (layer("LazyInstanceNorm2d"), X),
    "SyncBatchNorm": (layer("SyncBatchNorm", 8), X),
    "Bilinear": (lambda lib, nn, x: nn.Bilinear(4, 4, 3)(x, x.flip(0)), X),
    "adaptive": (adaptive, X),
    **{n: (layer(n), EDGES) for n in ("Hardshrink", "Softshrink", "PReLU", "SELU", "CELU")},
    **{
        n: (against_zero(n), EDGES)
        for n in ("MSELoss", "L1Loss", "SmoothL1Loss", "HuberLoss", "BCEWithLogitsLoss")
    },
    "BCELoss": (against_zero("BCELoss"), np.array([0, 1, 1e-20, 0.5], np.float32)),
    "short vectors": (lambda lib, nn, x: nn.CosineSimilarity(1, 3.0)(x, x.flip(0)), X),
}


@pytest.mark.parametrize(("function", "array"), CASES.values(), ids=CASES)
def test_a_seed_gives_the_same_value_gradient_and_next_draw(function, array):
    def run(lib, nn):
        lib.manual_seed(0)
        x = lib.tensor(array, requires_grad=True)
        output = function(lib, nn, x)
        output.backward(lib.rand(output.shape))
        return output.detach().numpy(), x.grad.numpy(), lib.rand(1).numpy()

    for got, expected in zip(run(tcore, tnn), run(torch, torch.nn), strict=True):
        assert_allclose(got, expected, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "function", [grouped, *(layer("CrossMapLRN2d", n, 1.0) for n in (1, 4, 5))]
)
def test_values_agree(function):
    got, expected = (
        function(lib, nn, lib.tensor(X)) for lib, nn in [(tcore, tnn), (torch, torch.nn)]
    )
    assert_allclose(got.numpy(), expected.numpy(), rtol=1e-4, atol=1e-5)


KINDS = ("activation", "adaptive", "batchnorm", "distance", "dropout", "instancenorm", "linear")
NAMES = [
    name
    for kind in (*KINDS, "loss", "normalization")
    for name in getattr(torch.nn.modules, kind).__all__
    if "__init__" in vars(getattr(torch.nn, name, object)) and hasattr(torch.nn, name)
]


@pytest.mark.parametrize("name", NAMES)
def test_constructors_take_the_same_arguments(name):
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(nn, name)).parameters.values()
        ]
        for nn in (tnn, torch.nn)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "build",
    [
        lambda nn: nn.GroupNorm(1, 2, bias=False),
        lambda nn: nn.RMSNorm(2),
        lambda nn: nn.LazyLinear(2),
        lambda nn: nn.LazyBatchNorm1d(),
        lambda nn: nn.InstanceNorm3d(2, track_running_stats=True),
        lambda nn: nn.RReLU(inplace=True),
        lambda nn: nn.PReLU(3),
        lambda nn: nn.Bilinear(1, 2, 3),
        lambda nn: nn.TripletMarginWithDistanceLoss(),
        lambda nn: nn.AdaptiveLogSoftmaxWithLoss(16, 6, [2, 4]),
        lambda nn: nn.LinearCrossEntropyLoss(2, 3, out_features=(4,), bias=True),
    ],
)
def test_layers_print_and_save_alike(build):
    ours, theirs = build(tnn), build(torch.nn)
    assert repr(ours) == repr(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
