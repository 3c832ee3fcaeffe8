// What threads do together: exchange values in a warp, reduce in a block, and update atomically.
#pragma once

#include "math.cuh"

namespace tc {

// A shuffle of any type, word by word. Every lane of the warp must take part.
template <class T, class Shuffle>
T shuffled(T value, Shuffle shuffle) {
  union Words {
    T value;
    unsigned words[(sizeof(T) + 3) / 4];
  } both{.words = {}};
  both.value = value;
  for (unsigned& word : both.words) word = shuffle(word);
  return both.value;
}

template <class T>
T from_lane(T value, int lane) {
  return shuffled(value, [=](unsigned word) { return __shfl_sync(kWholeWarp, word, lane); });
}

template <class T>
T from_lane_xor(T value, int mask) {
  return shuffled(value, [=](unsigned word) { return __shfl_xor_sync(kWholeWarp, word, mask); });
}

// The lowest lanes get their own value back.
template <class T>
T from_lane_below(T value, int distance) {
  return shuffled(value, [=](unsigned word) { return __shfl_up_sync(kWholeWarp, word, distance); });
}

// Every lane gets the total of its aligned group of `lanes`, a power of two.
template <class T, class Combine>
T warp_reduce(T value, Combine combine, int lanes = kWarp) {
  for (int mask = lanes / 2; mask > 0; mask /= 2)
    value = combine(value, from_lane_xor(value, mask));
  return value;
}

// Every thread gets the total. The block is one-dimensional, of whole warps.
template <class T, class Combine>
T block_reduce(T value, Combine combine) {
  __shared__ T totals[kWarp];
  value = warp_reduce(value, combine);
  if (blockDim.x == kWarp) return value;
  __syncthreads();  // an earlier call may still be reading
  if (threadIdx.x % kWarp == 0) totals[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = totals[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = combine(value, totals[warp]);
  return value;
}

struct Plus {
  template <class T>
  T operator()(T a, T b) const {
    return math::add(a, b);
  }
};

// NaN wins.
struct Larger {
  template <class T>
  T operator()(T a, T b) const {
    return math::maximum(a, b);
  }
};

// *target = update(*target), for a type of up to 8 bytes that is aligned to its size. A narrow
// one is swapped within its aligned word.
template <class T, class Update>
void atomic_update(T* target, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const uint64_t address = reinterpret_cast<uint64_t>(target);
  Word* const word = reinterpret_cast<Word*>(address / sizeof(Word) * sizeof(Word));
  using Items = Array<T, sizeof(Word) / sizeof(T)>;
  const int place = address % sizeof(Word) / sizeof(T);
  for (Word seen = *word, expected = ~seen; seen != expected;) {
    expected = seen;
    Items items = __builtin_bit_cast(Items, expected);
    items[place] = update(items[place]);
    seen = atomicCAS(word, expected, __builtin_bit_cast(Word, items));
  }
}

template <class T>
void atomic_add(T* target, T value) {
  if constexpr (kIsComplex<T>) {
    atomic_add(&target->re, value.re);
    atomic_add(&target->im, value.im);
  } else if constexpr (std::is_any_of<T, float, double, int32_t>) {
    atomicAdd(target, value);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(target),
              static_cast<unsigned long long>(value));
  } else {
    atomic_update(target, [=](T old) { return to<T>(math::add(widen(old), widen(value))); });
  }
}

}  // namespace tc
