# Copies, casts and fills. A copy between the CPU and the meta device never has to wait, so
# `non_blocking` holds either way.

- op: copy_(Tensor(a!) input, Tensor src, bool non_blocking=False) -> Tensor(a!)
  doc: |
    Write `src` into this tensor, broadcasting and casting it. The two may overlap.

    >>> tcore.zeros(2, 2).copy_(tcore.tensor([1, 2]))
    tensor([[1., 2.],
            [1., 2.]])
  variants: [method]
  mixed_devices: true
  kernel: copy_into
  vjp: {input: zeros_like(grad), src: "to.device(grad, src.device)"}

- op: fill_.Scalar(Tensor(a!) input, Scalar value) -> Tensor(a!)
  doc: |
    Set every element to `value`, a number or a tensor with no dimensions.

    >>> tcore.empty(2).fill_(7)
    tensor([7., 7.])
  variants: [function, method]
  kernel: fill_with_number
  vjp: {input: zeros_like(grad)}

- op: fill_.Tensor(Tensor(a!) input, Tensor value) -> Tensor(a!)
  variants: [function, method]
  kernel: fill_with_tensor
  vjp: {input: zeros_like(grad), value: grad}

- op: zero_(Tensor(a!) input) -> Tensor(a!)
  doc: |
    Set every element to zero.

    >>> tcore.ones(2).zero_()
    tensor([0., 0.])
  variants: [function, method]
  kernel: zero
  vjp: {input: zeros_like(grad)}

- op: clone(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    A copy in new memory, by default with its dimensions in the same order there.

    >>> tcore.ones(2, 3).t().clone().stride()
    (1, 3)
  variants: [function, method]
  kernel: clone
  vjp: {input: grad}

- op: _to_copy(Tensor input, *, Dtype? dtype=None, Device? device=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  mixed_devices: true
  kernel: to_copy
  vjp: {input: "to.device(grad, input.device)"}

- op: fill.Scalar(Tensor input, Scalar value) -> Tensor
  doc: |
    A tensor like `input` with `value` in every element.

    >>> tcore.fill(tcore.tensor([1.0, 2.0]), 7)
    tensor([7., 7.])
  variants: [function]
  composite: ops.clone(input).fill_(value)
  also:
    - fill.Tensor(Tensor input, Tensor value) -> Tensor
