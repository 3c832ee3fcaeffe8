// Products on tensor cores, by one warp, of 16 rows with a tile in shared memory.
//
// A result is held as fragments of 16 by 8. With g = lane / 4 and t = lane % 4, a lane has their
// elements (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1). Halves are summed in float32. A
// float32 is split into two TF32 numbers, and three products of those keep about 21 of its bits.
//
// Each instruction has a portable form that spells out which lane holds what.
#pragma once

#include "threads.cuh"

namespace tc {

template <int Columns>
using Fragments = Array<Array<float, 4>, Columns / 8>;

inline int lane_index() { return threadIdx.x % kWarp; }
inline int fragment_row(int item) { return lane_index() / 4 + item / 2 * 8; }
inline int fragment_column(int fragment, int item) {
  return fragment * 8 + lane_index() % 4 * 2 + item % 2;
}

// The elements in 16 bytes. A tile's rows are padded by as many, so that eight use every bank.
template <class T>
constexpr int kChunk = 16 / sizeof(T);

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts to copy 16 bytes to shared memory, or zeros if they are not `present`.
inline void start_copy(void* to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(present ? 16 : 0)
               : "memory");
}

inline void await_own_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

template <bool Transposed>
Array<unsigned, 4> load_squares(const void* row) {
  Array<unsigned, 4> w;
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
  return w;
}

#define TC_MMA(shape, type)                                                           \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type                \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

template <class T>
void tensor_core(Array<float, 4>& c, const Array<unsigned, 4>& a, unsigned b0, unsigned b1) {
  if constexpr (std::is_same_v<T, float>) {
    TC_MMA("m16n8k8", "tf32");
  } else if constexpr (std::is_same_v<T, Half>) {
    TC_MMA("m16n8k16", "f16");
  } else {
    TC_MMA("m16n8k16", "bf16");
  }
}

template <class T>
unsigned pair_of(float low, float high) {
  unsigned word;
  if constexpr (std::is_same_v<T, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
  return word;
}

#else

inline void start_copy(void* to, const void* from, bool present) {
  store_pack(static_cast<unsigned*>(to),
             present ? load_pack<4>(static_cast<const unsigned*>(from)) : Pack<unsigned, 4>{});
}

inline void await_own_copies() {}

// What each lane of the warp gave.
template <class V>
const V* of_each_lane(const V& value) {
  __shared__ V values[kThreads];
  __syncwarp();
  values[threadIdx.x] = value;
  __syncwarp();
  return values + threadIdx.x / kWarp * kWarp;
}

// Lane 8i + r names row r of square i, which is 8 by 8 numbers of 16 bits. A lane gets the
// elements (g, 2t) and (g, 2t + 1) of each square, or of its transpose.
template <bool Transposed>
__noinline__ Array<unsigned, 4> load_squares(const void* row) {
  const auto* rows = of_each_lane(static_cast<const Pack<uint16_t, 8>*>(row));
  const int g = lane_index() / 4, t = lane_index() % 4;
  Array<unsigned, 4> words;
  for (int i = 0; i < 4; ++i, rows += 8) {
    const auto at = [&](int k) -> unsigned { return Transposed ? (*rows[k])[g] : (*rows[g])[k]; };
    words[i] = at(2 * t) | at(2 * t + 1) << 16;
  }
  return words;
}

// c += a b', where a is 16 rows and b is 8 rows, of 8 words each. A lane has the words (g, t),
// (g + 8, t), (g, t + 4) and (g + 8, t + 4) of a, and (g, t) and (g, t + 4) of b.
template <class T>
__noinline__ void tensor_core(Array<float, 4>& c, const Array<unsigned, 4>& a, unsigned b0,
                              unsigned b1) {
  constexpr int kParts = 4 / sizeof(T);
  using Parts = Array<T, kParts>;
  const unsigned words[6] = {a[0], a[1], a[2], a[3], b0, b1};
  Array<Array<float, kParts>, 6> own;
  for (int i = 0; i < 6; ++i) {
    const unsigned word = kParts == 1 ? words[i] & 0xffffe000 : words[i];
    const Parts parts = __builtin_bit_cast(Parts, word);
    for (int k = 0; k < kParts; ++k) own[i][k] = widen(parts[k]);
  }
  const auto* const lanes = of_each_lane(own);
  for (int item = 0; item < 4; ++item) {
    const auto *const x = lanes + lane_index() / 4 * 4, *const y =
                                                            lanes + fragment_column(0, item) * 4;
    for (int t = 0; t < 4; ++t) {
      for (int k = 0; k < kParts; ++k)
        c[item] += x[t][item / 2][k] * y[t][4][k] + x[t][item / 2 + 2][k] * y[t][5][k];
    }
  }
}

template <class T>
unsigned pair_of(float low, float high) {
  return to<T>(low).bits | unsigned(to<T>(high).bits) << 16;
}

#endif

// Once this returns, the block's copies have arrived and all its threads are done with older tiles.
inline void await_copies() {
  await_own_copies();
  __syncthreads();
}

// Four words of an operand. A tensor core reads the top 19 bits of a float32.
template <class T>
struct Words {
  Array<unsigned, 4> high, low;

  Words(const Array<unsigned, 4>& words) : high(words) {
    if constexpr (std::is_same_v<T, float>) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        high[i] = (words[i] + 0x1000) & 0xffffe000;
        low[i] = __builtin_bit_cast(
            unsigned, __builtin_bit_cast(float, words[i]) - __builtin_bit_cast(float, high[i]));
      }
    }
  }
};

// Adds to two neighbouring fragments. Each takes two words of b.
template <class T>
void multiply_pair(Array<float, 4>* c, const Words<T>& a, const Words<T>& b) {
  const auto term = [c](const Array<unsigned, 4>& x, const Array<unsigned, 4>& y) {
    tensor_core<T>(c[0], x, y[0], y[1]);
    tensor_core<T>(c[1], x, y[2], y[3]);
  };
  if constexpr (std::is_same_v<T, float>) term(a.low, b.high), term(a.high, b.low);
  term(a.high, b.high);
}

// a b', for 16 rows of a and Rows of b.
template <int Rows, int Width, class T>
__forceinline__ Fragments<Rows> dot_rows(const T* a, const T* b) {
  constexpr int kPitch = Width + kChunk<T>;
  const int lane = lane_index();
  a += lane % 16 * kPitch + lane / 16 * kChunk<T>;
  b += (lane % 8 + lane / 16 * 8) * kPitch + lane / 8 % 2 * kChunk<T>;
  Fragments<Rows> result{};
#pragma unroll
  for (int k = 0; k < Width; k += 2 * kChunk<T>) {
    const Words<T> left = load_squares<false>(a + k);
#pragma unroll
    for (int n = 0; n < Rows; n += 16)
      multiply_pair<T>(&result[n / 8], left, load_squares<false>(b + n * kPitch + k));
  }
  return result;
}

// totals += weights b, for Rows of b.
template <int Rows, int Width, class T>
__forceinline__ void add_weighted_rows(Fragments<Width>& totals, const Fragments<Rows>& weights,
                                       const T* b) {
  constexpr int kPitch = Width + kChunk<T>;
  const int lane = lane_index();
  if constexpr (std::is_same_v<T, float>) {
    // Words t and t + 4 stand for rows 2t and 2t + 1 of b, whose weights this lane already has.
    const auto bits = [](float x) { return __builtin_bit_cast(unsigned, x); };
    b += lane % 4 * 2 * kPitch + lane / 4;
#pragma unroll
    for (int first = 0; first < Width; first += 32) {
      // A tensor core rounds its sums towards zero, so the long sum is kept outside it.
      Fragments<32> part{};
#pragma unroll
      for (int k = 0; k < Rows; k += 8) {
        const Array<float, 4>& w = weights[k / 8];
        const Words<T> left = Array<unsigned, 4>{bits(w[0]), bits(w[2]), bits(w[1]), bits(w[3])};
#pragma unroll
        for (int n = 0; n < 32; n += 16) {
          const float* const x = b + k * kPitch + first + n;
          const Array<unsigned, 4> right{bits(x[0]), bits(x[kPitch]), bits(x[8]),
                                         bits(x[kPitch + 8])};
          multiply_pair<T>(&part[n / 8], left, right);
        }
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) totals[first / 8 + i / 4][i % 4] += part[i / 4][i % 4];
    }
  } else {
    b += lane % 16 * kPitch + lane / 16 * 8;
#pragma unroll
    for (int k = 0; k < Rows; k += 16) {
      const Array<float, 4>&v = weights[k / 8], &w = weights[k / 8 + 1];
      const Array<unsigned, 4> left{pair_of<T>(v[0], v[1]), pair_of<T>(v[2], v[3]),
                                    pair_of<T>(w[0], w[1]), pair_of<T>(w[2], w[3])};
#pragma unroll
      for (int n = 0; n < Width; n += 16)
        multiply_pair<T>(&totals[n / 8], left, load_squares<true>(b + k * kPitch + n));
    }
  }
}

// Calls visit(fragment, item) for each of a lane's elements.
template <int Columns, class Visit>
__forceinline__ void each_item(Visit visit) {
#pragma unroll
  for (int i = 0; i < Columns / 2; ++i) visit(i / 4, i % 4);
}

}  // namespace tc
