// The functions of the schema's expressions, as `math::name`: tcore's scalar ones, and those that
// tcore has only for vectors.
#pragma once

#include "common.cuh"
#include "cpu/scalar/exact.h"

namespace tc::cpu::scalar {

template <Floating T>
T logit(T p) {
  return log(p / (1 - p));
}

// Equal arguments are set apart, because two infinities have no difference.
template <Floating T>
T logaddexp(T a, T b) {
  return maximum(a, b) + log1p(exp(a == b ? 0 : -abs(a - b)));
}

template <Floating T>
T normal_pdf(T x) {
  return exp(x * x * T(-0.5)) * T(0.3989422804014327);
}

// erf takes half the time of erfc. Its error in the lower tail is absolute, as on the CPU.
inline float normal_cdf(float x) { return 0.5f + 0.5f * erf(x * 0.70710678f); }
inline double normal_cdf(double x) { return erfc(x * -0.7071067811865476) * 0.5; }

template <class T>
Complex<T> polar(Complex<T> length, Complex<T> angle) {
  return {length.re * cos(angle.re), length.re * sin(angle.re)};
}

inline float erfinv(float x) { return ::erfinvf(x); }
inline double erfinv(double x) { return ::erfinv(x); }
inline float ndtri(float p) { return ::normcdfinvf(p); }
inline double ndtri(double p) { return ::normcdfinv(p); }

template <Floating T>
T pow_uniform(T base, T exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 1) return base;
  if (exponent == 3) return base * base * base;
  if (exponent == T(0.5)) return sqrt(base);
  if (exponent == T(-0.5)) return 1 / sqrt(base);
  if (exponent == -1) return 1 / base;
  if (exponent == -2) return 1 / (base * base);
  return pow(base, exponent);
}

}  // namespace tc::cpu::scalar

namespace tc {
namespace math = cpu::scalar;
}
