// Copying and filling, for other launchers.
#pragma once

#include "launch/call.h"

namespace tcuda {

// Broadcasts and casts, between any devices. The two may overlap.
void copy(const Tensor& target, const Tensor& source, bool non_blocking = false);
void fill(const Tensor& target, Number value);

// A contiguous copy on the active GPU.
Tensor clone(const Tensor& tensor);
// Each returns the tensor itself, or a null one, if no copy is needed.
Tensor on_gpu(const Tensor& tensor);
Tensor contiguous(const Tensor& tensor);
Tensor contiguous(const Tensor& tensor, Dtype dtype);

// The value of a tensor with one element. If that is on a GPU, this waits for it.
Number number_in(const Tensor& tensor);

// A contiguous stand-in for a tensor that is to be written.
class Staged {
 public:
  explicit Staged(const Tensor& target) : Staged(target, target ? target.dtype() : Dtype::Bool) {}
  Staged(const Tensor& target, Dtype dtype);
  const Tensor& operator*() const { return stand_in_; }
  void commit() const;

 private:
  Tensor target_, stand_in_;
};

}  // namespace tcuda
