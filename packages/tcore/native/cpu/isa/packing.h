// Copies that put operands into the layout and type that the micro-kernel reads.
#pragma once

#include "cpu/gemm.h"
#include "cpu/isa/micro_kernel.h"

namespace tc::cpu::TC_ISA {

enum class Float16Bits : uint16_t {};
enum class BFloat16Bits : uint16_t {};

// Calls `use` with the input's data as a pointer to its stored type.
template <class T, class Use>
TC_INLINE void with_stored_type(const GemmInput& input, const Use& use) {
  if constexpr (std::is_same_v<T, float>) {
    if (input.encoding == Encoding::float16)
      return use(static_cast<const Float16Bits*>(input.data));
    if (input.encoding == Encoding::bfloat16) {
      return use(static_cast<const BFloat16Bits*>(input.data));
    }
  }
  use(static_cast<const T*>(input.data));
}

// kLanes<T> stored elements, as T.
template <class T, class Stored>
TC_INLINE Vec<T> load_as(const Stored* from) {
  if constexpr (std::is_same_v<Stored, T>) {
    return load(from);
  } else {
    const auto halves = load_lanes<kLanes<float>>(reinterpret_cast<const uint16_t*>(from));
#if defined(__AVX512F__) && TC_VECTOR_BYTES == 64
    if constexpr (std::is_same_v<Stored, Float16Bits>) {
      return _mm512_maskz_cvtph_ps(0xffff, (__m256i)halves);
    }
    const auto bits = (Vec<uint32_t>)_mm512_maskz_cvtepu16_epi32(0xffff, (__m256i)halves);
#elif defined(__F16C__) && TC_VECTOR_BYTES == 32
    if constexpr (std::is_same_v<Stored, Float16Bits>) return _mm256_cvtph_ps((__m128i)halves);
    const auto bits = (Vec<uint32_t>)_mm256_cvtepu16_epi32((__m128i)halves);
#else
    const Vec<uint32_t> bits = convert<uint32_t>(halves);
#endif
    if constexpr (std::is_same_v<Stored, BFloat16Bits>) return bit_cast<float>(bits << 16);
    // Scaling by 2^112 moves the exponent's bias from 15 to 127, and normalises subnormals.
    const Vec<uint32_t> magnitude = bits & 0x7fff;
    const auto scaled = bit_cast<uint32_t>(bit_cast<float>(magnitude << 13) * 0x1p112f);
    return bit_cast<float>((magnitude >= 0x7c00 ? scaled | 0x7f800000 : scaled) | (bits & 0x8000)
                                                                                      << 16);
  }
}

// `count` elements (up to kLanes) that lie `stride` apart, then zeros.
template <class T, class Stored>
TC_INLINE Vec<T> gather_as(const Stored* from, int64_t stride, int64_t count) {
  if (stride == 1) {
    if (count == kLanes<T>) return load_as<T>(from);
    if constexpr (std::is_same_v<Stored, T>) return load_partial(from, count);
  }
  Stored lanes[kLanes<T>] = {};
  for (int64_t i = 0; i < count; ++i) lanes[i] = from[i * stride];
  return load_as<T>(lanes);
}

// The part of `input` that starts at this element.
template <class T>
TC_INLINE GemmInput advanced(GemmInput input, int64_t row, int64_t column, int64_t batch = 0) {
  const int64_t size = input.encoding == Encoding::native ? sizeof(T) : 2;
  input.data =
      static_cast<const char*>(input.data) +
      size * (row * input.row_stride + column * input.column_stride + batch * input.batch_stride);
  return input;
}

TC_INLINE GemmInput transposed(GemmInput input) {
  return {input.data, input.column_stride, input.row_stride, input.batch_stride, input.encoding};
}

// to[i * to_stride + j] = from[i, j], with each row filled with zeros to a multiple of kLanes.
template <class T>
void pack_rows(const GemmInput& from, int64_t rows, int64_t columns, T* to, int64_t to_stride);

// The same, but cut into panels of kPanel columns, each `rows` * kPanel long: Block's b.
template <class T>
void pack_panels(const GemmInput& from, int64_t rows, int64_t columns, T* to);

// to[j * to_stride + i] = from[i * from_stride + j], and writes nothing else. The rows of `from`
// must be readable up to a multiple of kLanes, as pack_rows leaves them.
template <class T>
void unpack_transposed(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
                       int64_t to_stride);

// to[i * to_stride + j] = from[i * from_stride + j], rounded to the nearest half.
void round_rows(const float* from, int64_t from_stride, int64_t rows, int64_t columns, uint16_t* to,
                int64_t to_stride, Encoding encoding);

}  // namespace tc::cpu::TC_ISA
