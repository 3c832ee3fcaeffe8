// Vec<T>: one register of T, for the files in cpu/isa/.
//
// It is the compiler's own vector type, so arithmetic, comparisons, shifts, v[i] and scalar
// operands (v * 2.0f) work as written, and Vec<T>{} is zero. A comparison gives a Mask: signed
// integers of the same width, all ones where true. T cannot be deduced from Vec<T>, so generic code
// takes the vector type V and asks for Lane<V>.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

// Emulated widths pass vectors that are wider than any register, but never across a library's edge.
#pragma GCC diagnostic ignored "-Wpsabi"

#define TC_INLINE inline __attribute__((always_inline))

namespace tc::cpu::TC_ISA {

inline constexpr int kVectorBytes = TC_VECTOR_BYTES;

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kVectorRegisters = 32;
#else
inline constexpr int kVectorRegisters = 16;
#endif

template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
  typedef T unaligned __attribute__((vector_size(N * sizeof(T)), aligned(1), may_alias));
};

// N lanes of T, whatever the register's width: the other side of a widening or narrowing.
template <class T, int N>
using VecN = typename VectorOf<T, N>::type;

template <class T>
using Vec = VecN<T, kLanes<T>>;

template <class V>
concept Vector = !std::is_class_v<V> && !std::is_pointer_v<V> && requires(V v) { v[0]; };

template <Vector V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <Vector V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(Lane<V>);

template <Vector V>
using Mask = decltype(std::declval<V>() < std::declval<V>());

// ---- Construction and conversion

template <class T>
TC_INLINE Vec<T> broadcast(T value) {
  return value - Vec<T>{};  // Subtracting zero keeps -0.0, and costs no instruction.
}

// 0, 1, 2, ...
template <class T>
TC_INLINE Vec<T> lane_indices() {
  return []<int... I>(std::integer_sequence<int, I...>) {
    return Vec<T>{static_cast<T>(I)...};
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

// True in the first `count` lanes; `count` may be negative or exceed the number of lanes.
template <class T>
TC_INLINE Mask<Vec<T>> first_lanes(int64_t count) {
  using Index = Lane<Mask<Vec<T>>>;
  const Index limit = static_cast<Index>(count < 0 ? 0 : count > 64 ? 64 : count);
  return lane_indices<Index>() < limit;
}

// The same bits, as lanes of To.
template <class To, Vector V>
TC_INLINE VecN<To, sizeof(V) / sizeof(To)> bit_cast(V v) {
  return (VecN<To, sizeof(V) / sizeof(To)>)v;
}

// static_cast<To> of each lane.
template <class To, Vector V>
TC_INLINE VecN<To, kLanesOf<V>> convert(V v) {
  return __builtin_convertvector(v, VecN<To, kLanesOf<V>>);
}

// ---- Memory. No address needs to be aligned.

template <int N, class T>
TC_INLINE VecN<T, N> load_lanes(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T, N>::unaligned*>(from);
}

template <class T>
TC_INLINE Vec<T> load(const T* from) {
  return load_lanes<kLanes<T>>(from);
}

template <class T, Vector V>
TC_INLINE void store(T* to, V v) {
  static_assert(std::is_same_v<T, Lane<V>>);
  *reinterpret_cast<typename VectorOf<T, kLanesOf<V>>::unaligned*>(to) = v;
}

// Reads only the first `count` elements (0 to kLanes); the other lanes are zero.
template <class T>
TC_INLINE Vec<T> load_partial(const T* from, int64_t count) {
#if defined(__AVX512F__) && TC_VECTOR_BYTES == 64
  if constexpr (sizeof(T) == 4) return (Vec<T>)_mm512_maskz_loadu_ps((1u << count) - 1, from);
  if constexpr (sizeof(T) == 8) return (Vec<T>)_mm512_maskz_loadu_pd((1u << count) - 1, from);
#elif defined(__AVX2__) && TC_VECTOR_BYTES == 32
  if constexpr (sizeof(T) >= 4) {
    return (Vec<T>)_mm256_maskload_ps(reinterpret_cast<const float*>(from),
                                      (__m256i)first_lanes<T>(count));
  }
#endif
  Vec<T> v{};
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<T>; ++i) {
    if (i < count) v[i] = from[i];
  }
  return v;
}

// As above, with `fill` in the other lanes.
template <class T>
TC_INLINE Vec<T> load_partial(const T* from, int64_t count, std::type_identity_t<T> fill) {
  return first_lanes<T>(count) ? load_partial(from, count) : broadcast(fill);
}

// Writes only the first `count` elements (0 to kLanes).
template <class T>
TC_INLINE void store_partial(T* to, Vec<T> v, int64_t count) {
#if defined(__AVX512F__) && TC_VECTOR_BYTES == 64
  if constexpr (sizeof(T) == 4) return _mm512_mask_storeu_ps(to, (1u << count) - 1, (__m512)v);
  if constexpr (sizeof(T) == 8) return _mm512_mask_storeu_pd(to, (1u << count) - 1, (__m512d)v);
#endif
  // One store per bit of `count`: AVX2's masked store is microcoded on AMD.
  T lanes[kLanes<T>];
  store(lanes, v);
  int done = 0;
#pragma GCC unroll 8
  for (int piece = kLanes<T>; piece > 0; piece /= 2) {
    if (count & piece) {
      __builtin_memcpy(to + done, lanes + done, piece * sizeof(T));
      done += piece;
    }
  }
}

// ---- Lane by lane

template <Vector V>
TC_INLINE V select(Mask<V> mask, V if_true, V if_false) {
  return mask ? if_true : if_false;
}

// a * b + c, rounded once where the processor can.
template <Vector V>
TC_INLINE V fma(V a, V b, V c) {
  [[maybe_unused]] constexpr bool is_float = std::is_same_v<V, Vec<float>>;
  [[maybe_unused]] constexpr bool is_double = std::is_same_v<V, Vec<double>>;
#if defined(__AVX512F__) && TC_VECTOR_BYTES == 64
  if constexpr (is_float) return _mm512_fmadd_ps(a, b, c);
  if constexpr (is_double) return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__) && TC_VECTOR_BYTES == 32
  if constexpr (is_float) return _mm256_fmadd_ps(a, b, c);
  if constexpr (is_double) return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__) && TC_VECTOR_BYTES == 16
  if constexpr (is_float) return (V)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
  if constexpr (is_double) return (V)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
#endif
  return a * b + c;
}

// min and max give `b` where either is NaN: max(limit, x) keeps a NaN in x.
template <Vector V>
TC_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <Vector V>
TC_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

template <Vector V>
TC_INLINE V abs(V v) {
  if constexpr (std::is_floating_point_v<Lane<V>>) {
    return (V)((Mask<V>)v & ~(Mask<V>)(-V{}));
  } else {
    return v < 0 ? -v : v;
  }
}

template <Vector V>
TC_INLINE V sqrt(V v) {
  [[maybe_unused]] constexpr bool is_float = std::is_same_v<V, Vec<float>>;
  [[maybe_unused]] constexpr bool is_double = std::is_same_v<V, Vec<double>>;
#if defined(__AVX512F__) && TC_VECTOR_BYTES == 64
  // The unmasked forms trip GCC 12's -Wuninitialized.
  if constexpr (is_float) return _mm512_maskz_sqrt_ps(0xffff, v);
  if constexpr (is_double) return _mm512_maskz_sqrt_pd(0xff, v);
#elif defined(__AVX2__) && TC_VECTOR_BYTES == 32
  if constexpr (is_float) return _mm256_sqrt_ps(v);
  if constexpr (is_double) return _mm256_sqrt_pd(v);
#elif defined(__SSE2__) && TC_VECTOR_BYTES == 16
  if constexpr (is_float) return _mm_sqrt_ps(v);
  if constexpr (is_double) return _mm_sqrt_pd(v);
#elif defined(__aarch64__) && TC_VECTOR_BYTES == 16
  if constexpr (is_float) return (V)vsqrtq_f32((float32x4_t)v);
  if constexpr (is_double) return (V)vsqrtq_f64((float64x2_t)v);
#endif
  for (int i = 0; i < kLanesOf<V>; ++i) v[i] = static_cast<Lane<V>>(__builtin_sqrt(v[i]));
  return v;
}

// ---- Across lanes

// Lane i of the result is lane Pick{}(i) of a and b laid end to end.
template <int N, class Pick, Vector V>
TC_INLINE VecN<Lane<V>, N> shuffle(V a, V b, Pick) {
  return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    return __builtin_shufflevector(a, b, Pick{}(I)...);
  }(std::make_integer_sequence<int, N>{});
}

// Folds the lanes pairwise; `combine` takes two vectors of any one width.
template <Vector V, class Combine>
TC_INLINE Lane<V> reduce_lanes(V v, Combine combine) {
  constexpr int half = kLanesOf<V> / 2;
  if constexpr (half == 1) {
    return combine(v, __builtin_shufflevector(v, v, 1, 0))[0];
  } else {
    return reduce_lanes(combine(shuffle<half>(v, v, [](int i) { return i; }),
                                shuffle<half>(v, v, [](int i) { return i + half; })),
                        combine);
  }
}

template <Vector V>
TC_INLINE Lane<V> reduce_sum(V v) {
  return reduce_lanes(v, [](auto a, auto b) { return a + b; });
}

// Like min and max, these may drop a NaN; test any(v != v) where that matters.
template <Vector V>
TC_INLINE Lane<V> reduce_max(V v) {
  return reduce_lanes(v, [](auto a, auto b) { return max(a, b); });
}

template <Vector V>
TC_INLINE Lane<V> reduce_min(V v) {
  return reduce_lanes(v, [](auto a, auto b) { return min(a, b); });
}

template <Vector M>
TC_INLINE bool any(M mask) {
#if defined(__AVX2__)
  if constexpr (sizeof(M) == 32) return _mm256_movemask_epi8((__m256i)mask) != 0;
#endif
  return reduce_lanes(bit_cast<int64_t>(mask), [](auto a, auto b) { return a | b; }) != 0;
}

template <Vector M>
TC_INLINE bool all(M mask) {
  return !any(~mask);
}

// One round of a transpose: rows i and i + Step exchange blocks of Step lanes.
template <int Step, Vector V, int N>
TC_INLINE void exchange_blocks(V (&rows)[N]) {
#pragma GCC unroll 64
  for (int i = 0; i < N; ++i) {
    if (i & Step) continue;
    const V a = rows[i], b = rows[i + Step];
    rows[i] = shuffle<N>(a, b, [](int j) { return j & Step ? N + j - Step : j; });
    rows[i + Step] = shuffle<N>(a, b, [](int j) { return j & Step ? N + j : j + Step; });
  }
  if constexpr (2 * Step < N) exchange_blocks<2 * Step>(rows);
}

// Transposes a square block held in registers.
template <Vector V, int N>
TC_INLINE void transpose(V (&rows)[N]) {
  static_assert(N == kLanesOf<V>);
  if constexpr (sizeof(Lane<V>) == 4 && N >= 4) {
    // Within each group of four lanes, use the patterns that are one instruction everywhere.
    constexpr auto zip_low = [](int j) { return (j & ~3) + (j & 3) / 2 + (j & 1) * N; };
    constexpr auto zip_high = [](int j) { return (j & ~3) + (j & 3) / 2 + (j & 1) * N + 2; };
    constexpr auto pairs_low = [](int j) { return j & 2 ? N + j - 2 : j; };
    constexpr auto pairs_high = [](int j) { return j & 2 ? N + j : j + 2; };
#pragma GCC unroll 4
    for (int i = 0; i < N; i += 4) {
      const V a = shuffle<N>(rows[i], rows[i + 1], zip_low);
      const V b = shuffle<N>(rows[i], rows[i + 1], zip_high);
      const V c = shuffle<N>(rows[i + 2], rows[i + 3], zip_low);
      const V d = shuffle<N>(rows[i + 2], rows[i + 3], zip_high);
      rows[i] = shuffle<N>(a, c, pairs_low);
      rows[i + 1] = shuffle<N>(a, c, pairs_high);
      rows[i + 2] = shuffle<N>(b, d, pairs_low);
      rows[i + 3] = shuffle<N>(b, d, pairs_high);
    }
    if constexpr (N > 4) exchange_blocks<4>(rows);
  } else {
    exchange_blocks<1>(rows);
  }
}

// to[j * to_stride + i] = from[i * from_stride + j], for i and j below kLanes<T>.
template <class T>
TC_INLINE void transpose_block(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  Vec<T> rows[kLanes<T>];
#pragma GCC unroll 64
  for (int i = 0; i < kLanes<T>; ++i) rows[i] = load(from + i * from_stride);
  transpose(rows);
#pragma GCC unroll 64
  for (int i = 0; i < kLanes<T>; ++i) store(to + i * to_stride, rows[i]);
}

}  // namespace tc::cpu::TC_ISA
