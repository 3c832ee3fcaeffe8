// The functions of pointwise expressions, on one bool, integer or float.
//
// Integer arithmetic wraps, and nothing traps. tcuda compiles this folder and cpu/special/ for the
// GPU too, so they use no more of the standard library than its kernels/standard/ stands in for.
#pragma once

#include "tensor/error.h"
#include "tensor/numbers.h"

namespace tc::cpu::scalar {

template <class T>
concept Integral = std::is_integral_v<T>;
template <class T>
concept Floating = std::is_floating_point_v<T>;

// The type in which arithmetic on T cannot overflow into undefined behaviour.
template <class T>
using Wrapping =
    std::conditional_t<Integral<T>, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>, T>;

// ---- Constants and conditions

template <class T>
T constant(double value) {
  return convert<T>(value);
}

template <class T>
T from_mask(bool mask) {
  return mask ? T(1) : T(0);
}

template <class T>
T where(bool mask, T a, T b) {
  return mask ? a : b;
}

inline bool holds(bool mask) { return mask; }
inline bool logical_not(bool a) { return !a; }
inline bool logical_and(bool a, bool b) { return a & b; }
inline bool logical_or(bool a, bool b) { return a | b; }
inline bool logical_xor(bool a, bool b) { return a != b; }

// ---- Arithmetic

template <class T>
T add(T a, T b) {
  return T(Wrapping<T>(a) + Wrapping<T>(b));
}

template <class T>
T sub(T a, T b) {
  return T(Wrapping<T>(a) - Wrapping<T>(b));
}

template <class T>
T mul(T a, T b) {
  return T(Wrapping<T>(a) * Wrapping<T>(b));
}

inline bool add(bool a, bool b) { return a | b; }
inline bool mul(bool a, bool b) { return a & b; }

template <class T>
T neg(T a) {
  return T(-Wrapping<T>(a));
}

template <class T>
T square(T a) {
  return mul(a, a);
}

// Integers round towards zero. The most negative one over -1 would trap.
template <class T>
T div(T a, T b) {
  if constexpr (Integral<T>) {
    TC_CHECK(b != 0, "ZeroDivisionError: an integer cannot be divided by zero");
  }
  if constexpr (Integral<T> && std::is_signed_v<T>) {
    if (b == -1) return neg(a);
  }
  return T(a / b);
}

#define TC_UNARY(name)                                          \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define TC_BINARY(name)                                                     \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); } \
  inline double name(double a, double b) { return __builtin_##name(a, b); }
// clang-format off
TC_UNARY(sqrt) TC_UNARY(exp) TC_UNARY(exp2) TC_UNARY(expm1)
TC_UNARY(log) TC_UNARY(log2) TC_UNARY(log10) TC_UNARY(log1p)
TC_UNARY(sin) TC_UNARY(cos) TC_UNARY(tan) TC_UNARY(asin) TC_UNARY(acos) TC_UNARY(atan)
TC_UNARY(sinh) TC_UNARY(cosh) TC_UNARY(tanh) TC_UNARY(asinh) TC_UNARY(acosh) TC_UNARY(atanh)
TC_UNARY(erf) TC_UNARY(erfc) TC_UNARY(floor) TC_UNARY(ceil) TC_UNARY(trunc)
TC_BINARY(atan2) TC_BINARY(copysign) TC_BINARY(hypot) TC_BINARY(pow)
#undef TC_UNARY
#undef TC_BINARY

inline float abs(float x) { return __builtin_fabsf(x); }
// clang-format on
inline double abs(double x) { return __builtin_fabs(x); }
// The library finds the quotient a bit at a time. Division gives it, or the next integer when it
// rounds up, and either way the fused product leaves an exact rest.
inline double fmod(double a, double b) {
  const double quotient = abs(a / b);
  if (!(quotient < 0x1p52 && b - b == 0)) return __builtin_fmod(a, b);
  const double rest = __builtin_fma(-double(int64_t(quotient)), abs(b), abs(a));
  return copysign(rest < 0 ? rest + abs(b) : rest, a);
}
// In double, a quotient that is below 2^24 cannot round across an integer, and the rest is exact.
inline float fmod(float a, float b) {
  const double quotient = double(a) / b;
  if (!(abs(quotient) < 16777216 && b - b == 0)) return __builtin_fmodf(a, b);
  return copysign(float(a - double(int(quotient)) * b), a);
}
inline float round(float x) { return __builtin_rintf(x); }
inline double round(double x) { return __builtin_rint(x); }

auto floor(Integral auto x) { return x; }
auto ceil(Integral auto x) { return x; }
auto round(Integral auto x) { return x; }
auto trunc(Integral auto x) { return x; }

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <Integral T>
T abs(T x) {
  return is_negative(x) ? neg(x) : x;
}

// Zero for NaN.
template <class T>
T sign(T x) {
  return T(int(x > T(0)) - int(is_negative(x)));
}

template <Integral T>
T fmod(T a, T b) {
  return sub(a, mul(div(a, b), b));
}

// Takes the sign of the divisor, as in Python.
template <class T>
T remainder(T a, T b) {
  const T rest = fmod(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? add(rest, b) : rest;
}

// floor(a / b) could round up across an integer; taking away the remainder first is exact.
template <class T>
T floor_divide(T a, T b) {
  if constexpr (std::is_same_v<T, float>) {
    const double ratio = double(a) / b;  // as in fmod
    if (abs(ratio) < 2097152 && b - b == 0) {
      const int whole = int(ratio);
      return copysign(float(whole - (whole > ratio)), float(ratio));
    }
  }
  if (Floating<T> && b == 0) return div(a, b);
  const T rest = fmod(a, b);
  const T below = rest != 0 && is_negative(rest) != is_negative(b);
  const T quotient = sub(div(sub(a, rest), b), below);
  if constexpr (Floating<T>) return quotient == 0 ? copysign(T(0), a / b) : round(quotient);
  return quotient;
}

// A negative power rounds towards zero.
template <Integral T>
T pow(T base, T exponent) {
  if (is_negative(exponent) && abs(base) != T(1)) return 0;
  T result = 1;
  for (uint64_t bits = is_negative(exponent) ? exponent & 1 : exponent; bits; bits >>= 1) {
    if (bits & 1) result = mul(result, base);
    base = square(base);
  }
  return result;
}

// pow, where the exponent is the same for the whole call.
template <class T>
T pow_uniform(T base, T exponent) {
  return pow(base, exponent);
}

template <class T>
T maximum(T a, T b) {
  return a != a || a > b ? a : b;
}

template <class T>
T minimum(T a, T b) {
  return a != a || a < b ? a : b;
}

// ---- Bits

template <Integral T>
T bitwise_and(T a, T b) {
  return a & b;
}

template <Integral T>
T bitwise_or(T a, T b) {
  return a | b;
}

template <Integral T>
T bitwise_xor(T a, T b) {
  return a ^ b;
}

template <Integral T>
T bitwise_not(T a) {
  return ~a;
}

inline bool bitwise_not(bool a) { return !a; }

// A count that is negative or too large shifts every bit out.
template <Integral T>
T bitwise_left_shift(T a, T count) {
  const Wrapping<T> kept = -Wrapping<T>(uint64_t(count) < 8 * sizeof(T));  // a mask, not a branch
  return T(Wrapping<T>(a) << (count & (8 * sizeof(T) - 1)) & kept);
}

template <Integral T>
T bitwise_right_shift(T a, T count) {
  return uint64_t(count) < 8 * sizeof(T) ? T(a >> count) : T(-int(is_negative(a)));
}

// ---- Floating point

template <class T>
bool isnan(T x) {
  return x != x;
}

template <class T>
bool isinf(T x) {
  if constexpr (Floating<T>) return abs(x) == T(__builtin_inf());
  return false;
}

template <class T>
bool signbit(T x) {
  if constexpr (Floating<T>) return __builtin_signbit(x);
  return is_negative(x);
}

template <Floating T>
T sigmoid(T x) {
  const T small = exp(-abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <Floating T>
T angle(T x) {
  return x != x ? x : x < 0 ? T(3.141592653589793) : 0;
}

}  // namespace tc::cpu::scalar
