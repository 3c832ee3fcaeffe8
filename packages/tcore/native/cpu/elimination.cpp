// LU, inverses, Cholesky and triangular solves. Each halves its matrix until the pieces are narrow,
// so that nearly all of the work on a large one is matrix products.
#include "generated/elimination.h"

#include "cpu/copy.h"
#include "cpu/matrix_products.h"

namespace tc::cpu {
namespace {

constexpr int64_t kPanel = 8;           // columns that are factored one at a time
constexpr int64_t kTriangle = 16;       // rows that are substituted one at a time
constexpr int64_t kCholeskyBlock = 96;  // bounds the work wasted above the diagonal

// About half, in whole pieces.
int64_t split(int64_t size, int64_t piece) { return (size / piece + 1) / 2 * piece; }

// Solves for `Width` columns side by side, starting at column `first`.
template <int Width, class T>
void substitute(Matrix<T> a, Matrix<T> b, int64_t first, bool upper, bool unit) {
  T solved[kTriangle][Width];
  const auto row_of = [&](int64_t step) { return upper ? a.rows - 1 - step : step; };
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t i = row_of(step);
    T row[Width];
#pragma GCC unroll 16
    for (int j = 0; j < Width; ++j) row[j] = b(i, first + j);
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      const T factor = a(i, row_of(earlier));
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) row[j] = row[j] - solved[earlier][j] * factor;
    }
    if (!unit) divide_by(row, a(i, i), Width);
    for (int j = 0; j < Width; ++j) solved[step][j] = row[j];
    for (int j = 0; j < Width; ++j) b(i, first + j) = row[j];
  }
}

template <class T>
void solve_in_place(Matrix<T> a, Matrix<T> b, bool upper, bool unit) {
  const int64_t n = a.rows;
  if (n <= kTriangle) {
    constexpr int kWide = 64 / sizeof(T);
    return parallel_for(b.columns, 128, [&](int64_t j, int64_t end) {
      for (; j + kWide <= end; j += kWide) substitute<kWide>(a, b, j, upper, unit);
      for (; j + kRun <= end; j += kRun) substitute<kRun>(a, b, j, upper, unit);
      for (; j < end; ++j) substitute<1>(a, b, j, upper, unit);
    });
  }
  const int64_t count = split(n, kTriangle), rest = n - count;
  const int64_t first = upper ? rest : 0, second = upper ? 0 : count;
  const Matrix<T> known = b.block(first, 0, count, b.columns);
  const Matrix<T> unknown = b.block(second, 0, rest, b.columns);
  solve_in_place(a.block(first, first, count, count), known, upper, unit);
  subtract_product(unknown, a.block(second, first, rest, count), known);
  solve_in_place(a.block(second, second, rest, rest), unknown, upper, unit);
}

template <class T>
void exchange_rows(Matrix<T> a, const int32_t* pivots, int64_t begin, int64_t end) {
  parallel_for(a.columns, (1 << 13) / (end - begin), [&](int64_t j, int64_t last) {
    for (; j < last; ++j) {
      T* const column = &a(0, j);
      for (int64_t i = begin; i < end; ++i) std::swap(column[i], column[pivots[i] - 1]);
    }
  });
}

// Returns the 1-based position of the first zero pivot, or 0. The elimination goes on past it.
template <class T>
int64_t factor_lu(Matrix<T> a, int32_t* pivots) {
  const int64_t m = a.rows, n = a.columns, steps = m < n ? m : n;
  if (steps <= kPanel) {
    int64_t info = 0;
    for (int64_t k = 0; k < steps; ++k) {
      T* const column = &a(k, k);
      pivots[k] = k + largest_of(column, m - k) + 1;
      a.swap_rows(k, pivots[k] - 1);
      if (*column != T(0)) {
        divide_by(column + 1, *column, m - k - 1);
      } else if (!info) {
        info = k + 1;
      }
      for (int64_t j = k + 1; j < n; ++j) {
        subtract_multiple(&a(k, j) + 1, column + 1, a(k, j), m - k - 1);
      }
    }
    return info;
  }
  const int64_t h = split(steps, kPanel);
  const Matrix<T> left = a.block(0, 0, m, h), top = a.block(0, h, h, n - h);
  const Matrix<T> rest = a.block(h, h, m - h, n - h);
  const int64_t early = factor_lu(left, pivots);
  exchange_rows(a.block(0, h, m, n - h), pivots, 0, h);
  solve_in_place(a.block(0, 0, h, h), top, false, true);
  subtract_product(rest, a.block(h, 0, m - h, h), top);
  const int64_t late = factor_lu(rest, pivots + h);
  for (int64_t i = h; i < steps; ++i) pivots[i] += h;
  exchange_rows(left, pivots, h, steps);
  return early || !late ? early : late + h;
}

// Factors the first columns of a matrix, and spoils what is above the diagonal. Returns the order
// of the first leading minor that is not positive, or 0.
template <class T>
int64_t factor_cholesky(Matrix<T> a) {
  const int64_t m = a.rows, n = a.columns;
  if (n <= kPanel) {
    for (int64_t k = 0; k < n; ++k) {
      T* const column = &a(k, k);
      for (int64_t j = 0; j < k; ++j) {
        subtract_multiple(column, &a(k, j), conjugated(a(k, j)), m - k);
      }
      if (!(real_part(*column) > 0)) return k + 1;
      *column = T(__builtin_sqrt(real_part(*column)));
      divide_by(column + 1, *column, m - k - 1);
    }
    return 0;
  }
  const int64_t width = n > kCholeskyBlock ? kCholeskyBlock : split(n, kPanel);
  for (int64_t j = 0; j < n; j += width) {
    const Matrix<T> panel = a.block(j, j, m - j, n - j < width ? n - j : width);
    if (j) {
      const Matrix<T> beside = a.block(j, 0, panel.columns, j);
      subtract_product(panel, a.block(j, 0, m - j, j), beside.transposed(), true);
    }
    if (const int64_t failed = factor_cholesky(panel)) return j + failed;
  }
  return 0;
}

// The steps of factor_lu and solve_in_place on [a | I], unrolled for a size that is known.
template <int N, class T>
int64_t invert_tiny(Matrix<T> a, Matrix<T> inverse) {
  T rows[N][2][N];
#pragma GCC unroll 16
  for (int i = 0; i < N * N; ++i) {
    rows[i / N][0][i % N] = a(i / N, i % N);
    rows[i / N][1][i % N] = i / N == i % N;
  }
  int64_t info = 0;
#pragma GCC unroll 4
  for (int k = 0; k < N; ++k) {
    int best = k;
    for (int i = k + 1; i < N; ++i) {
      if (pivot_size(rows[i][0][k]) > pivot_size(rows[best][0][k])) best = i;
    }
    if (best != k) std::swap(rows[k], rows[best]);
    const T pivot = rows[k][0][k];
    if (pivot == 0 && !info) info = k + 1;
#pragma GCC unroll 4
    for (int i = k + 1; i < N; ++i) {
      const T factor = pivot == 0 ? 0 : rows[i][0][k] / pivot;
      subtract_multiple(rows[i][0], rows[k][0], factor, N);
      subtract_multiple(rows[i][1], rows[k][1], factor, N);
    }
  }
#pragma GCC unroll 4
  for (int k = N - 1; k >= 0; --k) {
    divide_by(rows[k][1], rows[k][0][k], N);
#pragma GCC unroll 4
    for (int i = 0; i < k; ++i) subtract_multiple(rows[i][1], rows[k][1], rows[i][0][k], N);
  }
#pragma GCC unroll 16
  for (int i = 0; i < N * N; ++i) inverse.data[i] = rows[i % N][1][i / N];
  return info;
}

}  // namespace

void lu_factor(const Tensor& input, const Tensor& factors, const Tensor& pivots,
               const Tensor& info) {
  copy(factors, input);
  fill(info, 0);
  const int64_t steps = pivots.size(-1);
  with_type<kMatrixDtypes>(input.dtype(), [&]<class T>() {
    for_each_matrix<T>(factors, steps, [&](int64_t i, Matrix<T> a) {
      info.data<int32_t>()[i] = factor_lu(a, pivots.data<int32_t>() + i * steps);
    });
  });
}

void inverse(const Tensor& input, const Tensor& result, const Tensor& info) {
  const int64_t n = input.size(-1);
  if (n >= 2 && n <= 4 && !is_complex(input.dtype())) {
    return with_type<kFullFloats>(input.dtype(), [&]<class T>() {
      const auto invert = n == 2   ? invert_tiny<2, T>
                          : n == 3 ? invert_tiny<3, T>
                                   : invert_tiny<4, T>;
      for_each_matrix<T>(result, n, [&](int64_t i, Matrix<T> x) {
        info.data<int32_t>()[i] = invert(matrix_at<T>(input, batch_offset(input, 2, result, i)), x);
      });
    });
  }
  const Tensors<3> lu = shapes::lu_factor(input);
  lu_factor(input, lu[0], lu[1], info);
  with_type<kMatrixDtypes>(input.dtype(), [&]<class T>() {
    for_each_matrix<T>(result, n, [&](int64_t i, Matrix<T> x) {
      set_identity(x);
      exchange_rows(x, lu[1].data<int32_t>() + i * n, 0, n);
      solve_in_place(matrix_at<T>(lu[0], i * n * n), x, false, true);
      solve_in_place(matrix_at<T>(lu[0], i * n * n), x, true, false);
    });
  });
}

void pivot_order(const Tensor& pivots, int64_t rows, bool undo, const Tensor& result) {
  if (!result.numel()) return;
  const Tensor dense = contiguous(pivots);
  const int64_t count = pivots.size(-1);
  parallel_for(result.numel() / rows, (1 << 14) / rows, [&](int64_t item, int64_t end) {
    for (; item < end; ++item) {
      int64_t* const order = result.data<int64_t>() + item * rows;
      const int32_t* const exchanges = dense.data<int32_t>() + item * count;
      for (int64_t i = 0; i < rows; ++i) order[i] = i;
      for (int64_t step = 0; step < count; ++step) {
        const int64_t i = undo ? count - 1 - step : step, pivot = exchanges[i];
        TC_CHECK(pivot >= 1 && pivot <= rows, "a pivot is ", pivot,
                 ", but pivots number the rows from 1 to ", rows);
        std::swap(order[i], order[pivot - 1]);
      }
    }
  });
}

void solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool unitriangular,
                      const Tensor& result) {
  copy(result, b);
  with_type<kMatrixDtypes>(a.dtype(), [&]<class T>() {
    for_each_matrix<T>(result, a.size(-1), [&](int64_t i, Matrix<T> x) {
      solve_in_place(matrix_at<T>(a, batch_offset(a, 2, result, i)), x, upper, unitriangular);
    });
  });
}

void cholesky(const Tensor& input, const Tensor& factor, const Tensor& info) {
  copy(factor, input);
  fill(info, 0);
  with_type<kMatrixDtypes>(input.dtype(), [&]<class T>() {
    for_each_matrix<T>(factor, input.size(-1), [&](int64_t i, Matrix<T> a) {
      info.data<int32_t>()[i] = factor_cholesky(a);
      clear_upper_triangle(a);
    });
  });
}

}  // namespace tc::cpu
