# Tensors made by putting others side by side.

- op: cat(Tensor[] tensors, int dim=0) -> Tensor
  doc: |
    Join tensors along a dimension, in their common dtype. Their other sizes must be equal,
    though a tensor of shape `(0,)` goes with any.

    >>> tcore.cat([tcore.zeros(1), tcore.ones(2)])
    tensor([0., 1., 1.])
  variants: [function, out]
  aliases: [concat, concatenate]
  kernel: cat
  vjp: {tensors: "cat_backward(grad, tensors.sizes(dim), tensors.ndims, dim)"}

- op: cat_backward(Tensor(a) input, int[] sizes, int[] ranks, int dim) -> Tensor(a)[]
  view: cat_backward
  vjp: {input: "cat(grads, dim)"}

- op: stack(Tensor[] tensors, int dim=0) -> Tensor
  doc: |
    Join tensors of one shape along a new dimension, in their common dtype.

    >>> tcore.stack([tcore.zeros(2), tcore.ones(2)])
    tensor([[0., 0.],
            [1., 1.]])
  variants: [function, out]
  kernel: stack
  vjp: {tensors: "unbind.int(grad, dim)"}

- op: hstack(Tensor[] tensors) -> Tensor
  doc: |
    Join tensors along their second dimension, or vectors and scalars end to end.

    >>> tcore.hstack([tcore.zeros(1), tcore.tensor(1.0)])
    tensor([0., 1.])
  variants: [function, out]
  composite: joining.hstack

- op: vstack(Tensor[] tensors) -> Tensor
  doc: |
    Join tensors along their first dimension, taking vectors and scalars as rows.

    >>> tcore.vstack([tcore.zeros(2), tcore.ones(2)])
    tensor([[0., 0.],
            [1., 1.]])
  variants: [function, out]
  aliases: [row_stack]
  composite: joining.vstack
