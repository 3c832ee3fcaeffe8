#include "generated/convolution.h"

#include "dispatch/dispatcher.h"
#include "shapes/convolution.h"

namespace tc::composed {
namespace {

NamedOp convolution("convolution"), pad("constant_pad_nd"), squeeze("squeeze", "dim"),
    unsqueeze("unsqueeze");

void check_ranks(int64_t dims, const Tensor& input, const Tensor& weight) {
  TC_CHECK(input.rank() == dims + 1 || input.rank() == dims + 2, "the input has the shape ",
           input.shape(), ", but it needs ", dims + 2, " dimensions, or ", dims + 1,
           " without a batch");
  TC_CHECK(weight.rank() == dims + 2, "the weight has the shape ", weight.shape(),
           ", but it needs ", dims + 2, " dimensions");
}

Tensor convolve(int64_t dims, const Tensor& input, const Tensor& weight, const Tensor& bias,
                const shapes::ConvolutionSettings& s) {
  check_ranks(dims, input, weight);
  const bool batched = input.rank() == dims + 2;
  Tensor result = convolution({batched ? input : unsqueeze({input, 0}), weight, bias, s.stride,
                               s.padding, s.dilation, s.transposed, s.output_padding, s.groups});
  return batched ? result : squeeze({result, 0});
}

Tensor convolve_padded(int64_t dims, const Tensor& input, const Tensor& weight, const Tensor& bias,
                       IntSpan stride, std::string_view mode, IntSpan dilation, int64_t groups) {
  TC_CHECK(mode == "valid" || mode == "same", "padding is '", mode,
           "', but it must be 'valid', 'same' or numbers");
  Dims padding(dims, 0), extra(2 * dims, 0);
  bool uneven = false;
  if (mode == "same") {
    check_ranks(dims, input, weight);
    shapes::check_setting("dilation", dilation, dims, 1);
    for (const int64_t step : stride) {
      TC_CHECK(step == 1, "padding='same' needs a stride of 1, but the stride is ", stride);
    }
    for (int64_t d = 0; d < dims; ++d) {
      int64_t total = 0;
      TC_CHECK(
          weight.size(d + 2) > 0 &&
              !__builtin_mul_overflow(weight.size(d + 2) - 1, shapes::along(dilation, d), &total),
          "cannot pad for the weight ", weight.shape(), " with dilation ", dilation);
      padding[d] = total / 2;
      extra[2 * (dims - d) - 1] = total % 2;  // An odd total leaves one more zero for the far end.
      uneven |= total % 2 != 0;
    }
  }
  return convolve(dims, uneven ? pad({input, extra}) : input, weight, bias,
                  {stride, padding, dilation, false, {0}, groups});
}

}  // namespace

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              IntSpan padding, IntSpan dilation, int64_t groups) {
  return convolve(1, input, weight, bias, {stride, padding, dilation, false, {0}, groups});
}

Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              std::string_view padding, IntSpan dilation, int64_t groups) {
  return convolve_padded(1, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              IntSpan padding, IntSpan dilation, int64_t groups) {
  return convolve(2, input, weight, bias, {stride, padding, dilation, false, {0}, groups});
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              std::string_view padding, IntSpan dilation, int64_t groups) {
  return convolve_padded(2, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              IntSpan padding, IntSpan dilation, int64_t groups) {
  return convolve(3, input, weight, bias, {stride, padding, dilation, false, {0}, groups});
}

Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
              std::string_view padding, IntSpan dilation, int64_t groups) {
  return convolve_padded(3, input, weight, bias, stride, padding, dilation, groups);
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntSpan stride, IntSpan padding, IntSpan output_padding, int64_t groups,
                        IntSpan dilation) {
  return convolve(1, input, weight, bias,
                  {stride, padding, dilation, true, output_padding, groups});
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntSpan stride, IntSpan padding, IntSpan output_padding, int64_t groups,
                        IntSpan dilation) {
  return convolve(2, input, weight, bias,
                  {stride, padding, dilation, true, output_padding, groups});
}

Tensor conv_transpose3d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        IntSpan stride, IntSpan padding, IntSpan output_padding, int64_t groups,
                        IntSpan dilation) {
  return convolve(3, input, weight, bias,
                  {stride, padding, dilation, true, output_padding, groups});
}

}  // namespace tc::composed
