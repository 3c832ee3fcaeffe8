// What the rules and the composites that change shapes have in common.
#pragma once

#include "tensor/tensor.h"

namespace tc {

// `sizes` with its -1, if any, replaced. Raises unless the shape holds exactly `count` elements.
Dims infer_shape(IntSpan sizes, int64_t count);

// Finds the strides that show the elements of `input`, in order, in `shape`, if there are any.
bool find_view_strides(const Tensor& input, IntSpan shape, Dims& strides);

// Gives `target` the geometry of one of its own views.
inline void take_geometry(const Tensor& target, const Tensor& view) {
  target->set_geometry(view.shape(), view.strides(), view.offset());
}

}  // namespace tc
