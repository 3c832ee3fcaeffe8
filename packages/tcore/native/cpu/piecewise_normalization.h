// Normalising halves when one statistic covers too many of them to convert at once. Each pass
// converts them again, a piece at a time.
#pragma once

#include "cpu/normalization.h"
#include "tensor/tensor.h"

namespace tc::cpu {

// The channels fall into `norm.groups` groups, each with one statistic over the whole of `input`.
// Tensors are in the memory order of `format`. `output` and the gradients may be null.
void normalize_channels_in_pieces(const Normalization<float>& norm, MemoryFormat format,
                                  const Tensor& input, const Tensor& output);
void normalize_channels_in_pieces_backward(const Normalization<float>& norm, MemoryFormat format,
                                           const Tensor& input, const Tensor& grad,
                                           const Tensor& grad_input, float* grad_weight,
                                           float* grad_bias);

// One row of a layer or RMS normalisation, whose tensors all have one shape.
void normalize_row_in_pieces(const Normalization<float>& norm, const Tensor& input,
                             const Tensor& weight, const Tensor& bias, const Tensor& output);
// This adds to the gradients of the weight and the bias.
void normalize_row_in_pieces_backward(const Normalization<float>& norm, const Tensor& input,
                                      const Tensor& weight, const Tensor& grad,
                                      const Tensor& grad_input, float* grad_weight,
                                      float* grad_bias);

}  // namespace tc::cpu
