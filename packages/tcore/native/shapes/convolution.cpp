#include "shapes/convolution.h"

#include "generated/convolution.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

// Small enough that kernels can compute offsets into a padded input without checking them.
constexpr int64_t kMostSetting = int64_t{1} << 40;
constexpr double kMostPaddedElements = 0x1p56;

void check_channels(IntSpan input, IntSpan weight, const ConvolutionSettings& s) {
  TC_CHECK(s.groups > 0, "groups must be positive, but it is ", s.groups);
  TC_CHECK(weight[0] >= s.groups && weight[0] % s.groups == 0, "the first size of the weight ",
           weight, " must be a positive multiple of groups=", s.groups);
  TC_CHECK(double(weight[1]) * s.groups < kMostPaddedElements, "the weight ", weight,
           " is too large for groups=", s.groups);
  const int64_t expected = s.transposed ? weight[0] : weight[1] * s.groups;
  TC_CHECK(input[1] == expected, "the input ", input, " has ", input[1],
           " channels, but the weight ", weight, " with groups=", s.groups, " takes ", expected);
}

int64_t output_channels(IntSpan weight, const ConvolutionSettings& s) {
  return s.transposed ? weight[1] * s.groups : weight[0];
}

void check_dtype_of(const char* name, const Tensor& tensor, Dtype expected) {
  TC_CHECK(tensor.dtype() == expected, "the ", name, " is ", tensor.dtype(),
           ", but the other operands are ", expected, "; all must have one dtype");
}

// Channels-last if either operand is.
MemoryFormat common_format(const Tensor& a, const Tensor& b) {
  const MemoryFormat format = a.suggested_format();
  return format != MemoryFormat::Contiguous ? format : b.suggested_format();
}

void check_gradient(const Tensor& grad_output, IntSpan input, IntSpan weight, Dtype dtype,
                    const ConvolutionSettings& s) {
  const Dims expected = convolved_shape(input, weight, s);
  TC_CHECK(grad_output.shape() == expected, "the gradient has the shape ", grad_output.shape(),
           ", but the convolution's result has ", expected);
  check_dtype_of("gradient", grad_output, dtype);
  check_dtype(dtype, kFloating | kComplex);
}

}  // namespace

Dims convolved_shape(IntSpan input, IntSpan weight, const ConvolutionSettings& s) {
  const int64_t dims = weight.size() - 2;
  TC_CHECK(dims >= 1 && dims <= 3 && input.size() == weight.size(), "got the input ", input,
           " and the weight ", weight,
           ", but both must have 3, 4 or 5 dimensions, and equally many");
  check_setting("stride", s.stride, dims, 1);
  check_setting("padding", s.padding, dims, 0);
  check_setting("dilation", s.dilation, dims, 1);
  check_setting("output_padding", s.output_padding, dims, 0);
  const bool is_empty = count_elements(input) == 0;
  count_elements(weight);
  check_channels(input, weight, s);
  TC_CHECK(!is_empty || input[0] == 0 || input[1] == 0, "the input ", input,
           " is empty, which only its batch or its channels may be");

  // As in PyTorch, an input without channels gives a result without any.
  Dims shape{input[0], input[1] == 0 ? 0 : output_channels(weight, s)};
  double padded_elements = (input[0] + 1.0) * (1.0 + input[1] + shape[1]);
  for (int64_t d = 0; d < dims; ++d) {
    const int64_t size = input[d + 2], kernel = weight[d + 2], stride = along(s.stride, d);
    const int64_t padding = along(s.padding, d), dilation = along(s.dilation, d);
    TC_CHECK(kernel > 0, "the kernel of the weight ", weight, " must not be empty");
    const double reach = double(kernel) * dilation;
    padded_elements *= s.transposed ? (size + 1.0) * stride + reach : size + 2.0 * padding + 1;
    TC_CHECK(padded_elements < kMostPaddedElements && reach < kMostPaddedElements, "the input ",
             input, " is too large with stride ", s.stride, ", padding ", s.padding,
             " and dilation ", s.dilation);
    const int64_t span = (kernel - 1) * dilation + 1;
    if (s.transposed) {
      const int64_t extra = along(s.output_padding, d);
      TC_CHECK(extra < stride || extra < dilation, "output_padding ", s.output_padding,
               " must be less than the stride ", s.stride, " or the dilation ", s.dilation);
      shape.push_back((size - 1) * stride + span + extra - 2 * padding);
      TC_CHECK(shape.back() > 0 || (is_empty && shape.back() == 0), "the padding ", s.padding,
               " leaves no output in dimension ", d + 2, " of the input ", input);
    } else {
      TC_CHECK(span <= size + 2 * padding, "the kernel spans ", span, " in dimension ", d + 2,
               ", but the input ", input, " has only ", size + 2 * padding,
               " there with its padding");
      shape.push_back((size + 2 * padding - span) / stride + 1);
    }
  }
  TC_CHECK(is_empty || shape[1] > 0, "the weight ", weight,
           " must have at least one output channel");
  return shape;
}

void check_setting(const char* name, IntSpan setting, int64_t dims, int64_t least) {
  TC_CHECK(setting.size() == 1 || setting.size() == dims, name, " is ", setting,
           ", but it must be one number or a list of ", dims);
  for (const int64_t value : setting) {
    TC_CHECK(value >= least && value <= kMostSetting, name, " is ", setting,
             ", but each number must be from ", least, " to 2**40");
  }
}

Tensor convolution(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
                   IntSpan padding, IntSpan dilation, bool transposed, IntSpan output_padding,
                   int64_t groups) {
  const ConvolutionSettings s{stride, padding, dilation, transposed, output_padding, groups};
  const Dims shape = convolved_shape(input.shape(), weight.shape(), s);
  check_dtype_of("weight", weight, input.dtype());
  if (bias) {
    const int64_t channels = output_channels(weight.shape(), s);
    TC_CHECK(bias.rank() == 1 && bias.size(0) == channels, "the bias has the shape ", bias.shape(),
             ", but the weight ", weight.shape(), " needs a vector of ", channels);
    check_dtype_of("bias", bias, input.dtype());
  }
  check_dtype(input.dtype(), kAllDtypes & ~kBool);
  return empty(shape, input.dtype(), input.device(), common_format(input, weight));
}

Tensors<3> convolution_backward(const Tensor& grad_output, const Tensor& input,
                                const Tensor& weight, std::optional<IntSpan> bias_sizes,
                                IntSpan stride, IntSpan padding, IntSpan dilation, bool transposed,
                                IntSpan output_padding, int64_t groups, IntSpan output_mask) {
  const ConvolutionSettings s{stride, padding, dilation, transposed, output_padding, groups};
  check_gradient(grad_output, input.shape(), weight.shape(), input.dtype(), s);
  check_dtype_of("weight", weight, input.dtype());
  TC_CHECK(output_mask.size() == 3, "output_mask needs 3 flags, but it has ", output_mask.size());
  const Dims bias_shape{output_channels(weight.shape(), s)};
  TC_CHECK(!output_mask[2] || !bias_sizes || *bias_sizes == bias_shape, "bias_sizes is ",
           *bias_sizes, ", but the bias has the shape ", bias_shape);
  const auto gradient = [&](int which, IntSpan shape, MemoryFormat format) {
    return output_mask[which] ? empty(shape, input.dtype(), input.device(), format) : Tensor();
  };
  const MemoryFormat format = common_format(input, weight);
  return {gradient(0, input.shape(), format), gradient(1, weight.shape(), format),
          gradient(2, bias_shape, MemoryFormat::Contiguous)};
}

Tensor convolution_input_backward(const Tensor& grad_output, const Tensor& weight,
                                  IntSpan input_size, IntSpan stride, IntSpan padding,
                                  IntSpan dilation, bool transposed, IntSpan output_padding,
                                  int64_t groups) {
  check_gradient(grad_output, input_size, weight.shape(), weight.dtype(),
                 {stride, padding, dilation, transposed, output_padding, groups});
  return empty(input_size, weight.dtype(), weight.device(), common_format(grad_output, weight));
}

Tensor convolution_weight_backward(const Tensor& grad_output, const Tensor& input,
                                   IntSpan weight_size, IntSpan stride, IntSpan padding,
                                   IntSpan dilation, bool transposed, IntSpan output_padding,
                                   int64_t groups) {
  check_gradient(grad_output, input.shape(), weight_size, input.dtype(),
                 {stride, padding, dilation, transposed, output_padding, groups});
  return empty(weight_size, input.dtype(), input.device(), common_format(grad_output, input));
}

}  // namespace tc::shapes
