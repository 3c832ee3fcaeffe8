#include "tensor/generator.h"

#include <sys/random.h>
#include <unistd.h>

namespace tc {

// The bytes of state(). The unused fields are ones that PyTorch no longer reads.
struct Generator::Saved {
  uint64_t seed;
  int32_t left;  // one more than the words not yet drawn
  int32_t seeded;
  uint64_t next;
  uint64_t words[kWords];
  double unused_before;
  double spare_normal;
  double unused_after;
  int32_t has_spare_normal;
  int32_t unused_tail[3];
};

void Generator::set_seed(uint64_t seed) {
  seed_ = seed;
  offset = 0;
  words_[0] = static_cast<uint32_t>(seed);
  for (uint32_t i = 1; i < kWords; ++i) {
    words_[i] = 1812433253u * (words_[i - 1] ^ words_[i - 1] >> 30) + i;
  }
  position_ = kWords;
  advanced_ = has_spare_normal_ = false;
  spare_normal_ = 0;
}

void Generator::advance() {
  constexpr int kShift = 397;
  const auto twist = [this](int i, int following, int shifted) {
    const uint32_t joined = (words_[i] & 0x80000000) | (words_[following] & 0x7fffffff);
    words_[i] = words_[shifted] ^ joined >> 1 ^ (-(joined & 1) & 0x9908b0df);
  };
  // Split where the indices wrap around, so that both loops vectorise.
  for (int i = 0; i < kWords - kShift; ++i) twist(i, i + 1, i + kShift);
  for (int i = kWords - kShift; i < kWords - 1; ++i) twist(i, i + 1, i + kShift - kWords);
  twist(kWords - 1, 0, kShift - 1);
  temper();
  position_ = 0;
  advanced_ = true;
}

void Generator::temper() {
  for (int i = 0; i < kWords; ++i) {
    uint32_t y = words_[i];
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680;
    y ^= y << 15 & 0xefc60000;
    outputs_[i] = y ^ y >> 18;
  }
}

// Box and Muller's transform.
double Generator::normal() {
  if (std::exchange(has_spare_normal_, false)) return std::exchange(spare_normal_, 0);
  const double angle = 6.283185307179586 * uniform<double>();
  const double radius = __builtin_sqrt(-2 * __builtin_log1p(-uniform<double>()));
  spare_normal_ = radius * __builtin_sin(angle);
  has_spare_normal_ = true;
  return radius * __builtin_cos(angle);
}

Tensor Generator::state() const {
  if (!device.is_cpu()) {
    Tensor bytes = empty({16}, Dtype::UInt8);
    bytes.data<uint64_t>()[0] = seed_;
    bytes.data<uint64_t>()[1] = offset;
    return bytes;
  }
  static_assert(sizeof(Saved) == 5056);
  Saved saved{};
  saved.seed = seed_;
  saved.left = kWords + 1 - position_;
  saved.seeded = 1;
  saved.next = advanced_ ? position_ : 0;
  for (int i = 0; i < kWords; ++i) saved.words[i] = words_[i];
  saved.spare_normal = spare_normal_;
  saved.has_spare_normal = has_spare_normal_;
  Tensor bytes = empty({int64_t{sizeof saved}}, Dtype::UInt8);
  std::memcpy(bytes.bytes(), &saved, sizeof saved);
  return bytes;
}

void Generator::set_state(const Tensor& state) {
  Saved saved;
  TC_CHECK_AS(TYPE, state.dtype() == Dtype::UInt8 && state.device().is_cpu(),
              "set_state: expected a uint8 tensor on the CPU, got ", state.dtype(), " on ",
              state.device());
  const int64_t size = device.is_cpu() ? sizeof saved : 16;
  TC_CHECK(state.numel() == size && state.is_contiguous(), "set_state: expected ", size,
           " contiguous bytes from get_state, got shape ", state.shape(), " and strides ",
           state.strides());
  if (!device.is_cpu()) {
    std::memcpy(&seed_, state.bytes(), 8);
    std::memcpy(&offset, state.bytes() + 8, 8);
    return;
  }
  std::memcpy(&saved, state.bytes(), sizeof saved);
  const bool fresh = saved.left == 1 && saved.next == 0;
  const bool under_way = saved.next >= 1 && saved.next <= kWords &&
                         saved.left == kWords + 1 - static_cast<int>(saved.next);
  TC_CHECK(saved.seeded && (fresh || under_way),
           "set_state: these bytes are not a state that get_state could have returned");
  seed_ = saved.seed;
  for (int i = 0; i < kWords; ++i) words_[i] = static_cast<uint32_t>(saved.words[i]);
  temper();
  position_ = kWords + 1 - saved.left;
  advanced_ = under_way;
  has_spare_normal_ = saved.has_spare_normal;
  spare_normal_ = has_spare_normal_ ? saved.spare_normal : 0;
}

Generator& default_generator(Device device) {
  // Never destroyed: a daemon thread may still be drawing while the process exits.
  static Generator* const generator = new Generator(seed_from_entropy());
  if (device.is_cpu()) return *generator;
  static Generator* others[INT8_MAX + 1];  // made under the GIL
  if (!others[device.index]) others[device.index] = new Generator(seed_from_entropy(), device);
  return *others[device.index];
}

Generator& generator_for(Generator* given, Device device) {
  if (!given) return default_generator(device);
  TC_CHECK(given->device.type == device.type, "the generator is on ", given->device,
           ", but the tensor is on ", device);
  return *given;
}

uint64_t seed_from_entropy() {
  uint64_t seed;
  TC_CHECK(getentropy(&seed, sizeof seed) == 0, "the system gave no entropy for a random seed");
  return seed;
}

}  // namespace tc
