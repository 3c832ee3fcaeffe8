"""The methods of Tensor about where and how it is stored, the older spellings included."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import tcore
from tcore import _reducer_hook
from tcore._device import DeviceLike
from tcore._dtype import dtype, layout, memory_format, strided
from tcore._methods import TensorMethods

if TYPE_CHECKING:
    from tcore import Tensor, TypedStorage, UntypedStorage


def _is_on(kind: str) -> Any:
    return property(lambda self: self.device.type == kind, doc=f"Whether it is on a {kind} device.")


class StorageMethods(TensorMethods):
    __slots__ = ()

    is_cpu: bool = _is_on("cpu")
    is_meta: bool = _is_on("meta")
    is_cuda: bool = _is_on("cuda")
    is_mps: bool = _is_on("mps")
    is_xpu: bool = _is_on("xpu")
    is_xla: bool = _is_on("xla")
    is_sparse = is_sparse_csr = is_nested = is_quantized = is_mkldnn = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _reducer_hook.register(cls)

    @property
    def _tensor(self) -> Tensor:
        return cast("Tensor", self)

    @property
    def layout(self) -> layout:
        return strided

    @property
    def itemsize(self) -> int:
        return self.element_size()

    @property
    def nbytes(self) -> int:
        return self.numel() * self.element_size()

    def is_signed(self) -> bool:
        return self.dtype.is_signed

    def is_pinned(self) -> bool:
        """Whether it is in pinned memory: see `pin_memory`."""
        exchange = sys.modules.get("tcuda.exchange")  # which whatever pinned it has loaded
        return exchange is not None and bool(exchange.is_pinned(self))

    def pin_memory(self) -> Tensor:
        """The tensor in page-locked memory, which a GPU can copy while the host goes on."""
        if not self.is_cpu:
            raise RuntimeError(f"pin_memory: only CPU tensors can be pinned, not {self.device}")
        if self.is_pinned():
            return self._tensor
        pinned: Tensor = tcore.accelerator.backend("pin_memory").exchange.pinned_copy(self)
        return pinned

    def record_stream(self, stream: tcore.Stream) -> None:
        """Once it is freed, keep its memory from reuse until `stream` has done its queued work."""
        if not self.is_cuda:
            raise NotImplementedError(f"record_stream: it is for GPU tensors, not {self.device}")
        tcore.accelerator.backend("record_stream").exchange.record_stream(self, stream)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.is_cuda:
            raise AttributeError(f"a tensor on {self.device} has no __cuda_array_interface__")
        return dict(tcore.accelerator.backend("a CUDA array").exchange.array_interface(self))

    def is_distributed(self) -> bool:
        return False

    def dense_dim(self) -> int:
        return self.ndim

    def sparse_dim(self) -> int:
        return 0

    def to_dense(self, dtype: dtype | None = None, *, masked_grad: bool | None = None) -> Tensor:
        """The tensor itself, or as `dtype`. It has no gaps for `masked_grad` to mask."""
        return self._tensor if dtype is None else self.to(dtype)

    def resize(self, *sizes: int) -> Tensor:
        """The older name of `reshape`."""
        return self.reshape(*sizes)

    def resize_as(self, tensor: Tensor) -> Tensor:
        """The older name of `reshape_as`."""
        return self.reshape(tensor.shape)

    def get_device(self) -> int:
        """The index of its device, or -1 if that has none."""
        return -1 if self.device.index is None else self.device.index

    def dim_order(self) -> tuple[int, ...]:
        """Its dimensions, from the outermost in memory to the innermost."""
        strides = tcore.empty_like(self._tensor, device="meta").stride()
        order = sorted(range(self.ndim), key=lambda d: (-strides[d], -self.shape[d]))
        return tuple(range(self.ndim) if self.is_contiguous() else order)

    def cuda(
        self,
        device: DeviceLike | None = None,
        non_blocking: bool = False,
        *,
        memory_format: memory_format | None = None,
    ) -> Tensor:
        """The tensor on a GPU, by default the current one. It needs the tcuda package."""
        if device is None:
            device = "cuda"
        elif tcore.device(device).type != "cuda":
            raise RuntimeError(f"cuda: expected a CUDA device or an index, not {device!r}")
        return self.to(device, non_blocking=non_blocking, memory_format=memory_format)

    def untyped_storage(self) -> UntypedStorage:
        """The bytes that it shares with its views."""
        return tcore.UntypedStorage._over(self._tensor)

    def storage(self) -> TypedStorage:
        """Its storage, read as elements of its dtype."""
        return tcore.TypedStorage._over(self._tensor)

    def share_memory_(self) -> Self:
        """Move its storage to memory that other processes can map: see `is_shared`.

        >>> x = tcore.zeros(2, 2)
        >>> x[0].share_memory_().is_shared(), x.is_shared()
        (True, True)
        """
        self.untyped_storage().share_memory_()
        return self

    def is_shared(self) -> bool:
        """Whether `multiprocessing` can send it without a copy. A GPU tensor always is."""
        return self.untyped_storage().is_shared()

    def storage_type(self) -> Any:
        """The storage class of its dtype, such as `FloatStorage`."""
        return tcore._legacy.storage_type(self._tensor)

    def set_(
        self,
        source: Tensor | UntypedStorage | TypedStorage | None = None,
        storage_offset: int = 0,
        size: Sequence[int] | None = None,
        stride: Sequence[int] | None = None,
    ) -> Self:
        """Make it show the memory of a tensor or a storage, which grows to fit; or nothing.

        >>> tcore.empty(0, dtype=tcore.int64).set_(tcore.arange(5).storage(), 1, (2,), (2,))
        tensor([1, 3])
        """
        if source is None:
            source = self.new_empty(0)
        elif isinstance(source, (tcore.UntypedStorage, tcore.TypedStorage)):
            source = tcore.storage.elements_of(source, self.dtype)
        if size is not None:
            tcore.ops.set_(self._tensor, source, storage_offset, size, stride or ())
        elif storage_offset or stride is not None:
            raise TypeError("set_: an offset or strides need a size")
        else:
            tcore.ops.set_(self._tensor, source)
        return self

    def new(self, *args: Any, device: DeviceLike | None = None) -> Tensor:
        """A tensor with this one's dtype and device, from sizes, data, a tensor or a storage."""
        return tcore._legacy.construct(self.dtype, self.device if device is None else device, args)

    def new_tensor(
        self,
        data: Any,
        *,
        dtype: dtype | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        """`tensor`, by default with this tensor's dtype and device."""
        dtype, device = dtype or self.dtype, self.device if device is None else device
        return tcore.tensor(data, dtype=dtype, device=device, requires_grad=requires_grad)

    def apply_(self, callable: Callable[[Any], Any]) -> Self:
        """Replace each element by a Python function of it. This is slow."""
        return self._map(callable)

    def map_(self, tensor: Tensor, callable: Callable[[Any, Any], Any]) -> Self:
        """`apply_`, with the matching element of `tensor` as a second argument."""
        return self._map(callable, tensor)

    def map2_(self, x: Tensor, y: Tensor, callable: Callable[[Any, Any, Any], Any]) -> Self:
        """`map_` with two other tensors."""
        return self._map(callable, x, y)

    def _map(self, function: Callable[..., Any], *others: Tensor) -> Self:
        operands = [self._tensor, *(other.expand(self.shape) for other in others)]
        if any(operand.requires_grad for operand in operands):
            raise RuntimeError("a Python function of each element has no gradient; detach first")
        values = list(map(function, *(operand.flatten().tolist() for operand in operands)))
        self.copy_(self.new_tensor(values).view(self.shape))
        return self

    def type(
        self, dtype: Any = None, non_blocking: bool = False, *, memory_format: Any = None
    ) -> Any:
        """The name of its tensor class; or the tensor as a dtype, a tensor class or its name.

        >>> tcore.ones(1).type(tcore.LongTensor).type()
        'tcore.LongTensor'
        """
        if dtype is None:
            return tcore._legacy.type_name(self._tensor)
        is_dtype = isinstance(dtype, tcore.dtype)
        place, dtype = (None, dtype) if is_dtype else tcore._legacy.resolve(dtype)
        if place == self.device.type:
            place = None  # so that it stays on its own GPU
        return self.to(place, dtype, non_blocking, memory_format=memory_format)
