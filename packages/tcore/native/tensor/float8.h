// The 8-bit floats: a sign, then the exponent, then the fraction.
#pragma once

#include <cstdint>

namespace tc {

// With `Finite`, there is no infinity: the top exponent holds numbers, but for one NaN, and what is
// too large becomes the largest of them. Conversion rounds to nearest even.
template <int FractionBits, int Bias, bool Finite>
struct Float8 {
  uint8_t bits;

  Float8() = default;
  explicit Float8(float value) {
    const uint32_t word = __builtin_bit_cast(uint32_t, value), magnitude = word & 0x7fffffff;
    uint32_t rounded;
    if (magnitude < (128 - Bias) << 23) {
      // Subnormal: adding a number whose ulp is our smallest rounds to the right grid.
      constexpr float kShift = kSmallest * 0x1p23f;
      const float shifted = __builtin_bit_cast(float, magnitude) + kShift;
      rounded = __builtin_bit_cast(uint32_t, shifted) - __builtin_bit_cast(uint32_t, kShift);
    } else {
      const uint32_t half = (1 << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
      rounded = (magnitude - kRebias + half) >> kDropped;
    }
    rounded = magnitude > 0x7f800000 ? 0x7f : rounded < kTop ? rounded : kTop;
    bits = static_cast<uint8_t>(rounded | (word >> 24 & 0x80));
  }
  operator float() const {
    const uint32_t magnitude = bits & 0x7f;
    uint32_t word = (magnitude << kDropped) + kRebias;
    if (magnitude < 1 << FractionBits) {
      word = __builtin_bit_cast(uint32_t, static_cast<float>(magnitude) * kSmallest);
    }
    if (!Finite && magnitude == kTop) word = 0x7f800000;
    if (magnitude > kTop) word = 0x7fc00000;
    return __builtin_bit_cast(float, word | uint32_t(bits & 0x80) << 24);
  }

 private:
  static constexpr int kDropped = 23 - FractionBits;
  static constexpr uint32_t kRebias = (127 - Bias) << 23;
  // The last code that is no NaN.
  static constexpr uint32_t kTop = Finite ? 0x7e : 0x80 - (1 << FractionBits);
  static constexpr float kSmallest = 1.0f / (1 << (Bias - 1 + FractionBits));
};

using Float8E4M3 = Float8<3, 7, true>;
using Float8E5M2 = Float8<2, 15, false>;

}  // namespace tc
