#include "launch/walk.h"

namespace tcuda {

Walk::Walk(IntSpan shape) {
  for (int64_t d = shape.size() - 1; d >= 0; --d) dims_.push_back({shape[d], {}});
}

Walk& Walk::add(IntSpan strides) {
  for (int64_t d = 0; d < dims_.size(); ++d)
    dims_[d].steps[operands_] = strides[dims_.size() - 1 - d];
  ++operands_;
  return *this;
}

Walk& Walk::add(const Tensor& tensor) {
  for (int64_t d = 0; tensor && d < dims_.size() && d < tensor.rank(); ++d) {
    dims_[d].steps[operands_] = tensor.size(-1 - d) == 1 ? 0 : tensor.stride(-1 - d);
  }
  ++operands_;
  return *this;
}

Walk& Walk::in_memory_order() {
  for (int64_t i = 1; i < dims_.size(); ++i) {
    for (int64_t j = i; j > 0 && dims_[j].steps[0] < dims_[j - 1].steps[0]; --j) {
      std::swap(dims_[j], dims_[j - 1]);
    }
  }
  return *this;
}

Walk& Walk::merge() {
  int64_t kept = 0;
  for (const Dim& dim : dims_) {
    if (dim.size == 1) continue;
    bool joins = kept > 0;
    for (int k = 0; joins && k < operands_; ++k) {
      joins = dim.steps[k] == dims_[kept - 1].steps[k] * dims_[kept - 1].size;
    }
    if (joins) {
      dims_[kept - 1].size *= dim.size;
    } else {
      dims_[kept++] = dim;
    }
  }
  dims_.resize(kept);
  if (kept == 0) dims_.push_back({1, {}});
  return *this;
}

int64_t Walk::count() const {
  int64_t count = 1;
  for (const Dim& dim : dims_) count *= dim.size;
  return count;
}

Span<char> Walk::layout() {
  merge();
  TCUDA_CHECK_AS(NOT_IMPLEMENTED, dims_.size() <= kMostAxes, "on a GPU it takes at most ",
                 kMostAxes, " dimensions that cannot be merged, not ", dims_.size());
  auto& head = reinterpret_cast<Layout<1>&>(layout_);
  head.count = count();
  head.rank = dims_.size();
  int64_t* steps = reinterpret_cast<int64_t*>(layout_ + offsetof(Layout<1>, steps));
  for (int64_t d = 0; d < dims_.size(); ++d) {
    head.sizes[d] = divisor_of(dims_[d].size);
    for (int k = 0; k < operands_; ++k) *steps++ = dims_[d].steps[k];
  }
  return {layout_, int64_t(offsetof(Layout<1>, steps) + operands_ * sizeof head.steps)};
}

// Granlund and Montgomery's method: magic = floor(2^32 (2^shift - size) / size) + 1.
Divisor divisor_of(int64_t size) {
  if (size < 2 || size > INT32_MAX) return {size, 1, size < 2 ? 0u : 31u};
  const uint32_t shift = 64 - __builtin_clzll(size - 1);
  return {size, uint32_t((((uint64_t{1} << shift) - size) << 32) / size + 1), shift};
}

}  // namespace tcuda
