// tcore as this package uses it: its handles, and the few ops that the engine itself calls.
#pragma once

#include "tcore/extension.hpp"

namespace tautograd {

using namespace tc;
using namespace tc::ext;

inline bool is_inexact(const TcTensor* tensor) { return tc::is_inexact(dtype_of(tensor)); }
inline uint32_t version_of(TcTensor* tensor) { return *api->write_count(tensor); }
inline bool requires_grad(TcTensor* tensor) {
  if (tensor->flags & TC_REQUIRES_GRAD) return true;
  const TcTensor* base = api->base(tensor);
  return base && base->flags & TC_REQUIRES_GRAD;
}

// The tensors of an argument or a result: one, several (some perhaps null) or none.
inline Span<TcTensor*> tensors_in(const TcValue& value) {
  if (value.tag == TC_TENSOR_LIST) return {value.tensors, value.size};
  return {&value.tensor, value.tag == TC_TENSOR};
}

// Whether its elements fill a run of memory, each once.
bool is_dense(const TcTensor* tensor);
// False only if no two of its elements can be one location.
bool may_overlap_itself(const TcTensor* tensor);
std::string describe(IntSpan shape);

// The same memory and version, with no base and no history.
Tensor alias_of(TcTensor* tensor);

namespace ops {

Tensor add(const Tensor& a, const Tensor& b);
void add_(const Tensor& target, const Tensor& other);
Tensor as_strided(const Tensor& tensor, IntSpan shape, IntSpan strides, int64_t offset);
Tensor clone(const Tensor& tensor, MemoryFormat format);
Tensor conj(const Tensor& tensor);
// A copy whose strides are `strides`.
Tensor copy_strided(const Tensor& tensor, IntSpan strides);
Tensor ones_like(const Tensor& tensor);
Tensor real(const Tensor& tensor);
Tensor reshape(const Tensor& tensor, IntSpan shape);
Tensor scalar_tensor(TcValue number, Dtype dtype);
Tensor sum(const Tensor& tensor, IntSpan dims, bool keepdim);
Tensor to_copy(const Tensor& tensor, Dtype dtype, Device device);
Tensor view_as_complex(const Tensor& tensor);
Tensor view_as_real(const Tensor& tensor);
void zero_(const Tensor& target);
Tensor zeros(IntSpan shape, Dtype dtype, Device device);

}  // namespace ops
}  // namespace tautograd
