// Filling memory from a distribution. Each block of Philox gives kCount neighbouring elements.
#pragma once

#include "math.cuh"
#include "philox.cuh"

namespace tc {

// A distribution holds two parameters, and gives the i-th element of a block.
template <class T>
struct UniformDraws {
  using V = Wide<T>;
  static constexpr int kCount = 16 / sizeof(V);

  T operator()(const RandomBits& bits, int i) const {
    const V low = to<V>(from), high = to<V>(end);
    const T value = to<T>(unit_draw<V>(bits, i) * (high - low) + low);
    // Rounding must not reach the open end.
    return widen(value) == widen(to<T>(high)) ? to<T>(low) : value;
  }

  Number from, end;
};

// By Box and Muller's transform of each pair.
template <class T>
struct NormalDraws {
  using V = Wide<T>;
  static constexpr int kCount = 16 / sizeof(V);

  T operator()(const RandomBits& bits, int i) const {
    const V radius = math::sqrt(-2 * math::log(open_unit_draw<V>(bits, i & ~1)));
    const V angle = V(6.283185307179586) * (unit_draw<V>(bits, i | 1) - V(0.5));
    return to<T>(radius * (i % 2 ? math::sin(angle) : math::cos(angle)) * to<V>(std) + to<V>(mean));
  }

  Number mean, std;
};

template <class T>
struct ExponentialDraws {
  using V = Wide<T>;
  static constexpr int kCount = 16 / sizeof(V);

  T operator()(const RandomBits& bits, int i) const {
    return to<T>(-to<V>(mean) * math::log(open_unit_draw<V>(bits, i)));
  }

  Number mean, unused;
};

template <class T>
struct BernoulliDraws {
  static constexpr int kCount = 4;

  T operator()(const RandomBits& bits, int i) const {
    return to<T>(float(bits[i] < threshold.integer));
  }

  Number threshold, unused;  // p * 2^32
};

// A count of 0 stands for 2^64. The high word of a product scales with no division.
template <class T>
struct IntegerDraws {
  static constexpr int kCount = 2;

  T operator()(const RandomBits& bits, int i) const {
    const uint64_t word = long_word(bits, i);
    const uint64_t above = count.integer ? __umul64hi(word, uint64_t(count.integer)) : word;
    return to<T>(int64_t(above + uint64_t(first.integer)));
  }

  Number first, count;
};

template <class T, template <class> class Distribution>
__global__ void fill_with_draws(T* result, int64_t count, PhiloxState state, Number first,
                                Number second) {
  constexpr int N = Distribution<T>::kCount;
  const Distribution<T> distribution{first, second};
  const Philox philox(state);
  const bool is_aligned = reinterpret_cast<uint64_t>(result) % alignof(Pack<T, N>) == 0;
  for (const int64_t block : each((count + N - 1) / N)) {
    const RandomBits bits = philox(block);
    Pack<T, N> pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = distribution(bits, i);
    if (is_aligned && (block + 1) * N <= count) {
      store_pack(result + block * N, pack);
      continue;
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (block * N + i < count) result[block * N + i] = pack[i];
    }
  }
}

// Replaces each probability by its outcome.
template <class V>
__global__ void bernoulli_each(V* values, int64_t count, PhiloxState state) {
  const Philox philox(state);
  for (const int64_t i : each(count)) {
    if (!(values[i] >= 0 && values[i] <= 1)) report(Fault::kProbability);
    values[i] = unit_draw<double>(philox(i), 0) < values[i];
  }
}

// From each row's smallest weight and its sum.
__global__ void check_sampling_weights(const double* smallest, const double* sums, int64_t rows) {
  for (const int64_t i : each(rows)) {
    if (!(smallest[i] >= 0 && sums[i] > 0 && sums[i] < highest<double>()))
      report(Fault::kProbability);
  }
}

}  // namespace tc
