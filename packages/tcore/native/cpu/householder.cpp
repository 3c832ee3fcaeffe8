// QR by Householder reflectors H = I - tau v v^H, packed and signed as in LAPACK. A run of them is
// applied at once as I - V T V^H (Schreiber and Van Loan, 1989), which is three matrix products.
#include <limits>

#include "cpu/copy.h"
#include "cpu/matrix_products.h"
#include "generated/elimination.h"

namespace tc::cpu {
namespace {

constexpr int64_t kBlock = 64;    // reflectors that are applied at once
constexpr int64_t kPanel = 8;     // the same, while a block is being factored
constexpr int64_t kBand = 1024;   // rows of the reflectors that are written out at once
constexpr int64_t kStrip = 2048;  // columns that are reflected at once, which bounds the scratch

template <class T>
using Real = decltype(real_part(T()));

int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// x^H y, summed in chunks so that rounding errors grow slowly with the length.
template <class T>
T inner_product(const T* x, const T* y, int64_t count) {
  T total(0);
  int64_t i = 0;
  while (i + 2 * kRun <= count) {
    T even[kRun] = {}, odd[kRun] = {};
    for (const int64_t end = least(count, i + 1024); i + 2 * kRun <= end; i += 2 * kRun) {
      for (int j = 0; j < kRun; ++j) even[j] = even[j] + conjugated(x[i + j]) * y[i + j];
      for (int j = 0; j < kRun; ++j)
        odd[j] = odd[j] + conjugated(x[i + kRun + j]) * y[i + kRun + j];
    }
    for (int j = 0; j < kRun; ++j) total = total + (even[j] + odd[j]);
  }
  for (; i < count; ++i) total = total + conjugated(x[i]) * y[i];
  return total;
}

// Below this, a number's rounding errors would be subnormal. It is a power of two.
template <class R>
constexpr R kTiny = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();

// The 2-norm, even where the squares overflow or underflow.
template <class T>
Real<T> length(const T* x, int64_t count) {
  using R = Real<T>;
  const R squares = real_part(inner_product(x, x, count));
  if (!(squares < kTiny<R> || squares > std::numeric_limits<R>::max()))
    return __builtin_sqrt(squares);
  const R* const parts = reinterpret_cast<const R*>(x);
  if (kIsComplex<T>) count *= 2;
  const double most = count ? pivot_size(parts[largest_of(parts, count)]) : 0;
  if (most == 0 || most > std::numeric_limits<R>::max()) return most;
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += (parts[i] / most) * (parts[i] / most);
  return most * __builtin_sqrt(sum);
}

// Turns x into (beta, v[1:]), where H^H x = (beta, 0, ...) and beta is real. Returns tau.
template <class T>
T make_reflector(T* x, int64_t count) {
  using R = Real<T>;
  const R below = length(x + 1, count - 1);
  if (below == 0 && *x == conjugated(*x)) return T(0);
  if (!kIsComplex<T> && count == 1) return T(0);
  const T legs[] = {*x, T(below)};
  const R size = length(legs, 2);
  if (size < kTiny<R>) {
    for (int64_t i = 0; i < count; ++i) x[i] = x[i] * T(1 / kTiny<R>);
    const T tau = make_reflector(x, count);
    *x = *x * T(kTiny<R>);
    return tau;
  }
  const T alpha = *x, beta(__builtin_signbit(real_part(alpha)) ? size : -size);
  divide_by(x + 1, alpha - beta, count - 1);
  *x = beta;
  return (beta - alpha) / beta;
}

// Writes out the vector of reflector `j`, from its leading 1 down.
template <class T>
void unpack(Matrix<T> packed, int64_t j, T* v) {
  v[0] = T(1);
  for (int64_t i = j + 1; i < packed.rows; ++i) v[i - j] = packed(i, j);
}

template <class T>
void reflect_singly(Matrix<T> packed, const T* tau, Matrix<T> c, bool adjoint) {
  const Scratch<T> v(packed.rows);
  for (int64_t step = 0; step < packed.columns; ++step) {
    const int64_t k = adjoint ? step : packed.columns - 1 - step, height = packed.rows - k;
    const T weight = adjoint ? conjugated(tau[k]) : tau[k];
    if (weight == T(0)) continue;
    unpack(packed, k, v.data());
    for (int64_t j = 0; j < c.columns; ++j) {
      T* const column = &c(k, j);
      subtract_multiple(column, v.data(), weight * inner_product(v.data(), column, height), height);
    }
  }
}

// Column-major in `memory`.
template <class T>
Matrix<T> zeros_in(T* memory, int64_t rows, int64_t columns) {
  __builtin_memset(memory, 0, rows * columns * sizeof(T));
  return {memory, rows, columns, 1, rows};
}

// a^H, which for complex elements is written to `memory`.
template <class T>
Matrix<T> adjoint_of(Matrix<T> a, T* memory) {
  if (!kIsComplex<T>) return a.transposed();
  const Matrix<T> result{memory, a.columns, a.rows, 1, a.columns};
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) result(j, i) = conjugated(a(i, j));
  }
  return result;
}

// c = Q c or Q^H c, where Q is the product of at most kBlock reflectors. c is column-major.
template <class T>
void reflect_block(Matrix<T> packed, const T* tau, Matrix<T> c, bool adjoint) {
  const int64_t m = packed.rows, k = packed.columns, strip = least(c.columns, kStrip);
  if (!c.columns) return;
  if (k < 4 || c.columns < kPanel || m * c.columns < 1024) {
    return reflect_singly(packed, tau, c, adjoint);
  }
  const int64_t height = least(m, kBand);
  const Scratch<T> vectors(height * k), conjugates(kIsComplex<T> ? height * k : 0);
  const Scratch<T> triangle(k * k), flipped(k * k), overlaps(k * strip), amounts(k * strip);
  // Calls body(first row) with `v` and `vh` as each band of V and its adjoint.
  Matrix<T> v{}, vh{};
  const auto for_each_band = [&](const auto& body) {
    for (int64_t i = 0; i < m; i += height) {
      if (m > height || !v.data) {
        const int64_t rows = least(height, m - i);
        v = {vectors.data(), rows, k, 1, rows};
        for (int64_t j = 0; j < k; ++j) {
          for (int64_t row = 0; row < rows; ++row) v(row, j) = packed(i + row, j);
          if (i == 0) v(j, j) = T(1);
        }
        if (i == 0) clear_upper_triangle(v);
        vh = adjoint_of(v, conjugates.data());
      }
      body(i);
    }
  };

  // Column j of T is -tau[j] T V^H v[j] above the diagonal, and tau[j] on it.
  const Matrix<T> gram = zeros_in(flipped.data(), k, k);
  for_each_band([&](int64_t) { subtract_product(gram, vh, v); });
  Matrix<T> t = zeros_in(triangle.data(), k, k);
  for (int64_t j = 0; j < k; ++j) {
    for (int64_t i = 0; i < j; ++i)
      subtract_multiple(&t(0, j), &t(0, i), T(0) - tau[j] * gram(i, j), i + 1);
    t(j, j) = tau[j];
  }
  if (adjoint) t = adjoint_of(t, flipped.data());

  for (int64_t j = 0; j < c.columns; j += strip) {
    const int64_t width = least(strip, c.columns - j);
    const Matrix<T> overlap = zeros_in(overlaps.data(), k, width);
    const Matrix<T> amount = zeros_in(amounts.data(), k, width);
    for_each_band([&](int64_t i) { subtract_product(overlap, vh, c.block(i, j, v.rows, width)); });
    subtract_product(amount, t, overlap);
    for_each_band([&](int64_t i) { subtract_product(c.block(i, j, v.rows, width), v, amount); });
  }
}

template <class T>
void factor_qr(Matrix<T> a, T* tau, int64_t width = kBlock) {
  const int64_t steps = least(a.rows, a.columns);
  for (int64_t j = 0; j < steps; j += width) {
    const int64_t count = least(width, steps - j), next = j + count;
    const Matrix<T> panel = a.block(j, j, a.rows - j, count);
    if (count == 1) {
      tau[j] = make_reflector(panel.data, panel.rows);
    } else {
      factor_qr(panel, tau + j, width > kPanel ? kPanel : 1);
    }
    reflect_block(panel, tau + j, a.block(j, next, panel.rows, a.columns - next), true);
  }
}

// Reflects each of the batch `result`. In an identity matrix, a reflector leaves the columns
// before its own alone.
template <class T>
void reflect_batch(const Tensor& packed, const Tensor& taus, const Tensor& result, bool adjoint,
                   bool from_identity) {
  const Tensor dense = contiguous(taus);
  const int64_t count = taus.size(-1), blocks = (count + kBlock - 1) / kBlock;
  for_each_matrix<T>(result, count + 1, [&](int64_t item, Matrix<T> c) {
    if (from_identity) set_identity(c);
    const Matrix<T> a = matrix_at<T>(packed, batch_offset(packed, 2, result, item));
    const T* const tau = dense.data<T>() + batch_offset(dense, 1, result, item);
    for (int64_t step = 0; step < blocks; ++step) {
      const int64_t j = kBlock * (adjoint ? step : blocks - 1 - step);
      const int64_t first = from_identity ? j : 0;
      reflect_block(a.block(j, j, c.rows - j, least(kBlock, count - j)), tau + j,
                    c.block(j, first, c.rows - j, c.columns - first), adjoint);
    }
  });
}

// The 2-norm of the upper triangle R, or of its inverse, from below: the power method on R^H R.
template <class T>
Real<T> estimate_norm(Matrix<T> r, bool inverse) {
  constexpr int kSteps = 10;
  const int64_t n = r.columns;
  const Scratch<T> memory(n);
  T* const x = memory.data();
  uint32_t state = 1;  // An irregular start, so that no pattern in R hides a direction from it.
  for (int64_t i = 0; i < n; ++i) {
    state = state * 1664525 + 1013904223;
    x[i] = T(Real<T>(int32_t(state)));
  }
  for (int step = 0; step < kSteps; ++step) {
    divide_by(x, T(length(x, n)), n);
    const bool adjoint = step % 2;
    for (int64_t i = 0; i < n; ++i) {
      const int64_t j = adjoint == inverse ? i : n - 1 - i;
      const T* const column = &r(0, j);
      if (adjoint) {
        const T above = inner_product(column, x, j), pivot = conjugated(column[j]);
        x[j] = inverse ? (x[j] - above) / pivot : x[j] * pivot + above;
      } else {
        const T factor = inverse ? x[j] / column[j] : T(0) - x[j];
        x[j] = inverse ? factor : x[j] * column[j];
        subtract_multiple(x, column, factor, j);
      }
    }
  }
  return length(x, n);
}

}  // namespace

void householder_factor(const Tensor& input, const Tensor& packed, const Tensor& tau) {
  copy(packed, input);
  const int64_t steps = tau.size(-1);
  with_type<kMatrixDtypes>(input.dtype(), [&]<class T>() {
    for_each_matrix<T>(packed, steps,
                       [&](int64_t i, Matrix<T> a) { factor_qr(a, tau.data<T>() + i * steps); });
  });
}

void reflect(const Tensor& packed, const Tensor& tau, const Tensor& other, bool adjoint,
             const Tensor& result) {
  copy(result, other);
  with_type<kMatrixDtypes>(
      packed.dtype(), [&]<class T>() { reflect_batch<T>(packed, tau, result, adjoint, false); });
}

void reflect_identity(const Tensor& packed, const Tensor& tau, int64_t, const Tensor& result) {
  with_type<kMatrixDtypes>(packed.dtype(),
                           [&]<class T>() { reflect_batch<T>(packed, tau, result, false, true); });
}

void triangle_condition(const Tensor& packed, const Tensor& result) {
  if (!packed.numel()) return fill(result, 1);
  with_type<kMatrixDtypes>(packed.dtype(), [&]<class T>() {
    const int64_t grain = (1 << 10) / packed.size(-1) / packed.size(-1);
    parallel_for(result.numel(), grain, [&](int64_t i, int64_t end) {
      for (; i < end; ++i) {
        const Matrix<T> r = matrix_at<T>(packed, batch_offset(packed, 2, packed, i));
        result.data<double>()[i] = double(estimate_norm(r, false)) * estimate_norm(r, true);
      }
    });
  });
}

}  // namespace tc::cpu
