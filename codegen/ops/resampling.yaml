# Resizing a batch of images in all the dimensions after the channels. `_resample` is every mode:
# `shape` is the result's, shapes/resampling.cpp lists the filters, and a scale of 0, or an empty
# list of them, stands for the ratio of the sizes.

- op: _resample(Tensor input, int[] shape, str filter, bool align_corners, float[] scales) -> Tensor
  kernel: resample
  vjp:
    input: _resample_backward(grad, input.shape, filter, align_corners, scales)

- op: _resample_backward(Tensor grad_output, int[] shape, str filter, bool align_corners, float[] scales) -> Tensor
  kernel: resample_backward
  vjp:
    grad_output: _resample(grad, grad_output.shape, filter, align_corners, scales)

# Takes the new sizes of `rank` dimensions, or their factors.
- op: _resample_by(Tensor input, int rank, int[]? output_size, str filter, bool align_corners, float[]? scale_factors) -> Tensor
  composite: resampling.resample_by

- op: upsample_nearest1d(Tensor input, int[1] output_size, float? scales=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest", False, [scales or 0.0])

- op: upsample_nearest1d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 1, output_size, "nearest", False, scale_factors)

- op: upsample_nearest2d(Tensor input, int[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest", False, [scales_h or 0.0, scales_w or 0.0])

- op: upsample_nearest2d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "nearest", False, scale_factors)

- op: upsample_nearest3d(Tensor input, int[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest", False, [scales_d or 0.0, scales_h or 0.0, scales_w or 0.0])

- op: upsample_nearest3d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 3, output_size, "nearest", False, scale_factors)

- op: _upsample_nearest_exact1d(Tensor input, int[1] output_size, float? scales=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest-exact", False, [scales or 0.0])

- op: _upsample_nearest_exact1d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 1, output_size, "nearest-exact", False, scale_factors)

- op: _upsample_nearest_exact2d(Tensor input, int[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest-exact", False, [scales_h or 0.0, scales_w or 0.0])

- op: _upsample_nearest_exact2d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "nearest-exact", False, scale_factors)

- op: _upsample_nearest_exact3d(Tensor input, int[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "nearest-exact", False, [scales_d or 0.0, scales_h or 0.0, scales_w or 0.0])

- op: _upsample_nearest_exact3d.vec(Tensor input, int[]? output_size, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 3, output_size, "nearest-exact", False, scale_factors)

- op: upsample_linear1d(Tensor input, int[1] output_size, bool align_corners, float? scales=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "linear", align_corners, [scales or 0.0])

- op: upsample_linear1d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 1, output_size, "linear", align_corners, scale_factors)

- op: upsample_bilinear2d(Tensor input, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "linear", align_corners, [scales_h or 0.0, scales_w or 0.0])

- op: upsample_bilinear2d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "linear", align_corners, scale_factors)

- op: upsample_trilinear3d(Tensor input, int[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "linear", align_corners, [scales_d or 0.0, scales_h or 0.0, scales_w or 0.0])

- op: upsample_trilinear3d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 3, output_size, "linear", align_corners, scale_factors)

- op: upsample_bicubic2d(Tensor input, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "cubic", align_corners, [scales_h or 0.0, scales_w or 0.0])

- op: upsample_bicubic2d.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "cubic", align_corners, scale_factors)

- op: _upsample_bilinear2d_aa(Tensor input, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "linear-aa", align_corners, [scales_h or 0.0, scales_w or 0.0])

- op: _upsample_bilinear2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "linear-aa", align_corners, scale_factors)

- op: _upsample_bicubic2d_aa(Tensor input, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample(input, [*input.shape[:2], *output_size], "cubic-aa", align_corners, [scales_h or 0.0, scales_w or 0.0])

- op: _upsample_bicubic2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  autocast: {cuda: float32}
  composite: ops._resample_by(input, 2, output_size, "cubic-aa", align_corners, scale_factors)

- op: _upsample_lanczos2d_aa(Tensor input, int[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  composite: ops._resample(input, [*input.shape[:2], *output_size], "lanczos-aa", align_corners, [scales_h or 0.0, scales_w or 0.0])

- op: _upsample_lanczos2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  composite: ops._resample_by(input, 2, output_size, "lanczos-aa", align_corners, scale_factors)
