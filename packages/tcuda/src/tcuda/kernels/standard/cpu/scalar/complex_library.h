// The elementary functions of a complex number, which on the CPU come from the C library.
//
// The inverse ones follow Kahan, "Branch cuts for complex elementary functions" (1987).
#pragma once

#include "cpu/scalar/real.h"

namespace tc::cpu::scalar {

template <class T>
Complex<T> times_i(Complex<T> z) {
  return {-z.im, z.re};
}

template <class T>
Complex<T> over_i(Complex<T> z) {
  return {z.im, -z.re};
}

// a b, but zero if b is, even for an infinite a.
template <class T>
T scale_of(T a, T b) {
  return b == 0 ? (a < 0 ? -b : b) : a * b;
}

template <class T>
Complex<T> sqrt(Complex<T> z) {
  if (isinf(z.im)) return {abs(z.im), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const bool large = abs(z.re) + abs(z.im) > 1;  // scaled so that nothing overflows or vanishes
  const T scale = large ? T(0.25) : T(4), x = abs(z.re) * scale;
  const T root = sqrt((x + hypot(x, z.im * scale)) / 2) * (large ? T(2) : T(0.5));
  const T other = abs(z.im) / (2 * root);
  return z.re >= 0 ? Complex<T>(root, copysign(other, z.im))
                   : Complex<T>(other, copysign(root, z.im));
}

template <class T>
Complex<T> exp(Complex<T> z) {
  if (z.re == -T(__builtin_inf()) && !(abs(z.im) < T(__builtin_inf()))) return {0, 0};
  if (z.re < 80) return {exp(z.re) * cos(z.im), exp(z.re) * sin(z.im)};
  const T half = exp(z.re / 2);  // e^x overflows a little sooner than the result
  return {half * cos(z.im) * half, scale_of(half, scale_of(half, sin(z.im)))};
}

// Near the unit circle, |z|^2 - 1 keeps the digits that |z| would lose.
template <class T>
Complex<T> log(Complex<T> z) {
  const T a = maximum(abs(z.re), abs(z.im)), b = minimum(abs(z.re), abs(z.im));
  const T size = a > T(0.7) && a < T(1.4) ? log1p((a - 1) * (a + 1) + b * b) / 2
                 : a > 2                  ? log(hypot(z.re / 2, z.im / 2)) + T(0.6931471805599453)
                                          : log(hypot(z.re, z.im));
  return {size, atan2(z.im, z.re)};
}

template <class T>
Complex<T> sinh(Complex<T> z) {
  return {scale_of(cos(z.im), sinh(z.re)), scale_of(cosh(z.re), sin(z.im))};
}

template <class T>
Complex<T> cosh(Complex<T> z) {
  return {cosh(z.re) * cos(z.im), z.re == 0 ? z.re * sin(z.im) : scale_of(sinh(z.re), sin(z.im))};
}

template <class T>
Complex<T> tanh(Complex<T> z) {
  if (abs(z.re) > 20) return {copysign(T(1), z.re), 2 * sin(2 * z.im) * exp(-2 * abs(z.re))};
  const T t = tan(z.im), beta = 1 + t * t, s = sinh(z.re), below = 1 + beta * s * s;
  return {beta * sqrt(1 + s * s) * s / below, t / below};
}

template <class T>
Complex<T> asin(Complex<T> z) {
  const Complex<T> a = sqrt(Complex<T>(1 - z.re, -z.im)), b = sqrt(Complex<T>(1 + z.re, z.im));
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

template <class T>
Complex<T> acos(Complex<T> z) {
  const Complex<T> a = sqrt(Complex<T>(1 - z.re, -z.im)), b = sqrt(Complex<T>(1 + z.re, z.im));
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <class T>
Complex<T> acosh(Complex<T> z) {
  const Complex<T> a = sqrt(Complex<T>(z.re - 1, z.im)), b = sqrt(Complex<T>(z.re + 1, z.im));
  return {asinh(a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re)};
}

// Computed for a positive real part, where the argument of log1p cannot approach -1.
template <class T>
Complex<T> atanh(Complex<T> z) {
  const T x = abs(z.re), size = hypot(x, z.im);
  if (size > T(1e15)) {
    return {isinf(size) ? copysign(T(0), z.re) : z.re / size / size,
            copysign(T(1.5707963267948966), z.im)};
  }
  return {copysign(log1p(4 * x / ((1 - x) * (1 - x) + z.im * z.im)) / 4, z.re),
          atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

// clang-format off
template <class T> Complex<T> sin(Complex<T> z) { return over_i(sinh(times_i(z))); }
template <class T> Complex<T> cos(Complex<T> z) { return cosh(times_i(z)); }
template <class T> Complex<T> tan(Complex<T> z) { return over_i(tanh(times_i(z))); }
template <class T> Complex<T> asinh(Complex<T> z) { return times_i(asin(over_i(z))); }
template <class T> Complex<T> atan(Complex<T> z) { return over_i(atanh(times_i(z))); }
// clang-format on

// The rule of `div` lets no complex number be rounded, but its expression must compile.
template <class T>
Complex<T> trunc(Complex<T> z) {
  return z;
}

}  // namespace tc::cpu::scalar
