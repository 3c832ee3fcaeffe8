// The element types that C++ lacks, and conversion between any two element types.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tc {

// IEEE binary16. It converts to and from float, rounding to nearest even.
struct Half {
  uint16_t bits;

  Half() = default;
  explicit Half(float value) {
    const uint32_t word = __builtin_bit_cast(uint32_t, value);
    const uint32_t magnitude = word & 0x7fffffff;
    uint32_t rounded;
    if (magnitude >= 0x47800000) {  // 65536 and beyond, infinity or NaN
      rounded = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    } else if (magnitude < 0x38800000) {
      // Subnormal: 0.5 has an ulp of 2^-24, so the addition rounds to the right grid.
      const float shifted = __builtin_bit_cast(float, magnitude) + 0.5f;
      rounded = __builtin_bit_cast(uint32_t, shifted) - 0x3f000000;
    } else {
      rounded = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(rounded | (word >> 16 & 0x8000));
  }
  operator float() const {
    const uint32_t magnitude = bits & 0x7fff;
    uint32_t word;
    if (magnitude >= 0x7c00) {
      word = magnitude << 13 | 0x7f800000;
    } else if (magnitude < 0x400) {
      word = __builtin_bit_cast(uint32_t, static_cast<float>(magnitude) * 0x1p-24f);
    } else {
      word = (magnitude << 13) + ((127 - 15) << 23);
    }
    return __builtin_bit_cast(float, word | uint32_t(bits & 0x8000) << 16);
  }
};

// The upper half of a float, rounded to nearest even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const uint32_t word = __builtin_bit_cast(uint32_t, value);
    bits = value != value ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
  operator float() const { return __builtin_bit_cast(float, uint32_t(bits) << 16); }
};

// Stands in for std::complex, whose header takes longer to compile than most kernels.
template <class T>
struct Complex {
  using Part = T;
  T re, im;

  Complex() = default;
  constexpr Complex(T real, T imaginary = 0) : re(real), im(imaginary) {}

  friend constexpr Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  // Smith's method, which does not overflow on the way.
  friend constexpr Complex operator/(Complex a, Complex b) {
    if (b.im == 0) return {a.re / b.re, a.im / b.re};
    if (__builtin_fabs(b.re) >= __builtin_fabs(b.im)) {
      const T ratio = b.im / b.re, scale = b.re + b.im * ratio;
      return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
    }
    const T ratio = b.re / b.im, scale = b.im + b.re * ratio;
    return {(a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale};
  }
  friend constexpr bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  constexpr Complex& operator*=(Complex other) { return *this = *this * other; }
};

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;
template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// The type that arithmetic on T is done in.
template <class T>
using Widened = std::conditional_t<kIsHalf<T>, float, T>;

template <class To, class From>
inline To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsComplex<From>) {
    if constexpr (kIsComplex<To>) {
      return To(static_cast<typename To::Part>(value.re), static_cast<typename To::Part>(value.im));
    } else if constexpr (std::is_same_v<To, bool>) {
      return value.re != 0 || value.im != 0;
    } else {
      return convert<To>(value.re);
    }
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::Part>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_unsigned_v<To> && !std::is_same_v<To, bool> &&
                       std::is_floating_point_v<From>) {
    if (sizeof(To) == 8 && value >= From(0x1p63)) return static_cast<To>(value);
    return static_cast<To>(static_cast<int64_t>(value));  // so that negative values wrap
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tc
