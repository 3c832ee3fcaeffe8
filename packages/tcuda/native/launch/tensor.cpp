#include "launch/tensor.h"

namespace tcuda {

bool Tensor::is_dense() const {
  if (is_contiguous()) return true;
  for (int64_t expected = 1, count = numel(); expected != count;) {
    int64_t d = 0;
    while (d < rank() && (size(d) == 1 || stride(d) != expected)) ++d;
    if (d == rank()) return false;
    expected *= size(d);
  }
  return true;
}

char* Tensor::address() const {
  if (!*this) return nullptr;
  const Device active(TC_CUDA, active_stream().device);
  TCUDA_CHECK(device() == active, "expected all tensors on one device, but found ", active, " and ",
              device());
  return data<char>();
}

Tensor Tensor::view(IntSpan shape, IntSpan strides, int64_t offset) const {
  TcTensor* result;
  ext::check(api->view(get(), shape.size(), shape.data(),
                       strides.empty() ? nullptr : strides.data(), offset, get()->dtype, &result));
  return adopt(result);
}

void Tensor::resize(IntSpan shape) const {
  ext::check(api->resize(get(), shape.size(), shape.data()));
}

Tensor empty(IntSpan shape, Dtype dtype, IntSpan strides) {
  return empty(shape, dtype, strides, Device(TC_CUDA, active_stream().device));
}

Tensor empty(IntSpan shape, Dtype dtype, IntSpan strides, Device device) {
  TcTensor* result;
  ext::check(api->empty(shape.size(), shape.data(), strides.empty() ? nullptr : strides.data(),
                        int(dtype), device, &result));
  return Tensor::adopt(result);
}

Dims broadcast_strides(const Tensor& tensor, IntSpan shape) {
  Dims strides(shape.size());
  for (int64_t d = 1; d <= tensor.rank() && d <= shape.size(); ++d) {
    strides[shape.size() - d] = tensor.size(-d) == 1 ? 0 : tensor.stride(-d);
  }
  return strides;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (!a || !b || a.device() != b.device() || !a.numel() || !b.numel()) return false;
  const auto end = [](const Tensor& tensor) {
    int64_t last = 0;
    for (int64_t d = 0; d < tensor.rank(); ++d) last += (tensor.size(d) - 1) * tensor.stride(d);
    return tensor.data<char>() + (last + 1) * tensor.itemsize();
  };
  return a.data<char>() < end(b) && b.data<char>() < end(a);
}

}  // namespace tcuda
