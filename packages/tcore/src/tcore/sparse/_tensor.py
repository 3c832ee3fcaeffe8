"""The class of sparse tensors: a wrapper round a pattern and a dense tensor of values."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeVar

import tcore
from tcore import _C, Tensor, sparse_coo, sparse_csc, sparse_csr
from tcore._override_dispatch import name_error
from tcore.overrides import DisableTorchFunctionSubclass
from tcore.sparse._pattern import Pattern

Rule = TypeVar("Rule", bound=Callable[..., Any])

# Rules for primitive ops, which run below autograd, so the schema gives their gradients.
KERNELS: dict[str, Callable[..., Any]] = {}
# Rules for public calls, made of differentiable steps. One may return NotImplemented.
FUNCTIONS: dict[str, Callable[..., Any]] = {}


def rule(*names: str, public: bool = False) -> Callable[[Rule], Rule]:
    """Register a kernel, which with `public` also takes the call above autograd."""

    def register(function: Rule) -> Rule:
        for table in (KERNELS, FUNCTIONS) if public else (KERNELS,):
            table.update(dict.fromkeys(names, function))
        return function

    return register


def unsupported(name: str, case: str = "sparse tensors") -> NoReturn:
    raise NotImplementedError(f"{name}: not implemented for {case}; call to_dense() first")


@dataclasses.dataclass
class Contents:
    """What a tensor shares with its detached aliases. `values` never requires a gradient."""

    pattern: Pattern
    values: Tensor
    outline: Tensor  # on the meta device: the shape, the dtype and the count of writes


def _refused(name: str) -> Any:
    return lambda self, *args, **kwargs: unsupported(name)


class SparseTensor(Tensor):
    """A tensor that stores only some entries. `sparse_coo_tensor` and its kin make one."""

    __module__ = "tcore.sparse"
    _contents: Contents

    @classmethod
    def _of(cls, contents: Contents) -> Self:
        made = _C.make_wrapper(cls, contents.outline, contents.values.device)
        made._contents = contents
        return made

    @property
    def _pattern(self) -> Pattern:
        return self._contents.pattern

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if hasattr(func, "__wrapped__"):  # written in Python: the calls that it makes come here
            return func.__wrapped__(*args, **kwargs)
        name, home = getattr(func, "__name__", ""), getattr(func, "__module__", "tcore")
        own = FUNCTIONS.get(name if home in ("tcore", "tcore.ops") else f"{home}.{name}")
        try:
            result = own(*args, **kwargs) if own and "out" not in kwargs else NotImplemented
            if result is not NotImplemented:
                return result
            with DisableTorchFunctionSubclass():
                return func(*args, **kwargs)
        except (IndexError, RuntimeError) as error:
            if not name.startswith("__"):
                name_error(error, name)
            raise

    @classmethod
    def __torch_dispatch__(
        cls,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        name, kwargs = func.__name__.partition(".")[0], kwargs or {}
        if name not in KERNELS:
            unsupported(name)
        if "out" in kwargs:
            unsupported(name, "sparse tensors with out=")
        with tcore.no_grad():
            return KERNELS[name](*args, **kwargs)

    # What it is

    @property
    def layout(self) -> tcore.layout:
        return self._pattern.layout

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        return self.layout is sparse_coo

    @property
    def is_sparse_csr(self) -> bool:  # type: ignore[override]
        return self.layout is sparse_csr

    def sparse_dim(self) -> int:
        return self._pattern.sparse_dim

    def dense_dim(self) -> int:
        return self.ndim - self.sparse_dim()

    def _nnz(self) -> int:
        return self._pattern.nnz

    def is_contiguous(self, *args: Any, **kwargs: Any) -> bool:
        return False

    def type(self, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if dtype is None:
            home, _, name = self._contents.values.type().rpartition(".")
            return f"{home}.sparse.{name}"
        return super().type(dtype, *args, **kwargs)

    # Its parts

    def _index(self, name: str, layout: tcore.layout, position: int = 0) -> Tensor:
        if self.layout is not layout:
            raise RuntimeError(f"{name}: expected a {layout} tensor, not a {self.layout} one")
        return self._pattern.indices[position]

    def _require_coalesced(self, name: str) -> None:
        if self.is_sparse and not self._pattern.coalesced:
            raise RuntimeError(f"{name}: the tensor is uncoalesced; call coalesce() first")

    def _indices(self) -> Tensor:
        return self._index("_indices", sparse_coo)

    def indices(self) -> Tensor:
        self._require_coalesced("indices")
        return self._index("indices", sparse_coo)

    def crow_indices(self) -> Tensor:
        return self._index("crow_indices", sparse_csr)

    def col_indices(self) -> Tensor:
        return self._index("col_indices", sparse_csr, 1)

    def ccol_indices(self) -> Tensor:
        return self._index("ccol_indices", sparse_csc)

    def row_indices(self) -> Tensor:
        return self._index("row_indices", sparse_csc, 1)

    def _values(self) -> Tensor:
        return self._contents.values.detach()

    def values(self) -> Tensor:
        self._require_coalesced("values")
        return tcore.sparse._conversion.values_of(self)

    def is_coalesced(self) -> bool:
        self._index("is_coalesced", sparse_coo)
        return self._pattern.coalesced

    def _coalesced_(self, coalesced: bool) -> Self:
        self._index("_coalesced_", sparse_coo)
        self._contents.pattern = self._pattern._replace(coalesced=coalesced)
        return self

    def coalesce(self) -> Tensor:
        self._index("coalesce", sparse_coo)
        return tcore.sparse._conversion.coalesced(self)

    def to_dense(
        self, dtype: tcore.dtype | None = None, *, masked_grad: bool | None = None
    ) -> Tensor:
        dense = tcore.sparse._conversion.to_dense(self, masked_grad is not False)
        return dense if dtype is None else dense.to(dtype)

    def new(self, *args: Any, device: Any = None) -> Tensor:
        return tcore.sparse._construction.legacy(self.dtype, *args, device=device or self.device)

    numpy = _refused("numpy")
    tolist = _refused("tolist")
    contiguous = _refused("contiguous")
    untyped_storage = _refused("untyped_storage")
    storage = _refused("storage")
    data_ptr = _refused("data_ptr")
    __dlpack__ = _refused("__dlpack__")

    def pin_memory(self) -> Tensor:
        pinned = tuple(part.pin_memory() for part in self._pattern.indices)
        return wrap(self._pattern._replace(indices=pinned), self._values().pin_memory())

    def is_pinned(self) -> bool:
        return self._values().is_pinned()

    # Python's protocols

    def __repr__(self) -> str:
        return tcore.sparse._text.format_sparse(self)

    def __getstate__(self) -> Any:
        return {name: value for name, value in vars(self).items() if name != "_contents"} or None

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        layout, shape, indices, coalesced = self._pattern
        arguments = layout, shape, indices, coalesced, self._values(), self.requires_grad
        return tcore.sparse._construction.rebuild, arguments, self.__getstate__()

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError("deepcopy: only leaves can be copied; detach the tensor first")
        result = memo[id(self)] = self.detach().clone().requires_grad_(self.requires_grad)
        result.grad = copy.deepcopy(self.grad, memo)
        vars(result).update(copy.deepcopy(self.__getstate__() or {}, memo))
        return result


def wrap(pattern: Pattern, values: Tensor) -> SparseTensor:
    """A sparse tensor on these parts, with no checks and no history."""
    outline = tcore.empty(pattern.shape, dtype=values.dtype, device="meta")
    return SparseTensor._of(Contents(pattern, values.detach(), outline))
