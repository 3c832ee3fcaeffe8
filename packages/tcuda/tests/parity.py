"""Comparing a function on the GPU with the same function on the CPU."""

import numpy as np
import pytest
from device_under_test import covers_all_dtypes

import tcore

FLOATS = ("float32", "bfloat16", "float64", "float16")
INEXACT = (*FLOATS, "complex64", "complex128")
REALS = ("float32", "int64", *FLOATS[1:], "int32", "uint8", "int8", "int16", "bool")
EVERY = (*REALS, "complex64", "complex128")
# Of the largest element. The two devices add in different orders, and halves round at other steps.
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-11}
TOLERANCES |= {"complex64": 2e-5, "complex128": 1e-11}


def for_dtypes(*names):
    """Each dtype compiles its own kernels, so a quick run on the simulator takes the first two."""
    chosen = names if covers_all_dtypes() else names[:2]
    return pytest.mark.parametrize("dtype", [getattr(tcore, n) for n in chosen], ids=chosen)


def sample(*shape, dtype=tcore.float32, seed=0):
    """A CPU tensor of standard normals, or of small integers."""
    random = np.random.default_rng([seed, *shape])
    if dtype.is_complex:
        values = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    elif dtype.is_floating_point:
        values = random.standard_normal(shape)
    else:
        values = random.integers(-5 * dtype.is_signed, 2 if dtype == tcore.bool else 6, shape)
    return tcore.tensor(np.asarray(values)).to(dtype)


def indices(high, *shape, seed=1):
    return tcore.tensor(np.asarray(np.random.default_rng(seed).integers(0, high, shape)))


def with_gaps(tensor):
    """The same values, with the dimensions reversed in memory, gaps and an odd offset."""
    order = list(reversed(range(tensor.ndim)))
    wide = tensor.new_zeros(*tensor.permute(order).shape, 2)
    return wide[..., 1].permute(order).copy_(tensor)


def leaves(nest):
    if isinstance(nest, dict):
        nest = list(nest.values())
    return [x for item in nest for x in leaves(item)] if isinstance(nest, (list, tuple)) else [nest]


def moved(nest, device, needs_grad=False):
    """A copy on that device, with the same strides and offsets."""
    if isinstance(nest, dict):
        return {key: moved(value, device, needs_grad) for key, value in nest.items()}
    if isinstance(nest, (list, tuple)):
        return type(nest)(moved(item, device, needs_grad) for item in nest)
    if not isinstance(nest, tcore.Tensor):
        return nest
    size = nest.untyped_storage().nbytes() // nest.itemsize
    memory = nest.detach().as_strided([size], [1], 0).to(device, copy=True)
    copy = memory.as_strided(nest.shape, nest.stride(), nest.storage_offset()).detach()
    return copy.requires_grad_(needs_grad and (copy.is_floating_point() or copy.is_complex()))


def assert_alike(on_gpu, on_cpu, dtypes=()):
    """Compare two nests. Results computed from coarser `dtypes` are held to their tolerance."""
    for actual, expected in zip(leaves(on_gpu), leaves(on_cpu), strict=True):
        if not isinstance(expected, tcore.Tensor):
            assert actual == expected
            continue
        assert actual.is_cuda
        actual, expected = actual.detach().cpu(), expected.detach()
        if not (expected.is_floating_point() or expected.is_complex()):
            tcore.testing.assert_close(actual, expected)
            continue
        names = [str(dtype).rpartition(".")[2] for dtype in (expected.dtype, *dtypes)]
        tolerance = max(TOLERANCES.get(name, 0) for name in names)
        sizes = expected.abs().double().nan_to_num(0, 0, 0)
        floor = tolerance * (sizes.max().item() if sizes.numel() else 0)
        tcore.testing.assert_close(actual, expected, rtol=tolerance, atol=floor, equal_nan=True)


def check(function, *arguments, grad=False, **keywords):
    """Compare the results, the arguments afterwards and, with `grad`, the gradients."""
    outcomes = []
    for device in ("cuda", "cpu"):
        given, named = moved(arguments, device, grad), moved(keywords, device, grad)
        results = function(*given, **named)
        tensors = [x for x in leaves([given, named]) if isinstance(x, tcore.Tensor)]
        if grad:
            roots = [x for x in leaves(results) if getattr(x, "requires_grad", False)]
            seeds = [sample(*x.shape, dtype=x.dtype, seed=9).to(device) for x in roots]
            assert roots, "no result has a gradient"
            for root, seed in zip(roots, seeds, strict=True):
                root.backward(seed, retain_graph=True)
        outcomes.append([results, tensors, [x.grad for x in tensors]])
    assert_alike(*outcomes, dtypes={x.dtype for x in tensors})
