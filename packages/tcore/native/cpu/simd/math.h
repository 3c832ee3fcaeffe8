// Elementary functions of Vec<float> and Vec<double>.
//
// The float32 ones are within three units in the last place over their whole range, subnormals
// included, and treat zeros, infinities and NaN as libm does. A lane's result never depends on the
// other lanes. tools/fit_polynomials.py prints the coefficients. The float64 ones, but for
// exp, call libm.
#pragma once

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {

// c0 + x * (c1 + x * (c2 + ...))
template <Vector V, class... Rest>
TC_INLINE V polynomial(V x, Lane<V> first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return broadcast(first);
  } else {
    return fma(polynomial(x, rest...), x, broadcast(first));
  }
}

template <Vector V>
TC_INLINE V copysign(V magnitude, V sign) {
  return (V)((Mask<V>)abs(magnitude) | ((Mask<V>)sign & (Mask<V>)(-V{})));
}

template <Vector V>
[[gnu::noinline, gnu::const]] V each_lane(Lane<V> (*function)(Lane<V>), V x) {
  Lane<V> lanes[kLanesOf<V>];
  store(lanes, x);
  for (Lane<V>& lane : lanes) lane = function(lane);
  return load(lanes);
}

namespace math_steps {

using Floats = Vec<float>;
using Ints = Vec<int32_t>;
using Words = Vec<uint32_t>;

inline constexpr float kInfinity = __builtin_inff();
// ln 2 in two parts; the first has few enough bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
inline constexpr float kLog2e = 1.44269504f;
// Adding this rounds a small float to an integer, which is left in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23f;

// Against a constant, GCC makes a comparison and a blend of min and max unless it cannot see it.
TC_INLINE Floats bound(float limit) {
  Floats opaque = broadcast(limit);
#if defined(__AVX__) && TC_VECTOR_BYTES == 32
  asm("" : "+x"(opaque));
#endif
  return opaque;
}

// c0 + c1 x + x^2 (c2 + c3 x + x^2 (...)), whose chain of dependent steps is half as long.
template <class... Rest>
TC_INLINE Floats in_pairs(Floats x, float even, float odd, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return polynomial(x, even, odd);
  } else {
    return fma(in_pairs(x, rest...), x * x, polynomial(x, even, odd));
  }
}

struct Reduced {
  Floats rest;
  Ints count;
};

// x = count * ln 2 + rest, with |rest| <= ln 2 / 2.
TC_INLINE Reduced reduce_by_ln2(Floats x) {
  const Floats sum = fma(x, broadcast(kLog2e), broadcast(kRounder)), n = sum - kRounder;
  return {fma(n, broadcast(-kLn2Low), fma(n, broadcast(-kLn2High), x)),
          (Ints)((Words)sum - (Words)broadcast(kRounder))};
}

// For n from -126 to 127.
TC_INLINE Floats power_of_two(Ints n) { return (Floats)(((Words)n + 127) << 23); }

TC_INLINE Floats exp_near_zero(Floats r) {
  return polynomial(r, 1.0f, 1.0f, 0.49999994f, 0.16666521f, 0.04166828f, 0.008368693f,
                    0.0013819601f);
}

// 2^x for x <= 0 or NaN, in the fewest steps. At -127 the power of two is zero.
TC_INLINE Floats exp2_nonpositive(Floats x) {
  constexpr float kBiased = kRounder + 127;
  const Floats bounded = max(bound(-127.0f), x), sum = bounded + kBiased;
  return in_pairs(bounded - (sum - kBiased), 1.0f, 0.693147f, 0.24022247f, 0.05550711f,
                  0.009671298f, 0.0013269654f) *
         (Floats)((Words)sum << 23);
}

// x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
struct Logarithm {
  Floats exponent;
  Floats rest;  // ln(1 + f)
};

TC_INLINE Logarithm split_log(Floats x) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const Ints subnormal = x < 0x1p-126f;
  const Words shifted = (Words)(subnormal ? x * 0x1p23f : x) - kRootHalf;
  const Floats f = (Floats)((shifted & 0x7fffff) + kRootHalf) - 1.0f;
  const Floats tail = polynomial(f, -0.5f, 0.33333316f, -0.25000817f, 0.20002285f, -0.16624299f,
                                 0.1418139f, -0.1313194f, 0.12880243f, -0.07847335f);
  return {convert<float>(((Ints)shifted >> 23) - (subnormal & 23)), fma(f * f, tail, f)};
}

// `value` where x is positive and finite, and elsewhere what every logarithm gives.
TC_INLINE Floats with_log_limits(Floats x, Floats value) {
  const Floats outside = x == 0.0f ? broadcast(-kInfinity) : broadcast(__builtin_nanf(""));
  return x > 0.0f ? (x < kInfinity ? value : x) : outside;
}

// sin(|x| + quarter_turns * pi / 2). The argument is reduced in double, which needs no fma.
TC_INLINE Floats shifted_sine(Floats magnitude, uint32_t quarter_turns) {
  constexpr double kHalfPiHigh = 0x1.921fb544p0, kHalfPiLow = 0x1.0b4611a626331p-34;
  const Floats sum = fma(magnitude, broadcast(0.636619772f), broadcast(kRounder));
  const auto n = convert<double>(sum - kRounder);
  const Floats r = convert<float>(convert<double>(magnitude) - n * kHalfPiHigh - n * kHalfPiLow);
  const Floats s = r * r;
  const Floats sine = fma(r * s, polynomial(s, -0.16666655f, 0.008332183f, -0.00019516832f), r);
  const Floats cosine = polynomial(s, 1.0f, -0.5f, 0.041666646f, -0.0013887301f, 2.4430665e-05f);
  const Words quadrant = (Words)sum + quarter_turns;
  return (Floats)((Words)((quadrant & 1) == 0 ? sine : cosine) ^ (quadrant & 2) << 30);
}

// Arguments too large for shifted_sine go to libm.
TC_INLINE Floats with_large_angles(float (*function)(float), Floats x, Floats value) {
  const Ints large = abs(x) > 32768.0f;
  if (any(large)) [[unlikely]] {
    return large ? each_lane(function, x) : value;
  }
  return value;
}

}  // namespace math_steps

// Lanes that underflow to zero are set aside first: underflow is very slow on some processors.
TC_INLINE Vec<float> exp(Vec<float> x) {
  using namespace math_steps;
  const Ints vanishes = x < -104.0f;
  const auto [r, n] = reduce_by_ln2(min(bound(89.0f), vanishes ? Floats{} : x));
  const Ints half = n >> 1;  // two factors reach the subnormals and infinity
  return vanishes ? Floats{} : exp_near_zero(r) * power_of_two(half) * power_of_two(n - half);
}

// A faster exp for x <= 0 or NaN, as after subtracting a maximum. It gives 0 for subnormals.
TC_INLINE Vec<float> exp_nonpositive(Vec<float> x) {
  using namespace math_steps;
  const Ints vanishes = x < -87.33654f;
  const auto [r, n] = reduce_by_ln2(x);
  return (vanishes ? Floats{} : exp_near_zero(r)) * (vanishes ? Floats{} : power_of_two(n));
}

TC_INLINE Vec<float> expm1(Vec<float> x) {
  using namespace math_steps;
  const auto [r, n] = reduce_by_ln2(max(bound(-18.0f), min(bound(89.0f), x)));
  const Floats tail =
      polynomial(r, 0.5f, 0.16666667f, 0.04166649f, 0.008333207f, 0.0013932694f, 0.0001994521f);
  const Floats small = fma(r * r, tail, r), half_scale = power_of_two(n - 1);
  const Floats value = n == 0 ? small : fma(half_scale, small, half_scale - 0.5f) * 2.0f;
  return copysign(value, x);
}

TC_INLINE Vec<float> log(Vec<float> x) {
  using namespace math_steps;
  const auto [e, rest] = split_log(x);
  return with_log_limits(x, fma(e, broadcast(kLn2High), fma(e, broadcast(kLn2Low), rest)));
}

TC_INLINE Vec<float> log2(Vec<float> x) {
  using namespace math_steps;
  const auto [e, rest] = split_log(x);
  return with_log_limits(x, fma(rest, broadcast(kLog2e), e));
}

// The second term restores what rounding 1 + x lost.
TC_INLINE Vec<float> log1p(Vec<float> x) {
  using namespace math_steps;
  const Floats u = x + 1.0f;
  const auto [e, rest] = split_log(u);
  const Floats low = fma(e, broadcast(kLn2Low), (x - (u - 1.0f)) / u) + rest;
  return u == 1.0f ? x : with_log_limits(u, fma(e, broadcast(kLn2High), low));
}

TC_INLINE Vec<float> tanh(Vec<float> x) {
  using namespace math_steps;
  const Floats a = min(bound(10.0f), abs(x)), s = a * a;
  const Floats tail =
      polynomial(s, -0.33333284f, 0.13331486f, -0.053743172f, 0.020649709f, -0.005716203f);
  const auto [r, n] = reduce_by_ln2(a + a);
  const Floats far = 1.0f - 2.0f / fma(exp_near_zero(r), power_of_two(n), broadcast(1.0f));
  return copysign(a < 0.625f ? fma(a * s, tail, a) : far, x);
}

TC_INLINE Vec<float> erf(Vec<float> x) {
  using namespace math_steps;
  const Floats a = min(bound(4.0f), abs(x));
  const Floats near = polynomial(a * a, 0.12837917f, -0.3761263f, 0.11283618f, -0.026855126f,
                                 0.005190734f, -0.00080307614f, 7.920368e-05f);
  const Floats far = polynomial(a, 0.12869716f, 0.6349583f, 0.10654902f, -0.024025403f,
                                0.0037645958f, -0.00035231313f, 1.41316605e-05f);
  const auto [r, n] = reduce_by_ln2(-fma(far, a, a));  // the logarithm of erfc(a)
  return copysign(a < 1.0f ? fma(near, a, a) : 1.0f - exp_near_zero(r) * power_of_two(n), x);
}

TC_INLINE Vec<float> sin(Vec<float> x) {
  using namespace math_steps;
  const Words sign = (Words)x & 0x80000000;
  return with_large_angles(__builtin_sinf, x, (Floats)((Words)shifted_sine(abs(x), 0) ^ sign));
}

TC_INLINE Vec<float> cos(Vec<float> x) {
  using namespace math_steps;
  return with_large_angles(__builtin_cosf, x, shifted_sine(abs(x), 1));
}

// The standard normal density and distribution, made for speed: the absolute error of each is
// about 1e-7. The lower tail is computed directly, where (1 + erf) / 2 would cancel, and keeps four
// digits down to -4.
TC_INLINE Vec<float> normal_pdf(Vec<float> x) {
  return math_steps::exp2_nonpositive(x * x * -0.721347520f) * 0.398942280f;
}

TC_INLINE Vec<float> normal_cdf(Vec<float> x) {
  const Vec<float> tail = math_steps::exp2_nonpositive(
      polynomial(abs(x), -1.0f, -1.1511072f, -0.45918605f, -0.05257598f, 0.0071939873f,
                 -0.00024668121f, -0.00013735647f, 2.8509436e-05f, -1.8868078e-06f));
  return x < 0.0f ? tail : 1.0f - tail;
}

// As for float32, with Taylor's coefficients.
TC_INLINE Vec<double> exp(Vec<double> x) {
  using V = Vec<double>;
  using Words = Vec<uint64_t>;
  constexpr double kRounder = 0x1.8p52, kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
  const auto vanishes = x < -746.0;
  const V bounded = min(broadcast(710.0), vanishes ? V{} : x);
  const V n = fma(bounded, broadcast(1.4426950408889634), broadcast(kRounder)) - kRounder;
  const V r = fma(n, broadcast(-kLn2Low), fma(n, broadcast(-kLn2High), bounded));
  const V tail =
      polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
  const auto power_of_two = [](V whole) __attribute__((always_inline)) {
    return (V)((Words)(whole + (kRounder + 1023)) << 52);
  };
  const V half = (n * 0.5 + kRounder) - kRounder;
  return vanishes ? V{} : (1.0 + fma(r * r, tail, r)) * power_of_two(half) * power_of_two(n - half);
}

TC_INLINE Vec<double> exp_nonpositive(Vec<double> x) { return exp(x); }
TC_INLINE Vec<double> expm1(Vec<double> x) { return each_lane(__builtin_expm1, x); }
TC_INLINE Vec<double> log(Vec<double> x) { return each_lane(__builtin_log, x); }
TC_INLINE Vec<double> log2(Vec<double> x) { return each_lane(__builtin_log2, x); }
TC_INLINE Vec<double> log1p(Vec<double> x) { return each_lane(__builtin_log1p, x); }
TC_INLINE Vec<double> tanh(Vec<double> x) { return each_lane(__builtin_tanh, x); }
TC_INLINE Vec<double> erf(Vec<double> x) { return each_lane(__builtin_erf, x); }
TC_INLINE Vec<double> sin(Vec<double> x) { return each_lane(__builtin_sin, x); }
TC_INLINE Vec<double> cos(Vec<double> x) { return each_lane(__builtin_cos, x); }
TC_INLINE Vec<double> normal_pdf(Vec<double> x) { return exp(x * x * -0.5) * 0.3989422804014327; }
TC_INLINE Vec<double> normal_cdf(Vec<double> x) {
  return each_lane(__builtin_erfc, x * -0.7071067811865476) * 0.5;
}

// Only exp(-|x|) is taken, which cannot overflow.
template <Vector V>
TC_INLINE V sigmoid(V x) {
  const V one = broadcast(Lane<V>(1)), small = exp(-abs(x));
  return (x < 0 ? small : one) / (one + small);
}

}  // namespace tc::cpu::TC_ISA
