// The functions of pointwise expressions that never round: divisors, and the fields of a float.
#pragma once

#include "cpu/scalar/complex.h"

namespace tc::cpu::scalar {

template <Integral T>
uint64_t magnitude(T x) {
  return is_negative(x) ? -uint64_t(x) : uint64_t(x);
}

// Stein's method, which needs no division.
inline uint64_t common_divisor(uint64_t a, uint64_t b) {
  if (a == 0 || b == 0) return a | b;
  const int twos = __builtin_ctzll(a | b);
  for (a >>= __builtin_ctzll(a); b != 0;) {
    b >>= __builtin_ctzll(b);
    const uint64_t smaller = a < b ? a : b;
    b = a + b - 2 * smaller;
    a = smaller;
  }
  return a << twos;
}

template <Integral T>
T gcd(T a, T b) {
  return T(common_divisor(magnitude(a), magnitude(b)));
}

template <Integral T>
T lcm(T a, T b) {
  if (a == 0) return 0;
  return abs(T(magnitude(a) / common_divisor(magnitude(a), magnitude(b)) * magnitude(b)));
}

// The e of x = m 2^e with 1/2 <= |m| < 1. It is zero for zero, infinities and NaN.
template <Floating T>
T binary_exponent(T x) {
  const double size = abs(x);
  const bool subnormal = size < 0x1p-1022;
  const int field = __builtin_bit_cast(uint64_t, subnormal ? size * 0x1p64 : size) >> 52;
  return field == 0 || field == 2047 ? 0 : field - 1022 - 64 * subnormal;
}

// x 2^exponent, even where the power alone is out of range.
template <Floating T>
T ldexp(T x, T exponent) {
  if (abs(exponent) < 1023 && exponent == int(exponent)) {
    return T(x * __builtin_bit_cast(double, uint64_t(int(exponent) + 1023) << 52));
  }
  if (abs(exponent) < 126 || isnan(exponent) || isinf(exponent)) return x * exp2(exponent);
  const int whole = int(maximum(T(-4096), minimum(exponent, T(4096))));
  const double scaled = __builtin_ldexp(x, whole);
  if (exponent == whole || abs(exponent) > 4096) return T(scaled);
  return T(scaled * exp2(double(exponent) - whole));
}

template <class T>
Complex<T> ldexp(Complex<T> z, Complex<T> exponent) {
  if (exponent.im != 0) return z * exp2(exponent);
  return {ldexp(z.re, exponent.re), ldexp(z.im, exponent.re)};
}

// Floats of one sign are in the order of their bits.
template <class Stored, class Bits, Floating T>
T step_towards(T from, T towards) {
  const Stored start = convert<Stored>(from), end = convert<Stored>(towards);
  const T a = convert<T>(start), b = convert<T>(end);
  const Bits smallest = Bits(b < 0) << (8 * sizeof(Bits) - 1) | 1;
  const Bits next = __builtin_bit_cast(Bits, start) + 2 * ((a < b) == (a > 0)) - 1;
  // Masks, because a choice between floats that may trap is compiled to a branch.
  const auto choose = [](bool first, Bits x, Bits y) { return Bits(y ^ ((x ^ y) & -Bits(first))); };
  const Bits moved =
      choose(isnan(b) | (a == b), __builtin_bit_cast(Bits, end), choose(a == 0, smallest, next));
  return convert<T>(
      __builtin_bit_cast(Stored, choose(isnan(a), __builtin_bit_cast(Bits, start), moved)));
}

// Kept out of line, so that the loop over full floats is small enough to be vectorised.
template <Floating T>
[[gnu::noinline, gnu::const]] T step_of_half(T from, T towards, Dtype dtype) {
  return dtype == Dtype::Float16 ? step_towards<Half, uint16_t>(from, towards)
                                 : step_towards<BFloat16, uint16_t>(from, towards);
}

// The step is that of the result's dtype, which for a half is not the one computed in.
template <Floating T>
T nextafter(T from, T towards, Dtype dtype) {
  if (is_half(dtype)) return step_of_half(from, towards, dtype);
  return step_towards<T, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(from, towards);
}

}  // namespace tc::cpu::scalar
