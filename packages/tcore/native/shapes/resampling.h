// Resizing, one dimension at a time: each output is a weighted sum of neighbouring inputs.
#pragma once

#include <string_view>

#include "tensor/tensor.h"

namespace tc::shapes {

// The smooth filters widen as the image shrinks, which is what antialiasing means here.
enum class Filter {
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  SmoothLinear,
  SmoothCubic,
  SmoothLanczos
};
Filter filter_named(std::string_view name);

struct ResampledAxis {
  int64_t input, output;
  Filter filter;
  bool align_corners;
  double scale;  // outputs per input, or 0 for the ratio of the sizes
};

// A banded matrix, in host memory. Output i takes the inputs from first[i] on, with the weights
// weights[bounds[i] .. bounds[i + 1]). For uint8 these are int32 with `shift` fraction bits.
struct Taps {
  Tensor first, bounds, weights;
  int shift = 0;
};

// Whether the dimension is left as it is.
bool is_identity(const ResampledAxis& axis, Dtype dtype);
// `dtype` is float32, float64 or uint8. Positions are rounded as arithmetic in it rounds them.
Taps taps_of(const ResampledAxis& axis, Dtype dtype);
// The taps of the gradient, from floating-point ones.
Taps transposed(const Taps& taps, int64_t inputs);

}  // namespace tc::shapes
