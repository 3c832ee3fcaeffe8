"""Sparse tensors in the COO, CSR and CSC layouts, and the ops whose gradients stay sparse."""

# Importing a module of rules registers them.
# ruff: noqa: F401

import functools as _functools

import tcore as _tcore
from tcore.sparse import _arithmetic, _construction, _conversion, _text
from tcore.sparse._construction import check_sparse_tensor_invariants
from tcore.sparse._products import addmm, mm, sampled_addmm
from tcore.sparse._reductions import log_softmax, softmax, sum
from tcore.sparse._tensor import SparseTensor

spmm = dsmm = _tcore.mm  # the older names, which `tcore` offers

BFloat16Tensor = _functools.partial(_construction.legacy, _tcore.bfloat16)
ByteTensor = _functools.partial(_construction.legacy, _tcore.uint8)
CharTensor = _functools.partial(_construction.legacy, _tcore.int8)
DoubleTensor = _functools.partial(_construction.legacy, _tcore.float64)
FloatTensor = _functools.partial(_construction.legacy, _tcore.float32)
HalfTensor = _functools.partial(_construction.legacy, _tcore.float16)
IntTensor = _functools.partial(_construction.legacy, _tcore.int32)
LongTensor = _functools.partial(_construction.legacy, _tcore.int64)
ShortTensor = _functools.partial(_construction.legacy, _tcore.int16)

__all__ = [
    "SparseTensor",
    "addmm",
    "check_sparse_tensor_invariants",
    "log_softmax",
    "mm",
    "sampled_addmm",
    "softmax",
    "sum",
]
