import itertools
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import tautograd
import tcore
import tnn
import tnn.functional as F

PADDINGS = ("zeros", "border", "reflection")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def run(function, *arrays, **options):
    return function(*map(tcore.tensor, arrays), **options).numpy()


def keys(x, a):
    x = abs(x)
    far = a * (x**3 - 5 * x**2 + 8 * x - 4)
    return np.where(x < 1, (a + 2) * x**3 - (a + 3) * x**2 + 1, np.where(x < 2, far, 0))


def tent(x):
    return np.maximum(1 - abs(x), 0)


def resize_matrix(old, new, mode, antialias):
    step = old / new
    centres = (np.arange(new)[:, None] + 0.5) * step - 0.5
    if mode.startswith("nearest"):
        return np.eye(old)[(2 * np.arange(new) + (mode != "nearest")) * old // (2 * new)]
    if antialias:
        x = (np.arange(old) - centres) / max(step, 1)
        lanczos = np.sinc(x) * np.sinc(x / 3) * (abs(x) < 3)
        weights = {"bilinear": tent(x), "bicubic": keys(x, -0.5), "lanczos": lanczos}[mode]
        return weights / weights.sum(1, keepdims=True)
    pixels = np.arange(-2, old + 2)
    weights = keys(pixels - centres, -0.75) if mode == "bicubic" else tent(pixels - centres)
    return weights @ np.eye(old)[pixels.clip(0, old - 1)]


MODES = [(mode, False) for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")]
MODES += [(mode, True) for mode in ("bilinear", "bicubic", "lanczos")]


@pytest.mark.parametrize("layout", [tcore.contiguous_format, tcore.channels_last])
@pytest.mark.parametrize(("shape", "size"), [((2, 3, 11, 83), (32, 16)), ((1, 19, 3, 5), (1, 128))])
@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_resizing_is_a_matrix_on_each_side(mode, antialias, shape, size, layout):
    rows, columns = (resize_matrix(shape[2 + i], size[i], mode, antialias) for i in (0, 1))
    image, seed = normal(*shape), normal(*shape[:2], *size)
    for dtype, atol in ((tcore.float64, 1e-12), (tcore.float32, 1e-4)):
        x = tcore.tensor(image, dtype=dtype).contiguous(memory_format=layout).requires_grad_()
        y = F.interpolate(x, size, mode=mode, antialias=antialias)
        y.backward(tcore.tensor(seed, dtype=dtype))
        assert y.is_contiguous(memory_format=layout)
        assert_allclose(y.detach().numpy(), rows @ image @ columns.T, atol=atol)
        assert_allclose(x.grad.numpy(), rows.T @ seed @ columns, atol=atol)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_bytes_are_rounded_and_clamped_after_each_dimension(mode, antialias):
    image = np.random.default_rng(0).integers(0, 256, (1, 3, 11, 83), dtype=np.uint8)
    wide = (image @ resize_matrix(83, 128, mode, antialias).T).round().clip(0, 255)
    expected = (resize_matrix(11, 8, mode, antialias) @ wide).clip(0, 255)
    found = run(F.interpolate, image, size=(8, 128), mode=mode, antialias=antialias)
    assert found.dtype == np.uint8
    assert_allclose(found, expected, atol=1.6)


def test_a_scale_factor_places_the_samples_unless_it_is_recomputed():
    ramp, options = np.arange(5.0)[None, None], {"scale_factor": 0.5, "mode": "linear"}
    assert run(F.interpolate, ramp, **options).tolist() == [[[0.5, 2.5]]]
    assert run(F.interpolate, ramp, **options, recompute_scale_factor=True).tolist() == [
        [[0.75, 3.25]]
    ]
    assert run(F.interpolate, ramp, **options, align_corners=True).tolist() == [[[0, 4]]]


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("sizes", [(5, 7), (3, 4, 5)])
def test_grid_samples_are_tents_over_the_padded_input(sizes, padding, align):
    rank, margin = len(sizes), 8
    image = normal(2, *sizes)
    grid = np.random.default_rng(0).uniform(-2, 2, (150, rank))
    mirror = "reflect" if align else "symmetric"
    mode = {"zeros": "constant", "border": "edge", "reflection": mirror}[padding]
    expected = np.pad(image, [(0, 0)] + [(margin, margin)] * rank, mode)[None].repeat(150, 0)
    for x, size in zip(grid.T, reversed(sizes), strict=True):
        at = (x + 1) * (size - align) / 2 - (0 if align else 0.5)
        weights = tent(np.arange(-margin, size + margin) - at[:, None])
        expected = np.einsum("p...i,pi->p...", expected, weights)
    points = grid.reshape(*[1] * rank, 150, rank)
    found = run(F.grid_sample, image[None], points, padding_mode=padding, align_corners=align)
    assert_allclose(found.reshape(2, 150), expected.T, atol=1e-12)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_an_affine_grid_can_mirror_an_image(mode):
    image, theta = normal(1, 2, 4, 6), tcore.tensor([[[-1, 0, 0], [0, 1, 0]]], dtype=tcore.float64)
    grid = F.affine_grid(theta, image.shape, False).numpy()
    found = run(F.grid_sample, image, grid, mode=mode, align_corners=False)
    assert_allclose(found, image[..., ::-1], atol=1e-12)


def test_a_point_outside_the_image_never_sees_its_infinities():
    image, grid = np.full((1, 1, 2, 2), math.inf), np.full((1, 1, 1, 2), 1e30)
    assert run(F.grid_sample, image, grid, align_corners=False).item() == 0


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    ("mode", "rank"), [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3)]
)
def test_grid_sampling_has_two_derivatives_in_both_arguments(mode, rank, padding):
    arrays = normal(1, 2, *[2] * (rank - 1), 3), normal(*[1] * rank, 3, rank)
    leaves = [tcore.tensor(a, requires_grad=True) for a in arrays]

    def sample(x, grid):
        return F.grid_sample(x, grid, mode, padding, False)

    assert tautograd.gradcheck(sample, leaves)
    assert tautograd.gradgradcheck(sample, leaves)
    plain, recorded = (
        tautograd.grad(sample(*leaves).sum(), leaves, create_graph=keep) for keep in (False, True)
    )
    tcore.testing.assert_close(plain, recorded)


def test_volumes_are_pooled_over_their_windows():
    volume = normal(2, 3, 5, 6, 21)
    windows = sliding_window_view(volume, (2, 3, 2), (2, 3, 4))[:, :, ::2, ::3, ::2]
    axes = (-3, -2, -1)
    assert_array_equal(run(tnn.MaxPool3d((2, 3, 2)), volume), windows.max(axes))
    assert_allclose(run(tnn.AvgPool3d((2, 3, 2)), volume), windows.mean(axes))
    assert_allclose(run(tnn.LPPool3d(2, (2, 3, 2)), volume), np.sqrt((windows**2).sum(axes)))
    halves = np.stack([volume[:, :, :3], volume[:, :, 2:]], 2)
    assert_array_equal(run(tnn.AdaptiveMaxPool3d((2, None, None)), volume), halves.max(3))
    assert_allclose(run(tnn.AdaptiveAvgPool3d((2, None, None)), volume), halves.mean(3))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_unpooling_keeps_only_the_maxima(rank):
    x = tcore.tensor(normal(2, 3, *[5] * rank))
    pooled, indices = getattr(F, f"max_pool{rank}d_with_indices")(x, 2)
    restored = getattr(tnn, f"MaxUnpool{rank}d")(2)(pooled, indices, x.shape)
    assert_array_equal(restored.numpy(), np.where(np.isin(x.numpy(), pooled.numpy()), x.numpy(), 0))


def test_fractional_windows_follow_the_samples():
    ramp = tcore.arange(7.0).expand(1, 2, 2, 7)
    samples = tcore.tensor([[[0.0, 0.0], [0.5, 0.0]]])
    found = F.fractional_max_pool2d(ramp, 2, (1, 4), _random_samples=samples)
    assert found.tolist() == [[[[1, 2, 4, 6]], [[1, 3, 5, 6]]]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
@pytest.mark.parametrize(("dilation", "padding", "stride"), [(1, 0, 1), (2, 3, 1), (1, 1, 3)])
def test_unfold_copies_windows_and_fold_is_its_adjoint(dilation, padding, stride, dtype):
    image = (4 * normal(2, 3, 6, 13)).round().astype(dtype) * (
        1 + 2j if dtype is np.complex64 else 1
    )
    padded = np.pad(image, [(0, 0)] * 2 + [(padding, padding)] * 2)
    windows = sliding_window_view(padded, (dilation + 1, 2 * dilation + 1), (2, 3))
    windows = windows[:, :, ::stride, ::stride, ::dilation, ::dilation]
    expected = windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 18, -1)
    assert_array_equal(run(tnn.Unfold((2, 3), dilation, padding, stride), image), expected)
    seed = expected[::-1, ::-1].copy()
    folded = run(tnn.Fold((6, 13), (2, 3), dilation, padding, stride), seed)
    assert (folded * image).sum() == (seed * expected).sum()


@pytest.mark.parametrize("layout", [tcore.contiguous_format, tcore.channels_last])
def test_shuffles_move_each_element_to_its_place(layout):
    x = tcore.tensor(normal(2, 8, 3, 5)).contiguous(memory_format=layout)
    large = tnn.PixelShuffle(2)(x)
    for i, j in itertools.product((0, 1), repeat=2):
        assert tcore.equal(large[..., i::2, j::2], x[:, 2 * i + j :: 4])
    assert large.is_contiguous(memory_format=layout)
    assert tcore.equal(tnn.PixelUnshuffle(2)(large), x)
    assert tcore.equal(tnn.ChannelShuffle(2)(x), x[:, [0, 4, 1, 5, 2, 6, 3, 7]])


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("Zero", "constant"),
        ("Reflection", "reflect"),
        ("Replication", "edge"),
        ("Circular", "wrap"),
    ],
)
def test_padding_layers_pad_as_numpy_does(kind, mode, rank):
    x, widths = normal(2, 2, *[4] * rank), (1, 3, 2, 0, 1, 1)[: 2 * rank]
    pairs = [(0, 0)] * 2 + list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    assert_array_equal(run(getattr(tnn, f"{kind}Pad{rank}d")(widths), x), np.pad(x, pairs, mode))


def test_a_transposed_convolution_restores_the_size_that_it_is_asked_for():
    layer = tnn.ConvTranspose2d(2, 4, 3, stride=2, padding=1, dilation=2)
    x = tcore.tensor(normal(1, 2, 4, 4)).float()
    longer = layer(x, output_size=(1, 4, 10, 9))
    assert longer.shape == (1, 4, 10, 9)
    tcore.testing.assert_close(longer[:, :, :9], layer(x))


@pytest.mark.parametrize("name", ["Conv1d", "Conv2d", "ConvTranspose2d", "ConvTranspose3d"])
def test_a_lazy_convolution_becomes_the_plain_one_of_the_same_seed(name):
    x = tcore.ones(1, 4, *[3] * int(name[-2]))
    tcore.manual_seed(0)
    plain = getattr(tnn, name)(4, 6, 2, groups=2)
    tcore.manual_seed(0)
    lazy, loaded = (getattr(tnn, f"Lazy{name}")(6, 2, groups=2) for _ in range(2))
    loaded.load_state_dict(plain.state_dict())
    for layer in (lazy, loaded):
        assert tcore.equal(layer(x), plain(x))
        assert repr(layer) == repr(plain)


def test_conv_tbc_slides_over_time():
    x, weight, bias = normal(6, 2, 3), normal(2, 3, 4), normal(4)
    assert_allclose(run(F.conv_tbc, x, weight, bias), x[:-1] @ weight[0] + x[1:] @ weight[1] + bias)


def rotate(x):
    theta = x.new_tensor([[0.8, -0.6, 0.1], [0.6, 0.8, 0]]).expand(len(x), 2, 3)
    return F.grid_sample(x, tcore.affine_grid_generator(theta, x.shape, False), align_corners=False)


LAYERS = {
    "bicubic": (tnn.Upsample((5, 2), mode="bicubic"), (1, 3, 4)),
    "trilinear": (tnn.Upsample(3, mode="trilinear"), (1, 2, 2, 4)),
    "grid": (rotate, (1, 3, 4)),
    "max": (tnn.MaxPool3d(2, 1), (1, 2, 3, 2)),
    "mean": (tnn.AvgPool3d(2, 1, 1), (1, 2, 3, 2)),
    "adaptive max": (tnn.AdaptiveMaxPool2d(2), (1, 3, 4)),
    "adaptive mean": (tnn.AdaptiveAvgPool3d(2), (1, 2, 3, 2)),
    "unfold": (tnn.Unfold(2), (1, 3, 4)),
    "fold": (tnn.Fold(3, 2), (4, 4)),
    "shuffle": (tnn.PixelShuffle(2), (4, 1, 2)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_take_second_derivatives_vmap_meta_and_empty_batches(name):
    layer, shape = LAYERS[name]
    x = tcore.tensor(normal(2, *shape), requires_grad=True)
    assert tautograd.gradcheck(layer, [x])
    assert tautograd.gradgradcheck(layer, [x])

    gradient = tautograd.func.grad(lambda t: layer(t).square().sum())
    many = tcore.tensor(normal(3, 2, *shape))
    expected = tcore.stack([gradient(sample) for sample in many])
    tcore.testing.assert_close(tautograd.func.vmap(gradient)(many), expected)

    assert layer(x.to("meta")).shape == layer(x).shape
    empty = layer(x[:0])
    assert empty.shape == (0, *layer(x).shape[1:])
    assert not tautograd.grad(empty.sum(), x)[0].any()


def test_results_are_the_same_bits_with_any_number_of_threads():
    x = tcore.tensor(normal(2, 20, 50, 60), dtype=tcore.float32, requires_grad=True)
    before, found = tcore.get_num_threads(), []
    try:
        for count in (1, 3):
            tcore.set_num_threads(count)
            y = F.unfold(rotate(F.interpolate(x, (70, 45), mode="bicubic")), 2)
            found.append((y, *tautograd.grad(y, x, y.detach())))
    finally:
        tcore.set_num_threads(before)
    assert all(map(tcore.equal, *found))


IMAGE, GRID = tcore.ones(1, 4, 4, 4), tcore.zeros(1, 2, 2, 2)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: F.interpolate(IMAGE), ValueError, "size=None"),
        (lambda: F.interpolate(IMAGE, (2, 2, 2)), ValueError, r"\(2, 2, 2\)"),
        (lambda: F.interpolate(IMAGE, 2, align_corners=True), ValueError, "nearest"),
        (lambda: F.interpolate(IMAGE, 2, mode="linear"), NotImplementedError, "bilinear"),
        (lambda: F.interpolate(IMAGE, 2, mode="lanczos"), ValueError, "antialias=True"),
        (lambda: F.interpolate(IMAGE, 0), RuntimeError, "positive"),
        (lambda: F.interpolate(IMAGE, scale_factor=math.nan), RuntimeError, "nan"),
        (lambda: F.interpolate(IMAGE.long(), 2), NotImplementedError, "int64"),
        (lambda: F.grid_sample(IMAGE, GRID, "cubic"), ValueError, "bicubic"),
        (lambda: F.grid_sample(IMAGE, GRID[..., :1], align_corners=True), RuntimeError, "last"),
        (lambda: F.grid_sample(IMAGE, GRID.double(), align_corners=True), RuntimeError, "float64"),
        (lambda: F.affine_grid(tcore.ones(1, 3, 3), IMAGE.shape, True), ValueError, "2, 3"),
        (lambda: F.unfold(IMAGE, 5), RuntimeError, "does not fit"),
        (lambda: F.fold(IMAGE[0], 4, 2), RuntimeError, "9 windows"),
        (lambda: F.pixel_shuffle(IMAGE, 3), RuntimeError, "4 channels"),
        (lambda: F.channel_shuffle(IMAGE, 0), RuntimeError, "positive"),
        (lambda: F.max_unpool2d(IMAGE, IMAGE.long() + 63, 2), RuntimeError, "64"),
        (lambda: F.max_unpool2d(IMAGE, IMAGE.long(), 2, output_size=(8, 10)), ValueError, "10"),
        (lambda: F.fractional_max_pool2d(IMAGE, 2, 4), RuntimeError, r"room for \(3, 3\)"),
        (lambda: tnn.FractionalMaxPool2d(2, output_ratio=1.5), ValueError, "1.5"),
        (lambda: tnn.ConvTranspose2d(4, 1, 2, 2)(IMAGE, (8, 10)), ValueError, r"to \(9, 9\)"),
        (lambda: tnn.ConvTranspose1d(1, 1, 1, padding_mode="reflect"), ValueError, "zeros"),
        (lambda: tnn.LazyConv2d(3, 1, groups=3)(IMAGE), ValueError, "in_channels=4"),
    ],
)
def test_bad_input_raises_with_its_values(call, error, text):
    with pytest.raises(error, match=text):
        call()
