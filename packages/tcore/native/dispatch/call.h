// What generated runners use to unbox arguments, run a kernel and box results.
#pragma once

#include <optional>
#include <vector>

#include "dispatch/op.h"

namespace tc {

// A handle is one pointer, so a borrowed pointer can be read as a handle without counting.
inline const Tensor& as_tensor(const TcValue& value) {
  return reinterpret_cast<const Tensor&>(value.tensor);
}
inline TensorSpan as_tensors(const TcValue& value) {
  return TensorSpan(reinterpret_cast<const Tensor*>(value.tensors), value.size);
}
inline IntSpan as_ints(const TcValue& value) { return IntSpan(value.integers, value.size); }
inline Span<double> as_doubles(const TcValue& value) { return {value.reals, value.size}; }
inline double as_double(const TcValue& value) { return Scalar(value).to<double>(); }

inline TcValue owned_value(Tensor tensor) { return tensor_value(tensor.leak()); }
TcValue owned_value(std::vector<Tensor> tensors);
void release_result(TcValue& result);

template <class Visit>
void for_each_tensor(const TcValue& value, Visit&& visit) {
  if (value.tag == TC_TENSOR) {
    visit(as_tensor(value));
  } else if (value.tag == TC_TENSOR_LIST) {
    for (const Tensor& tensor : as_tensors(value)) {
      if (tensor) visit(tensor);
    }
  }
}

// Visits the tensors among the arguments whose bits are set in `mask`.
template <class Visit>
void for_each_tensor(const TcValue* arguments, uint32_t mask, Visit&& visit) {
  for (; mask; mask &= mask - 1) for_each_tensor(arguments[__builtin_ctz(mask)], visit);
}

// Where the kernel runs, once the shape rule has allocated the results.
inline Device place_of(const Call& call, TensorSpan results) {
  Device device = call.op.has(Op::kFactory) && !results.empty() ? Device() : call.device;
  for (const Tensor& result : results) {
    if (result && result.has(TC_OFF_CPU) && !device.is_meta()) device = result.device();
  }
  return device;
}

// Runs the kernel of a device other than the CPU. On `meta` there is none.
void offload(const Call& call, TensorSpan results, Device device, TcKernelPlan plan = {});

// Releases the GIL for its lifetime, if the call is large enough for that to matter.
class Unlocked {
 public:
  Unlocked(const Call& call, TensorSpan results);
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() {
    if (token_) relock();
  }

 private:
  void relock();

  void* token_ = nullptr;
  // Held so that no count reaches Python, and no memory is freed, while the kernel runs.
  SmallVector<TensorImpl*, 8> tensors_;
  SmallVector<Storage*, 8> storages_;
};

}  // namespace tc
