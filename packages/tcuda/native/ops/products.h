// Matrix products, for other launchers. None waits for the GPU, and halves are summed in float32.
#pragma once

#include "kernels/products.h"
#include "launch/call.h"

namespace tcuda {

// The last three dimensions of a tensor, those that it lacks or has once being repeated. So a
// vector is a row, and a null tensor has null data.
Matrices matrices_of(const Tensor& tensor);
inline Matrices transposed(const Matrices& m) {
  return {m.data, m.column_stride, m.row_stride, m.batch_stride};
}

// Every operand has that dtype. The result may overlap nothing but an addend that equals it. A term
// whose factor is zero is left out, along with any NaN in it.
//   multiply(dtype, {.m = m, .n = n, .k = k, .a = {x, k, 1}, .b = {w, 1, k}, .result = {y, n, 1},
//                    .addend = {bias, 0, 1}});
void multiply(Dtype dtype, Product product);

// The same for tensors of two or three dimensions. The addend is broadcast, and may be null.
void multiply(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& addend = {},
              Number beta = number_of(1), Number alpha = number_of(1));

}  // namespace tcuda
