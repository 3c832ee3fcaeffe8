// Stepping through one shape with several sets of strides, as a kernel's Layout<N> does.
#pragma once

#include "kernels/arguments.h"
#include "launch/tensor.h"

namespace tcuda {

class Walk {
 public:
  static constexpr int kMostOperands = 8;
  struct Dim {
    int64_t size;
    int64_t steps[kMostOperands];  // in elements
  };

  explicit Walk(IntSpan shape);
  Walk& add(IntSpan strides);
  // Broadcast to the shape. A null tensor does not move.
  Walk& add(const Tensor& tensor);
  // Visits the elements as the first operand has them in memory, and not by their indices.
  Walk& in_memory_order();
  // Joins the dimensions that every operand steps through as one. At least one is left.
  Walk& merge();

  int64_t count() const;
  Span<Dim> dims() const { return dims_; }  // the fastest first

  // The kernel's Layout<N>, once merged. Raises if more than kMostAxes dimensions are left.
  Span<char> layout();
  // For any number of dimensions: visit(walk, offsets) for parts that each fit a layout.
  template <class Visit>
  void for_each_part(Visit&& visit, const Dim& start = {}) {
    if (dims_.size() <= kMostAxes) return visit(*this, start.steps);
    Walk inner = *this;
    inner.dims_.pop_back();
    for (Dim at = start; at.size++ < start.size + dims_.back().size;) {
      inner.for_each_part(visit, at);
      for (int k = 0; k < operands_; ++k) at.steps[k] += dims_.back().steps[k];
    }
  }

 private:
  SmallVector<Dim, 6> dims_;
  int operands_ = 0;
  alignas(8) char layout_[sizeof(Layout<kMostOperands>)];
};

Divisor divisor_of(int64_t size);

}  // namespace tcuda
