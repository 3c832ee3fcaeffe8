// What most kernels need: loops over a grid, strided offsets, packs, and reports of faults.
//
// Every function is a device function, so only kernels carry a mark, __global__.
#pragma once

#include "types.cuh"

extern "C" {
__device__ tc::FaultLine fault_line;  // set when the module is loaded
}

namespace tc {

constexpr int kThreads = 256, kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

template <class T, int N>
struct Array {
  T items[N];
  T& operator[](int i) { return items[i]; }
  const T& operator[](int i) const { return items[i]; }
};

// Neighbouring elements that are read or written at once. The address must be aligned.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack : Array<T, N> {};

template <int N, class T>
Pack<T, N> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, N>*>(from);
}

template <int N, class T>
void store_pack(T* to, const Pack<T, N>& pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}

struct Range {
  int64_t at, limit, step;

  Range begin() const { return *this; }
  int64_t end() const { return limit; }
  bool operator!=(int64_t last) const { return at < last; }
  int64_t operator*() const { return at; }
  void operator++() { at += step; }
};

// This thread's share of [first, count), in a one-dimensional grid of any size.
inline Range each(int64_t count, int64_t first = 0) {
  return {first + int64_t(blockIdx.x) * blockDim.x + threadIdx.x, count,
          int64_t(gridDim.x) * blockDim.x};
}

// Its share among the threads of its block.
inline Range each_in_block(int64_t count) { return {threadIdx.x, count, blockDim.x}; }

// For a value below 2^31.
inline uint32_t quotient(uint32_t value, const Divisor& by) {
  return (__umulhi(value, by.magic) + value) >> by.shift;
}

// Where each operand has the element of that index, counted along the layout's dimensions.
template <int N>
Array<int64_t, N> offsets_of(const Layout<N>& layout, int64_t index) {
  Array<int64_t, N> offsets{};
  const bool small = layout.count <= 0x7fffffff;
#pragma unroll 1
  for (int d = 0; d < layout.rank - 1; ++d) {
    const int64_t rest = small ? quotient(index, layout.sizes[d]) : index / layout.sizes[d].size;
    const int64_t position = index - rest * layout.sizes[d].size;
    for (int k = 0; k < N; ++k) offsets[k] += position * layout.steps[d][k];
    index = rest;
  }
  for (int k = 0; k < N; ++k) offsets[k] += index * layout.steps[layout.rank - 1][k];
  return offsets;
}

// The memory that a launch asked for in Grid::shared_bytes.
template <class T>
T* dynamic_shared() {
#ifdef __CUDACC_RTC__
  extern __shared__ __align__(16) char memory[];
  return reinterpret_cast<T*>(memory);
#else
  return static_cast<T*>(simulated_shared_memory());
#endif
}

// The host raises a report at its next wait. Later ones are dropped until then.
inline void report(Fault::Kind kind, int64_t value = 0, int64_t limit = 0) {
  volatile Fault* const fault = fault_line.report;
  if (fault->kind != Fault::kNone) return;
  fault->value = value;
  fault->limit = limit;
  fault->kernel = fault_line.kernel;
  fault->kind = kind;
}

// Reports an index that is not in [0, size), whose access the caller must then skip.
inline bool in_range(int64_t index, int64_t size) {
  if (uint64_t(index) < uint64_t(size)) return true;
  report(Fault::kIndex, index, size);
  return false;
}

}  // namespace tc
