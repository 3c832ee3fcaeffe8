#include "shapes/packed.h"

#include "generated/packed.h"
#include "shapes/convolution.h"
#include "shapes/packed_layout.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

int64_t panels_for(int64_t columns) { return (columns + kPackedColumns - 1) / kPackedColumns; }

void check_float(const char* name, const Tensor& tensor) {
  TC_CHECK(!tensor || tensor.dtype() == Dtype::Float32, "the ", name, " is ", tensor.dtype(),
           ", but it must be float32");
}

void check_packed(const char* name, const Tensor& tensor, IntSpan expected) {
  check_float(name, tensor);
  TC_CHECK(tensor.shape() == expected && tensor.is_contiguous(), "the ", name, " has the shape ",
           tensor.shape(), " and the strides ", tensor.strides(),
           ", but the other operands need a contiguous ", expected);
}

Tensor result_for(const Tensor& input, IntSpan product, int64_t spatial_dims,
                  const Tensor& residual, std::string_view activation) {
  activation_named(activation.data(), activation.size());
  check_float("input", input);
  check_float("residual", residual);
  const Dims shape = residual ? broadcast_shapes(product, residual.shape()) : Dims(product);
  return empty_strided(shape, channels_last_strides(shape, spatial_dims), Dtype::Float32,
                       input.device());
}

}  // namespace

Dims channels_last_strides(IntSpan shape, int64_t spatial_dims) {
  const int64_t channels = shape.size() - spatial_dims - 1;
  Dims order = shape;
  order.erase(channels);
  order.push_back(shape[channels]);
  Dims strides = contiguous_strides(order);
  for (int64_t d = shape.size() - 1; d > channels; --d) strides[d] = strides[d - 1];
  strides[channels] = 1;
  return strides;
}

Dims with_batch(IntSpan shape, int64_t spatial_dims) {
  if (shape.size() != spatial_dims + 1) return shape;
  Dims batch{1};
  for (const int64_t size : shape) batch.push_back(size);
  return batch;
}

Activation activation_named(const char* name, int64_t length) {
  static constexpr std::string_view kNames[] = {"none",      "clamp", "leaky_relu", "gelu",
                                                "gelu_tanh", "silu",  "hardswish",  "hardsigmoid",
                                                "sigmoid",   "tanh"};
  const std::string_view wanted(name, length);
  for (const std::string_view& known : kNames) {
    if (known == wanted) return static_cast<Activation>(&known - kNames);
  }
  TC_FAIL(RUNTIME, "there is no activation \"", wanted,
          "\"; use \"none\", \"clamp\", \"gelu\" or the like");
}

Tensor packed_linear(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& residual, std::string_view activation, double, double) {
  const int64_t features = bias.numel(), depth = weight.rank() == 3 ? weight.size(1) : 0;
  TC_CHECK(features > 0 && depth > 0, "the weight ", weight.shape(), " and the bias ", bias.shape(),
           " are not those of a packed layer with features in and out");
  check_packed("bias", bias, {features});
  check_packed("weight", weight, {panels_for(features), depth, kPackedColumns});
  TC_CHECK(input.rank() > 0 && input.size(-1) == depth, "the input is ", input.shape(),
           ", but the layer takes ", depth, " features in the last dimension");
  Dims shape = input.shape();
  shape.back() = features;
  return result_for(input, shape, 0, residual, activation);
}

Tensor packed_convolution(const Tensor& input, const Tensor& weight, const Tensor& transformed,
                          const Tensor& bias, IntSpan weight_size, IntSpan stride, IntSpan padding,
                          IntSpan dilation, int64_t groups, const Tensor& residual,
                          std::string_view activation, double, double) {
  const int64_t zero = 0, dims = weight_size.size() - 2;
  int64_t size = 1;
  for (const int64_t length : weight_size) {
    TC_CHECK(length > 0 && !__builtin_mul_overflow(size, length, &size) && size <= weight.numel(),
             "the packed weight ", weight.shape(), " cannot hold one of the size ", weight_size);
  }
  Dims shape = convolved_shape(with_batch(input.shape(), dims), weight_size,
                               {stride, padding, dilation, false, IntSpan(&zero, 1), groups});
  if (input.rank() < shape.size()) shape.erase(0);
  const int64_t filters = weight_size[0], channels = weight_size[1], depth = size / filters;
  check_packed("bias", bias, {filters});
  const bool depthwise = channels == 1 && filters == groups;
  const int64_t panels = depthwise ? panels_for(filters) : groups * panels_for(filters / groups);
  check_packed("weight", weight, {panels, depth, kPackedColumns});
  if (transformed) {
    bool suits = groups == 1 && dims == 2;
    for (int64_t d = 0; suits && d < 2; ++d) {
      suits = weight_size[d + 2] == 3 && along(stride, d) == 1 && along(dilation, d) == 1;
    }
    TC_CHECK(suits, "transformed weights need one group of 3 by 3 kernels without stride or ",
             "dilation, but got groups=", groups, ", weight_size ", weight_size, ", stride ",
             stride, " and dilation ", dilation);
    const bool small = transformed.rank() == 3 && transformed.size(1) == 16 * channels;
    check_packed("transformed weight", transformed,
                 {panels, (small ? 16 : 36) * channels, kPackedColumns});
  }
  return result_for(input, shape, dims, residual, activation);
}

}  // namespace tc::shapes
