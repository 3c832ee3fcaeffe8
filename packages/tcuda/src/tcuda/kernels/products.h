// What the kernels of products.cuh are given.
#pragma once

#include "arguments.h"

namespace tc {

// A stack of matrices in GPU memory. Strides are in elements, and zero repeats.
struct Matrices {
  void* data = nullptr;
  int64_t row_stride = 0, column_stride = 0, batch_stride = 0;
};

// result = alpha * a b + beta * addend, where a is m by k and b is k by n.
struct Product {
  int64_t m, n, k, batches = 1;
  Matrices a, b, result;
  // None if its data is null. A bias has no row stride. It may be the result itself.
  Matrices addend = {};
  Number alpha = {1, 1, 0, 1, true}, beta = {1, 1, 0, 1, true};
};

constexpr int kProductTile = 64;

}  // namespace tc
