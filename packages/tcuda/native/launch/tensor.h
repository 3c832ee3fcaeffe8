// Tensors as launchers see them.
#pragma once

#include "runtime/devices.h"

namespace tcuda {

constexpr int64_t itemsize(Dtype dtype) {
  constexpr int8_t sizes[kDtypeCount] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16, 2, 4, 8, 4, 1, 1};
  return sizes[int(dtype)];
}
// The dtype that arithmetic is done in, as Wide<T> in a kernel.
constexpr Dtype widened(Dtype d) {
  if (is_half(d) || is_float8(d)) return Dtype::Float32;
  return d == Dtype::Complex32 ? Dtype::Complex64 : is_wide_unsigned(d) ? Dtype::Int64 : d;
}
// The dtype of each part of a complex number, and any other as it is.
constexpr Dtype real_of(Dtype d) {
  if (d == Dtype::Complex32) return Dtype::Float16;
  return d == Dtype::Complex64 ? Dtype::Float32 : d == Dtype::Complex128 ? Dtype::Float64 : d;
}
// One dtype for each size, so that a kernel that only moves elements is compiled once for it.
constexpr Dtype bits_of(Dtype d) {
  if (is_complex(d) && d != Dtype::Complex128) return d;  // these are aligned only as their parts
  const int64_t size = itemsize(d);
  return size == 1   ? Dtype::UInt8
         : size == 2 ? Dtype::Int16
         : size == 4 ? Dtype::Int32
         : size == 8 ? Dtype::Int64
                     : d;
}
constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
// For a dimension that a shape rule has checked.
constexpr int64_t wrap_dim(int64_t dim, int64_t rank) {
  return dim >= 0 ? dim : rank ? dim + rank : 0;
}

class Tensor : public ext::Tensor {
 public:
  using ext::Tensor::Tensor;
  Tensor(ext::Tensor tensor) : ext::Tensor(std::move(tensor)) {}

  int64_t rank() const { return get()->rank; }
  // A negative dimension counts from the end.
  int64_t size(int64_t dim) const { return get()->shape[dim < 0 ? dim + rank() : dim]; }
  int64_t stride(int64_t dim) const { return get()->strides[dim < 0 ? dim + rank() : dim]; }
  int64_t offset() const { return get()->offset; }
  int64_t numel() const { return ext::count_of(shape()); }
  int64_t itemsize() const { return tcuda::itemsize(dtype()); }
  bool is_contiguous() const { return get()->flags & TC_CONTIGUOUS; }
  // Whether some order of the dimensions is contiguous.
  bool is_dense() const;

  // Of its first element on the active GPU; null for a null tensor. Raises if it is elsewhere.
  char* address() const;
  // Another window on its storage. Empty strides mean contiguous ones.
  Tensor view(IntSpan shape, IntSpan strides, int64_t offset) const;
  // For a result whose shape depends on data.
  void resize(IntSpan shape) const;
};

// Uninitialised, on the active GPU. A temporary may be dropped as soon as its kernels are queued.
Tensor empty(IntSpan shape, Dtype dtype, IntSpan strides = {});
Tensor empty(IntSpan shape, Dtype dtype, IntSpan strides, Device device);

// The strides that repeat a tensor to a shape.
Dims broadcast_strides(const Tensor& tensor, IntSpan shape);
// Whether the spans of memory of two tensors meet.
bool may_overlap(const Tensor& a, const Tensor& b);

}  // namespace tcuda
