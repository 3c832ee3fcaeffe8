// The reducers that find extremes with their positions, and variances with their means.
#pragma once

#include "reduce.cuh"

namespace tc {

// The first of equals wins, and NaN beats every number. The value is the optional second result.
template <class In, bool Largest>
struct Extreme {
  using V = Wide<In>;
  struct Total {
    V value;
    int64_t position;
  };
  static Total identity() { return {Largest ? lowest<V>() : highest<V>(), highest<int64_t>()}; }
  static Total map(In element, int64_t position) { return {widen(element), position}; }
  static Total combine(Total a, Total b) {
    const bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    const bool tied = a.value == b.value || (a_is_nan && b_is_nan);
    const bool beats = a_is_nan || (Largest ? a.value > b.value : a.value < b.value);
    return (tied ? a.position < b.position : beats) ? a : b;
  }
  static void finish(Total total, int64_t index, const ReduceOutput& output) {
    static_cast<int64_t*>(output.result)[index] = total.position;
    if (output.second) static_cast<In*>(output.second)[index] = to<In>(total.value);
  }
};

template <class In, class>
struct FirstLargest : Extreme<In, true> {};
template <class In, class>
struct FirstSmallest : Extreme<In, false> {};

// Chan, Golub and LeVeque's pairwise update. The parameter is the correction.
template <class In, class Out, bool TakesRoot>
struct Moments {
  using V = Wide<In>;
  using Real = Wide<Out>;
  struct Total {
    V mean;
    Real squares, count;
  };

  static Real squared(V x) {
    if constexpr (kIsComplex<V>) {
      return x.re * x.re + x.im * x.im;
    } else {
      return x * x;
    }
  }
  static Total identity() { return {V(0), 0, 0}; }
  // An infinite element has no spread that is a number.
  static Total map(In element, int64_t) {
    const V x = widen(element);
    return {x, squared(x - x), 1};
  }
  static Total combine(Total a, Total b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const Real count = a.count + b.count, share = b.count / count;
    const V gap = b.mean - a.mean;
    const Real spread = squared(gap);
    return {spread < highest<Real>() ? a.mean + gap * V(share)
                                     : a.mean * V(a.count / count) + b.mean * V(share),
            a.squares + b.squares + spread * (a.count * share), count};
  }
  static void finish(Total total, int64_t index, const ReduceOutput& output) {
    const double freedom = output.count - output.parameter;
    const Real variance = total.squares / Real(output.count > 0 && freedom > 0 ? freedom : 0);
    static_cast<Out*>(output.result)[index] = to<Out>(TakesRoot ? math::sqrt(variance) : variance);
    static_cast<In*>(output.second)[index] =
        to<In>(output.count ? total.mean : V(variance) * V(variance));
  }
};

template <class In, class Out>
struct Variance : Moments<In, Out, false> {};
template <class In, class Out>
struct Deviation : Moments<In, Out, true> {};

}  // namespace tc
