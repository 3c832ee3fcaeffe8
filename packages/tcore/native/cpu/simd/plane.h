// The length and the angle of points in the plane, on Vec<float> and Vec<double>.
//
// The float32 ones are within three units in the last place. The float64 angle calls libm.
#pragma once

#include "cpu/simd/math.h"

namespace tc::cpu::TC_ISA {

template <Vector V>
[[gnu::noinline, gnu::const]] V each_lane(Lane<V> (*function)(Lane<V>, Lane<V>), V a, V b) {
  Lane<V> first[kLanesOf<V>], second[kLanesOf<V>];
  store(first, a);
  store(second, b);
  for (int i = 0; i < kLanesOf<V>; ++i) first[i] = function(first[i], second[i]);
  return load(first);
}

// Lanes whose squares might overflow or underflow go to libm.
template <Vector V>
TC_INLINE V hypot(V x, V y) {
  constexpr bool kIsFloat = sizeof(Lane<V>) == 4;
  constexpr Lane<V> kLimit = kIsFloat ? 0x1p100 : 0x1p900;
  const V squares = fma(x, x, y * y);
  const Mask<V> safe = (squares < kLimit) & ((squares > 1 / kLimit) | (abs(x) + abs(y) == 0));
  if (all(safe)) [[likely]] {
    return sqrt(squares);
  }
  if constexpr (kIsFloat) {
    return safe ? sqrt(squares) : each_lane(__builtin_hypotf, x, y);
  } else {
    return safe ? sqrt(squares) : each_lane(__builtin_hypot, x, y);
  }
}

// The point is folded into the first octant, and its angle is unfolded again.
TC_INLINE Vec<float> atan2(Vec<float> y, Vec<float> x) {
  using namespace math_steps;
  constexpr float kHalfPi = 1.57079637f, kHalfPiRest = -4.37113883e-8f;
  const Floats across = abs(x), up = abs(y);
  const Ints steep = up > across;
  const Floats quotient = (steep ? across : up) / (steep ? up : across);
  const Floats r = up == across ? (up == 0.0f ? up : broadcast(1.0f)) : quotient, s = r * r;
  const Floats tail = polynomial(s, -0.33333167f, 0.19994147f, -0.14214285f, 0.10679223f,
                                 -0.07581154f, 0.04356009f, -0.016585084f, 0.002975537f);
  const Floats octant = fma(r * s, tail, r);
  const Floats quadrant = steep ? kHalfPi - (octant - kHalfPiRest) : octant;
  return copysign((Ints)x < 0 ? 2 * kHalfPi - (quadrant - 2 * kHalfPiRest) : quadrant, y);
}

TC_INLINE Vec<double> atan2(Vec<double> y, Vec<double> x) {
  return each_lane(__builtin_atan2, y, x);
}

TC_INLINE Vec<float> atan(Vec<float> x) { return atan2(x, broadcast(1.0f)); }
TC_INLINE Vec<double> atan(Vec<double> x) { return each_lane(__builtin_atan, x); }

}  // namespace tc::cpu::TC_ISA
