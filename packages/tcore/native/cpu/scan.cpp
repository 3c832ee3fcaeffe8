// Scans: each element of the result depends on all before it along a dimension.
#include <algorithm>
#include <vector>

#include "cpu/copy.h"
#include "cpu/line_slabs.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "cpu/scalar/complex.h"
#include "generated/reductions.h"
#include "generated/scans.h"

namespace tc::cpu {
namespace {

constexpr int kWidest = 1024;  // lines that are scanned side by side
constexpr int kTogether = 16;  // a fixed count, which the compiler turns into vectors
constexpr double kInfinity = __builtin_inf();

// Running totals cannot be pairwise; they are kept in double instead.
template <class T>
using Total = std::conditional_t<kIsComplex<T>, Complex<double>,
                                 std::conditional_t<std::is_integral_v<T>, uint64_t, double>>;

template <class State>
constexpr bool kIsCostly = true;

// Gives each line a copy of `start`, and calls advance(state, element, position) along it. The
// element is numbered in the contiguous tensor, and the position along the line. With `carried`,
// each line takes its state from there instead, and leaves it there.
template <class State, class Advance>
void scan(const shapes::Lines& lines, bool backwards, State start, State* carried,
          const Advance& advance) {
  // Threads on neighbouring strips fetch each other's cache lines, which only costly steps repay.
  const int64_t sharers = kIsCostly<State> && lines.outer < num_threads() ? num_threads() : 1;
  const int64_t widest = std::clamp<int64_t>((lines.inner + sharers - 1) / sharers, 128, kWidest);
  for_each_strip(lines, widest, 1 << 15, [&](int64_t outer, int64_t inner, int64_t width) {
    const Advance next = advance;
    const int64_t length = lines.length, step = backwards ? -lines.inner : lines.inner;
    int64_t at = (outer * length + (backwards ? length - 1 : 0)) * lines.inner + inner;
    State* const kept = carried ? carried + outer * lines.inner + inner : nullptr;
    if (width == 1) {
      State state = kept ? *kept : start;
      for (int64_t i = 0; i < length; ++i, at += step) next(state, at, i);
      if (kept) *kept = state;
      return;
    }
    State states[kWidest];
    for (int64_t j = 0; j < width; ++j) states[j] = kept ? kept[j] : start;
    for (int64_t i = 0; i < length; ++i, at += step) {
      int64_t j = 0;
      for (; j + kTogether <= width; j += kTogether) {
#pragma GCC ivdep
        for (int64_t k = j; k < j + kTogether; ++k) next(states[k], at + k, i);
      }
      for (; j < width; ++j) next(states[j], at + j, i);
    }
    for (int64_t j = 0; kept && j < width; ++j) kept[j] = states[j];
  });
}

// Calls body(part, first position, carried states), where part(tensor) is a stretch of every line.
// There are several stretches only if the few lines that split_lines leaves are too long to
// convert.
template <class State, class Body>
void for_each_stretch(const Tensor& input, Dtype dtype, int64_t dim, const Tensor& result,
                      State start, const Body& body) {
  if (!is_bulky(input, dtype) || clobbers(result, input)) {
    return body([](const Tensor& whole) { return whole; }, 0, static_cast<State*>(nullptr));
  }
  std::vector<State> states(input.numel() / input.size(dim), start);
  const auto visit = [&](const Slab& slab) {
    body([&](const Tensor& whole) { return slab.rows_of(whole); }, slab.start, states.data());
  };
  for_each_slab(input.shape(), wrap_dim(dim, input.rank()), visit, most_converted(dtype));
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

template <class T>
constexpr bool kIsCostly<Sum<T>> = false;
template <class T>
constexpr bool kIsCostly<Product<T>> = false;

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

template <class T, class Fold>
void accumulate_stretch(const Tensor& source, int64_t dim, Fold start, Fold* carried,
                        const Tensor& result) {
  const Staged target(result, kDtypeOf<T>);
  const T* const in = source.data<T>();
  T* const out = target.data<T>();
  scan({source.shape(), dim}, false, start, carried, [=](Fold& fold, int64_t at, int64_t) {
    out[at] = convert<T>(fold.with(convert<Total<T>>(in[at])));
  });
  target.commit();
}

template <template <class> class Fold, DtypeSet Dtypes>
void accumulate(const Tensor& input, int64_t dim, const Tensor& result) {
  const auto again = [&](const Tensor& x, const Tensor& y, const Tensor&) {
    accumulate<Fold, Dtypes>(x, dim, y);
  };
  const Dtype dtype = is_inexact(result.dtype()) ? widened(result.dtype()) : Dtype::Int64;
  if (split_lines(input, dtype, dim, result, {}, again)) return;
  with_type<Dtypes>(dtype, [&]<class T>() {
    const auto start = Fold<Total<T>>::start();
    for_each_stretch(input, dtype, dim, result, start, [&](auto part, int64_t, auto* carried) {
      accumulate_stretch<T>(contiguous(narrowed(part(input), result.dtype()), dtype), dim, start,
                            carried, part(result));
    });
  });
}

template <class T>
struct Best {
  T value;
  int64_t position;
};

// Ties go to the later element, and only another NaN replaces a NaN.
template <bool Largest, class T>
void extremes_of_stretch(const Tensor& source, int64_t dim, int64_t first, Best<T>* carried,
                         const Tensor& values, const Tensor& indices) {
  const Staged target(values, kDtypeOf<T>), where(indices, Dtype::Int64);
  const T* const in = source.data<T>();
  T* const out = target.data<T>();
  int64_t* const positions = where.data<int64_t>();
  scan({source.shape(), dim}, false, Best<T>{}, carried, [=](Best<T>& best, int64_t at, int64_t i) {
    const T x = in[at];
    i += first;
    if (i == 0 || x != x || (Largest ? x >= best.value : x <= best.value)) best = {x, i};
    out[at] = best.value;
    positions[at] = best.position;
  });
  target.commit();
  where.commit();
}

template <bool Largest>
void running_extreme(const Tensor& input, int64_t dim, const Tensor& values,
                     const Tensor& indices) {
  const auto again = [&](const Tensor& x, const Tensor& v, const Tensor& i) {
    running_extreme<Largest>(x, dim, v, i);
  };
  const Dtype dtype = is_floating(input.dtype()) ? widened(input.dtype()) : Dtype::Int64;
  if (split_lines(input, dtype, dim, values, indices, again)) return;
  with_type<kFullFloats | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    for_each_stretch(input, dtype, dim, values, Best<T>{},
                     [&](auto part, int64_t first, auto* carried) {
                       extremes_of_stretch<Largest>(contiguous(part(input), dtype), dim, first,
                                                    carried, part(values), part(indices));
                     });
  });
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
    scan<Total<T>>(lines, backwards, Total<T>(0), nullptr,
                   [=](Total<T>& total, int64_t at, int64_t i) {
                     if (i > 0) total *= convert<Total<T>>(a[at + link]);
                     out[at] = convert<T>(total += convert<Total<T>>(b[at]));
                   });
  });
  target.commit();
}

}  // namespace tc::cpu
