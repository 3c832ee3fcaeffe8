"""Making sparse tensors from their parts, which are always checked."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import tcore
from tcore import Tensor, sparse_coo, sparse_csc, sparse_csr
from tcore._device import DeviceLike
from tcore.overrides import composite
from tcore.sparse._conversion import attach
from tcore.sparse._pattern import Pattern, is_increasing, keys_of
from tcore.sparse._tensor import wrap


class check_sparse_tensor_invariants:
    """A block, or a decorator, in which compressed indices must be sorted and distinct.

    Shapes, offsets and the range of indices are checked in any case.
    """

    _enabled = False

    def __init__(self, enable: bool = True) -> None:
        self._wanted = enable
        self._before: list[bool] = []

    @staticmethod
    def is_enabled() -> bool:
        return check_sparse_tensor_invariants._enabled

    @staticmethod
    def enable() -> None:
        check_sparse_tensor_invariants._enabled = True

    @staticmethod
    def disable() -> None:
        check_sparse_tensor_invariants._enabled = False

    def __enter__(self) -> Self:
        self._before.append(self.is_enabled())
        check_sparse_tensor_invariants._enabled = self._wanted
        return self

    def __exit__(self, *exception: object) -> None:
        check_sparse_tensor_invariants._enabled = self._before.pop()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return checked


def assemble(places: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    """A COO tensor from coordinates that are known to be in range."""
    return attach(Pattern.of(places, shape), values)


def _check_range(indices: Tensor, size: int, dim: int) -> None:
    if indices.numel() and not indices.is_meta:
        for index in map(int, indices.aminmax()):
            if not 0 <= index < size:
                raise RuntimeError(
                    f"index {index} is out of range for dimension {dim} of size {size}"
                )


def _check_values(values: Tensor, nnz: int, shape: Sequence[int], sparse_dim: int) -> None:
    expected = [nnz, *shape[sparse_dim:]]
    if min(shape, default=0) < 0 or len(shape) < sparse_dim or list(values.shape) != expected:
        raise RuntimeError(
            f"{nnz} entries in {sparse_dim} sparse dimensions, with values of shape"
            f" {list(values.shape)}, do not fit the size {list(shape)}"
        )


def _extent(indices: Tensor) -> int:
    return max(int(indices.max()) + 1, 0) if indices.numel() else 0


def coo_pattern(
    places: Tensor, values: Tensor, size: Sequence[int] | None, coalesced: bool | None
) -> Pattern:
    if places.ndim != 2 or places.dtype is not tcore.int64:
        raise RuntimeError(
            "the indices must be an int64 matrix with a row per sparse dimension, not"
            f" {places.dtype} {list(places.shape)}"
        )
    shape = (*map(_extent, places), *values.shape[1:]) if size is None else tuple(tcore.Size(size))
    _check_values(values, places.shape[1], shape, len(places))
    for dim, row in enumerate(places):
        _check_range(row, shape[dim], dim)
    if coalesced and not is_increasing(keys_of(places, shape)):
        raise RuntimeError("is_coalesced is set, but the indices are unsorted or repeated")
    return Pattern.of(places, shape, places.shape[1] < 2 if coalesced is None else bool(coalesced))


def compressed_pattern(
    layout: tcore.layout, offsets: Tensor, minor: Tensor, values: Tensor, size: Sequence[int] | None
) -> Pattern:
    if layout in (tcore.sparse_bsr, tcore.sparse_bsc) or offsets.ndim > 1:
        raise NotImplementedError("batches and blocks of compressed matrices are not implemented")
    if layout not in (sparse_csr, sparse_csc):
        raise RuntimeError(f"expected a compressed layout, not {layout}")
    if offsets.dtype is not minor.dtype or minor.dtype not in (tcore.int32, tcore.int64):
        raise RuntimeError(
            f"the indices must be both int32 or both int64, not {offsets.dtype} and {minor.dtype}"
        )
    if (offsets.ndim, minor.ndim) != (1, 1) or not len(offsets):
        raise RuntimeError("the indices must be vectors, with at least one offset")
    major = int(layout is sparse_csc)
    if size is None:
        sides = len(offsets) - 1, _extent(minor)
        size = *(sides[::-1] if major else sides), *values.shape[1:]
    shape = tuple(tcore.Size(size))
    _check_values(values, len(minor), shape, 2)
    if len(offsets) != shape[major] + 1:
        raise RuntimeError(
            f"size {list(shape)} needs {shape[major] + 1} offsets, not {len(offsets)}"
        )
    pattern = Pattern(layout, shape, (offsets, minor), True)
    if offsets.is_meta:
        return pattern
    if offsets[0] != 0 or offsets[-1] != len(minor) or (offsets[1:] < offsets[:-1]).any():
        raise RuntimeError(f"the offsets must rise from 0 to the number of entries, {len(minor)}")
    _check_range(minor, shape[1 - major], 1 - major)
    rises = tcore.ones(len(minor) + 1, dtype=tcore.bool, device=minor.device)
    rises[1:-1] = minor[1:] > minor[:-1]
    return pattern._replace(coalesced=bool(rises.index_fill_(0, offsets.long(), True).all()))


def _as_indices(data: Any, device: tcore.device) -> Tensor:
    indices = tcore.as_tensor(data, device=device)
    return indices if indices.numel() or isinstance(data, Tensor) else indices.long()


def _finish(pattern: Pattern, values: Tensor, pin_memory: bool, requires_grad: bool) -> Tensor:
    if pin_memory:
        pattern = pattern._replace(indices=tuple(part.pin_memory() for part in pattern.indices))
        values = values.pin_memory()
    made = attach(pattern, values)
    return made.requires_grad_() if requires_grad else made


@composite
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: tcore.dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A tensor with `values[k]` at the coordinates `indices[:, k]`. Entries at one place add up.

    It shares the memory of both. Given only a size, it has no entries.

    >>> tcore.sparse_coo_tensor([[0, 1, 1], [1, 0, 0]], [1, 2, 3], (2, 2)).to_dense().tolist()
    [[0, 1], [5, 0]]
    """
    if values is None:
        if (indices is None) == (size is None):
            raise TypeError("expected indices and values, or only a size")
        size = tcore.Size(indices if size is None else size)
        indices, values, is_coalesced = tcore.empty(len(size), 0), [], True
    values = tcore.as_tensor(values, dtype=dtype, device=device)
    places = tcore.as_tensor(indices, dtype=tcore.int64, device=values.device)
    values = values if values.ndim else values.view(1)
    pattern = coo_pattern(places, values, size, is_coalesced)
    return _finish(pattern, values, pin_memory, requires_grad)


@composite
def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: tcore.dtype | None = None,
    layout: tcore.layout = tcore.strided,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """`sparse_csr_tensor` or `sparse_csc_tensor`, as `layout` says."""
    values = tcore.as_tensor(values, dtype=dtype, device=device)
    offsets, minor = (_as_indices(x, values.device) for x in (compressed_indices, plain_indices))
    pattern = compressed_pattern(layout, offsets, minor, values, size)
    if check_invariants is None:
        check_invariants = check_sparse_tensor_invariants.is_enabled()
    if check_invariants and not pattern.coalesced:
        raise RuntimeError("the indices within a row or column are unsorted or repeated")
    return _finish(pattern, values, pin_memory, requires_grad)


@composite
def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """A matrix whose row `i` has the entries from `crow_indices[i]` up to `crow_indices[i + 1]`.

    >>> tcore.sparse_csr_tensor([0, 1, 3], [1, 0, 1], [1, 2, 3]).to_dense().tolist()
    [[0, 1], [2, 3]]
    """
    parts = crow_indices, col_indices, values
    return sparse_compressed_tensor(*parts, size, **_with_layout(options, sparse_csr))


@composite
def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """`sparse_csr_tensor` with the parts of rows and columns exchanged.

    >>> tcore.sparse_csc_tensor([0, 1, 3], [1, 0, 1], [1, 2, 3]).to_dense().tolist()
    [[0, 2], [1, 3]]
    """
    parts = ccol_indices, row_indices, values
    return sparse_compressed_tensor(*parts, size, **_with_layout(options, sparse_csc))


def _with_layout(options: dict[str, Any], layout: tcore.layout) -> dict[str, Any]:
    if options.get("layout") not in (None, layout):
        raise RuntimeError(f"the layout must be {layout}, not {options['layout']}")
    return {**options, "layout": layout}


def legacy(dtype: tcore.dtype, *args: Any, device: DeviceLike | None = None) -> Tensor:
    """The older constructors, which take sizes, or indices and values and perhaps a size."""
    if all(isinstance(size, int) for size in args):
        args = (args or (0,),)
    return sparse_coo_tensor(*args, dtype=dtype, device=device)


def rebuild(
    layout: tcore.layout,
    shape: tuple[int, ...],
    indices: tuple[Tensor, ...],
    coalesced: bool,
    values: Tensor,
    requires_grad: bool,
) -> Tensor:
    """Pickles name this function, so its signature is frozen."""
    if layout is sparse_coo:
        pattern = coo_pattern(indices[0], values, shape, coalesced)
    else:
        pattern = compressed_pattern(layout, indices[0], indices[1], values, shape)
    return wrap(pattern.to(values.device), values).requires_grad_(requires_grad)
