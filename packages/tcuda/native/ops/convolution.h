// The three passes that every convolution and each of its gradients is one of.
#pragma once

#include "kernels/convolution.h"
#include "launch/call.h"

namespace tcuda {

// Named for the operand of y = x * w that is computed from the other two.
enum class Pass : uint8_t { Y, X, W };

// No tensor is empty.
struct ConvolutionTask {
  Convolution shape;
  Pass pass;
  Tensor x, w, y;
  Tensor bias;  // contiguous, or null

  Tensor& result() { return pass == Pass::Y ? y : pass == Pass::X ? x : w; }
};

// For a tensor whose second dimension is its channels.
Dims dense_strides(IntSpan shape, bool channels_last);

// Each of these takes operands that are dense, as it says.
void convolve_depthwise(const ConvolutionTask& task);   // contiguous
void convolve_by_patches(const ConvolutionTask& task);  // w and y with channels last, and any x

}  // namespace tcuda
