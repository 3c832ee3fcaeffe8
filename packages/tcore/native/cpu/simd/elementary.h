// The elementary functions that follow from those of math.h, on Vec<float> and Vec<double>.
//
// The float32 ones are within four units in the last place. The float64 ones call libm.
#pragma once

#include "cpu/simd/plane.h"

namespace tc::cpu::TC_ISA {
namespace math_steps {

inline constexpr float kLn2 = 0.693147181f;
// Beyond this, 1 + x^2 rounds to x^2, which later overflows.
inline constexpr float kHuge = 0x1p13f;

// e^x / 2, which is finite a little further than e^x.
TC_INLINE Floats half_exp(Floats x) {
  const auto [r, n] = reduce_by_ln2(min(broadcast(90.0f), x));
  const Ints half = n >> 1;
  return exp_near_zero(r) * power_of_two(half) * power_of_two(n - half - 1);
}

}  // namespace math_steps

TC_INLINE Vec<float> exp2(Vec<float> x) {
  using namespace math_steps;
  const Ints vanishes = x < -151.0f;
  const Floats bounded = min(broadcast(129.0f), vanishes ? Floats{} : x), sum = bounded + kRounder;
  const Ints n = (Ints)((Words)sum - (Words)broadcast(kRounder)), half = n >> 1;
  const Floats fraction = exp_near_zero((bounded - (sum - kRounder)) * kLn2);
  return vanishes ? Floats{} : fraction * power_of_two(half) * power_of_two(n - half);
}

// log10(2) is in two parts, as ln 2 is, so that powers of ten come out exact.
TC_INLINE Vec<float> log10(Vec<float> x) {
  using namespace math_steps;
  constexpr float kHigh = 0.30078125f, kLow = 2.48745664e-4f;
  const auto [e, rest] = split_log(x);
  return with_log_limits(x, fma(e, broadcast(kHigh), fma(rest, broadcast(0.434294482f), e * kLow)));
}

TC_INLINE Vec<float> tan(Vec<float> x) {
  using namespace math_steps;
  const Floats value = shifted_sine(abs(x), 0) / shifted_sine(abs(x), 1);
  return with_large_angles(__builtin_tanf, x, (Floats)((Words)value ^ ((Words)x & 0x80000000)));
}

TC_INLINE Vec<float> asin(Vec<float> x) { return atan2(x, sqrt((1.0f - x) * (1.0f + x))); }
TC_INLINE Vec<float> acos(Vec<float> x) { return atan2(sqrt((1.0f - x) * (1.0f + x)), x); }

TC_INLINE Vec<float> sinh(Vec<float> x) {
  const Vec<float> s = x * x, half = math_steps::half_exp(abs(x));
  const Vec<float> taylor = polynomial(s, 1.0f / 6, 1.0f / 120, 1.0f / 5040, 1.0f / 362880);
  return s < 1.0f ? fma(x * s, taylor, x) : copysign(half - 0.25f / half, x);
}

TC_INLINE Vec<float> cosh(Vec<float> x) {
  const Vec<float> half = math_steps::half_exp(abs(x));
  return half + 0.25f / half;
}

// log(a + sqrt(a^2 + 1)), with the 1 taken out of the argument by hand.
TC_INLINE Vec<float> asinh(Vec<float> x) {
  using namespace math_steps;
  const Floats a = abs(x), s = a * a;
  const Floats value = log1p(a > kHuge ? a - 1.0f : a + s / (1.0f + sqrt(1.0f + s)));
  return copysign(a > kHuge ? value + kLn2 : value, x);
}

TC_INLINE Vec<float> acosh(Vec<float> x) {
  using namespace math_steps;
  const Floats t = x - 1.0f, value = log1p(x > kHuge ? t : t + sqrt(t * (x + 1.0f)));
  return x > kHuge ? value + kLn2 : x < 1.0f ? broadcast(__builtin_nanf("")) : value;
}

TC_INLINE Vec<float> atanh(Vec<float> x) {
  return copysign(0.5f * log1p(2.0f * abs(x) / (1.0f - abs(x))), x);
}

#define TC_BY_LIBM(name) \
  TC_INLINE Vec<double> name(Vec<double> x) { return each_lane(__builtin_##name, x); }
// clang-format off
TC_BY_LIBM(exp2) TC_BY_LIBM(log10) TC_BY_LIBM(tan) TC_BY_LIBM(asin) TC_BY_LIBM(acos)
TC_BY_LIBM(sinh) TC_BY_LIBM(cosh) TC_BY_LIBM(asinh) TC_BY_LIBM(acosh) TC_BY_LIBM(atanh)
#undef TC_BY_LIBM
// clang-format on

}  // namespace tc::cpu::TC_ISA
