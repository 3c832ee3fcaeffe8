"""Resizing, sampling and pooling at sizes that fill vectors, with values, strides and gradients."""

import itertools
import math
import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tcore
import tnn

SIDES = ((torch, torch.nn), (tcore, tnn))


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


def assert_same(call, *arrays, atol=1e-5, grad=True, note=""):
    """`call` gets a side's `nn`, and then its tensors."""
    found = []
    for library, nn in SIDES:
        library.manual_seed(0)
        leaves = [library.from_numpy(a).requires_grad_(grad) for a in arrays]
        result = call(nn, *leaves)
        results = list(result) if isinstance(result, tuple) else [result]
        strides = [s for n, s in zip(results[0].shape, results[0].stride(), strict=True) if n > 1]
        if grad:
            results[0].backward(
                library.from_numpy(normal(*results[0].shape).astype(arrays[0].dtype))
            )
            results += [leaf.grad for leaf in leaves]
        found.append((strides, [item.detach().numpy() for item in results]))
    assert found[0][0] == found[1][0], note
    for theirs, ours in zip(found[0][1], found[1][1], strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), note
        assert_allclose(ours, theirs, rtol=atol, atol=atol, err_msg=note)


RESIZES = [
    (mode, rank, False) for mode in ("nearest", "nearest-exact", "area") for rank in (1, 2, 3)
]
RESIZES += [("linear", 1, False), ("bilinear", 2, False), ("trilinear", 3, False)]
RESIZES += [
    ("bicubic", 2, False),
    *((mode, 2, True) for mode in ("bilinear", "bicubic", "lanczos")),
]


def random_resizes(mode, rank, antialias, count):
    rng = random.Random(0)
    for _ in range(count):
        shape = [rng.choice([1, 2]), rng.choice([1, 3, 20])]
        shape += [rng.randint(4, (150, 70, 12)[rank - 1]) for _ in range(rank)]
        options = {"mode": mode, "antialias": antialias}
        if rng.random() < 0.5:
            options["size"] = [rng.choice([n, 2 * n, rng.randint(2, 2 * n)]) for n in shape[2:]]
        else:
            options["scale_factor"] = [
                rng.choice([0.5, 0.6, 1.0, 1.3, 2.0, 2.7]) for _ in shape[2:]
            ]
            options["recompute_scale_factor"] = rng.random() < 0.3
        if "linear" in mode or mode == "bicubic":
            options["align_corners"] = rng.random() < 0.4
        yield shape, channels_last if rng.random() < 0.4 else np.asarray, options


# In float64, PyTorch's kernels for the nearest pixel break ties differently from one another.
@pytest.mark.parametrize(
    ("mode", "rank", "antialias", "dtype"),
    [(*resize, np.float32) for resize in RESIZES]
    + [(*resize, np.float64) for resize in RESIZES if "nearest" not in resize[0]],
)
def test_resizes_agree(mode, rank, antialias, dtype):
    for shape, layout, options in random_resizes(mode, rank, antialias, 25):
        assert_same(
            lambda nn, x, options=options: nn.functional.interpolate(x, **options),
            layout(normal(*shape, dtype=dtype)),
            atol=2e-5 if dtype == np.float32 else 1e-10,
            note=f"{shape} {layout.__name__} {options}",
        )


@pytest.mark.parametrize(
    ("mode", "rank", "antialias"), [r for r in RESIZES if r[1] == 2 and r[0] != "area"]
)
def test_resized_bytes_are_equal(mode, rank, antialias):
    for shape, layout, options in random_resizes(mode, rank, antialias, 25):
        image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
        assert_same(
            lambda nn, x, options=options: nn.functional.interpolate(x, **options),
            layout(image),
            atol=0,
            grad=False,
            note=f"{shape} {layout.__name__} {options}",
        )


SAMPLINGS = [
    *itertools.product(["bilinear", "nearest"], [(9, 14), (1, 5), (4, 6, 5)]),
    ("bicubic", (9, 14)),
]


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "sizes"), SAMPLINGS)
def test_grid_samples_agree(mode, sizes, padding, align):
    rank = len(sizes)
    for dtype, atol in ((np.float32, 2e-4), (np.float64, 1e-10)):
        assert_same(
            lambda nn, x, grid: nn.functional.grid_sample(x, grid, mode, padding, align),
            normal(2, 19, *sizes, dtype=dtype),
            1.3 * normal(2, *(3, 11, 13)[-rank:], rank, dtype=dtype),
            atol=atol,
        )


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_points_that_are_not_finite_agree_in_images(mode, padding):
    grid = np.array([[[[x, 0] for x in (math.nan, 1e30, -1e30, math.inf)]]], dtype=np.float32)
    assert_same(
        lambda nn, x, grid: nn.functional.grid_sample(x, grid, mode, padding, False),
        normal(1, 1, 2, 2),
        grid,
        grad=False,
    )


IMAGES, VOLUMES = (2, 12, 22, 38), (2, 5, 9, 10, 37)
LAYERS = [
    ("MaxPool3d", (3, 2, 1, 1, True, True), VOLUMES),
    ("MaxPool3d", (2,), VOLUMES),
    ("AvgPool3d", (3, (2, 1, 2), 1, True, False), VOLUMES),
    ("AdaptiveAvgPool3d", ((4, None, 5),), VOLUMES),
    ("AdaptiveAvgPool3d", (1,), VOLUMES),
    ("AdaptiveMaxPool1d", (7, True), (2, 3, 40)),
    ("AdaptiveMaxPool2d", ((5, 19), True), IMAGES),
    ("AdaptiveMaxPool3d", ((4, 11, 5), True), VOLUMES),
    ("FractionalMaxPool2d", ((2, 3), None, 0.7, True), IMAGES),
    ("FractionalMaxPool3d", (2, (5, 1, 20), None, True), VOLUMES),
    ("LPPool2d", (2, 3, 2, True), IMAGES),
    ("LPPool2d", (-math.inf, 3), IMAGES),
    ("LPPool3d", (4, 2), VOLUMES),
    ("Unfold", ((3, 2), (1, 3), (4, 1), (2, 1)), IMAGES),
    ("Unfold", (3, 1, 1, 3), IMAGES),
    ("Fold", ((9, 30), (2, 3), 1, (0, 1), (3, 1)), (2, 12, 90)),
    ("PixelShuffle", (2,), IMAGES),
    ("PixelUnshuffle", (2,), IMAGES),
    ("ChannelShuffle", (3,), IMAGES),
    ("ReflectionPad2d", ((3, 1, -2, 5),), IMAGES),
    ("ReplicationPad2d", ((-3, 50, 2, -5),), IMAGES),
    ("ReplicationPad3d", (2,), VOLUMES),
    ("CircularPad2d", ((4, 0, 1, 3),), IMAGES),
    ("LazyConv2d", (4, 3), IMAGES),
    ("LazyConvTranspose2d", (6, 3, 2, 1, 1, 2), IMAGES),
]


@pytest.mark.parametrize("layout", [np.asarray, channels_last])
@pytest.mark.parametrize(("name", "settings", "shape"), LAYERS)
def test_layers_agree_from_the_same_seed(name, settings, shape, layout):
    assert_same(lambda nn, x: getattr(nn, name)(*settings)(x), layout(normal(*shape)))
    assert repr(getattr(tnn, name)(*settings)) == repr(getattr(torch.nn, name)(*settings))
