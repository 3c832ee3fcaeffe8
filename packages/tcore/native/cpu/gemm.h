// The matrix product on raw memory:
//
//   gemm(Gemm<float>{.m = m, .n = n, .k = k, .a = {x, k, 1}, .b = {w, 1, k}, .c = {y, n, 1}});
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// How an operand's elements are stored: as the product's own type or, if that is float, as halves.
enum class Encoding { native, float16, bfloat16 };

// Strides count elements. They may be zero.
struct GemmInput {
  const void* data = nullptr;
  int64_t row_stride = 0, column_stride = 1, batch_stride = 0;
  Encoding encoding = Encoding::native;
};

// It must overlap neither itself nor an input. It is fastest when one stride is 1. With an
// encoding, one stride must be 1, k must not be 0, and `data` points at halves, each of which is
// rounded once.
template <class T>
struct GemmOutput {
  T* data = nullptr;
  int64_t row_stride = 0, column_stride = 1, batch_stride = 0;
  Encoding encoding = Encoding::native;
};

// c[i, j] = alpha * sum over p of a[i, p] * b[p, j] + beta * c[i, j] + row_bias[i] + column_bias[j]
// for each of `batches` products, where a is m by k and b is k by n. Any size may be zero. With
// beta = 0, c is not read. The biases are contiguous, optional and shared by all batches.
template <class T>
struct Gemm {
  int64_t m = 0, n = 0, k = 0;
  GemmInput a = {}, b = {};
  GemmOutput<T> c = {};
  T alpha = 1, beta = 0;
  const T* row_bias = nullptr;
  const T* column_bias = nullptr;
  int64_t batches = 1;
};

// Up to this many elements of a native c, threads can share a long k.
inline constexpr int64_t kSmallResult = 16 << 10;

// gemm uses the thread pool. gemm_serial stays on the calling thread and is cheap enough for small
// tiles inside a parallel loop. Files in cpu/isa/ call their own set's by these same names.
TC_DECLARE_PER_ISA(void gemm(const Gemm<float>& product); void gemm(const Gemm<double>& product);
                   void gemm_serial(const Gemm<float>& product);
                   void gemm_serial(const Gemm<double>& product);)

template <class T>
void gemm(const Gemm<T>& product) {
  TC_ACTIVE_ISA(gemm(product));
}

template <class T>
void gemm_serial(const Gemm<T>& product) {
  TC_ACTIVE_ISA(gemm_serial(product));
}

}  // namespace tc::cpu
