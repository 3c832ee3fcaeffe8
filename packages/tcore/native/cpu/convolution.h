// Convolution and its two gradients on raw, contiguous memory, for float and double.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// One spatial dimension. Output o reads input o * stride - padding + tap * dilation for each tap
// below `kernel`, and anything outside the input counts as zero.
struct ConvolutionAxis {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, padding = 0, dilation = 1;
};

// x is [images, groups * channels, inputs...], w is [groups * filters, channels, kernels...] and
// y is [images, groups * filters, outputs...]. No size is zero. A convolution of one or two
// dimensions leaves the leading axes at their defaults. The size of x with its padding fits 2^56.
struct Convolution {
  int64_t images = 1, groups = 1, channels = 1, filters = 1;
  ConvolutionAxis depth = {}, height = {}, width = {};

  int64_t inputs() const { return depth.input * height.input * width.input; }
  int64_t outputs() const { return depth.output * height.output * width.output; }
  int64_t taps() const { return depth.kernel * height.kernel * width.kernel; }
};

// The input gradient is also the transposed convolution, and so takes a bias too. A bias has one
// value for each channel of the result, or is null. Results need no initial values.
TC_DECLARE_PER_ISA(template <class T> void convolve(const Convolution& shape, const T* x,
                                                    const T* w, const T* bias, T* y);
                   template <class T>
                   void convolve_input_gradient(const Convolution& shape, const T* dy, const T* w,
                                                const T* bias, T* dx);
                   template <class T>
                   void convolve_weight_gradient(const Convolution& shape, const T* x, const T* dy,
                                                 T* dw);)

}  // namespace tc::cpu
