// Copies, casts and fills for other kernels to build on. All are threaded when large.
#pragma once

#include "tensor/tensor.h"

namespace tc::cpu {

// Broadcasts and casts `source` into `target`. They may overlap.
void copy(const Tensor& target, const Tensor& source);
// Casts the value without checking its range.
void fill(const Tensor& target, const Scalar& value);

// `tensor` itself if it is contiguous and has that dtype, or else such a copy. Null stays null.
Tensor contiguous(const Tensor& tensor, Dtype dtype);
inline Tensor contiguous(const Tensor& tensor) {
  return tensor ? contiguous(tensor, tensor.dtype()) : tensor;
}

// Lets a kernel write contiguous values of one dtype whatever its result's layout and dtype.
class Staged {
 public:
  Staged(const Tensor& target, Dtype dtype) : target_(target), buffer_(target) {
    if (target && (!target.is_contiguous() || target.dtype() != dtype)) {
      buffer_ = empty(target.shape(), dtype);
    }
  }
  const Tensor& tensor() const { return buffer_; }
  // Null when the target is.
  template <class T>
  T* data() const {
    return buffer_ ? buffer_.data<T>() : nullptr;
  }
  void commit() const {
    if (!buffer_.is(target_)) copy(target_, buffer_);
  }

 private:
  Tensor target_, buffer_;
};

}  // namespace tc::cpu
