// The matrix product on packed weights, with its epilogue, and the convolutions that use it.
#pragma once

#include "cpu/isa/micro_kernel.h"
#include "cpu/packed.h"

namespace tc::cpu::TC_ISA {

using shapes::Activation;
using shapes::kPackedColumns;

// Work is cut between columns at multiples of this, which are whole panels and whole tiles.
inline constexpr int64_t kColumnUnit = larger(kPackedColumns, kPanel<float>);

// c = epilogue(a b), where a[i, p] is a[row_offsets[i] + depth_offsets[p]] and b is packed.
struct PackedProduct {
  int64_t rows = 0, columns = 0, depth = 0;
  const float* a = nullptr;
  const int64_t *row_offsets = nullptr, *depth_offsets = nullptr;
  const float* b = nullptr;
  int64_t panel_stride = 0;
  const float* next_b = nullptr;  // of the caller's next product, to be prefetched; never read
  float* c = nullptr;
  int64_t c_stride = 0;
  Epilogue epilogue = {};
};

// On the calling thread.
void multiply_packed(const PackedProduct& product);

// On the pool, for `groups` products side by side: each has the next `group_stride` elements of a,
// the next panels of b and the next columns of c. locate(context, begin, end, offsets) stands for
// `row_offsets`.
using RowLocator = void (*)(const void* context, int64_t begin, int64_t end, int64_t* offsets);
void multiply_packed(const PackedProduct& product, int64_t groups, int64_t group_stride,
                     RowLocator locate, const void* context);

// The epilogue for the part of the result that starts at this column, `offset` elements in.
TC_INLINE Epilogue advanced(Epilogue e, int64_t column, int64_t offset) {
  if (e.bias) e.bias += column;
  if (e.residual) e.residual += offset;
  return e;
}

// Kernels clamp in registers, and leave other activations to `activate`.
TC_INLINE Vec<float> clamped(Vec<float> x, Vec<float> low, Vec<float> high) {
  return min(high, max(low, x));
}
TC_INLINE bool is_left_to_activate(const Epilogue& e) { return e.activation > Activation::clamp; }
void activate(const Epilogue& e, float* y, int64_t rows, int64_t columns, int64_t stride);

// `count` elements, or a whole vector if there are that many.
TC_INLINE Vec<float> load_up_to(const float* from, int64_t count) {
  return count >= kLanes<float> ? load(from) : load_partial(from, count);
}
TC_INLINE void store_up_to(float* to, Vec<float> v, int64_t count) {
  count >= kLanes<float> ? store(to, v) : store_partial(to, v, count);
}

// Adds the residual to one vector of biased sums, clamps it and stores it at y[at].
TC_INLINE void finish_vector(const Epilogue& e, Vec<float> v, float* y, int64_t at, int64_t count) {
  if (e.residual) v += load_up_to(e.residual + at, count);
  if (e.activation == Activation::clamp) v = clamped(v, broadcast(e.low), broadcast(e.high));
  store_up_to(y + at, v, count);
}

void convolve_depthwise(const PackedConvolution& layer);

// Sets the flag of each image that has an infinity or a NaN among its sums, since the transforms
// may have spread it.
void convolve_by_winograd(const PackedConvolution& layer, bool* spoiled);

}  // namespace tc::cpu::TC_ISA
