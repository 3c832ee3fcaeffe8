// The special functions that models use in bulk, on Vec<float> and Vec<double>.
//
// The float32 ones are within eight units in the last place; tools/fit_polynomials.py prints their
// coefficients. The float64 ones, and unusual lanes, go to libm or cpu/special/.
#pragma once

#include "cpu/simd/math.h"
#include "cpu/special/functions.h"

namespace tc::cpu::TC_ISA {
namespace math_steps {

// `value` where x is positive and finite, and elsewhere what `Function` gives.
template <double (*Function)(double)>
TC_INLINE Floats with_other_signs(Floats x, Floats value) {
  const Ints usual = (x > 0.0f) & (x < kInfinity);
  if (all(usual)) [[likely]] {
    return value;
  }
  float lanes[kLanes<float>];
  store(lanes, value);
  uint32_t others = 0;  // a branch for each lane would be mispredicted
  for (int i = 0; i < kLanes<float>; ++i) others |= ~usual[i] & 1 << i;
  for (; others; others &= others - 1) {
    lanes[__builtin_ctz(others)] = float(Function(x[__builtin_ctz(others)]));
  }
  return load(lanes);
}

// Below this, Gamma(x + 1) = x Gamma(x) leads to the range from 1 to 2. Above, series serve.
inline constexpr float kStirling = 5;

// For x >= 1, Gamma(x) = product * Gamma(1 + fraction).
struct Descent {
  Floats fraction, product, product_slope;
};

TC_INLINE Descent descend(Floats x) {
  Descent way{x, broadcast(1.0f), Floats{}};
#pragma GCC unroll 4
  for (int step = 1; step < kStirling; ++step) {
    const Floats factor = x - float(step);
    const Ints counts = factor >= 1.0f;
    way.fraction = factor >= 0.0f ? factor : way.fraction;
    way.product_slope = counts ? fma(way.product_slope, factor, way.product) : way.product_slope;
    way.product = counts ? way.product * factor : way.product;
  }
  return way;
}

// erfinv(y), given also 1 - y^2, which a caller can compute without cancellation.
TC_INLINE Floats inverse_erf(Floats y, Floats gap) {
  const Floats w = -log(gap);
  const Floats middle =
      y * polynomial(w - 2.0f, 1.3772153f, 0.24976808f, -0.001968511f, -0.0016922688f,
                     0.00021633347f, 7.767767e-06f, -5.012322e-06f, 2.3103121e-07f, 8.30796e-08f);
  if (!any(w > 4.0f)) return middle;
  const Floats root = sqrt(w);
  const Floats tail =
      root * polynomial(1.0f / root - 0.3f, 0.9503006f, -0.18643598f, 0.15102366f, 0.39182937f,
                        -0.80561906f, -0.17608292f, -1.7800615f, 8.002385f, 4.4548798f, -8.663044f);
  return w > 4.0f ? copysign(tail, y) : middle;
}

// erfinv(y), given also 1 - |y|. One step of Halley's method triples the digits of the float32 one.
[[gnu::noinline]] inline Vec<double> inverse_erf(Vec<double> y, Vec<double> complement) {
  const auto narrow = [](Vec<double> v) {
    return shuffle<kLanes<float>>(convert<float>(v), convert<float>(v), [](int i) { return i; });
  };
  const Floats estimate = inverse_erf(narrow(abs(y)), narrow(complement * (2 - complement)));
  Vec<double> x =
      convert<double>(shuffle<kLanes<double>>(estimate, estimate, [](int i) { return i; }));
  Vec<double> residual{};
  for (int i = 0; i < kLanes<double>; ++i) {
    residual[i] = complement[i] > 0.1 ? __builtin_erf(x[i]) - __builtin_fabs(y[i])
                                      : complement[i] - __builtin_erfc(x[i]);
  }
  const Vec<double> step = residual * 0.886226925452758 * each_lane(__builtin_exp, x * x);
  x -= step / (1 + x * step);
  for (int i = 0; i < kLanes<double>; ++i) {
    if (complement[i] < 1e-30) x[i] = special::tiny_erfcinv(complement[i]);
  }
  return copysign(x, y);
}

}  // namespace math_steps

// The polynomial is what remains after the zeros at 1 and 2 are taken out.
TC_INLINE Vec<float> lgamma(Vec<float> x) {
  using namespace math_steps;
  const auto [t, product, slope] = descend(x);
  const Floats logarithm = log((x < 1.0f) | (x >= kStirling) ? x : product), r = 1.0f / x;
  const Floats rest =
      polynomial(t - 0.5f, 0.48312896f, -0.1459599f, 0.06290937f, -0.031307884f, 0.016842855f,
                 -0.009441334f, 0.0050982004f, -0.0030761163f, 0.002910452f, -0.0016171361f);
  const Floats near = fma(t * (t - 1.0f), rest, x < 1.0f ? -logarithm : logarithm);
  const Floats stirling = r * polynomial(r * r, 1.0f / 12, -1.0f / 360, 1.0f / 1260);
  const Floats far = fma(x - 0.5f, logarithm - 1.0f, stirling + 0.418938533f);
  return with_other_signs<special::lgamma>(x, x < kStirling ? near : far);
}

// The polynomial is what remains after the zero at 1.4616... is taken out.
TC_INLINE Vec<float> digamma(Vec<float> x) {
  using namespace math_steps;
  constexpr double kZero = 0.46163214496836234;
  const auto [t, product, slope] = descend(x);
  const Floats r = 1.0f / ((x < 1.0f) | (x >= kStirling) ? x : product), s = r * r;
  const Floats rest = polynomial(t - 0.5f, 0.9510559f, -0.42362744f, 0.2405412f, -0.14840275f,
                                 0.09502002f, -0.061995782f, 0.040508855f, -0.026120333f,
                                 0.018497393f, -0.015767286f, 0.008901655f);
  const Floats from_zero = (t - float(kZero)) - float(kZero - float(kZero));
  const Floats near = fma(from_zero, rest, x < 1.0f ? -r : slope * r);
  const Floats far = log(x) - fma(s, polynomial(s, 1.0f / 12, -1.0f / 120, 1.0f / 252), r * 0.5f);
  return with_other_signs<special::digamma>(x, x < kStirling ? near : far);
}

// exp would magnify the rounding of x^2, so that is split into an exact square and a small rest.
TC_INLINE Vec<float> erfc(Vec<float> x) {
  using namespace math_steps;
  const Floats a = min(broadcast(10.5f), abs(x)), high = (Floats)((Words)a & 0xfffff000);
  const Floats scaled = polynomial((a - 2.0f) / (a + 2.0f), 1.2769784f, -0.09276393f, -0.16603106f,
                                   0.16405492f, -0.054206017f, -0.008059118f, 0.008634298f,
                                   0.0013134391f, -0.0012305408f, -0.00040023742f) /
                        (1.0f + 2.0f * a);
  const Floats tail = scaled * exp_near_zero((high - a) * (high + a)) * exp(-high * high);
  return x < 0.0f ? 2.0f - tail : tail;
}

TC_INLINE Vec<float> erfinv(Vec<float> y) {
  return math_steps::inverse_erf(y, (1.0f - y) * (1.0f + y));
}

TC_INLINE Vec<float> ndtri(Vec<float> p) {
  return math_steps::inverse_erf(2.0f * p - 1.0f, 4.0f * p * (1.0f - p)) * 1.41421356f;
}

TC_INLINE Vec<double> lgamma(Vec<double> x) { return each_lane(special::lgamma, x); }
TC_INLINE Vec<double> digamma(Vec<double> x) { return each_lane(special::digamma, x); }
TC_INLINE Vec<double> erfc(Vec<double> x) { return each_lane(__builtin_erfc, x); }
TC_INLINE Vec<double> erfinv(Vec<double> y) { return math_steps::inverse_erf(y, 1 - abs(y)); }
TC_INLINE Vec<double> ndtri(Vec<double> p) {
  return math_steps::inverse_erf(2 * p - 1, 2 * min(p, 1 - p)) * 1.4142135623730951;
}

}  // namespace tc::cpu::TC_ISA
