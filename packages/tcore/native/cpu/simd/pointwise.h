// The functions of pointwise expressions on vectors of floats, and the kernel that applies them.
#pragma once

#include "cpu/pointwise.h"
#include "cpu/simd/complex.h"
#include "cpu/simd/elementary.h"
#include "cpu/simd/special.h"

namespace tc::cpu::TC_ISA::vectorised {

template <Vector V>
TC_INLINE V constant(double value) {
  return broadcast(Lane<V>(value));
}

template <class Z>
  requires std::is_class_v<Z>
TC_INLINE Z constant(double value) {
  using V = decltype(Z::re);
  return {constant<V>(value), V{}};
}

template <Vector V>
TC_INLINE V from_mask(Mask<V> mask) {
  return mask ? constant<V>(1) : V{};
}

// For a condition that is the same in every lane.
TC_INLINE bool holds(Vector auto mask) { return mask[0]; }

TC_INLINE auto where(Vector auto mask, auto a, auto b) { return mask ? a : b; }
TC_INLINE auto logical_not(Vector auto a) { return ~a; }
TC_INLINE auto logical_and(Vector auto a, auto b) { return a & b; }
TC_INLINE auto logical_or(Vector auto a, auto b) { return a | b; }
TC_INLINE auto logical_xor(Vector auto a, auto b) { return a ^ b; }
TC_INLINE auto add(Vector auto a, auto b) { return a + b; }
TC_INLINE auto sub(Vector auto a, auto b) { return a - b; }
TC_INLINE auto mul(Vector auto a, auto b) { return a * b; }
TC_INLINE auto div(Vector auto a, auto b) { return a / b; }
TC_INLINE auto neg(Vector auto a) { return -a; }
TC_INLINE auto square(Vector auto a) { return a * a; }
TC_INLINE auto logit(Vector auto p) { return log(p / (1 - p)); }
TC_INLINE auto isnan(Vector auto x) { return x != x; }
TC_INLINE auto isinf(Vector auto x) { return abs(x) == __builtin_inff(); }
TC_INLINE auto maximum(Vector auto a, auto b) { return a != a ? a : max(a, b); }
TC_INLINE auto minimum(Vector auto a, auto b) { return a != a ? a : min(a, b); }

template <Vector V>
TC_INLINE V sign(V x) {
  return from_mask<V>(x > 0) - from_mask<V>(x < 0);
}

// Equal arguments are set apart, because two infinities have no difference.
template <Vector V>
TC_INLINE V logaddexp(V a, V b) {
  return maximum(a, b) + log1p(exp(a == b ? V{} : -abs(a - b)));
}

// From `kWhole` up there are no fraction bits, so adding it rounds, with ties to even.
template <Vector V>
TC_INLINE V round(V x) {
  constexpr Lane<V> kWhole = sizeof(Lane<V>) == 4 ? 0x1p23 : 0x1p52;
  return abs(x) < kWhole ? copysign((abs(x) + kWhole) - kWhole, x) : x;
}

template <Vector V>
TC_INLINE V floor(V x) {
  return round(x) - from_mask<V>(round(x) > x);
}

TC_INLINE auto ceil(Vector auto x) { return -floor(-x); }
TC_INLINE auto trunc(Vector auto x) { return copysign(floor(abs(x)), x); }

template <Vector V>
[[gnu::noinline]] V pow(V base, V exponent) {
  for (int i = 0; i < kLanesOf<V>; ++i) {
    if constexpr (sizeof(Lane<V>) == 4) {
      base[i] = __builtin_powf(base[i], exponent[i]);
    } else {
      base[i] = __builtin_pow(base[i], exponent[i]);
    }
  }
  return base;
}

// pow, where the exponent is the same for the whole call.
template <Vector V>
TC_INLINE V pow_uniform(V base, V exponent) {
  const Lane<V> power = exponent[0];
  if (power == 2) return base * base;
  if (power == 1) return base;
  if (power == 3) return base * base * base;
  if (power == 0.5f) return sqrt(base);
  if (power == -0.5f) return 1 / sqrt(base);
  if (power == -1) return 1 / base;
  if (power == -2) return 1 / (base * base);
  return pow(base, exponent);
}

// How elements of T move between memory and the values of an expression.
template <class T>
struct Elements {
  using Value = Vec<T>;
  static constexpr int kCount = kLanes<T>;

  static TC_INLINE Value repeat(T element) { return broadcast(element); }
  static TC_INLINE Value read(const T* from) { return load(from); }
  static TC_INLINE Value read(const T* from, int64_t count) { return load_partial(from, count); }
  static TC_INLINE void write(T* to, Value value) { store(to, value); }
  static TC_INLINE void write(T* to, Value value, int64_t count) {
    store_partial(to, value, count);
  }
};

template <class T>
struct Elements<Complex<T>> {
  using Value = Parts<Vec<T>>;
  static constexpr int kCount = kLanes<T>;

  static TC_INLINE Value repeat(Complex<T> z) { return {broadcast(z.re), broadcast(z.im)}; }
  static TC_INLINE Value read(const Complex<T>* from) {
    return part(load(&from->re), load(&from[kCount / 2].re));
  }
  static TC_INLINE void write(Complex<T>* to, Value z) {
    store(&to->re, join<0>(z));
    store(&to[kCount / 2].re, join<1>(z));
  }
  [[gnu::noinline]] static Value read(const Complex<T>* from, int64_t count) {
    Complex<T> padded[kCount];
    for (int i = 0; i < kCount; ++i) padded[i] = i < count ? from[i] : T(1);
    return read(padded);
  }
  [[gnu::noinline]] static void write(Complex<T>* to, Value z, int64_t count) {
    Complex<T> padded[kCount];
    write(padded, z);
    __builtin_memcpy(to, padded, count * sizeof *to);
  }
};

// The last, partial vector goes through the same code, so an element's bits do not depend on its
// position.
template <class Functor, class T>
TC_INLINE void loop(void* target, const void* const* inputs, int64_t count, const void* parameters,
                    PointwiseOptions options) {
  using E = Elements<T>;
  using Value = typename E::Value;
  constexpr int kOperands = Functor::kOperands, kParameters = Functor::kParameters;
  T* const out = static_cast<T*>(target);
  const T* from[kOperands];
  // A repeated input is read from a vector of copies, with its index masked to zero.
  T copies[kOperands][E::kCount];
  int64_t moves[kOperands];
#pragma GCC unroll 8
  for (int k = 0; k < kOperands; ++k) {
    E::write(copies[k], E::repeat(*static_cast<const T*>(inputs[k])));
    moves[k] = options.repeated >> k & 1 ? 0 : -1;
    from[k] = moves[k] ? static_cast<const T*>(inputs[k]) : copies[k];
  }
  Value p[kParameters + 1] = {};
  for (int k = 0; k < kParameters; ++k) p[k] = E::repeat(static_cast<const T*>(parameters)[k]);
  for (int64_t i = 0; i < count; i += E::kCount) {
    const bool whole = count - i >= E::kCount;
    Value x[kOperands];
#pragma GCC unroll 8
    for (int k = 0; k < kOperands; ++k) {
      const T* const next = from[k] + (i & moves[k]);
      x[k] = __builtin_expect(whole, true) ? E::read(next) : E::read(next, count - i);
    }
    const Value value = Functor::apply(x, p, options);
    if (!whole) [[unlikely]] {
      return E::write(out + i, value, count - i);
    }
    E::write(out + i, value);
  }
}

// The first choice has a loop of its own, so that the others' constants take no registers.
template <class Functor, class T>
void kernel(void* target, const void* const* inputs, int64_t count, const void* parameters,
            PointwiseOptions options) {
  if constexpr (Functor::kHasChoices) {
    if (options.choice == 0) {
      return loop<Functor, T>(target, inputs, count, parameters,
                              {options.absent, 0, options.dtype, options.repeated});
    }
  }
  loop<Functor, T>(target, inputs, count, parameters, options);
}

}  // namespace tc::cpu::TC_ISA::vectorised
