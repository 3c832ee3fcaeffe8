// Listing the flags that are set. Each warp has `share` neighbouring flags.
#pragma once

#include "threads.cuh"

namespace tc {

inline int64_t warp_number() { return (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / kWarp; }

template <class Flag>
__global__ void count_flags(const Flag* flags, int64_t count, int64_t share, int64_t* counts) {
  const int64_t first = warp_number() * share, end = math::minimum(first + share, count);
  int64_t found = 0;
#pragma unroll 8
  for (int64_t i = first + threadIdx.x % kWarp; i < end; i += kWarp) found += flags[i] != 0;
  found = warp_reduce(found, Plus());
  if (threadIdx.x % kWarp == 0) counts[warp_number()] = found;
}

// `ends` are the running sums of the counts. Each coordinate is a vector of `total` elements.
template <class Flag, int MostDims>
__global__ void list_flags(const Flag* flags, int64_t count, int64_t share, const int64_t* ends,
                           int64_t* coordinates, int64_t total, int64_t rank,
                           const __grid_constant__ Array<Divisor, MostDims> sizes) {
  constexpr int kAhead = 4;
  const int64_t warp = warp_number(), last = ends[warp];
  const int64_t end = math::minimum((warp + 1) * share, count);
  const int lane = threadIdx.x % kWarp;
  int64_t next = warp ? ends[warp - 1] : 0;
  for (int64_t first = warp * share; first < end && next < last; first += kAhead * kWarp) {
    bool set[kAhead];
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      const int64_t i = first + j * kWarp + lane;
      set[j] = i < end && flags[i] != 0;
    }
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      const unsigned votes = __ballot_sync(kWholeWarp, set[j]);
      const int64_t slot = next + __popc(votes & ((1u << lane) - 1));
      next += __popc(votes);
      if (!set[j] || slot >= last) continue;
      int64_t rest = first + j * kWarp + lane;
      for (int d = rank - 1; d > 0; --d) {
        const int64_t above = count <= 0x7fffffff ? quotient(rest, sizes[d]) : rest / sizes[d].size;
        coordinates[d * total + slot] = rest - above * sizes[d].size;
        rest = above;
      }
      coordinates[slot] = rest;
    }
  }
}

}  // namespace tc
