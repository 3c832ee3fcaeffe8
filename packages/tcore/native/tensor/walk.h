// Visiting the elements of several strided operands of one shape, a row at a time.
#pragma once

#include "tensor/tensor.h"

namespace tc {

class Walk {
 public:
  static constexpr int kMostOperands = 8;

  struct Dim {
    int64_t size;
    int64_t steps[kMostOperands];  // in bytes
  };

  explicit Walk(IntSpan shape);
  // Adds an operand, broadcast to the shape. Raises if it does not broadcast.
  Walk& add(const Tensor& operand);
  // Adds an operand by its strides in elements, one for each dimension of the shape.
  Walk& add(const void* data, IntSpan strides, int64_t itemsize);
  // Follows the first operand's order in memory instead of row-major order.
  Walk& in_memory_order();
  // Joins the dimensions that every operand steps through evenly. Call it last.
  Walk& merge();

  int64_t count() const { return count_; }
  int operands() const { return operands_; }
  char* start(int operand) const { return starts_[operand]; }
  // From the fastest to the slowest; at least one after merge().
  Span<Dim> dims() const { return dims_; }

  // Calls row(char* const* pointers, const int64_t* byte_steps, int64_t length) over the
  // elements numbered [begin, end).
  template <class Row>
  void run(int64_t begin, int64_t end, Row&& row) const {
    if (begin >= end) return;
    char* pointers[kMostOperands];
    Dims position(dims_.size());
    seek(begin, position, pointers);
    while (true) {
      const int64_t rest = dims_[0].size - position[0];
      const int64_t length = rest < end - begin ? rest : end - begin;
      row(static_cast<char* const*>(pointers), dims_[0].steps, length);
      if ((begin += length) == end) return;
      next_row(position, pointers);
    }
  }
  template <class Row>
  void run(Row&& row) const {
    run(0, count_, row);
  }

 private:
  void seek(int64_t element, Dims& position, char** pointers) const;
  void next_row(Dims& position, char** pointers) const;

  SmallVector<Dim, 5> dims_;
  char* starts_[kMostOperands];
  int operands_ = 0;
  int64_t count_;
};

}  // namespace tc
