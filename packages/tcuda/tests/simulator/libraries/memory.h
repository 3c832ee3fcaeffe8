// A host copy of some GPU memory, for the stand-ins of NVIDIA's libraries.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <vector>

#include "libraries/declarations.h"

using namespace tcuda;
using Value = std::complex<double>;

class Elements {
 public:
  Elements(const void* address, int64_t count, cudaDataType_t type, CUstream stream)
      : address_(reinterpret_cast<CUdeviceptr>(address)), type_(type), stream_(stream) {
    bytes_.resize(count * size());
    cuMemcpyDtoHAsync(bytes_.data(), address_, bytes_.size(), stream);
    cuStreamSynchronize(stream);
  }
  void write_back() {
    cuMemcpyHtoDAsync(address_, bytes_.data(), bytes_.size(), stream_);
    cuStreamSynchronize(stream_);
  }

  Value get(int64_t i) {
    if (type_ == CUDA_R_16BF) return std::bit_cast<float>(uint32_t(at<uint16_t>(i)) << 16);
    if (type_ == CUDA_R_32F) return at<float>(i);
    if (type_ == CUDA_R_64F) return at<double>(i);
    return type_ == CUDA_C_32F ? Value(at<std::complex<float>>(i)) : at<Value>(i);
  }
  void set(int64_t i, Value value) {
    const float single = value.real();
    if (type_ == CUDA_R_16BF) at<uint16_t>(i) = (std::bit_cast<uint32_t>(single) + 0x8000) >> 16;
    if (type_ == CUDA_R_32F) at<float>(i) = single;
    if (type_ == CUDA_R_64F) at<double>(i) = value.real();
    if (type_ == CUDA_C_32F) at<std::complex<float>>(i) = value;
    if (type_ == CUDA_C_64F) at<Value>(i) = value;
  }

 private:
  int64_t size() const {
    return type_ == CUDA_R_16BF ? 2 : type_ == CUDA_R_32F ? 4 : type_ == CUDA_C_64F ? 16 : 8;
  }
  template <class T>
  T& at(int64_t i) {
    return reinterpret_cast<T&>(bytes_.at(i * sizeof(T)));
  }

  CUdeviceptr address_;
  cudaDataType_t type_;
  CUstream stream_;
  std::vector<char> bytes_;
};

// A number in host memory.
inline Value scale_at(const void* address, cudaDataType_t type) {
  if (type == CUDA_R_32F) return *static_cast<const float*>(address);
  if (type == CUDA_R_64F) return *static_cast<const double*>(address);
  if (type == CUDA_C_32F) return *static_cast<const std::complex<float>*>(address);
  return *static_cast<const Value*>(address);
}

inline bool is_aligned(const void* address, int64_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

template <class T>
int create(T** place) {
  *place = new T();
  return 0;
}

template <class T>
int destroy(T* descriptor) {
  delete descriptor;
  return 0;
}
