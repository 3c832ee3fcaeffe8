// Convolutions by cuDNN, as tcore.backends.cudnn steers it.
#pragma once

#include "ops/convolution.h"

namespace tcuda::cudnn {

// Whether it is enabled and installed. This loads it if need be.
bool is_usable();
bool is_pinned(Pass pass);

// For real floats that are dense in that layout and aligned to 16 bytes, and whose sizes fit 31
// bits. It leaves out the bias. Returns false if cuDNN refuses.
bool run(const ConvolutionTask& task, bool channels_last);

std::string description_of(const ConvolutionTask& task);
void warn_of_refusal(const ConvolutionTask& task);

}  // namespace tcuda::cudnn
