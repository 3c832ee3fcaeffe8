// From the shapes of a convolution's tensors to what the raw kernels take.
#pragma once

#include "cpu/convolution.h"
#include "shapes/convolution.h"

namespace tc::cpu {

Convolution describe(IntSpan input, IntSpan weight, IntSpan output,
                     const shapes::ConvolutionSettings& settings);

}  // namespace tc::cpu
