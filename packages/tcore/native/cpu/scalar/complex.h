// The functions of pointwise expressions, on one complex number. A real result is the real part.
#pragma once

#include "cpu/scalar/complex_library.h"

namespace tc::cpu::scalar {

// Only magnitudes are ever ordered.
template <class T>
bool operator<=(Complex<T> a, Complex<T> b) {
  return a.re <= b.re;
}

template <class T>
Complex<T> scaled(Complex<T> z, double factor) {
  return {z.re * T(factor), z.im * T(factor)};
}

template <class T>
Complex<T> complex(Complex<T> real, Complex<T> imaginary) {
  return {real.re, imaginary.re};
}

template <class T>
Complex<T> conj(Complex<T> z) {
  return {z.re, -z.im};
}

template <class T>
Complex<T> abs(Complex<T> z) {
  return hypot(z.re, z.im);
}

template <class T>
Complex<T> angle(Complex<T> z) {
  return atan2(z.im, z.re);
}

template <class T>
Complex<T> sign(Complex<T> z) {
  return z == T(0) ? T(0) : z / abs(z);
}

template <class T>
bool isinf(Complex<T> z) {
  return isinf(z.re) || isinf(z.im);
}

template <class T>
Complex<T> exp2(Complex<T> z) {
  return exp(scaled(z, 0.6931471805599453));
}

// e^x cos y - 1 = expm1(x) cos y - 2 sin^2(y / 2), which does not cancel near zero.
template <class T>
Complex<T> expm1(Complex<T> z) {
  return {expm1(z.re) * cos(z.im) - 2 * square(sin(z.im / 2)), exp(z.re) * sin(z.im)};
}

template <class T>
Complex<T> log2(Complex<T> z) {
  return scaled(log(z), 1.4426950408889634);
}

template <class T>
Complex<T> log10(Complex<T> z) {
  return scaled(log(z), 0.4342944819032518);
}

// |1 + z|^2 = 1 + x (2 + x) + y^2
template <class T>
Complex<T> log1p(Complex<T> z) {
  if (!(abs(z).re < T(0.5))) return log(Complex<T>(1 + z.re, z.im));
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

template <class T>
Complex<T> sigmoid(Complex<T> z) {
  return z.re < 0 ? exp(z) / (T(1) + exp(z)) : T(1) / (T(1) + exp(-z));
}

template <class T>
Complex<T> logaddexp(Complex<T> a, Complex<T> b) {
  const Complex<T> larger = a.re < b.re ? b : a, smaller = a.re < b.re ? a : b;
  if (smaller.re == -T(__builtin_inf())) return larger;
  if (smaller.re == T(__builtin_inf())) return log(exp(a) + exp(b));
  return larger + log1p(exp(smaller - larger));
}

template <class T>
Complex<T> pow(Complex<T> base, Complex<T> exponent) {
  if (exponent == T(0)) return T(1);
  if (base == T(0) && exponent.re > 0) return T(0);
  using Wide = Complex<double>;
  return convert<Complex<T>>(exp(convert<Wide>(exponent) * log(convert<Wide>(base))));
}

template <class T>
Complex<T> pow_uniform(Complex<T> base, Complex<T> exponent) {
  if (exponent == T(1)) return base;
  if (exponent == T(2)) return base * base;
  if (exponent == T(3)) return base * base * base;
  if (exponent == T(0.5)) return sqrt(base);
  if (exponent == T(-1)) return T(1) / base;
  return pow(base, exponent);
}

template <class T>
T xlogy(T x, T y) {
  return x == T(0) && !isnan(y) ? T(0) : x * log(y);
}

template <class T>
Complex<T> floor_divide(Complex<T> a, Complex<T> b) {
  return trunc(a / b);
}

}  // namespace tc::cpu::scalar
