"""Tensors with PyTorch's API and numerics."""

# Ops shadow builtins here (`abs`, `max`, `float`), so this module only gathers names.
# ruff: noqa: F401, F403
# mypy: implicit-reexport

import importlib as _importlib
import typing as _typing
from math import e, inf, nan, pi

from tcore import _C, _device, _dtype, _reducer_hook
from tcore._C import (
    Generator,
    Size,
    can_cast,
    default_generator,
    get_default_dtype,
    get_num_threads,
    is_grad_enabled,
    is_inference_mode_enabled,
    promote_types,
    result_type,
    set_default_dtype,
    set_flush_denormal,
    set_num_threads,
)
from tcore._construction import as_tensor, asarray, from_numpy, frombuffer, tensor
from tcore._device import device, get_default_device, parse_to, set_default_device
from tcore._dtype import (
    bfloat16,
    channels_last,
    channels_last_3d,
    complex32,
    complex64,
    complex128,
    contiguous_format,
    dtype,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    layout,
    memory_format,
    preserve_format,
    sparse_bsc,
    sparse_bsr,
    sparse_coo,
    sparse_csc,
    sparse_csr,
    strided,
    uint8,
    uint16,
    uint32,
    uint64,
)
from tcore._functions import *
from tcore._queries import (
    get_device,
    is_complex,
    is_distributed,
    is_floating_point,
    is_inference,
    is_signed,
    is_tensor,
    numel,
)
from tcore._switches import (
    are_deterministic_algorithms_enabled,
    get_deterministic_debug_mode,
    get_float32_matmul_precision,
    get_num_interop_threads,
    is_deterministic_algorithms_warn_only_enabled,
    is_warn_always_enabled,
    set_deterministic_debug_mode,
    set_float32_matmul_precision,
    set_num_interop_threads,
    set_warn_always,
    use_deterministic_algorithms,
)
from tcore._tensor import Tensor, detach_, swap_tensors
from tcore._variadic import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    block_diag,
    broadcast_shapes,
    broadcast_tensors,
    cartesian_prod,
    chain_matmul,
    einsum,
    meshgrid,
    tensordot,
)
from tcore.amp.autocast_mode import autocast
from tcore.amp.state import *
from tcore.dlpack import from_dlpack, to_dlpack
from tcore.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from tcore.parameter import Buffer, Parameter
from tcore.random import get_rng_state, initial_seed, manual_seed, seed, set_rng_state
from tcore.storage import TypedStorage, UntypedStorage, from_file, is_storage

_C.register_constants(_dtype.DTYPES, _dtype.MEMORY_FORMATS, _device.DEVICES, strided)
_C.register_classes(Tensor, Parameter)
_reducer_hook.install()

__version__ = "1!0.1.0"

bool = _dtype.bool_
short, int, long = int16, int32, int64
half, float, double = float16, float32, float64
chalf, cfloat, cdouble = complex32, complex64, complex128
legacy_contiguous_format = contiguous_format
newaxis = None

# Loaded on first use: the module that holds a name, or None for a module of that name.
_LAZY = {
    "finfo": "_type_info",
    "iinfo": "_type_info",
    "set_printoptions": "_printing",
    "lobpcg": "_lobpcg",
    "get_include": "_headers",
    **dict.fromkeys(["Event", "OutOfMemoryError", "Stream"], "accelerator"),
    **dict.fromkeys(["distributed", "fusion", "futures", "spans"]),
    "library": None,
    "sharing": None,
    "sparse": None,
    **dict.fromkeys(["dsmm", "spmm"], "sparse"),
    **{f"sparse_{x}_tensor": "sparse._construction" for x in ("compressed", "coo", "csc", "csr")},
    "testing": None,
    **dict.fromkeys(["masked", "profiler", "pytree", "types"]),
    "serialization": None,
    **dict.fromkeys(["load", "save"], "serialization"),
    **dict.fromkeys(["amp", "cpu"]),
    **dict.fromkeys(["set_default_tensor_type", "typename", *_dtype.OLD_CLASS_NAMES], "_legacy"),
    "_legacy": None,
    **dict.fromkeys(["fft", "signal"]),
    **dict.fromkeys(["accelerator", "backends", "cuda", "linalg", "special", "version"]),
    **dict.fromkeys(["modes", "ops", "return_types", "_numpy_exchange", "_pickling", "_printing"]),
}

if _typing.TYPE_CHECKING:
    from tcore import (
        _legacy,
        _numpy_exchange,
        _pickling,
        _printing,
        accelerator,
        amp,
        backends,
        cpu,
        cuda,
        distributed,
        fft,
        fusion,
        futures,
        library,
        linalg,
        masked,
        modes,
        ops,
        profiler,
        pytree,
        return_types,
        serialization,
        sharing,
        signal,
        spans,
        sparse,
        special,
        storage,
        testing,
        types,
        version,
    )
    from tcore._headers import get_include
    from tcore._legacy import set_default_tensor_type, typename
    from tcore._lobpcg import lobpcg
    from tcore._printing import set_printoptions
    from tcore._type_info import finfo, iinfo
    from tcore.accelerator import Event, OutOfMemoryError, Stream
    from tcore.serialization import load, save
    from tcore.sparse._construction import (
        sparse_compressed_tensor,
        sparse_coo_tensor,
        sparse_csc_tensor,
        sparse_csr_tensor,
    )
else:

    def __getattr__(name):
        if name.startswith("_foreach_"):
            globals().update(functions := _importlib.import_module("tcore._foreach").FUNCTIONS)
            if name in functions:
                return functions[name]
        if name not in _LAZY:
            raise AttributeError(f"module 'tcore' has no attribute {name!r}")
        module = _importlib.import_module(f"tcore.{_LAZY[name] or name}")
        found = globals()[name] = getattr(module, name) if _LAZY[name] else module
        return found

    def __dir__():
        return sorted({*globals(), *_LAZY})
