// Products of real or complex windows on matrices, over the GEMM kernel.
#pragma once

#include "cpu/gemm.h"
#include "cpu/matrices.h"
#include "cpu/scratch.h"

namespace tc::cpu {

template <class T>
void add_product(Matrix<T> c, T sign, Matrix<T> a, Matrix<T> b) {
  gemm(Gemm<T>{.m = c.rows,
               .n = c.columns,
               .k = a.columns,
               .a = {a.data, a.row_step, a.column_step},
               .b = {b.data, b.row_step, b.column_step},
               .c = {c.data, c.row_step, c.column_step},
               .alpha = sign,
               .beta = 1});
}

// c -= a b, or with the conjugate of b. c is column-major.
template <class T>
void subtract_product(Matrix<T> c, Matrix<T> a, Matrix<T> b, bool conjugate = false) {
  if constexpr (kIsComplex<T>) {
    using R = typename T::Part;
    // Two real products, a Re(b) and (i a) Im(b), with each row of c and a as two real rows.
    const auto as_real = [](Matrix<T> m) {
      return Matrix<R>{&m.data->re, 2 * m.rows, m.columns, 1, 2 * m.column_step};
    };
    const Scratch<T> memory(a.rows * a.columns);
    const Matrix<T> turned{memory.data(), a.rows, a.columns, 1, a.rows};
    for (int part = 0; part < 2; ++part) {
      for (int64_t j = 0; j < a.columns; ++j) {
        for (int64_t i = 0; i < a.rows; ++i)
          turned(i, j) = part ? T(-a(i, j).im, a(i, j).re) : a(i, j);
      }
      add_product<R>(as_real(c), part && conjugate ? 1 : -1, as_real(turned),
                     {&b.data->re + part, b.rows, b.columns, 2 * b.row_step, 2 * b.column_step});
    }
  } else {
    add_product<T>(c, -1, a, b);
  }
}

}  // namespace tc::cpu
