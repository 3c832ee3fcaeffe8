// Matrix products by cuBLASLt.
#pragma once

#include "launch/call.h"

namespace tcuda::cublas {

// Matrices whose rows are contiguous, or with `transposed` whose columns are.
struct Operand {
  void* data;
  int64_t leading_stride, batch_stride;
  bool transposed;
};

// result = alpha * a b + beta * addend + bias, with no size of zero.
struct Gemm {
  Dtype dtype;
  int64_t m, n, k, batches;
  Operand a, b, result;  // the last is never transposed
  Number alpha, beta;
  const void* addend = nullptr;  // with the strides of the result
  const void* bias = nullptr;    // n contiguous elements
};

// Loads it if need be.
bool is_loaded();
// Returns false, having written nothing, if cuBLAS refuses.
bool run(const Gemm& gemm);

}  // namespace tcuda::cublas
