// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011): 128 random bits for any position.
#pragma once

#include "common.cuh"
#include "philox.h"

namespace tc {

using RandomBits = Array<uint32_t, 4>;

// The key is the seed, and the counter is (offset / 4 + round, position). So a kernel that uses
// `round`s below n draws 4 * n steps, and its numbers do not depend on its grid.
class Philox {
 public:
  explicit Philox(const PhiloxState& state)
      : seed_(state.replayed ? state.replayed[0] : state.seed),
        start_((state.offset + (state.replayed ? state.replayed[1] : 0)) / 4) {}

  RandomBits operator()(uint64_t position, uint64_t round = 0) const {
    return block(seed_, start_ + round, position);
  }

  static RandomBits block(uint64_t key, uint64_t low, uint64_t high) {
    RandomBits x{{uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 32)}};
    uint32_t key0 = key, key1 = key >> 32;
#pragma unroll
    for (int i = 0; i < 10; ++i, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
      const uint64_t a = uint64_t{0xd2511f53} * x[0], b = uint64_t{0xcd9e8d57} * x[2];
      x = {{uint32_t(b >> 32) ^ x[1] ^ key0, uint32_t(b), uint32_t(a >> 32) ^ x[3] ^ key1,
            uint32_t(a)}};
    }
    return x;
  }

 private:
  uint64_t seed_, start_;
};

// One of the two halves.
inline uint64_t long_word(const RandomBits& bits, int i) {
  return uint64_t{bits[2 * i + 1]} << 32 | bits[2 * i];
}

// The i-th of four floats, or of two doubles, in [0, 1).
template <class V>
V unit_draw(const RandomBits& bits, int i) {
  if constexpr (sizeof(V) == 4) {
    return float(bits[i] >> 8) * 0x1p-24f;
  } else {
    return double(long_word(bits, i) >> 11) * 0x1p-53;
  }
}

// The same in (0, 1), and finer near zero, for a logarithm.
template <class V>
V open_unit_draw(const RandomBits& bits, int i) {
  if constexpr (sizeof(V) == 4) {
    const float value = (float(bits[i]) + 0.5f) * 0x1p-32f;
    return value < 1 ? value : 0x1.fffffep-1f;
  } else {
    return (double(long_word(bits, i) >> 12) + 0.5) * 0x1p-52;
  }
}

}  // namespace tc
