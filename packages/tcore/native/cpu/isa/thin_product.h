// Products with so few rows that packing b would cost more than the arithmetic.
#pragma once

#include "cpu/determinism.h"
#include "cpu/gemm.h"

namespace tc::cpu::TC_ISA {

// Up to three rows, against a b whose rows or columns are contiguous.
template <class T>
bool is_thin(const Gemm<T>& product) {
  return product.m <= 3 && (product.b.row_stride == 1 || product.b.column_stride == 1) &&
         !batch_invariant();
}

// One product for which is_thin holds, on this thread. It streams through b once.
template <class T>
void multiply_thin(const Gemm<T>& product);

// Stores the finished element (row, column) of c, given its sum over k.
template <class T>
void finish_element(const Gemm<T>& product, int64_t row, int64_t column, T sum) {
  T& c = product.c.data[row * product.c.row_stride + column * product.c.column_stride];
  sum *= product.alpha;
  if (product.column_bias) sum += product.column_bias[column];
  if (product.row_bias) sum += product.row_bias[row];
  c = product.beta == 0 ? sum : sum + product.beta * c;
}

}  // namespace tc::cpu::TC_ISA
