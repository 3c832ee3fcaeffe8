// Convolutions by tcuda's own kernels.
#include "launch/kernel.h"
#include "launch/walk.h"
#include "ops/convolution.h"
#include "ops/products.h"

namespace tcuda {
namespace {

// Images are taken in runs whose patches fit this, or else one at a time.
constexpr int64_t kMostPatchBytes = 256 << 20;

ImageStrides strides_of(const Tensor& x) {
  ImageStrides strides{x.stride(0), x.stride(1), {}};
  for (int64_t d = 1; d <= x.rank() - 2; ++d) strides.axes[3 - d] = x.stride(-d);
  return strides;
}

}  // namespace

void convolve_depthwise(const ConvolutionTask& task) {
  const Convolution& c = task.shape;
  const ConvolutionAxis &down = c.axes[1], &across = c.axes[2];
  if (task.pass == Pass::W) {
    static Kernel kernel("convolution.cuh", "depthwise_weight");
    const int64_t threads = c.images * down.y * across.y < 4 * kThreads ? 32 : kThreads;
    return kernel({task.w.dtype()})({task.w.numel(), threads}, task.w, task.x, task.y, c,
                                    divisor_of(down.y), divisor_of(across.y));
  }
  static Kernel kernel("convolution.cuh", "depthwise");
  const bool adjoint = task.pass == Pass::X;
  const Tensor &result = adjoint ? task.x : task.y, &input = adjoint ? task.y : task.x;
  const int64_t strips = ceil_div(adjoint ? down.x : down.y, kDepthwiseRows);
  const int64_t count = c.images * result.size(1) * strips * result.size(-1);
  const DepthwiseDivisors divisors{divisor_of(result.size(-1)), divisor_of(strips),
                                   divisor_of(result.size(1)),  divisor_of(c.y_channels / c.groups),
                                   divisor_of(down.stride),     divisor_of(across.stride)};
  const bool is_usual = down.taps == across.taps && (down.taps == 3 || down.taps == 5);
  kernel({result.dtype(), adjoint, is_usual ? down.taps : 0})(
      grid_for(count), result, input, task.w, task.bias, c, divisors, count);
}

// In each group, y = patches w', with a row for each position of each image.
void convolve_by_patches(const ConvolutionTask& task) {
  static Kernel gather("convolution.cuh", "gather_patches"), sum("convolution.cuh", "sum_patches");
  const Convolution& c = task.shape;
  const Dtype dtype = task.x.dtype();
  const int64_t bytes = itemsize(dtype), positions = task.y.numel() / (c.images * c.y_channels);
  const int64_t filters = c.y_channels / c.groups, depth = task.w.numel() / c.y_channels;
  const int64_t run = std::min(
      c.images, std::max<int64_t>(kMostPatchBytes / bytes / positions / c.groups / depth, 1));
  const Tensor buffer = empty({run, positions, c.groups, depth}, dtype);
  const ImageStrides strides = strides_of(task.x);
  const Matrices patches{buffer.address(), c.groups * depth, 1, depth};
  const Matrices w{task.w.address(), depth, 1, filters * depth};
  for (int64_t first = 0; first < c.images; first += run) {
    const int64_t images = std::min(run, c.images - first), rows = images * positions;
    char* const x = task.x.address() + first * strides.image * bytes;
    const Matrices y{task.y.address() + first * positions * c.y_channels * bytes, c.y_channels, 1,
                     filters};
    if (task.pass == Pass::X) {
      multiply(dtype, {rows, depth, filters, c.groups, y, w, patches});
      const int64_t count = task.x.numel() / c.images * images;
      sum({dtype})(grid_for(count), x, strides, buffer, task.bias, c, count);
      continue;
    }
    const int64_t count = rows * c.x_channels;
    gather({bits_of(dtype)})(grid_for(count), buffer, x, strides, c, count);
    if (task.pass == Pass::Y) {
      const Matrices bias{task.bias.address(), 0, 1, filters};
      multiply(dtype, {rows, filters, depth, c.groups, patches, transposed(w), y, bias});
    } else {
      multiply(dtype,
               {filters, depth, rows, c.groups, transposed(y), patches, w, first ? w : Matrices{}});
    }
  }
}

}  // namespace tcuda
