// Convolution of tensors in every dtype and layout, as calls to the raw kernels.
//
// A convolution ties together three tensors, x, w and y, and each pass computes one of them from
// the other two. A transposed convolution is the same with its input as y and its result as x.
#include "cpu/convolution.h"

#include "cpu/complex_parts.h"
#include "cpu/convolution_shape.h"
#include "cpu/copy.h"
#include "cpu/gemm.h"
#include "cpu/parallel.h"
#include "cpu/pieces.h"
#include "generated/convolution.h"

namespace tc::cpu {
namespace {

using shapes::along;
using shapes::ConvolutionSettings;

enum class Pass { YFromXW, XFromYW, WFromYX, WFromXY };

template <class T>
void run_raw(Pass pass, const Convolution& shape, const T* a, const T* b, const T* bias, T* out) {
  if (pass == Pass::YFromXW) return TC_ACTIVE_ISA(convolve(shape, a, b, bias, out));
  if (pass == Pass::XFromYW) return TC_ACTIVE_ISA(convolve_input_gradient(shape, a, b, bias, out));
  if (pass == Pass::WFromYX) std::swap(a, b);
  TC_ACTIVE_ISA(convolve_weight_gradient(shape, a, b, out));
}

// The element of an input plane that an output's tap reads, or -1 for padding.
int64_t element_read(const Convolution& s, int64_t output, int64_t tap) {
  int64_t element = 0, step = 1;
  for (const ConvolutionAxis* axis : {&s.width, &s.height, &s.depth}) {
    const int64_t at =
        output % axis->output * axis->stride - axis->padding + tap % axis->kernel * axis->dilation;
    if (at < 0 || at >= axis->input) return -1;
    element += at * step;
    step *= axis->input;
    output /= axis->output;
    tap /= axis->kernel;
  }
  return element;
}

// Integers, modulo 2^64, by the definition. They have no gradients, so w is never the result.
void run_raw(Pass pass, const Convolution& s, const uint64_t* a, const uint64_t* w,
             const uint64_t* bias, uint64_t* out) {
  const bool forward = pass == Pass::YFromXW;
  const int64_t inputs = s.inputs(), outputs = s.outputs(), taps = s.taps();
  const int64_t planes = forward ? s.filters : s.channels, plane_size = forward ? outputs : inputs;
  parallel_for(s.images * s.groups, 1, [&](int64_t image_group, int64_t) {
    const int64_t group = image_group % s.groups;
    for (int64_t i = 0; i < planes * plane_size; ++i) {
      out[image_group * planes * plane_size + i] = bias ? bias[group * planes + i / plane_size] : 0;
    }
    for (int64_t i = 0; i < outputs * taps; ++i) {
      const int64_t element = element_read(s, i / taps, i % taps);
      for (int64_t f = 0; element >= 0 && f < s.filters; ++f) {
        const int64_t y = (image_group * s.filters + f) * outputs + i / taps;
        const uint64_t* const filter = w + (group * s.filters + f) * s.channels * taps + i % taps;
        for (int64_t c = 0; c < s.channels; ++c) {
          const int64_t x = (image_group * s.channels + c) * inputs + element;
          out[forward ? y : x] += a[forward ? x : y] * filter[c * taps];
        }
      }
    }
  });
}

Dtype compute_dtype(Dtype dtype) { return is_integer(dtype) ? Dtype::Int64 : widened(dtype); }

template <class T>
void run_as(Pass pass, const Convolution& shape, const Tensor& a, const Tensor& b,
            const Tensor& bias, const Tensor& result) {
  const Dtype dtype = compute_dtype(result.dtype());
  const Tensor left = contiguous(a, dtype), right = contiguous(b, dtype);
  const Tensor shift = contiguous(bias, dtype);
  const Staged out(result, dtype);
  run_raw(pass, shape, left.data<const T>(), right.data<const T>(),
          shift ? shift.data<const T>() : nullptr, out.data<T>());
  out.commit();
}

// Four real passes. Gradients take the conjugate of `b`.
template <class T>
void run_complex(Pass pass, const Convolution& shape, const Tensor& a, const Tensor& b,
                 bool conjugate, const Tensor& bias, const Tensor& result) {
  const Tensor first = empty(result.shape(), kDtypeOf<T>),
               second = empty(result.shape(), kDtypeOf<T>);
  for (int part = 0; part < 2; ++part) {
    const Tensor shift = bias ? complex_part(bias, part) : bias;
    run_as<T>(pass, shape, complex_part(a, part), complex_part(b, 0), shift, first);
    run_as<T>(pass, shape, complex_part(a, 1 - part), complex_part(b, 1), {}, second);
    const T sign = (part == 0) == conjugate ? 1 : -1;
    T* const sum = first.data<T>();
    const T* const term = second.data<T>();
    for (int64_t i = 0, count = result.numel(); i < count; ++i) sum[i] += sign * term[i];
    copy(complex_part(result, part), first);
  }
}

void run(Pass pass, const Convolution& shape, const Tensor& a, const Tensor& b, bool conjugate,
         const Tensor& bias, const Tensor& result) {
  if (!result || result.numel() == 0) return;
  if (a.numel() == 0 || b.numel() == 0) return fill(result, 0);
  switch (compute_dtype(result.dtype())) {
    case Dtype::Float32:
      return run_as<float>(pass, shape, a, b, bias, result);
    case Dtype::Float64:
      return run_as<double>(pass, shape, a, b, bias, result);
    case Dtype::Complex64:
      return run_complex<float>(pass, shape, a, b, conjugate, bias, result);
    case Dtype::Complex128:
      return run_complex<double>(pass, shape, a, b, conjugate, bias, result);
    default:
      return run_as<uint64_t>(pass, shape, a, b, bias, result);
  }
}

void input_gradient(const Convolution& shape, bool transposed, const Tensor& grad_output,
                    const Tensor& weight, const Tensor& result) {
  run(transposed ? Pass::YFromXW : Pass::XFromYW, shape, grad_output, weight, true, {}, result);
}

void weight_gradient(const Convolution& shape, bool transposed, const Tensor& grad_output,
                     const Tensor& input, const Tensor& result) {
  run(transposed ? Pass::WFromXY : Pass::WFromYX, shape, grad_output, input, true, {}, result);
}

// Each channel's sum, as two products with a row of ones: over positions, then over images.
void bias_gradient(const Tensor& grad_output, const Tensor& result) {
  if (grad_output.numel() == 0) return fill(result, 0);
  if (is_complex(result.dtype())) {
    for (int i = 0; i < 2; ++i)
      bias_gradient(complex_part(grad_output, i), complex_part(result, i));
    return;
  }
  with_type<kFullFloats>(widened(result.dtype()), [&]<class T>() {
    const int64_t images = grad_output.size(0), channels = grad_output.size(1);
    const int64_t positions = grad_output.numel() / (images * channels);
    const Tensor values = contiguous(grad_output, kDtypeOf<T>);
    const Tensor planes = empty({images, channels}, kDtypeOf<T>);
    const Staged out(result, kDtypeOf<T>);
    const T one = 1;
    gemm(Gemm<T>{.m = 1,
                 .n = images * channels,
                 .k = positions,
                 .a = {&one, 0, 0},
                 .b = {values.data<T>(), 1, positions},
                 .c = {planes.data<T>()}});
    gemm(Gemm<T>{.m = 1,
                 .n = channels,
                 .k = images,
                 .a = {&one, 0, 0},
                 .b = {planes.data<T>(), channels, 1},
                 .c = {out.data<T>()}});
    out.commit();
  });
}

}  // namespace

Convolution describe(IntSpan input, IntSpan weight, IntSpan output, const ConvolutionSettings& s) {
  const IntSpan x = s.transposed ? output : input, y = s.transposed ? input : output;
  Convolution shape{x[0], s.groups, weight[1], weight[0] / s.groups};
  ConvolutionAxis* const axes[] = {&shape.depth, &shape.height, &shape.width};
  const int64_t dims = weight.size() - 2;
  for (int64_t d = 0; d < dims; ++d) {
    *axes[3 - dims + d] = {x[d + 2],
                           y[d + 2],
                           weight[d + 2],
                           along(s.stride, d),
                           along(s.padding, d),
                           along(s.dilation, d)};
  }
  return shape;
}

void convolution(const Tensor& input, const Tensor& weight, const Tensor& bias, IntSpan stride,
                 IntSpan padding, IntSpan dilation, bool transposed, IntSpan output_padding,
                 int64_t groups, const Tensor& result) {
  const Convolution shape =
      describe(input.shape(), weight.shape(), result.shape(),
               {stride, padding, dilation, transposed, output_padding, groups});
  const Pass pass = transposed ? Pass::XFromYW : Pass::YFromXW;
  const auto convolve_images = [&](const auto& pieces) {
    Convolution part = shape;
    part.images = pieces[0].size(0);
    run(pass, part, pieces[0], weight, false, bias, pieces[1]);
  };
  // Each piece prepares the weights again, so it must be much larger than they are.
  const int64_t least = std::max(input.numel() / 4, 32 * weight.numel());
  for_each_piece_of_halves(std::array{input, result}, 1, convolve_images, least);
}

void convolution_backward(const Tensor& grad_output, const Tensor& input, const Tensor& weight,
                          std::optional<IntSpan>, IntSpan stride, IntSpan padding, IntSpan dilation,
                          bool transposed, IntSpan output_padding, int64_t groups, IntSpan,
                          const Tensor& grad_input, const Tensor& grad_weight,
                          const Tensor& grad_bias) {
  const Convolution shape =
      describe(input.shape(), weight.shape(), grad_output.shape(),
               {stride, padding, dilation, transposed, output_padding, groups});
  const Tensor grad = contiguous(grad_output, widened(grad_output.dtype()));
  if (grad_bias) bias_gradient(grad, grad_bias);
  weight_gradient(shape, transposed, grad, input, grad_weight);
  input_gradient(shape, transposed, grad, weight, grad_input);
}

void convolution_input_backward(const Tensor& grad_output, const Tensor& weight, IntSpan input_size,
                                IntSpan stride, IntSpan padding, IntSpan dilation, bool transposed,
                                IntSpan output_padding, int64_t groups, const Tensor& result) {
  const Convolution shape =
      describe(input_size, weight.shape(), grad_output.shape(),
               {stride, padding, dilation, transposed, output_padding, groups});
  input_gradient(shape, transposed, grad_output, weight, result);
}

void convolution_weight_backward(const Tensor& grad_output, const Tensor& input,
                                 IntSpan weight_size, IntSpan stride, IntSpan padding,
                                 IntSpan dilation, bool transposed, IntSpan output_padding,
                                 int64_t groups, const Tensor& result) {
  const Convolution shape =
      describe(input.shape(), weight_size, grad_output.shape(),
               {stride, padding, dilation, transposed, output_padding, groups});
  weight_gradient(shape, transposed, grad_output, input, result);
}

}  // namespace tc::cpu
