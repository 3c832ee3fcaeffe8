// CUDA's built-in variables and functions, for kernels that are compiled for the host.
#pragma once

#include "machine.h"

static SimulatedMachine* simulated;

#define __global__
#define __device__ __attribute__((visibility("default")))
#define __shared__ static  // blocks run one after another
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx (simulated->thread)
#define blockIdx (simulated->block)
#define blockDim (simulated->block_size)
#define gridDim (simulated->grid_size)

inline void* simulated_shared_memory() { return simulated->shared_memory; }

// ---- Barriers and warps

inline void __syncthreads() { simulated->barrier(0); }
inline int __syncthreads_count(int predicate) { return simulated->barrier(predicate); }
inline int __syncthreads_or(int predicate) { return simulated->barrier(predicate) > 0; }
inline void __threadfence() {}
inline void __syncwarp(unsigned mask = ~0u) { simulated->exchange(mask, 0); }

inline int simulated_lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  unsigned long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const int source = simulated_lane() / width * width + (lane & (width - 1));
  __builtin_memcpy(&value, simulated->exchange(mask, bits) + source, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
  return __shfl_sync(mask, value, simulated_lane() ^ flipped, width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int distance, int width = 32) {
  const int lane = simulated_lane() % width;
  return __shfl_sync(mask, value, lane < distance ? lane : lane - distance, width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance, int width = 32) {
  const int lane = simulated_lane() % width;
  return __shfl_sync(mask, value, lane + distance < width ? lane + distance : lane, width);
}

inline unsigned __match_any_sync(unsigned mask, unsigned long value) {
  const unsigned long* const values = simulated->exchange(mask, value);
  unsigned same = 0;
  for (int lane = 0; lane < 32; ++lane) same |= unsigned(values[lane] == value) << lane;
  return same & mask;
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  const unsigned same = __match_any_sync(mask, predicate != 0);
  return predicate ? same : mask & ~same;
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return !__any_sync(mask, !predicate); }

// ---- Atomics, which need nothing more, since threads switch only where they wait

template <class T, class U>
T atomicExch(T* target, U value) {
  const T old = *target;
  *target = value;
  return old;
}
// clang-format off
template <class T, class U> T atomicAdd(T* p, U v) { return atomicExch(p, *p + v); }
template <class T, class U> T atomicOr(T* p, U v) { return atomicExch(p, *p | v); }
template <class T, class U> T atomicMax(T* p, U v) { return atomicExch(p, *p < T(v) ? T(v) : *p); }
template <class T, class U> T atomicMin(T* p, U v) { return atomicExch(p, T(v) < *p ? T(v) : *p); }
template <class T> T atomicCAS(T* p, T expected, T v) { return atomicExch(p, *p == expected ? v : *p); }
// clang-format on

// ---- Arithmetic

inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long>(a) * b >> 32; }
inline unsigned long __umul64hi(unsigned long a, unsigned long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline float __expf(float x) { return __builtin_expf(x); }
inline float __logf(float x) { return __builtin_logf(x); }
inline float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
inline double rsqrt(double x) { return 1 / __builtin_sqrt(x); }

extern "C" {
double sqrt(double), exp(double), expm1(double), log(double), log1p(double), sin(double),
    cos(double), tan(double), acos(double), erfc(double), floor(double), ceil(double),
    trunc(double), rint(double), fabs(double), tgamma(double), lgamma(double), j0(double),
    j1(double), y0(double), y1(double);
double pow(double, double), fmod(double, double), copysign(double, double),
    fma(double, double, double);
}
inline bool isnan(double x) { return x != x; }
inline bool isfinite(double x) { return __builtin_isfinite(x); }

// By bisection, which is slow but plainly right.
inline double normcdfinv(double p) {
  if (!(p > 0 && p < 1))
    return p == 0 ? -__builtin_inf() : p == 1 ? __builtin_inf() : __builtin_nan("");
  if (p >= 0.5) return p == 0.5 ? 0 : -normcdfinv(1 - p);
  double low = -40, high = 0;
  for (int step = 0; step < 70; ++step) {
    const double middle = (low + high) / 2;
    (__builtin_erfc(middle * -0.7071067811865476) / 2 < p ? low : high) = middle;
  }
  return low;
}
inline double erfinv(double y) {
  const double size = __builtin_fabs(y);
  if (size < 1e-5) return 0.886226925452758 * y * (1 + 0.2617993877991494 * y * y);
  return __builtin_copysign(normcdfinv((1 - size) / 2) * 0.7071067811865476, y);
}
inline float normcdfinvf(float p) { return normcdfinv(p); }
inline float erfinvf(float y) { return erfinv(y); }

// ---- The entry of a module

template <auto Kernel, class = decltype(Kernel)>
struct SimulatedEntry;

template <auto Kernel, class... Arguments>
struct SimulatedEntry<Kernel, void (*)(Arguments...)> {
  template <int... I>
  static void call(void** arguments) {
    Kernel(*static_cast<Arguments*>(arguments[I])...);
  }
  template <int Left, int... I>
  static constexpr auto entry() {
    if constexpr (Left == 0) {
      return call<I...>;
    } else {
      return entry<Left - 1, Left - 1, I...>();
    }
  }

  static constexpr unsigned long kSizes[] = {sizeof(Arguments)..., 0};
  static constexpr SimulatedKernel kDescription{&simulated, entry<sizeof...(Arguments)>(),
                                                sizeof...(Arguments), kSizes};
};
