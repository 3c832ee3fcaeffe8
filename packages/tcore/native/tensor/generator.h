// Sources of random numbers. The CPU's is MT19937 (Matsumoto and Nishimura, 1998). That of another
// device is only a seed and a counter, from which its kernels compute the numbers.
#pragma once

#include <mutex>

#include "tensor/tensor.h"

namespace tc {

// Hold `mutex` over each whole use, so that an op takes one unbroken run of the sequence.
class Generator {
 public:
  static constexpr uint64_t kDefaultSeed = 67280421310721;

  explicit Generator(uint64_t seed = kDefaultSeed, Device place = {}) : device(place) {
    set_seed(seed);
  }

  uint64_t seed() const { return seed_; }
  void set_seed(uint64_t seed);

  // The whole state as a uint8 tensor in PyTorch's layout, so that checkpoints cross over.
  Tensor state() const;
  // Raises, and changes nothing, unless `state` could have come from state().
  void set_state(const Tensor& state);

  uint32_t next32() {
    if (position_ == kWords) [[unlikely]] {
      advance();
    }
    return outputs_[position_++];
  }
  uint64_t next64() {
    const uint64_t high = next32();
    return high << 32 | next32();
  }
  // A multiple of 2^-24 (float) or 2^-53 (double) in [0, 1), from the low bits of a draw.
  template <class T>
  T uniform() {
    if constexpr (std::is_same_v<T, float>) {
      return static_cast<int32_t>(next32() & 0xffffff) * 0x1p-24f;
    } else {
      return static_cast<int64_t>(next64() & 0x1fffffffffffff) * 0x1p-53;
    }
  }
  // A standard normal. They come in pairs, and the second is kept for the next call.
  double normal();

  std::mutex mutex;
  const Device device;
  uint64_t offset = 0;  // the counter, off the CPU

 private:
  static constexpr int kWords = 624;
  struct Saved;

  void advance();
  void temper();

  uint64_t seed_;
  uint32_t words_[kWords];
  uint32_t outputs_[kWords];  // the words, tempered
  int position_;
  bool advanced_;  // since seeding
  bool has_spare_normal_;
  double spare_normal_;
};

// What an op draws from when it is given no generator. It starts from a random seed.
Generator& default_generator(Device device = {});
// The generator that an op on `device` was given, checked, or else the default one.
Generator& generator_for(Generator* given, Device device);

uint64_t seed_from_entropy();

}  // namespace tc
