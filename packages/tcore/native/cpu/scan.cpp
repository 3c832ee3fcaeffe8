// Scans: each element of the result depends on all before it along a dimension.
#include "cpu/copy.h"
#include "cpu/half_slabs.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "cpu/scalar/complex.h"
#include "generated/reductions.h"
#include "generated/scans.h"

namespace tc::cpu {
namespace {

constexpr int kWidest = 256;  // lines that are scanned side by side
constexpr double kInfinity = __builtin_inf();

// Running totals cannot be pairwise; they are kept in double instead.
template <class T>
using Total = std::conditional_t<kIsComplex<T>, Complex<double>,
                                 std::conditional_t<std::is_integral_v<T>, uint64_t, double>>;

// Gives each line a copy of `start`, and calls advance(state, element, position) along it. The
// element is numbered in the contiguous tensor, and the position along the line.
template <class State, class Advance>
void scan(const shapes::Lines& lines, bool backwards, State start, const Advance& advance) {
  for_each_strip(lines, kWidest, 1 << 15, [&](int64_t outer, int64_t inner, int64_t width) {
    const Advance next = advance;
    const int64_t length = lines.length, step = backwards ? -lines.inner : lines.inner;
    int64_t at = (outer * length + (backwards ? length - 1 : 0)) * lines.inner + inner;
    if (width == 1) {
      State state = start;
      for (int64_t i = 0; i < length; ++i, at += step) next(state, at, i);
      return;
    }
    State states[kWidest];
    for (int64_t j = 0; j < width; ++j) states[j] = start;
    for (int64_t i = 0; i < length; ++i, at += step) {
      for (int64_t j = 0; j < width; ++j) next(states[j], at + j, i);
    }
  });
}

// The folds. Each takes in one more element and returns the result so far.

template <class T>
struct Sum {
  static Sum start() { return {0}; }
  T with(T x) { return total += x; }
  T total;
};

template <class T>
struct Product {
  static Product start() { return {1}; }
  T with(T x) { return total *= x; }
  T total;
};

// The sum of exponentials is exp(peak) * (1 + rest), so no element waits for the last logarithm.
template <class T>
struct LogSumExp {
  static LogSumExp start() { return {-kInfinity, 0}; }
  T with(T x) {
    if (x > peak) {
      rest = (1 + rest) * __builtin_exp(peak - x);
      peak = x;
    } else {
      rest += x == peak ? 1 : __builtin_exp(x - peak);
    }
    return peak + __builtin_log1p(rest);
  }
  T peak, rest;
};

// The imaginary part follows that of the term with the larger real part.
template <>
struct LogSumExp<Complex<double>> {
  using T = Complex<double>;
  static LogSumExp start() { return {-kInfinity}; }
  T with(T x) {
    const T low = x.re < total.re ? x : total, high = x.re < total.re ? total : x;
    if (low.re == -kInfinity) return total = high;
    if (low.re == kInfinity) return total = scalar::log(scalar::exp(low) + scalar::exp(high));
    return total = high + scalar::log1p(scalar::exp(low - high));
  }
  T total;
};

template <template <class> class Fold, DtypeSet Dtypes>
void accumulate(const Tensor& input, int64_t dim, const Tensor& result) {
  const auto again = [&](const Tensor& x, const Tensor& y, const Tensor&) {
    accumulate<Fold, Dtypes>(x, dim, y);
  };
  if (split_half_lines(input, dim, result, {}, again)) return;
  const Dtype dtype = is_inexact(result.dtype()) ? widened(result.dtype()) : Dtype::Int64;
  const Tensor source = contiguous(narrowed(input, result.dtype()), dtype);
  const Staged target(result, dtype);
  with_type<Dtypes>(dtype, [&]<class T>() {
    const T* const in = source.data<T>();
    T* const out = target.data<T>();
    scan({input.shape(), dim}, false, Fold<Total<T>>::start(),
         [=](auto& fold, int64_t at, int64_t) {
           out[at] = convert<T>(fold.with(convert<Total<T>>(in[at])));
         });
  });
  target.commit();
}

// Ties go to the later element, and only another NaN replaces a NaN.
template <bool Largest>
void running_extreme(const Tensor& input, int64_t dim, const Tensor& values,
                     const Tensor& indices) {
  const Dtype dtype = is_floating(input.dtype()) ? widened(input.dtype()) : Dtype::Int64;
  const Tensor source = contiguous(input, dtype);
  const Staged target(values, dtype);
  with_type<kFullFloats | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    struct Best {
      T value;
      int64_t position;
    };
    const T* const in = source.data<T>();
    T* const out = target.data<T>();
    int64_t* const positions = indices.data<int64_t>();
    scan({input.shape(), dim}, false, Best{}, [=](Best& best, int64_t at, int64_t i) {
      const T x = in[at];
      if (i == 0 || x != x || (Largest ? x >= best.value : x <= best.value)) best = {x, i};
      out[at] = best.value;
      positions[at] = best.position;
    });
  });
  target.commit();
}

constexpr DtypeSet kInexactTotals = kFullFloats | kComplex;
constexpr DtypeSet kAllTotals = kInexactTotals | set_of(Dtype::Int64);

}  // namespace

void cumsum(const Tensor& input, int64_t dim, std::optional<Dtype>, const Tensor& result) {
  accumulate<Sum, kAllTotals>(input, dim, result);
}

void cumprod(const Tensor& input, int64_t dim, std::optional<Dtype>, const Tensor& result) {
  accumulate<Product, kAllTotals>(input, dim, result);
}

void logcumsumexp(const Tensor& input, int64_t dim, const Tensor& result) {
  accumulate<LogSumExp, kInexactTotals>(input, dim, result);
}

void cummax(const Tensor& input, int64_t dim, const Tensor& values, const Tensor& indices) {
  running_extreme<true>(input, dim, values, indices);
}

void cummin(const Tensor& input, int64_t dim, const Tensor& values, const Tensor& indices) {
  running_extreme<false>(input, dim, values, indices);
}

void recurrence(const Tensor& factors, const Tensor& terms, int64_t dim, bool backwards,
                const Tensor& result) {
  const Dtype dtype = widened(result.dtype());
  const Tensor dense_factors = contiguous(factors, dtype), dense_terms = contiguous(terms, dtype);
  const Staged target(result, dtype);
  const shapes::Lines lines(terms.shape(), dim);
  const int64_t link = backwards ? lines.inner : 0;
  with_type<kInexactTotals>(dtype, [&]<class T>() {
    const T *const a = dense_factors.data<T>(), *const b = dense_terms.data<T>();
    T* const out = target.data<T>();
    scan(lines, backwards, Total<T>(0), [=](Total<T>& total, int64_t at, int64_t i) {
      if (i > 0) total *= convert<Total<T>>(a[at + link]);
      out[at] = convert<T>(total += convert<Total<T>>(b[at]));
    });
  });
  target.commit();
}

}  // namespace tc::cpu
