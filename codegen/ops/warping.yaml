# Sampling at arbitrary points. A point is (x, y) or (x, y, z), and the image spans -1 to 1.

- op: grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: |
    `tnn.functional.grid_sample` with its modes as numbers: 0, 1 and 2 are bilinear, nearest and
    bicubic, and for the padding they are zeros, border and reflection.

    >>> tcore.grid_sampler(tcore.tensor([[[[1.0, 3.0]]]]), tcore.zeros(1, 1, 1, 2), 0, 0, False)
    tensor([[[[2.]]]])
  variants: [function]
  autocast: {cpu: float32, cuda: widest}
  kernel: grid_sample
  vjp:
    "input, grid": _grid_sampler_backward(grad, input, grid, interpolation_mode, padding_mode, align_corners, needs)

- op: _grid_sampler_backward(Tensor grad_output, Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, Tensor)
  kernel: grid_sample_backward
  composite: warping.backward

- op: grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: |
    `grid_sampler` for images only.

    >>> tcore.grid_sampler_2d(tcore.ones(1, 3, 8, 8), tcore.zeros(1, 4, 5, 2), 0, 0, False).shape
    tcore.Size([1, 3, 4, 5])
  variants: [function]
  autocast: {cpu: float32}
  composite: warping.sample_images

- op: grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: |
    `grid_sampler` for volumes only.

    >>> tcore.grid_sampler_3d(tcore.ones(1, 1, 4, 4, 4), tcore.zeros(1, 1, 1, 1, 3), 0, 0, False)
    tensor([[[[[1.]]]]])
  variants: [function]
  autocast: {cpu: float32}
  composite: warping.sample_volumes

- op: grid_sampler_2d_backward(Tensor grad_output, Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, Tensor)
  also:
    - grid_sampler_3d_backward(Tensor grad_output, Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, Tensor)
  composite: ops._grid_sampler_backward(grad_output, input, grid, interpolation_mode, padding_mode, align_corners, output_mask)

- op: affine_grid_generator(Tensor theta, int[] size, bool align_corners) -> Tensor
  doc: |
    The points to which a batch of affine maps takes the pixels of images whose shape is `size`.

    >>> tcore.affine_grid_generator(tcore.eye(2, 3)[None], (1, 1, 1, 2), False).tolist()
    [[[[-0.5, 0.0], [0.5, 0.0]]]]
  variants: [function]
  composite: warping.affine_grid
