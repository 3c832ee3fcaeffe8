#include "tensors.h"

#include <algorithm>

namespace tautograd {
namespace {

constexpr TcValue kNone = none_value();

}  // namespace

bool is_dense(const TcTensor* tensor) {
  if (tensor->flags & TC_CONTIGUOUS) return true;
  Dims order;
  for (int32_t d = 0; d < tensor->rank; ++d) {
    if (tensor->shape[d] != 1) order.push_back(d);
  }
  int64_t expected = 1;
  for (int64_t found = 0; found < order.size(); ++found) {
    const auto is_next = [&](int64_t d) { return tensor->strides[d] == expected; };
    const int64_t* next = std::find_if(order.begin(), order.end(), is_next);
    if (next == order.end()) return false;
    expected *= tensor->shape[*next];
  }
  return true;
}

// Each step must clear all that the shorter steps reach together.
bool may_overlap_itself(const TcTensor* tensor) {
  if (tensor->flags & TC_CONTIGUOUS) return false;
  for (int32_t d = 0; d < tensor->rank; ++d) {
    int64_t reach = 0;
    for (int32_t other = 0; other < tensor->rank; ++other) {
      if (other == d || tensor->strides[other] > tensor->strides[d]) continue;
      reach += (tensor->shape[other] - 1) * tensor->strides[other];
    }
    if (tensor->shape[d] > 1 && tensor->strides[d] <= reach) return true;
  }
  return false;
}

std::string describe(IntSpan shape) {
  std::string text;
  for (int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

Tensor alias_of(TcTensor* tensor) {
  if (tensor->flags & TC_INTERCEPTED) [[unlikely]] {
    static Op detach("detach(Tensor input) -> Tensor");
    return detach({tensor_value(tensor)});
  }
  TcTensor* twin = nullptr;
  check(api->alias(tensor, &twin));
  return Tensor::adopt(twin);
}

namespace ops {

Tensor add(const Tensor& a, const Tensor& b) {
  static Op op("add.Tensor(Tensor input, Tensor other, *, Scalar alpha=1) -> Tensor");
  return op({a.value(), b.value(), int_value(1)});
}

void add_(const Tensor& target, const Tensor& other) {
  static Op op("add_.Tensor(Tensor(a!) input, Tensor other, *, Scalar alpha=1) -> Tensor(a!)");
  op({target.value(), other.value(), int_value(1)});
}

Tensor as_strided(const Tensor& tensor, IntSpan shape, IntSpan strides, int64_t offset) {
  static Op op(
      "as_strided(Tensor(a) input, int[] size, int[] stride, int? storage_offset=None) -> "
      "Tensor(a)");
  return op({tensor.value(), ints_value(shape), ints_value(strides), int_value(offset)});
}

Tensor clone(const Tensor& tensor, MemoryFormat format) {
  static Op op("clone(Tensor input, *, MemoryFormat? memory_format=None) -> Tensor");
  return op({tensor.value(), format_value(format)});
}

Tensor conj(const Tensor& tensor) {
  static Op op("conj(Tensor(a) input) -> Tensor(a)");
  return op({tensor.value()});
}

Tensor copy_strided(const Tensor& tensor, IntSpan strides) {
  static Op allocate(
      "new_empty_strided(Tensor input, int[] size, int[] stride, *, Dtype? dtype=None, "
      "Device? device=None) -> Tensor");
  static Op copy("copy_(Tensor(a!) input, Tensor src, bool non_blocking=False) -> Tensor(a!)");
  const Dims shape(tensor.shape());
  const Tensor fresh =
      allocate({tensor.value(), ints_value(shape), ints_value(strides), kNone, kNone});
  return copy({fresh.value(), tensor.value(), bool_value(false)});
}

Tensor ones_like(const Tensor& tensor) {
  static Op op(
      "ones_like(Tensor input, *, Dtype? dtype=None, Device? device=None, "
      "MemoryFormat? memory_format=None) -> Tensor");
  return op({tensor.value(), kNone, kNone, kNone});
}

Tensor real(const Tensor& tensor) {
  static Op op("real(Tensor(a) input) -> Tensor(a)");
  return op({tensor.value()});
}

Tensor reshape(const Tensor& tensor, IntSpan shape) {
  static Op op("reshape(Tensor(a) input, int[] shape) -> Tensor(a)");
  return op({tensor.value(), ints_value(shape)});
}

Tensor scalar_tensor(TcValue number, Dtype dtype) {
  static Op op("scalar_tensor(Scalar s, *, Dtype? dtype=None, Device? device=None) -> Tensor");
  return op({number, dtype_value(dtype), device_value(Device())});
}

Tensor sum(const Tensor& tensor, IntSpan dims, bool keepdim) {
  static Op op(
      "sum.dim_IntList(Tensor input, int[1]? dim, bool keepdim=False, *, Dtype? dtype=None) -> "
      "Tensor");
  return op({tensor.value(), ints_value(dims), bool_value(keepdim), kNone});
}

Tensor to_copy(const Tensor& tensor, Dtype dtype, Device device) {
  static Op op(
      "_to_copy(Tensor input, *, Dtype? dtype=None, Device? device=None, bool non_blocking=False, "
      "MemoryFormat? memory_format=None) -> Tensor");
  return op({tensor.value(), dtype_value(dtype), device_value(device), bool_value(false), kNone});
}

Tensor view_as_complex(const Tensor& tensor) {
  static Op op("view_as_complex(Tensor(a) input) -> Tensor(a)");
  return op({tensor.value()});
}

Tensor view_as_real(const Tensor& tensor) {
  static Op op("view_as_real(Tensor(a) input) -> Tensor(a)");
  return op({tensor.value()});
}

void zero_(const Tensor& target) {
  static Op op("zero_(Tensor(a!) input) -> Tensor(a!)");
  op({target.value()});
}

Tensor zeros(IntSpan shape, Dtype dtype, Device device) {
  static Op op("zeros(int[] size, *, Dtype? dtype=None, Device? device=None) -> Tensor");
  return op({ints_value(shape), dtype_value(dtype), device_value(device)});
}

}  // namespace ops
}  // namespace tautograd
