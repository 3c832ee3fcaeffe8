// What the kernels of convolution.cuh are given.
#pragma once

#include "arguments.h"

namespace tc {

// y[position] sums x[position * stride - padding + tap * dilation] times the weight of each tap.
struct ConvolutionAxis {
  int64_t x = 1, y = 1, taps = 1, stride = 1, padding = 0, dilation = 1;
};

// y = x * w. A transposed convolution has y as its input, and x as its result.
struct Convolution {
  int64_t images, groups, x_channels, y_channels;
  ConvolutionAxis axes[3];  // those that a convolution lacks come first
};

struct ImageStrides {
  int64_t image, channel, axes[3];
};

// A thread of `depthwise` computes this many elements of one column.
constexpr int kDepthwiseRows = 4;

struct DepthwiseDivisors {
  Divisor columns, strips, channels;  // of the result
  Divisor multiplier, row_stride, column_stride;
};

}  // namespace tc
