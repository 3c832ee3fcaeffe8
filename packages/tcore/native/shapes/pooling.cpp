#include "shapes/pooling.h"

#include "generated/pooling.h"
#include "shapes/layers.h"

namespace tc::shapes {
namespace {

using MaybeInts = std::optional<IntSpan>;

// `may_be_empty` is the number of leading dimensions, of batch and channels, that may be.
void check_input(const Tensor& input, int rank, int may_be_empty) {
  TC_CHECK(input.rank() == rank + 1 || input.rank() == rank + 2, "the input must have ", rank + 1,
           " dimensions, or ", rank + 2, " with a batch, but its shape is ", input.shape());
  for (int64_t size : input.shape().last(rank + 2 - may_be_empty)) {
    TC_CHECK(size > 0, "the input's shape is ", input.shape(), ", but only its batch",
             may_be_empty > 1 ? " and channels" : "", " may be empty");
  }
}

int64_t setting(const char* name, IntSpan values, int rank, int axis, int64_t least) {
  TC_CHECK(values.size() == 1 || values.size() == rank, name, " must be one integer or ", rank,
           ", but it is ", values);
  const int64_t value = values[values.size() == 1 ? 0 : axis];
  TC_CHECK(value >= least && value <= INT32_MAX, name, " must be from ", least, " to ", INT32_MAX,
           ", but it is ", values);
  return value;
}

Dims pooled_shape(const Tensor& input, const PoolAxes& axes) {
  Dims shape = input.shape().first(input.rank() - axes.size());
  for (const PoolAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

Tensor new_pooled(const Tensor& input, const PoolAxes& axes, DtypeSet supported) {
  check_dtype(input.dtype(), supported);
  return empty(pooled_shape(input, axes), input.dtype(), input.device(),
               pooling_format(input, axes));
}

Tensor new_gradient(const Tensor& grad, const Tensor& input, const PoolAxes& axes) {
  check_dtype(input.dtype(), kFloating);
  check_operand("the gradient", grad, pooled_shape(input, axes), input.dtype());
  return empty(input.shape(), input.dtype(), input.device(), pooling_format(input, axes));
}

// For the ops on volumes that never keep the channels innermost.
Tensor new_contiguous(const Tensor& input, const PoolAxes& axes, DtypeSet supported) {
  check_dtype(input.dtype(), supported);
  return empty(pooled_shape(input, axes), input.dtype(), input.device());
}

Tensors<2> with_indices(const Tensor& values) {
  return {values, empty_strided(values.shape(), values.strides(), Dtype::Int64, values.device())};
}

int pooled_rank(int64_t rank) {
  TC_CHECK(rank >= 1 && rank <= 3, "one to three dimensions can be pooled, but got ", rank);
  return static_cast<int>(rank);
}

// The windows that take `input` to the shape of `grad`.
PoolAxes axes_between(const Tensor& input, const Tensor& grad, int rank) {
  TC_CHECK(grad.rank() > rank, "the gradient needs channels and ", rank,
           " more dimensions, but its shape is ", grad.shape());
  return adaptive_axes(input, rank, grad.shape().last(rank));
}

void check_divisor(std::optional<int64_t> divisor) {
  TC_CHECK(divisor != 0, "divisor_override is 0, but it must be None or another integer");
}

}  // namespace

PoolAxes sliding_axes(const Tensor& input, int rank, IntSpan kernel, MaybeInts stride,
                      IntSpan padding, IntSpan dilation, bool ceil_mode) {
  check_input(input, rank, 1);
  const IntSpan strides = stride && !stride->empty() ? *stride : kernel;
  PoolAxes axes;
  for (int i = 0; i < rank; ++i) {
    PoolAxis axis{input.size(i - rank),
                  0,
                  setting("kernel_size", kernel, rank, i, 1),
                  setting("stride", strides, rank, i, 1),
                  setting("padding", padding, rank, i, 0),
                  setting("dilation", dilation, rank, i, 1)};
    TC_CHECK(axis.padding <= axis.kernel / 2, "padding ", padding,
             " must be at most half of kernel_size ", kernel);
    const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
    const __int128 room =
        __int128{axis.input} + 2 * axis.padding - span + (ceil_mode ? axis.stride - 1 : 0);
    TC_CHECK(room >= 0, "a window that spans ", span, " does not fit in a size of ", axis.input,
             " with padding ", axis.padding, "; the input's shape is ", input.shape());
    int64_t steps = static_cast<int64_t>(room / axis.stride);
    // Rounding up must not add a window that starts beyond the input.
    if (ceil_mode && __int128{steps} * axis.stride - axis.padding >= axis.input) --steps;
    axis.output = steps + 1;
    axes.push_back(axis);
  }
  return axes;
}

PoolAxes adaptive_axes(const Tensor& input, int rank, IntSpan output_size) {
  TC_CHECK(output_size.size() == rank, "output_size must have ", rank, " sizes, but it is ",
           output_size);
  check_input(input, rank, 2);
  PoolAxes axes;
  for (int i = 0; i < rank; ++i) {
    const int64_t from = input.size(i - rank), to = setting("output_size", output_size, rank, i, 0);
    const int64_t kernel = to > 0 && from % to == 0 ? from / to : 0;
    axes.push_back({from, to, kernel, kernel, 0, 1});
  }
  return axes;
}

Tensor max_pool2d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                  IntSpan dilation, bool ceil_mode) {
  return new_pooled(input, sliding_axes(input, 2, kernel, stride, padding, dilation, ceil_mode),
                    kIntegers | kFloating);
}

Tensors<2> max_pool2d_with_indices(const Tensor& input, IntSpan kernel, MaybeInts stride,
                                   IntSpan padding, IntSpan dilation, bool ceil_mode) {
  return with_indices(max_pool2d(input, kernel, stride, padding, dilation, ceil_mode));
}

Tensor max_pool2d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel,
                           MaybeInts stride, IntSpan padding, IntSpan dilation, bool ceil_mode,
                           const Tensor& indices) {
  check_operand("indices", indices, grad.shape(), Dtype::Int64);
  return new_gradient(grad, input,
                      sliding_axes(input, 2, kernel, stride, padding, dilation, ceil_mode));
}

Tensor avg_pool2d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                  bool ceil_mode, bool, std::optional<int64_t> divisor) {
  check_divisor(divisor);
  return new_pooled(input, sliding_axes(input, 2, kernel, stride, padding, {1}, ceil_mode),
                    kFloating | set_of(Dtype::Int64));
}

Tensor avg_pool2d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel,
                           MaybeInts stride, IntSpan padding, bool ceil_mode, bool,
                           std::optional<int64_t> divisor) {
  check_divisor(divisor);
  return new_gradient(grad, input, sliding_axes(input, 2, kernel, stride, padding, {1}, ceil_mode));
}

Tensor adaptive_avg_pool2d(const Tensor& input, IntSpan output_size) {
  return new_pooled(input, adaptive_axes(input, 2, output_size), kFloating);
}

Tensor adaptive_avg_pool2d_backward(const Tensor& grad, const Tensor& input) {
  return new_gradient(grad, input, axes_between(input, grad, 2));
}

Tensor max_pool3d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                  IntSpan dilation, bool ceil_mode) {
  return new_pooled(input, sliding_axes(input, 3, kernel, stride, padding, dilation, ceil_mode),
                    kIntegers | kFloating);
}

Tensors<2> max_pool3d_with_indices(const Tensor& input, IntSpan kernel, MaybeInts stride,
                                   IntSpan padding, IntSpan dilation, bool ceil_mode) {
  return with_indices(max_pool3d(input, kernel, stride, padding, dilation, ceil_mode));
}

Tensors<2> adaptive_max_pool(const Tensor& input, IntSpan output_size) {
  const int rank = pooled_rank(output_size.size());
  check_input(input, rank, 1);
  const PoolAxes axes = adaptive_axes(input, rank, output_size);
  return with_indices((rank == 3 ? new_contiguous : new_pooled)(input, axes, kFloating));
}

Tensor max_pool_backward(const Tensor& grad, const Tensor& input, const Tensor& indices,
                         int64_t rank) {
  check_operand("indices", indices, grad.shape(), Dtype::Int64);
  return new_gradient(grad, input, axes_between(input, grad, pooled_rank(rank)));
}

Tensor avg_pool3d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                  bool ceil_mode, bool, std::optional<int64_t> divisor) {
  check_divisor(divisor);
  const PoolAxes axes = sliding_axes(input, 3, kernel, stride, padding, {1}, ceil_mode);
  for (const PoolAxis& axis : axes) {
    TC_CHECK(axis.kernel <= axis.input, "kernel_size ", kernel, " must fit in the input ",
             input.shape(), " even without padding");
  }
  return new_contiguous(input, axes, kFloating | set_of(Dtype::Int64));
}

Tensor avg_pool3d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel,
                           MaybeInts stride, IntSpan padding, bool ceil_mode, bool,
                           std::optional<int64_t> divisor) {
  check_divisor(divisor);
  return new_gradient(grad, input, sliding_axes(input, 3, kernel, stride, padding, {1}, ceil_mode));
}

Tensor adaptive_avg_pool3d(const Tensor& input, IntSpan output_size) {
  return new_contiguous(input, adaptive_axes(input, 3, output_size), kFloating);
}

Tensor adaptive_avg_pool3d_backward(const Tensor& grad, const Tensor& input) {
  return new_gradient(grad, input, axes_between(input, grad, 3));
}

}  // namespace tc::shapes
