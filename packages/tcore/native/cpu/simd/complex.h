// The functions of pointwise expressions on complex numbers, with a vector for each part.
#pragma once

#include "cpu/simd/plane.h"
#include "tensor/numbers.h"

namespace tc::cpu::TC_ISA::vectorised {

using TC_ISA::abs, TC_ISA::cos, TC_ISA::exp, TC_ISA::log, TC_ISA::sin, TC_ISA::sqrt;

template <Vector V>
struct Parts {
  V re, im;

  friend TC_INLINE Mask<V> operator==(Parts a, Parts b) { return (a.re == b.re) & (a.im == b.im); }
};

// Lanes are parted and joined within groups of 16 bytes, which is one instruction everywhere. That
// reorders the elements, but `join` restores their order.
template <Vector V>
TC_INLINE Parts<V> part(V first, V second) {
  constexpr int N = kLanesOf<V>, G = 16 / sizeof(Lane<V>);
  return {
      shuffle<N>(first, second, [](int i) { return i / G * G + 2 * i % G + i % G / (G / 2) * N; }),
      shuffle<N>(first, second,
                 [](int i) { return i / G * G + 2 * i % G + i % G / (G / 2) * N + 1; })};
}

template <int Half, Vector V>
TC_INLINE V join(Parts<V> z) {
  constexpr int N = kLanesOf<V>, G = 16 / sizeof(Lane<V>);
  return shuffle<N>(z.re, z.im,
                    [](int i) { return i / G * G + Half * G / 2 + i % G / 2 + i % 2 * N; });
}

// The functions of libm, for the lanes in which a formula would overflow or meet a special value.
#define TC_LIBM(name)                                                     \
  inline void libm_##name(float& re, float& im) {                         \
    const auto value = __builtin_c##name##f((__complex__ float){re, im}); \
    re = __real__ value, im = __imag__ value;                             \
  }                                                                       \
  inline void libm_##name(double& re, double& im) {                       \
    const auto value = __builtin_c##name((__complex__ double){re, im});   \
    re = __real__ value, im = __imag__ value;                             \
  }
// clang-format off
TC_LIBM(exp) TC_LIBM(log) TC_LIBM(sqrt) TC_LIBM(sin) TC_LIBM(cos)
#undef TC_LIBM

template <Vector V>
using Fallback = void (*)(Lane<V>& re, Lane<V>& im);
// clang-format on

template <Vector V>
[[gnu::noinline]] Parts<V> repaired(Mask<V> usual, Parts<V> value, Parts<V> z,
                                    Fallback<V> fallback) {
  for (int i = 0; i < kLanesOf<V>; ++i) {
    if (usual[i]) continue;
    Lane<V> re = z.re[i], im = z.im[i];
    fallback(re, im);
    value.re[i] = re, value.im[i] = im;
  }
  return value;
}

template <Vector V>
TC_INLINE Parts<V> if_usual(Mask<V> usual, Parts<V> value, Parts<V> z, Fallback<V> fallback) {
  return __builtin_expect(all(usual), true) ? value : repaired(usual, value, z, fallback);
}

template <Vector V>
TC_INLINE Mask<V> is_moderate(V length) {
  return (length > 0x1p-100f) & (length < 0x1p100f);
}

// Whether e to the `growth` is far from overflow, and `turn` is finite.
template <Vector V>
TC_INLINE Mask<V> is_moderate(V growth, V turn) {
  return (abs(growth) < 80) & (abs(turn) < __builtin_inff());
}

// ---- Arithmetic

template <Vector V>
TC_INLINE Parts<V> add(Parts<V> a, Parts<V> b) {
  return {a.re + b.re, a.im + b.im};
}

template <Vector V>
TC_INLINE Parts<V> sub(Parts<V> a, Parts<V> b) {
  return {a.re - b.re, a.im - b.im};
}

// Adding -0 changes no product, but keeps the compiler from fusing it into the sum. So a * b is
// b * a to the bit, and z * conj(z) is real.
template <Vector V>
TC_INLINE Parts<V> mul(Parts<V> a, Parts<V> b) {
  const V zero = -V{};
  return {fma(a.re, b.re, zero) - fma(a.im, b.im, zero),
          fma(a.re, b.im, zero) + fma(a.im, b.re, zero)};
}

// Smith's method, which does not overflow on the way. A real divisor divides each part.
template <Vector V>
TC_INLINE Parts<V> div(Parts<V> a, Parts<V> b) {
  const Mask<V> steep = abs(b.re) < abs(b.im), real = b.im == 0;
  const V large = steep ? b.im : b.re, small = steep ? b.re : b.im;
  const V u = steep ? a.im : a.re, v = steep ? a.re : a.im;
  const V ratio = small / large, scale = real ? large : fma(small, ratio, large);
  const V turned = fma(u, ratio, -V{});
  return {(real ? u : fma(v, ratio, u)) / scale, (real    ? v
                                                  : steep ? turned - v
                                                          : v - turned) /
                                                     scale};
}

// ---- Length and angle. A real result is the real part.

template <Vector V>
TC_INLINE Parts<V> abs(Parts<V> z) {
  return {hypot(z.re, z.im), V{}};
}

template <Vector V>
TC_INLINE Parts<V> angle(Parts<V> z) {
  return {atan2(z.im, z.re), V{}};
}

template <Vector V>
TC_INLINE Parts<V> sign(Parts<V> z) {
  const V length = hypot(z.re, z.im);
  return {length == 0 ? V{} : z.re / length, length == 0 ? V{} : z.im / length};
}

template <Vector V>
TC_INLINE Parts<V> complex(Parts<V> real, Parts<V> imaginary) {
  return {real.re, imaginary.re};
}

template <Vector V>
[[gnu::noinline]] Parts<V> on_unit_circle(V angle) {
  return {cos(angle), sin(angle)};
}

template <Vector V>
TC_INLINE Parts<V> polar(Parts<V> length, Parts<V> angle) {
  const Parts<V> unit = on_unit_circle(angle.re);
  return {length.re * unit.re, length.re * unit.im};
}

// ---- Elementary functions

template <Vector V>
TC_INLINE Parts<V> exp(Parts<V> z) {
  const Parts<V> value = polar<V>({exp(z.re), V{}}, {z.im, V{}});
  return if_usual(is_moderate(z.re, z.im), value, z, libm_exp);
}

// Near the unit circle, the logarithm of the rounded length would have no digits left.
template <Vector V>
TC_INLINE Parts<V> log(Parts<V> z) {
  const V length = hypot(z.re, z.im);
  const V large = max(abs(z.re), abs(z.im)), small = min(abs(z.re), abs(z.im));
  const V near = log1p(fma(large - 1, large + 1, small * small)) / 2;
  const V magnitude = abs(length - 1) < 0.25f ? near : log(length);
  return if_usual(is_moderate(length), {magnitude, atan2(z.im, z.re)}, z, libm_log);
}

// The larger part comes from a sum that cannot cancel, and the smaller from their product, y / 2.
template <Vector V>
TC_INLINE Parts<V> sqrt(Parts<V> z) {
  const V length = hypot(z.re, z.im);
  const V large = sqrt((abs(z.re) + length) / 2), small = abs(z.im) / (2 * large);
  const Parts<V> value{z.re < 0 ? small : large, copysign(z.re < 0 ? large : small, z.im)};
  return if_usual(is_moderate(length), value, z, libm_sqrt);
}

// cosh x and sinh x, from expm1 so that a small sinh keeps its digits.
template <Vector V>
[[gnu::noinline]] Parts<V> on_unit_hyperbola(V x) {
  const V excess = expm1(abs(x)), shortfall = excess / (excess + 1);
  return {1 + excess * shortfall / 2, copysign((excess + shortfall) / 2, x)};
}

template <Vector V>
TC_INLINE Parts<V> sin(Parts<V> z) {
  const Parts<V> circle = on_unit_circle(z.re), hyperbola = on_unit_hyperbola(z.im);
  const Parts<V> value{circle.im * hyperbola.re, circle.re * hyperbola.im};
  return if_usual(is_moderate(z.im, z.re), value, z, libm_sin);
}

template <Vector V>
TC_INLINE Parts<V> cos(Parts<V> z) {
  const Parts<V> circle = on_unit_circle(z.re), hyperbola = on_unit_hyperbola(z.im);
  const Parts<V> value{circle.re * hyperbola.re, -circle.im * hyperbola.im};
  return if_usual(is_moderate(z.im, z.re), value, z, libm_cos);
}

}  // namespace tc::cpu::TC_ISA::vectorised
