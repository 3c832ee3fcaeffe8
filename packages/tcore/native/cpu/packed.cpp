// Gives the kernels on packed weights their operands with the channels last.
#include "cpu/packed.h"

#include "cpu/convolution_shape.h"
#include "cpu/copy.h"
#include "generated/packed.h"
#include "shapes/packed_layout.h"

namespace tc::cpu {
namespace {

// `tensor`, or a copy of it that is broadcast to this shape and has these strides.
Tensor laid_out(const Tensor& tensor, IntSpan shape, IntSpan strides) {
  bool same = tensor.shape() == shape;
  for (int64_t d = 0; same && d < shape.size(); ++d) {
    same = shape[d] == 1 || tensor.stride(d) == strides[d];
  }
  if (same) return tensor;
  const Tensor result = empty_strided(shape, strides, Dtype::Float32);
  copy(result, tensor);
  return result;
}

// multiply(epilogue, y) computes a product of this shape, whose channels are last in y.
template <class Multiply>
void fill_result(IntSpan shape, int64_t spatial_dims, const Tensor& bias, const Tensor& residual,
                 std::string_view activation, double low, double high, const Tensor& result,
                 const Multiply& multiply) {
  if (result.numel() == 0) return;
  const Tensor added = residual ? laid_out(residual, result.shape(), result.strides()) : residual;
  Epilogue e{bias.data<float>(), added ? added.data<float>() : nullptr,
             shapes::activation_named(activation.data(), activation.size()), float(low),
             float(high)};
  if (result.shape() == shape) return multiply(e, result.data<float>());
  // The residual is the larger, and so the product is repeated.
  const Tensor product =
      empty_strided(shape, shapes::channels_last_strides(shape, spatial_dims), Dtype::Float32);
  multiply(Epilogue{e.bias}, product.data<float>());
  copy(result, product);
  TC_ACTIVE_ISA(finish_in_place(e, result.data<float>(), result.numel()));
}

}  // namespace

void packed_linear(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   const Tensor& residual, std::string_view activation, double low, double high,
                   const Tensor& result) {
  Dims shape = input.shape();
  shape.back() = bias.numel();
  fill_result(
      shape, 0, bias, residual, activation, low, high, result, [&](const Epilogue& e, float* y) {
        const Tensor x = input.rank() == 2 && input.stride(1) == 1 ? input : contiguous(input);
        const int64_t depth = input.size(-1), stride = x.rank() == 2 ? x.stride(0) : depth;
        TC_ACTIVE_ISA(
            run_packed(PackedLinear{input.numel() / depth, bias.numel(), depth, x.data<float>(),
                                    stride, weight.data<float>(), e, y}));
      });
}

void packed_convolution(const Tensor& input, const Tensor& weight, const Tensor& transformed,
                        const Tensor& bias, IntSpan weight_size, IntSpan stride, IntSpan padding,
                        IntSpan dilation, int64_t groups, const Tensor& residual,
                        std::string_view activation, double low, double high,
                        const Tensor& result) {
  const int64_t zero = 0, dims = weight_size.size() - 2;
  const shapes::ConvolutionSettings settings{stride, padding,           dilation,
                                             false,  IntSpan(&zero, 1), groups};
  const Dims batch = shapes::with_batch(input.shape(), dims);
  Dims shape = shapes::convolved_shape(batch, weight_size, settings);
  const Convolution s = describe(batch, weight_size, shape, settings);
  if (input.rank() < shape.size()) shape.erase(0);
  // A few planes, as of a colour image, are read where they are.
  const bool planar =
      groups == 1 && s.channels > 1 && s.channels <= 8 && !transformed && input.is_contiguous();
  fill_result(
      shape, dims, bias, residual, activation, low, high, result, [&](const Epilogue& e, float* y) {
        const Tensor x = planar ? input
                                : laid_out(input, input.shape(),
                                           shapes::channels_last_strides(input.shape(), dims));
        TC_ACTIVE_ISA(run_packed(
            PackedConvolution{s, x.data<float>(), planar, weight.data<float>(),
                              transformed ? transformed.data<float>() : nullptr,
                              transformed ? transformed.size(1) / s.channels : 0, e, y}));
      });
}

}  // namespace tc::cpu
