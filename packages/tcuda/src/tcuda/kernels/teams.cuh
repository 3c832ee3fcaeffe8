// A team of threads that works on one line: part of a warp for a short one, a block for a long one.
#pragma once

#include "teams.h"
#include "threads.cuh"

namespace tc {

// A team past the last line has no work, but must still take part in every reduction.
template <bool kAcross = false>
struct Team {
  explicit Team(const Teams& teams) : lanes(teams.lanes), per_block(blockDim.x / lanes) {
    lane = kAcross ? threadIdx.x / per_block : threadIdx.x % lanes;
    line =
        int64_t(blockIdx.x) * per_block + (kAcross ? threadIdx.x % per_block : threadIdx.x / lanes);
    has_line = line < teams.count;
  }

  bool leads() const { return has_line && lane == 0; }
  Range each(int64_t count) const { return {lane, has_line ? count : 0, lanes}; }

  // Every lane gets the total.
  template <class T, class Combine>
  T reduce(T value, Combine combine) const {
    if constexpr (kAcross) {
      __shared__ T values[kThreads];
      __syncthreads();  // an earlier call may still be reading
      values[threadIdx.x] = value;
      for (int half = lanes / 2; half > 0; half /= 2) {
        __syncthreads();
        if (lane < half)
          values[threadIdx.x] = value = combine(value, values[threadIdx.x + half * per_block]);
      }
      __syncthreads();
      return values[threadIdx.x % per_block];
    } else {
      return lanes <= kWarp ? warp_reduce(value, combine, lanes) : block_reduce(value, combine);
    }
  }

  int lanes, per_block, lane;
  int64_t line;
  bool has_line;
};

// A thread's share of one line of each of K tensors, in packs of N. The first packs stay in
// registers, so that several passes over a line of up to a few thousand elements read it once.
template <class T, int N, int K = 1>
class Share {
 public:
  using Packs = Array<Pack<T, N>, K>;

  template <bool kAcross>
  Share(const Team<kAcross>& team, Array<const T*, K> starts, int64_t length, int64_t step = 1)
      : starts_(starts),
        first_(team.lane * N),
        pitch_(team.lanes * N),
        length_(team.has_line ? length : 0),
        step_(step) {
#pragma unroll
    for (int i = 0; i < kHeldPacks; ++i) {
      if (first_ + i * pitch_ < length_) held_[i] = load(first_ + i * pitch_);
    }
  }

  // visit(position in the line, packs)
  template <class Visit>
  __forceinline__ void for_each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < kHeldPacks; ++i) {
      if (first_ + i * pitch_ < length_) visit(int64_t(first_ + i * pitch_), held_[i]);
    }
#pragma unroll 2
    for (int64_t at = first_ + kHeldPacks * pitch_; at < length_; at += pitch_) visit(at, load(at));
  }

 private:
  Packs load(int64_t at) const {
    Packs packs;
    for (int k = 0; k < K; ++k) packs[k] = load_pack<N>(starts_[k] + at * step_);
    return packs;
  }

  Packs held_[kHeldPacks];
  Array<const T*, K> starts_;
  int first_, pitch_;
  int64_t length_, step_;
};

// store_pack into global memory, for loops in which NVRTC would store element by element.
template <int N, class T>
void store_whole(T* to, const Pack<T, N>& pack) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof pack == 16) {
    const auto words = __builtin_bit_cast(Array<uint64_t, 2>, pack);
    asm volatile("st.global.v2.b64 [%0], {%1, %2};" ::"l"(__cvta_generic_to_global(to)),
                 "l"(words[0]), "l"(words[1])
                 : "memory");
    return;
  } else if constexpr (sizeof pack == 8) {
    asm volatile("st.global.b64 [%0], %1;" ::"l"(__cvta_generic_to_global(to)),
                 "l"(__builtin_bit_cast(uint64_t, pack))
                 : "memory");
    return;
  }
#endif
  store_pack(to, pack);
}

// Two sums that are taken together.
template <class V>
struct SumPair {
  V first, second;
};

struct PlusPairs {
  template <class V>
  SumPair<V> operator()(SumPair<V> a, SumPair<V> b) const {
    return {a.first + b.first, a.second + b.second};
  }
};

// Inlined, these branches make NVRTC copy its caller for every combination of kinds.
template <class V>
__noinline__ V read_rare_kind(AnyFloats from, int64_t i) {
  if (from.kind == AnyFloats::kDouble) return static_cast<const double*>(from.data)[i];
  if (from.kind == AnyFloats::kHalf) return to<float>(static_cast<const Half*>(from.data)[i]);
  return to<float>(static_cast<const BFloat16*>(from.data)[i]);
}

// `otherwise` stands in for a null vector.
template <class V>
V read(const AnyFloats& from, int64_t i, V otherwise = 0) {
  if (!from.data) return otherwise;
  if (from.kind == AnyFloats::kFloat) return static_cast<const float*>(from.data)[i];
  return read_rare_kind<V>(from, i);
}

template <class V>
void write(const AnyFloats& into, int64_t i, V value) {
  if (!into.data) return;
  if (into.kind == AnyFloats::kFloat) static_cast<float*>(into.data)[i] = value;
  if (into.kind == AnyFloats::kDouble) static_cast<double*>(into.data)[i] = value;
  if (into.kind == AnyFloats::kHalf) static_cast<Half*>(into.data)[i] = to<Half>(value);
  if (into.kind == AnyFloats::kBFloat) static_cast<BFloat16*>(into.data)[i] = to<BFloat16>(value);
}

}  // namespace tc
