#include "cpu/softmax.h"

#include "cpu/simd/math.h"

#define TC_LAMBDA(...) [&](__VA_ARGS__) __attribute__((always_inline))

namespace tc::cpu::TC_ISA {
namespace {

// Each formula is written once, over a cursor that reads and writes one vector of its operands.
template <class T>
struct Whole {
  int64_t at;
  TC_INLINE Vec<T> get(const T* from) const { return load(from + at); }
  TC_INLINE void put(T* to, Vec<T> v) const { store(to + at, v); }
};

template <class T>
struct Part {
  int64_t at, count;
  TC_INLINE Vec<T> get(const T* from) const { return load_partial(from + at, count); }
  TC_INLINE void put(T* to, Vec<T> v) const { store_partial(to + at, v, count); }
};

// The largest may pass over NaN, which the sum of exponentials then spreads.
template <class T>
struct Largest {
  static TC_INLINE Vec<T> identity() { return broadcast(-T(__builtin_inf())); }
  static TC_INLINE Vec<T> combine(Vec<T> a, Vec<T> b) { return max(b, a); }
  static TC_INLINE T of_lanes(Vec<T> v) { return reduce_max(v); }
};

template <class T>
struct Sum {
  static TC_INLINE Vec<T> identity() { return Vec<T>{}; }
  static TC_INLINE Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
  static TC_INLINE T of_lanes(Vec<T> v) { return reduce_sum(v); }
};

// Combines value(0), ..., value(count - 1) in runs, which bounds the rounding error of a long sum.
template <class Fold, class Value>
TC_INLINE auto fold_in_runs(int64_t count, const Value& value) {
  constexpr int64_t kRun = 64;
  auto total = Fold::identity();
  for (int64_t i = 0; i < count;) {
    auto run = Fold::identity();
    for (const int64_t end = i + kRun < count ? i + kRun : count; i < end; ++i) {
      run = Fold::combine(run, value(i));
    }
    total = Fold::combine(total, run);
  }
  return total;
}

// One contiguous line. A fold leaves its total in every lane.
template <class T>
struct Along {
  static constexpr int kWidth = kLanes<T>;
  int64_t length;

  template <class Fold, class Body>
  TC_INLINE Vec<T> fold(const Body& body) const {
    const int64_t rest = length % kWidth;
    Vec<T> total = fold_in_runs<Fold>(
        length / kWidth, TC_LAMBDA(int64_t i) { return body(Whole<T>{i * kWidth}); });
    if (rest) {
      const Vec<T> last = body(Part<T>{length - rest, rest});
      total = Fold::combine(total, select(first_lanes<T>(rest), last, Fold::identity()));
    }
    return broadcast(Fold::of_lanes(total));
  }
  template <class Body>
  TC_INLINE void each(const Body& body) const {
    int64_t i = 0;
    for (; i + kWidth <= length; i += kWidth) body(Whole<T>{i});
    if (i < length) body(Part<T>{i, length - i});
  }
};

// Neighbouring lines, one in each lane.
template <class T, class Cursor>
struct Across {
  Cursor first;
  int64_t length, step;

  TC_INLINE Cursor cursor(int64_t i) const {
    Cursor moved = first;
    moved.at += i * step;
    return moved;
  }
  template <class Fold, class Body>
  TC_INLINE Vec<T> fold(const Body& body) const {
    return fold_in_runs<Fold>(length, TC_LAMBDA(int64_t i) { return body(cursor(i)); });
  }
  template <class Body>
  TC_INLINE void each(const Body& body) const {
    for (int64_t i = 0; i < length; ++i) body(cursor(i));
  }
};

template <class T, class Formula>
TC_INLINE void for_each_line(Strip strip, const Formula& formula) {
  if (strip.step == 1) return formula(Along<T>{strip.length});
  int64_t i = 0;
  for (; i + kLanes<T> <= strip.width; i += kLanes<T>) {
    formula(Across<T, Whole<T>>{{i}, strip.length, strip.step});
  }
  if (i < strip.width) formula(Across<T, Part<T>>{{i, strip.width - i}, strip.length, strip.step});
}

template <class T, class Line>
TC_INLINE Vec<T> largest_of(Line line, const T* x) {
  return line.template fold<Largest<T>>(TC_LAMBDA(auto at) { return at.get(x); });
}

template <class T, class Line>
TC_INLINE Vec<T> log_of_sum(Line line, const T* x, Vec<T> largest) {
  return log(line.template fold<Sum<T>>(
      TC_LAMBDA(auto at) { return exp_nonpositive(at.get(x) - largest); }));
}

}  // namespace

template <class T>
void softmax_strip(Strip strip, bool is_log, const T* input, T* result) {
  for_each_line<T>(
      strip, TC_LAMBDA(auto line) {
        const Vec<T> largest = largest_of(line, input);
        if (is_log) {
          const Vec<T> rest = log_of_sum(line, input, largest);
          return line.each(TC_LAMBDA(auto at) { at.put(result, at.get(input) - largest - rest); });
        }
        const Vec<T> scale = T(1) / line.template fold<Sum<T>>(TC_LAMBDA(auto at) {
          const Vec<T> power = exp_nonpositive(at.get(input) - largest);
          at.put(result, power);
          return power;
        });
        line.each(TC_LAMBDA(auto at) { at.put(result, at.get(result) * scale); });
      });
}

template <class T>
void softmax_backward_strip(Strip strip, bool is_log, const T* grad, const T* output, T* result) {
  for_each_line<T>(
      strip, TC_LAMBDA(auto line) {
        if (is_log) {
          const Vec<T> sum =
              line.template fold<Sum<T>>(TC_LAMBDA(auto at) { return at.get(grad); });
          return line.each(
              TC_LAMBDA(auto at) { at.put(result, at.get(grad) - exp(at.get(output)) * sum); });
        }
        const Vec<T> dot = line.template fold<Sum<T>>(
            TC_LAMBDA(auto at) { return at.get(grad) * at.get(output); });
        line.each(TC_LAMBDA(auto at) { at.put(result, at.get(output) * (at.get(grad) - dot)); });
      });
}

template <class T>
LogSumExp<T> log_sum_exp(const T* line, int64_t length) {
  const Vec<T> largest = largest_of(Along<T>{length}, line);
  return {largest[0], log_of_sum(Along<T>{length}, line, largest)[0]};
}

template <class T>
void scaled_softmax(const T* line, int64_t length, LogSumExp<T> known, T scale, T* result) {
  Along<T>{length}.each(TC_LAMBDA(auto at) {
    at.put(result, exp_nonpositive(at.get(line) - known.largest - known.rest) * scale);
  });
}

#define TC_INSTANTIATE(T)                                                    \
  template void softmax_strip(Strip, bool, const T*, T*);                    \
  template void softmax_backward_strip(Strip, bool, const T*, const T*, T*); \
  template LogSumExp<T> log_sum_exp(const T*, int64_t);                      \
  template void scaled_softmax(const T*, int64_t, LogSumExp<T>, T, T*);
TC_INSTANTIATE(float)
TC_INSTANTIATE(double)

}  // namespace tc::cpu::TC_ISA
