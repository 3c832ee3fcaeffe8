#include "tensor/walk.h"

#include "tensor/geometry.h"

namespace tc {

Walk::Walk(IntSpan shape) : count_(count_elements(shape)) {
  for (int64_t d = shape.size() - 1; d >= 0; --d) dims_.push_back({shape[d], {}});
}

Walk& Walk::add(const Tensor& operand) {
  Dims shape(dims_.size());
  for (int64_t d = 0; d < shape.size(); ++d) shape[d] = dims_[shape.size() - 1 - d].size;
  return add(operand.bytes(), broadcast_strides(operand, shape), operand.itemsize());
}

Walk& Walk::add(const void* data, IntSpan strides, int64_t itemsize) {
  TC_CHECK(operands_ < kMostOperands, "a loop takes at most ", kMostOperands, " operands");
  for (int64_t d = 0; d < dims_.size(); ++d) {
    // The stride of a dimension of size 1 is arbitrary, and may be huge.
    dims_[d].steps[operands_] = dims_[d].size > 1 ? strides[dims_.size() - 1 - d] * itemsize : 0;
  }
  starts_[operands_++] = static_cast<char*>(const_cast<void*>(data));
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
    for (int i = 0; joins && i < operands_; ++i) {
      joins = dim.steps[i] == dims_[kept - 1].steps[i] * dims_[kept - 1].size;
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

void Walk::seek(int64_t element, Dims& position, char** pointers) const {
  for (int i = 0; i < operands_; ++i) pointers[i] = starts_[i];
  for (int64_t d = 0; element; ++d) {
    position[d] = element % dims_[d].size;
    element /= dims_[d].size;
    for (int i = 0; i < operands_; ++i) pointers[i] += position[d] * dims_[d].steps[i];
  }
}

void Walk::next_row(Dims& position, char** pointers) const {
  for (int64_t d = 0;; ++d) {
    const Dim& dim = dims_[d];
    if (d > 0 && position[d] + 1 < dim.size) {
      ++position[d];
      for (int i = 0; i < operands_; ++i) pointers[i] += dim.steps[i];
      return;
    }
    for (int i = 0; i < operands_; ++i) pointers[i] -= position[d] * dim.steps[i];
    position[d] = 0;
  }
}

}  // namespace tc
