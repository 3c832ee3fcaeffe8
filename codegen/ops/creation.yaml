# Tensors made from sizes and numbers. `factory` adds layout=, pin_memory= and requires_grad=.

- op: empty.memory_format(int[] size, *, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    A tensor whose elements are whatever its memory held.

    >>> tcore.empty(2, 3).stride()
    (3, 1)
  variants: [function, out]
  factory: true
  shape: new_empty

- op: empty_strided(int[] size, int[] stride, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    An uninitialised tensor with the given strides.

    >>> tcore.empty_strided((2, 3), (1, 2)).stride()
    (1, 2)
  variants: [function]
  factory: true
  shape: new_strided

- op: empty_like(Tensor input, *, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    An uninitialised tensor with the shape of `input`, and by default its dtype, device and layout.

    >>> tcore.empty_like(tcore.ones(2, 3).t()).stride()
    (1, 3)
  variants: [function]
  factory: true
  differentiable: false
  shape: new_like

- op: zeros(int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A tensor of zeros.

    >>> tcore.zeros(2)
    tensor([0., 0.])
  variants: [function, out]
  factory: true
  shape: new_plain
  kernel: zeros

- op: ones(int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A tensor of ones.

    >>> tcore.ones(2, dtype=tcore.int64)
    tensor([1, 1])
  variants: [function, out]
  factory: true
  shape: new_plain
  kernel: ones

- op: full(int[] size, Scalar fill_value, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A tensor of one value, whose type gives the dtype unless one is named.

    >>> tcore.full((2,), 7)
    tensor([7, 7])
  variants: [function, out]
  factory: true
  kernel: full

- op: full_like(Tensor input, Scalar fill_value, *, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled with one value.

    >>> tcore.full_like(tcore.ones(2), 7)
    tensor([7., 7.])
  variants: [function]
  factory: true
  differentiable: false
  kernel: full_like

- op: zeros_like(Tensor input, *, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled with zeros.

    >>> tcore.zeros_like(tcore.ones(2))
    tensor([0., 0.])
  variants: [function]
  factory: true
  differentiable: false
  shape: new_like
  kernel: zeros_like

- op: ones_like(Tensor input, *, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled with ones.

    >>> tcore.ones_like(tcore.zeros(2))
    tensor([1., 1.])
  variants: [function]
  factory: true
  differentiable: false
  shape: new_like
  kernel: ones_like

- op: new_empty(Tensor input, int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `empty`, by default with this tensor's dtype and device.

    >>> tcore.tensor([1, 2]).new_empty(3).dtype
    tcore.int64
  variants: [method]
  factory: true
  composite: ops.empty(size, dtype=dtype or input.dtype, device=device or input.device)

- op: new_empty_strided(Tensor input, int[] size, int[] stride, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `empty_strided`, by default with this tensor's dtype and device.

    >>> tcore.ones(1).new_empty_strided((2,), (3,)).stride()
    (3,)
  variants: [method]
  factory: true
  composite: ops.empty_strided(size, stride, dtype=dtype or input.dtype, device=device or input.device)

- op: new_zeros(Tensor input, int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `zeros`, by default with this tensor's dtype and device.

    >>> tcore.tensor([1, 2]).new_zeros(3)
    tensor([0, 0, 0])
  variants: [method]
  factory: true
  composite: ops.zeros(size, dtype=dtype or input.dtype, device=device or input.device)

- op: new_ones(Tensor input, int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `ones`, by default with this tensor's dtype and device.

    >>> tcore.tensor([1, 2]).new_ones(3)
    tensor([1, 1, 1])
  variants: [method]
  factory: true
  composite: ops.ones(size, dtype=dtype or input.dtype, device=device or input.device)

- op: new_full(Tensor input, int[] size, Scalar fill_value, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `full`, by default with this tensor's dtype and device.

    >>> tcore.ones(1).new_full((2,), 7)
    tensor([7., 7.])
  variants: [method]
  factory: true
  composite: ops.full(size, fill_value, dtype=dtype or input.dtype, device=device or input.device)

- op: scalar_tensor(Scalar s, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A tensor with no dimensions, of the default dtype unless one is named.

    >>> tcore.scalar_tensor(3)
    tensor(3.)
  variants: [function]
  factory: true
  composite: ops.full((), s, dtype=dtype or tcore.get_default_dtype(), device=device)

- op: arange(Scalar end, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The values `start + i * step` that come before `end`.

    >>> tcore.arange(1, 7, 2)
    tensor([1, 3, 5])
  variants: [function, out]
  factory: true
  composite: ops.arange.start_step(0, end, 1, dtype=dtype, device=device)

- op: arange.start_step(Scalar start=0, Scalar end, Scalar step=1, *, Dtype? dtype=None, Device? device=None) -> Tensor
  variants: [function, out]
  factory: true
  kernel: arange

- op: linspace(Scalar start, Scalar end, int steps, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `steps` evenly spaced values from `start` to `end`, both included.

    >>> tcore.linspace(0, 1, 3)
    tensor([0.0000, 0.5000, 1.0000])
  variants: [function, out]
  factory: true
  kernel: linspace

- op: eye(int n, int? m=None, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A matrix with ones on its diagonal and zeros elsewhere.

    >>> tcore.eye(2, dtype=tcore.int64).tolist()
    [[1, 0], [0, 1]]
  variants: [function, out]
  factory: true
  kernel: eye
