"""Convolutions: by cuDNN on a GPU, and by the plain kernels on the simulator or without cuDNN."""

import pytest
from device_under_test import has_libraries, is_simulated
from parity import FLOATS, INEXACT, assert_alike, check, for_dtypes, sample, with_gaps

import tcore
import tcuda
from tcore.backends import cudnn

# The shapes of the input and the weight, and the settings.
CASES = {
    "1d": ((3, 4, 11), (6, 4, 3), {"stride": 2, "padding": 1}),
    "2d": ((2, 8, 9, 7), (16, 8, 3, 3), {"padding": 1}),
    "uneven": (
        (2, 3, 11, 9),
        (5, 3, 2, 3),
        {"stride": (3, 1), "padding": (2, 0), "dilation": (1, 2)},
    ),
    "3d": ((2, 4, 5, 6, 4), (6, 2, 2, 3, 1), {"groups": 2, "stride": (1, 2, 1), "padding": 1}),
    "pointwise": ((2, 40, 3, 3), (8, 40, 1, 1), {}),
    "one channel": ((2, 1, 6, 6), (4, 1, 3, 3), {}),
    "one position": ((1, 4, 3, 3), (4, 4, 3, 3), {}),
    "grouped": ((2, 12, 5, 5), (6, 4, 3, 3), {"groups": 3}),
    "depthwise": ((2, 4, 23, 25), (4, 1, 3, 3), {"groups": 4, "padding": 1}),
    "multiplied": (
        (2, 3, 9, 8),
        (6, 1, 2, 3),
        {"groups": 3, "stride": (2, 3), "padding": (1, 2), "dilation": 2},
    ),
    "depthwise 1d": ((2, 3, 9), (3, 1, 4), {"groups": 3, "stride": 2}),
}


@pytest.fixture(autouse=True)
def _without_tf32(monkeypatch):
    monkeypatch.setattr(cudnn, "allow_tf32", False)


def operands(case, dtype=tcore.float32):
    x, weight, _ = CASES[case]
    return sample(*x, dtype=dtype), sample(*weight, dtype=dtype), sample(weight[0], dtype=dtype)


def convolve(case):
    x, _, settings = CASES[case]
    return lambda *given: getattr(tcore, f"conv{len(x) - 2}d")(*given, **settings)


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def calls_made(function, *arguments, **keywords):
    before = tcuda.library_calls()["cudnn"]
    check(function, *arguments, **keywords)
    return tcuda.library_calls()["cudnn"] - before


@for_dtypes(*INEXACT)
@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_convolution_and_its_gradients(case, dtype, enabled, monkeypatch):
    monkeypatch.setattr(cudnn, "enabled", enabled)
    check(convolve(case), *operands(case, dtype), grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("layout", [channels_last, with_gaps])
@pytest.mark.parametrize("case", CASES)
def test_operands_may_have_any_strides(case, layout, dtype):
    x, weight, bias = operands(case, dtype)
    check(convolve(case), layout(x), layout(weight), with_gaps(bias), grad=True)
    check(convolve(case), layout(x), weight, grad=True)


@for_dtypes("float32", "complex64", *FLOATS[1:], "complex128")
@pytest.mark.parametrize("layout", [tcore.clone, channels_last])
@pytest.mark.parametrize("case", CASES)
def test_transposed_convolution(case, layout, dtype):
    x, weight, _ = operands(case, dtype)
    y, settings = convolve(case)(x, weight), CASES[case][2]
    function = getattr(tcore, f"conv_transpose{x.ndim - 2}d")
    check(function, layout(y), weight, sample(x.shape[1], dtype=dtype), grad=True, **settings)


@pytest.mark.filterwarnings("ignore:cuDNN refused")
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("settings", [{"stride": 3}, {"dilation": 3}])
def test_output_padding(settings, groups):
    given = sample(2, 2, 4, 5), sample(2, 1, 3, 3), sample(groups)
    check(
        tcore.conv_transpose2d, *given, output_padding=(2, 1), groups=groups, grad=True, **settings
    )


def test_depthwise_with_five_taps():
    check(
        tcore.conv2d,
        sample(2, 3, 9, 8),
        sample(3, 1, 5, 5),
        groups=3,
        stride=2,
        padding=2,
        grad=True,
    )


@for_dtypes("int64", "int8", "int32", "uint8", "int16")
@pytest.mark.parametrize("case", ["uneven", "multiplied"])
def test_integers(case, dtype):
    check(convolve(case), *operands(case, dtype))


@for_dtypes("float32", "complex64")
@pytest.mark.parametrize("transposed", [False, True])
def test_each_gradient_alone(dtype, transposed):
    x, weight = sample(2, 4, 6, 5, dtype=dtype), sample(4, 2, 3, 2, dtype=dtype)
    settings = [2], [1], [1], transposed, [0], 2
    grad = tcore.convolution(x, weight, None, *settings)
    check(tcore.ops.convolution_input_backward, grad, weight, x.shape, *settings, grad=True)
    check(tcore.ops.convolution_weight_backward, grad, x, weight.shape, *settings, grad=True)
    for mask in ([True, False, False], [False, True, True]):
        repeated = grad[:1].expand(grad.shape)
        check(tcore.ops.convolution_backward, repeated, x, weight, None, *settings, mask)


def test_an_empty_batch_gives_gradients_of_zero():
    check(tcore.conv2d, sample(0, 3, 5, 5), sample(4, 3, 3, 3), sample(4), grad=True)


def test_an_unaligned_input():
    check(tcore.conv2d, sample(1 + 8 * 36)[1:].view(1, 8, 6, 6), sample(8, 8, 3, 3), grad=True)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("layout", [tcore.clone, channels_last])
@pytest.mark.parametrize("case", ["1d", "2d", "3d", "grouped"])
def test_cudnn_runs_wherever_it_is(case, layout, dtype):
    x, weight, bias = operands(case, dtype)
    calls = calls_made(convolve(case), layout(x), weight, bias, grad=True)
    assert calls == (3 if has_libraries() else 0)


@pytest.mark.parametrize("flag", ["enabled", "benchmark", "deterministic"])
def test_flags(flag, monkeypatch):
    monkeypatch.setattr(cudnn, flag, not getattr(cudnn, flag))
    calls = calls_made(convolve("2d"), *operands("2d"), grad=True)
    assert calls == (3 if has_libraries() and flag != "enabled" else 0)


def test_deterministic_gradients_repeat_exactly(monkeypatch):
    monkeypatch.setattr(cudnn, "deterministic", True)
    x, weight = sample(8, 8, 12, 12).cuda(), sample(8, 8, 3, 3).cuda()
    settings = None, [1], [1], [1], False, [0], 1, [True] * 3
    first, second = (tcore.ops.convolution_backward(x, x, weight, *settings) for _ in range(2))
    assert all(tcore.equal(a.cpu(), b.cpu()) for a, b in zip(first, second, strict=True))


def test_a_pinned_algorithm_runs_or_raises():
    with cudnn.algorithms(forward="implicit_gemm", backward_data="1", backward_filter="1"):
        if not has_libraries():
            with pytest.raises(RuntimeError, match="pinned"):
                check(convolve("2d"), *operands("2d"))
        else:
            assert calls_made(convolve("2d"), *operands("2d"), grad=True) == 3
    with cudnn.algorithms(forward="fft"), pytest.raises(RuntimeError, match="pinned"):
        check(convolve("uneven"), *operands("uneven"))  # an FFT takes no stride or dilation
    check(convolve("uneven"), *operands("uneven"))


def test_the_version_is_that_of_a_usable_library():
    assert cudnn.is_available() == (not is_simulated())
    assert cudnn.version() is None if is_simulated() else cudnn.version() >= 91900


def test_a_batch_whose_patches_are_too_many_to_hold_at_once(monkeypatch):
    monkeypatch.setattr(cudnn, "enabled", False)
    side = 12 if is_simulated() else 160  # on a GPU, 100 MB of patches for each image
    x, weight = (sample(*s, dtype=tcore.float64) for s in [(5, 20, side, side), (2, 20, 5, 5)])
    check(tcore.conv2d, x, weight, padding=2, grad=True)


@pytest.mark.needs_caching
def test_a_convolution_and_a_product_replay_in_a_graph():
    x, weight, bias = operands("2d")
    matrix = sample(24, 16 * 9 * 7)

    def layers(x, weight, bias, matrix):
        return tcore.ops.linear(convolve("2d")(x, weight, bias).flatten(1), matrix, matrix[:, 0])

    given = [tensor.cuda() for tensor in (-x, weight, bias, matrix)]
    layers(*given)
    graph = tcuda.CUDAGraph()
    with tcuda.graph(graph):
        result = layers(*given)
    given[0].copy_(x)
    graph.replay()
    assert_alike(result, layers(x, weight, bias, matrix))
