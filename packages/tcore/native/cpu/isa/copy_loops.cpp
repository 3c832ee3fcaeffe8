#include "cpu/isa/copy_loops.h"

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {
namespace {

#if defined(__F16C__) && defined(__AVX2__)
// Rounds 16 floats at a time in 16-bit lanes, at half the cost of the compiler's loop, and returns
// how many it has done. The upper half goes up by one when (lower | upper & 1) > 0x8000.
int64_t round_until_nan(BFloat16* to, const float* from, int64_t count) {
  const __m256i split = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const __m256 x = _mm256_loadu_ps(from + i), y = _mm256_loadu_ps(from + i + 8);
    if (_mm256_movemask_ps(_mm256_cmp_ps(x, y, _CMP_UNORD_Q))) break;
    const __m256i a = _mm256_shuffle_epi8(_mm256_castps_si256(x), split);
    const __m256i b = _mm256_shuffle_epi8(_mm256_castps_si256(y), split);
    const __m256i lower = _mm256_unpacklo_epi64(a, b), upper = _mm256_unpackhi_epi64(a, b);
    const __m256i sticky = lower | (upper & _mm256_set1_epi16(1));
    const __m256i carry =
        _mm256_srli_epi16(_mm256_avg_epu16(sticky, _mm256_set1_epi16(0x7ffe)), 15);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_permute4x64_epi64(_mm256_add_epi16(upper, carry), 0xd8));
  }
  return i;
}
#endif

template <class To, class From>
[[gnu::flatten]] void cast_loop(void* target, const void* source, int64_t count) {
  // A bool is read as a byte, since memory from elsewhere may hold any value in it.
  using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  To* __restrict to = static_cast<To*>(target);
  const Stored* __restrict from = static_cast<const Stored*>(source);
  int64_t i = 0;
#if defined(__F16C__) && defined(__AVX2__)
  if constexpr (std::is_same_v<To, float> && std::is_same_v<From, Half>) {
    for (; i + 8 <= count; i += 8) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(halves));
    }
  } else if constexpr (std::is_same_v<To, Half> && std::is_same_v<From, float>) {
    for (; i + 8 <= count; i += 8) {
      const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), halves);
    }
  } else if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, float>) {
    i = round_until_nan(to, from, count);
  }
#endif
  for (; i < count; ++i) {
    if constexpr (std::is_same_v<From, bool>) {
      to[i] = tc::convert<To>((from[i] + 255) >> 8);  // `!= 0` would not vectorise
    } else if constexpr (std::is_same_v<To, BFloat16>) {
      to[i].bits = tc::convert<To>(from[i]).bits;  // a whole struct would not vectorise
    } else if constexpr (std::is_same_v<From, BFloat16>) {
      to[i] = tc::convert<To>(from[i].operator float());
    } else {
      to[i] = tc::convert<To>(from[i]);
    }
  }
}

template <class Hub, class Other>
CastLoop loop_with(bool to_hub) {
  if constexpr (kIsComplex<Other> || std::is_same_v<Hub, Other>) {
    return nullptr;
  } else if constexpr (std::is_integral_v<Hub> && kIsHalf<Other>) {
    return nullptr;  // faster through float32
  } else {
    return to_hub ? cast_loop<Hub, Other> : cast_loop<Other, Hub>;
  }
}

template <class Hub>
CastLoop loop_with(Dtype other, bool to_hub) {
  switch (other) {
#define TC_CASE(name, type) \
  case Dtype::name:         \
    return loop_with<Hub, type>(to_hub);
    TC_EACH_DTYPE(TC_CASE)
#undef TC_CASE
    default:
      return nullptr;
  }
}

// Goes through a buffer so that each side is touched in long runs. With a pitch that is a power of
// two, the rows of one block would otherwise evict each other.
template <class T>
void transpose_through(char* to, int64_t to_pitch, const char* source, int64_t from_pitch,
                       int64_t rows, int64_t columns, char* buffer) {
  constexpr int64_t kPitch = kTransposeTile + 64 / sizeof(T), kBlock = kLanes<T>;
  const T* const from = reinterpret_cast<const T*>(source);
  T* const staged = reinterpret_cast<T*>(buffer);
  const int64_t stride = from_pitch / sizeof(T);
  // The last block of each axis steps back to overlap the one before it.
  for (int64_t row = 0; row < rows; row += kBlock) {
    const int64_t i = row + kBlock <= rows ? row : rows - kBlock;
    for (int64_t column = 0; column < columns; column += kBlock) {
      const int64_t j = column + kBlock <= columns ? column : columns - kBlock;
      transpose_block(from + i * stride + j, stride, staged + j * kPitch + i, kPitch);
    }
  }
  for (int64_t j = 0; j < columns; ++j) {
    __builtin_memcpy(to + j * to_pitch, staged + j * kPitch, rows * sizeof(T));
  }
}

}  // namespace

CastLoop find_cast_loop(Dtype to, Dtype from) {
  if (to == Dtype::Float32) return loop_with<float>(from, true);
  if (from == Dtype::Float32) return loop_with<float>(to, false);
  if (to == Dtype::Int64) return loop_with<int64_t>(from, true);
  if (from == Dtype::Int64) return loop_with<int64_t>(to, false);
  if (to != Dtype::Bool) return nullptr;
  if (from == Dtype::Float64) return cast_loop<bool, double>;
  if (from == Dtype::Int32) return cast_loop<bool, int32_t>;
  return itemsize(from) == 1 ? cast_loop<uint8_t, bool> : nullptr;  // any byte to 0 or 1
}

void transpose_tile(char* to, int64_t to_pitch, const char* from, int64_t from_pitch, int64_t rows,
                    int64_t columns, int64_t itemsize, char* buffer) {
  const auto run = itemsize == 4 ? transpose_through<float> : transpose_through<double>;
  run(to, to_pitch, from, from_pitch, rows, columns, buffer);
}

}  // namespace tc::cpu::TC_ISA
