// L D L^T and L D L^H with the pivoting of Bunch and Kaufman (1977), stored as LAPACK stores them:
// D has blocks of one or two rows, and both rows of a pair hold their pivot negated.
#include "cpu/copy.h"
#include "cpu/matrix_products.h"
#include "generated/elimination.h"

namespace tc::cpu {
namespace {

// (1 + sqrt(17)) / 8, which minimises the bound on the growth of the elements.
constexpr double kGrowthBalance = 0.6403882032022076;

// The lower triangle of a symmetric or Hermitian matrix.
template <class T>
struct Symmetric : Matrix<T> {
  bool hermitian;

  T mirrored(T x) const { return hermitian ? conjugated(x) : x; }
  T diagonal(int64_t i) const { return hermitian ? T(real_part((*this)(i, i))) : (*this)(i, i); }
};

// Solves [[first, above], [below, second]] [x, y] = [x, y]. Scaling by the elements off the
// diagonal, which are the large ones, keeps the determinant in range.
template <class T>
void solve_pair(T first, T above, T below, T second, T& x, T& y) {
  const T p = first / above, q = second / below, u = x / above, v = y / below;
  const T determinant = p * q - T(1);
  x = (q * u - v) / determinant;
  y = (p * v - u) / determinant;
}

// Steps of the elimination that the rest of the matrix has yet to see, kept so that they can be
// applied as products: element (i, j) is still to lose dot(columns[i], multipliers[j]).
template <class T>
class Postponed {
 public:
  static constexpr int64_t kMost = 32;

  Postponed(const Symmetric<T>& a, T* memory)
      : a_(a),
        columns_{memory, a.rows, kMost, 1, a.rows},
        multipliers_{memory + a.rows * kMost, a.rows, kMost, 1, a.rows} {}

  // Records row j of the next step, or with `second` of the one after it.
  void set(int64_t j, bool second, T element, T multiplier) const {
    columns_(j, count_ + second) = element;
    multipliers_(j, count_ + second) = a_.mirrored(multiplier);
  }

  // Counts the steps that were set, and applies them all to the rows from k on if it is time.
  void advance(int64_t steps, int64_t k) {
    count_ += steps;
    const int64_t n = a_.rows;
    if (count_ + 2 <= kMost) return;
    for (int64_t j = k; j < n; j += kBand) {
      const int64_t width = n - j < kBand ? n - j : kBand;
      subtract_product(a_.block(j, j, n - j, width), columns_.block(j, 0, n - j, count_),
                       multipliers_.block(j, 0, width, count_).transposed());
    }
    count_ = 0;
  }

  // Brings row and column r up to date, in what is left from column k on.
  void settle(int64_t k, int64_t r) const {
    for (int64_t s = 0; s < count_; ++s) {
      for (int64_t j = k; j < r; ++j) a_(r, j) = a_(r, j) - columns_(r, s) * multipliers_(j, s);
      subtract_multiple(&a_(r, r), &columns_(r, s), multipliers_(r, s), a_.rows - r);
      columns_(r, s) = multipliers_(r, s) = T(0);
    }
  }

 private:
  static constexpr int64_t kBand = 96;  // a product also fills the corner above the diagonal

  const Symmetric<T>& a_;
  Matrix<T> columns_, multipliers_;
  int64_t count_ = 0;
};

struct Pivot {
  int64_t row, size;
};

template <class T>
Pivot choose_pivot(const Symmetric<T>& a, int64_t k, const Postponed<T>& postponed) {
  const int64_t n = a.rows;
  postponed.settle(k, k);
  if (k + 1 == n) return {k, 1};
  const int64_t r = k + 1 + largest_of(&a(k + 1, k), n - k - 1);
  const double own = pivot_size(a.diagonal(k)), in_column = pivot_size(a(r, k));
  if (!(own < kGrowthBalance * in_column)) return {k, 1};
  postponed.settle(k, r);
  double in_row = pivot_size(a(r, k + largest_of(&a(r, k), r - k, a.column_step)));
  if (r + 1 < n) {
    const double below = pivot_size(a(r + 1 + largest_of(&a(r + 1, r), n - r - 1), r));
    if (below > in_row) in_row = below;
  }
  if (own >= kGrowthBalance * in_column * (in_column / in_row)) return {k, 1};
  return {r, pivot_size(a.diagonal(r)) >= kGrowthBalance * in_row ? 1 : 2};
}

// Exchanges rows and columns p < r in what is left from column k on.
template <class T>
void exchange(const Symmetric<T>& a, int64_t k, int64_t p, int64_t r) {
  for (int64_t j = k; j < p; ++j) std::swap(a(p, j), a(r, j));
  for (int64_t i = r + 1; i < a.rows; ++i) std::swap(a(i, p), a(i, r));
  for (int64_t i = p + 1; i < r; ++i) {
    const T kept = a.mirrored(a(i, p));
    a(i, p) = a.mirrored(a(r, i));
    a(r, i) = kept;
  }
  a(r, p) = a.mirrored(a(r, p));
  std::swap(a(p, p), a(r, r));
}

template <class T>
int64_t factor(const Symmetric<T>& a, int32_t* pivots) {
  const int64_t n = a.rows;
  const Scratch<T> memory(2 * n * Postponed<T>::kMost);
  Postponed<T> postponed(a, memory.data());
  int64_t info = 0;
  for (int64_t k = 0; k < n;) {
    const auto [row, size] = choose_pivot(a, k, postponed);
    const int64_t last = k + size - 1;
    if (size == 2) postponed.settle(k, last);
    if (row != last) exchange(a, k, last, row);
    pivots[k] = pivots[last] = size == 1 ? row + 1 : -(row + 1);
    const T first = a(k, k) = a.diagonal(k), second = a(last, last) = a.diagonal(last);
    const bool singular = size == 1 && !(pivot_size(first) > 0);
    if (singular && !info) info = k + 1;
    for (int64_t j = last + 1; j < n && !singular; ++j) {
      T x = a(j, k), y = a(j, last);
      if (size == 1) {
        x = y = x / first;
      } else {
        solve_pair(first, a(last, k), a.mirrored(a(last, k)), second, x, y);
        postponed.set(j, true, a(j, last), y);
      }
      postponed.set(j, false, a(j, k), x);
      a(j, k) = x;
      a(j, last) = y;
    }
    k += size;
    if (!singular) postponed.advance(size, k);
  }
  clear_upper_triangle<T>(a);
  return info;
}

void check_pivots(const int32_t* pivots, int64_t n) {
  for (int64_t k = 0; k < n; ++k) {
    const int64_t pivot = pivots[k];
    TC_CHECK(pivot && pivot >= -n && pivot <= n, "a pivot is ", pivot,
             ", but its magnitude must be from 1 to ", n);
    if (pivot > 0) continue;
    ++k;
    TC_CHECK(k < n && pivots[k] == pivot, "negative pivots come in equal pairs, but ", pivot,
             " stands alone");
  }
}

// The factors must be column-major, and the right-hand sides `x` row-major.
template <class T>
void solve(const Symmetric<T>& a, const int32_t* pivots, Matrix<T> x) {
  const int64_t n = a.rows, width = x.columns;
  const auto partner = [&](int64_t k) { return (pivots[k] < 0 ? -pivots[k] : pivots[k]) - 1; };
  for (int64_t k = 0, last; k < n; k = last + 1) {
    last = k + (pivots[k] < 0);
    x.swap_rows(last, partner(k));
    for (int64_t j = k; j <= last; ++j) {
      for (int64_t i = last + 1; i < n; ++i) subtract_multiple(&x(i, 0), &x(j, 0), a(i, j), width);
    }
    if (last == k) divide_by(&x(k, 0), a.diagonal(k), width);
    for (int64_t c = 0; last > k && c < width; ++c) {
      solve_pair(a(k, k), a.mirrored(a(last, k)), a(last, k), a(last, last), x(k, c), x(last, c));
    }
  }
  for (int64_t last = n - 1, k; last >= 0; last = k - 1) {
    k = last - (pivots[last] < 0);
    for (int64_t j = k; j <= last; ++j) {
      for (int64_t i = last + 1; i < n; ++i) {
        subtract_multiple(&x(j, 0), &x(i, 0), a.mirrored(a(i, j)), width);
      }
    }
    x.swap_rows(last, partner(last));
  }
}

// Some columns side by side, so that they share each pass over the factors.
template <class T>
void solve_columns(const Symmetric<T>& a, const int32_t* pivots, Matrix<T> columns) {
  const Scratch<T> memory(columns.rows * columns.columns);
  const Matrix<T> x{memory.data(), columns.rows, columns.columns, columns.columns, 1};
  const auto assign = [](Matrix<T> to, Matrix<T> from) {
    for (int64_t i = 0; i < to.rows; ++i) {
      for (int64_t j = 0; j < to.columns; ++j) to(i, j) = from(i, j);
    }
  };
  assign(x, columns);
  solve(a, pivots, x);
  assign(columns, x);
}

Tensor transposed(const Tensor& tensor) {
  Dims shape(tensor.shape()), strides(tensor.strides());
  const int64_t last = tensor.rank() - 1;
  std::swap(shape[last - 1], shape[last]);
  std::swap(strides[last - 1], strides[last]);
  return tensor.view(shape, strides, tensor.offset());
}

}  // namespace

void ldl_factor(const Tensor& input, bool hermitian, const Tensor& factors, const Tensor& pivots,
                const Tensor& info) {
  copy(factors, input);
  fill(info, 0);
  const int64_t n = input.size(-1);
  with_type<kMatrixDtypes>(input.dtype(), [&]<class T>() {
    for_each_matrix<T>(factors, n, [&](int64_t i, Matrix<T> a) {
      info.data<int32_t>()[i] = factor<T>({a, hermitian}, pivots.data<int32_t>() + i * n);
    });
  });
}

void ldl_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b, bool hermitian,
               const Tensor& result) {
  copy(result, b);
  const Tensor columns = transposed(contiguous(transposed(factors))), dense = contiguous(pivots);
  const int64_t n = factors.size(-1);
  with_type<kMatrixDtypes>(b.dtype(), [&]<class T>() {
    for_each_matrix<T>(result, n, [&](int64_t i, Matrix<T> x) {
      const Symmetric<T> a{matrix_at<T>(columns, batch_offset(columns, 2, result, i)), hermitian};
      const int32_t* const exchanges = dense.data<int32_t>() + batch_offset(dense, 1, result, i);
      check_pivots(exchanges, n);
      parallel_for(x.columns, 64, [&](int64_t j, int64_t end) {
        solve_columns(a, exchanges, x.block(0, j, n, end - j));
      });
    });
  });
}

}  // namespace tc::cpu
