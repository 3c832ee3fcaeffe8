# Changing a tensor's dtype, device or layout. Each returns the tensor itself if it has them already.

- op: to.dtype(Tensor input, Dtype dtype, bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor with another dtype or device, or with those of another tensor. It is a copy only if
    something changes or `copy` is set.

    >>> tcore.tensor([1.5, -1.5]).to(tcore.int64)
    tensor([ 1, -1])
  variants: [method]
  compose: to_dtype

- op: to.other(Tensor input, Tensor other, bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor
  variants: [method]
  compose: to_other

- op: to.device(Tensor input, Device? device=None, Dtype? dtype=None, bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor
  variants: [method]
  compose: to_device

- op: type_as(Tensor input, Tensor other) -> Tensor
  doc: |
    The tensor with the dtype and device of `other`.

    >>> tcore.tensor([1]).type_as(tcore.ones(1))
    tensor([1.])
  variants: [method]
  composite: ops.to.other(input, other)

- op: cpu(Tensor input, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor on the CPU.

    >>> tcore.ones(1).cpu().device
    device(type='cpu')
  variants: [method]
  composite: ops.to.device(input, "cpu", memory_format=memory_format)

- op: bool(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as bool.

    >>> tcore.ones(1).bool().dtype
    tcore.bool
  variants: [method]
  composite: ops.to.dtype(input, tcore.bool, memory_format=memory_format)

- op: byte(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as uint8.

    >>> tcore.ones(1).byte().dtype
    tcore.uint8
  variants: [method]
  composite: ops.to.dtype(input, tcore.uint8, memory_format=memory_format)

- op: char(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as int8.

    >>> tcore.ones(1).char().dtype
    tcore.int8
  variants: [method]
  composite: ops.to.dtype(input, tcore.int8, memory_format=memory_format)

- op: short(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as int16.

    >>> tcore.ones(1).short().dtype
    tcore.int16
  variants: [method]
  composite: ops.to.dtype(input, tcore.int16, memory_format=memory_format)

- op: int(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as int32.

    >>> tcore.ones(1).int().dtype
    tcore.int32
  variants: [method]
  composite: ops.to.dtype(input, tcore.int32, memory_format=memory_format)

- op: long(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as int64.

    >>> tcore.ones(1).long().dtype
    tcore.int64
  variants: [method]
  composite: ops.to.dtype(input, tcore.int64, memory_format=memory_format)

- op: half(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as float16.

    >>> tcore.ones(1).half().dtype
    tcore.float16
  variants: [method]
  composite: ops.to.dtype(input, tcore.float16, memory_format=memory_format)

- op: bfloat16(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as bfloat16.

    >>> tcore.ones(1).bfloat16().dtype
    tcore.bfloat16
  variants: [method]
  composite: ops.to.dtype(input, tcore.bfloat16, memory_format=memory_format)

- op: float(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as float32.

    >>> tcore.ones(1).float().dtype
    tcore.float32
  variants: [method]
  composite: ops.to.dtype(input, tcore.float32, memory_format=memory_format)

- op: double(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as float64.

    >>> tcore.ones(1).double().dtype
    tcore.float64
  variants: [method]
  composite: ops.to.dtype(input, tcore.float64, memory_format=memory_format)

- op: chalf(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as complex32.

    >>> tcore.ones(1).chalf().dtype
    tcore.complex32
  variants: [method]
  composite: ops.to.dtype(input, tcore.complex32, memory_format=memory_format)

- op: cfloat(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as complex64.

    >>> tcore.ones(1).cfloat().dtype
    tcore.complex64
  variants: [method]
  composite: ops.to.dtype(input, tcore.complex64, memory_format=memory_format)

- op: cdouble(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    The tensor as complex128.

    >>> tcore.ones(1).cdouble().dtype
    tcore.complex128
  variants: [method]
  composite: ops.to.dtype(input, tcore.complex128, memory_format=memory_format)
