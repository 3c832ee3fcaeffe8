// What the elimination kernels share: windows on matrices, and the steps that update them.
#pragma once

#include "cpu/parallel.h"
#include "tensor/tensor.h"

namespace tc::cpu {

constexpr DtypeSet kMatrixDtypes = kFullFloats | kComplex;

template <class T>
struct Matrix {
  T* data;
  int64_t rows, columns, row_step, column_step;

  T& operator()(int64_t i, int64_t j) const { return data[i * row_step + j * column_step]; }
  Matrix block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    return {data + i * row_step + j * column_step, height, width, row_step, column_step};
  }
  Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
  void swap_rows(int64_t a, int64_t b) const {
    for (int64_t j = 0; a != b && j < columns; ++j) std::swap((*this)(a, j), (*this)(b, j));
  }
};

// Where item `index` of the batch of `matrices` starts in `tensor`, whose own batch broadcasts to
// that one and whose items have `item_rank` dimensions.
inline int64_t batch_offset(const Tensor& tensor, int64_t item_rank, const Tensor& matrices,
                            int64_t index) {
  int64_t offset = 0;
  for (int64_t d = tensor.rank() - item_rank - 1, from = matrices.rank() - 3; d >= 0; --d, --from) {
    const int64_t size = matrices.size(from), rest = from ? index / size : 0;
    if (tensor.size(d) != 1) offset += (index - rest * size) * tensor.stride(d);
    index = rest;
  }
  return offset;
}

template <class T>
Matrix<T> matrix_at(const Tensor& tensor, int64_t offset) {
  return {tensor.data<T>() + offset, tensor.size(-2), tensor.size(-1), tensor.stride(-2),
          tensor.stride(-1)};
}

// Calls body(index, matrix) on each of a dense batch, where an element costs about `depth` steps.
template <class T, class Body>
void for_each_matrix(const Tensor& matrices, int64_t depth, const Body& body) {
  if (!matrices.numel()) return;
  const int64_t area = matrices.size(-2) * matrices.size(-1);
  parallel_for(matrices.numel() / area, (1 << 14) / area / depth, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i, matrix_at<T>(matrices, i * area));
  });
}

template <class T>
auto real_part(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
T conjugated(T x) {
  if constexpr (kIsComplex<T>) x.im = -x.im;
  return x;
}

// |re| + |im|, by which LAPACK chooses pivots.
template <class T>
auto pivot_size(T x) {
  if constexpr (kIsComplex<T>) {
    return pivot_size(x.re) + pivot_size(x.im);
  } else if constexpr (std::is_same_v<T, float>) {
    return __builtin_fabsf(x);
  } else {
    return __builtin_fabs(x);
  }
}

// The first of the largest among `count` elements, of which there is at least one.
template <class T>
int64_t largest_of(const T* x, int64_t count, int64_t step = 1) {
  int64_t best = 0;
  auto most = pivot_size(x[0]);
  for (int64_t i = 1; i < count; ++i) {
    if (const auto size = pivot_size(x[i * step]); size > most) most = size, best = i;
  }
  return best;
}

// Here and below, inner loops of fixed length are the ones that the compiler vectorises at -O2.
constexpr int kRun = 4;

template <class T>
inline void subtract_multiple(T* __restrict y, const T* __restrict x, T factor, int64_t count) {
  for (; count >= kRun; count -= kRun, x += kRun, y += kRun) {
    for (int i = 0; i < kRun; ++i) y[i] = y[i] - x[i] * factor;
  }
  for (int i = 0; i < count; ++i) y[i] = y[i] - x[i] * factor;
}

template <class T>
inline void divide_by(T* y, T divisor, int64_t count) {
  for (; count >= kRun; count -= kRun, y += kRun) {
    for (int i = 0; i < kRun; ++i) y[i] = y[i] / divisor;
  }
  for (int i = 0; i < count; ++i) y[i] = y[i] / divisor;
}

template <class T>
void clear_upper_triangle(Matrix<T> a) {
  for (int64_t j = 1; j < a.columns; ++j) __builtin_memset(&a(0, j), 0, j * sizeof(T));
}

// `a` is dense.
template <class T>
void set_identity(Matrix<T> a) {
  __builtin_memset(a.data, 0, a.rows * a.columns * sizeof(T));
  for (int64_t j = 0; j < a.rows && j < a.columns; ++j) a(j, j) = T(1);
}

}  // namespace tc::cpu
