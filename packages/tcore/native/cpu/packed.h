// Linear layers and convolutions in float32, on weights that are already in the order of use.
//
// A matrix w[depth, columns] is packed as [panels, depth, 16], with zeros after the last column.
//
//   linear      w[feature in, feature out]
//   convolution w[(tap, channel), filter] for each group in turn
//   depthwise   w[tap, channel]
//   Winograd    w[(point, channel), filter], with the 16 points of F(2x2, 3x3) or the 36 of
//               F(4x4, 3x3)
//
// An element's sum does not depend on the other rows or images, or on the number of threads.
#pragma once

#include "cpu/convolution.h"
#include "shapes/packed.h"

namespace tc::cpu {

// y = activation(product + bias + residual). The residual is laid out as y. Either may be null.
struct Epilogue {
  const float *bias = nullptr, *residual = nullptr;
  shapes::Activation activation = shapes::Activation::none;
  float low = 0, high = 0;
};

// y is contiguous, and so is each row of x.
struct PackedLinear {
  int64_t rows, columns, depth;
  const float* x;
  int64_t x_stride;
  const float* w;
  Epilogue epilogue;
  float* y;
};

// x is [images, positions, channels] and y is [images, positions, filters], both contiguous.
struct PackedConvolution {
  Convolution shape;
  const float* x;
  bool planar;  // x is [images, channels, positions] instead; only with one group and no Winograd
  const float* w;
  const float* transformed;  // for Winograd's method, or null
  int64_t points;
  Epilogue epilogue;
  float* y;
};

// `finish_in_place` applies an epilogue, without its bias, to contiguous elements.
TC_DECLARE_PER_ISA(void run_packed(const PackedLinear& layer);
                   void run_packed(const PackedConvolution& layer);
                   void finish_in_place(const Epilogue& e, float* y, int64_t count);)

}  // namespace tc::cpu
