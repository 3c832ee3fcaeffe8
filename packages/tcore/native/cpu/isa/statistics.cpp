#include "cpu/statistics.h"

#include "cpu/simd/fold.h"

namespace tc::cpu::TC_ISA {
namespace {

template <bool Squares>
struct Moment {
  template <class T>
  static TC_INLINE T identity() {
    return 0;
  }
  static TC_INLINE Vec<double> map(Vec<double> input, Vec<double> center) {
    return Squares ? (input - center) * (input - center) : input;
  }
  static TC_INLINE Vec<double> combine(Vec<double> a, Vec<double> b) { return a + b; }
};

template <class In, bool Squares>
constexpr Reducer kMoment = kReducer<Folder<Moment<Squares>, double, In>>;

// Whether `challenger` replaces `best`. A tie does not, and nothing replaces NaN.
template <bool Largest, class V>
TC_INLINE auto beats(V challenger, V best) {
  return (best == best) & ((Largest ? challenger <= best : challenger >= best) == 0);
}

// Finds the value first and then its place, which keeps indices out of the long loop.
template <class T, bool Largest>
int64_t find_along(const T* x, int64_t length) {
  constexpr int kWidth = kLanes<T>;
  if (length < 2 * kWidth) {
    int64_t found = 0;
    for (int64_t i = 1; i < length; ++i) found = beats<Largest>(x[i], x[found]) ? i : found;
    return found;
  }
  const auto at = [&](int64_t i) { return i + kWidth <= length ? i : length - kWidth; };
  Vec<T> best = load(x);
  auto is_nan = best != best;
  for (int64_t i = kWidth; i < length; i += kWidth) {
    const Vec<T> v = load(x + at(i));
    best = Largest ? max(v, best) : min(v, best);
    is_nan |= v != v;
  }
  const bool has_nan = any(is_nan);
  const T wanted = Largest ? reduce_max(best) : reduce_min(best);
  const auto matches = [&](auto v) { return has_nan ? v != v : v == wanted; };
  // The bounds matter only if another thread writes the input meanwhile.
  int64_t i = 0;
  while (i + kWidth < length && !any(matches(load(x + i)))) i += kWidth;
  while (i + 1 < length && !matches(x[i])) ++i;
  return i;
}

}  // namespace

const Reducer& moment_reducer(bool reads_double, bool squares) {
  if (reads_double) return squares ? kMoment<double, true> : kMoment<double, false>;
  return squares ? kMoment<float, true> : kMoment<float, false>;
}

template <class T, bool Largest>
void find_extremes(const T* input, int64_t length, int64_t step, int64_t width, T* values,
                   int64_t* indices) {
  if (step == 1) {
    *indices = find_along<T, Largest>(input, length);
    *values = input[*indices];
    return;
  }
  using Index = Mask<Vec<T>>;
  constexpr int kWidth = kLanes<T>, kVectors = 32;
  for (int64_t first = 0; first < width; first += kVectors * kWidth) {
    const int64_t count = width - first < kVectors * kWidth ? width - first : kVectors * kWidth;
    Vec<T> best[kVectors];
    Index found[kVectors];
    for (int64_t row = 0; row < length; ++row) {
      const T* const x = input + row * step + first;
      const Index here = broadcast(static_cast<Lane<Index>>(row));
      for (int64_t i = 0, j = 0; i < count; i += kWidth, ++j) {
        const Vec<T> v = i + kWidth <= count ? load(x + i) : load_partial(x + i, count - i);
        const Index wins = row ? beats<Largest>(v, best[j]) : Index{};
        best[j] = row ? select(wins, v, best[j]) : v;
        found[j] = row ? select(wins, here, found[j]) : here;
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      values[first + i] = best[i / kWidth][i % kWidth];
      indices[first + i] = found[i / kWidth][i % kWidth];
    }
  }
}

#define TC_INSTANTIATE(T)                                                                  \
  template void find_extremes<T, true>(const T*, int64_t, int64_t, int64_t, T*, int64_t*); \
  template void find_extremes<T, false>(const T*, int64_t, int64_t, int64_t, T*, int64_t*);
TC_INSTANTIATE(float)
TC_INSTANTIATE(double)
TC_INSTANTIATE(int64_t)

}  // namespace tc::cpu::TC_ISA
