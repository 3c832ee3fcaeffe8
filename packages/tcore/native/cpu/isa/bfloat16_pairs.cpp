#include "cpu/isa/bfloat16_pairs.h"

#include "cpu/determinism.h"

#ifdef TC_BFLOAT16_PAIRS

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t L = kLanes<float>;
using Words = Vec<float>;

// A line is a row of a or a column of b.
struct Lines {
  const uint16_t* data;
  int64_t count, depth, line_stride, depth_stride;

  // L words of one line whose elements are contiguous, with zeros past its end.
  TC_INLINE Words along(int64_t line, int64_t word) const {
    if (line >= count) return Words{};
    const __mmask32 mask = (uint64_t{1} << smaller(depth - 2 * word, 2 * L)) - 1;
    return (Words)_mm512_maskz_loadu_epi16(mask, data + line * line_stride + 2 * word);
  }

  // One word of each of L lines that lie side by side.
  TC_INLINE Words across(int64_t line, int64_t word) const {
    const __mmask16 mask = (1 << smaller(count - line, L)) - 1;
    const auto element = [&](int64_t p) {
      if (p >= depth) return Vec<uint32_t>{};
      const __m256i halves = _mm256_maskz_loadu_epi16(mask, data + line + p * depth_stride);
      return (Vec<uint32_t>)_mm512_maskz_cvtepu16_epi32(0xffff, halves);
    };
    return (Words)(element(2 * word) | element(2 * word + 1) << 16);
  }
};

// Calls put(line, word, vector) for each vector of words of a line or, if ByWord, each vector of
// lines at a word.
template <bool ByWord, class Put>
TC_INLINE void for_each_vector(const Lines lines, const Put& put) {
  const int64_t words = ceil_div(lines.depth, 2);
  const bool contiguous = lines.depth_stride == 1;
  if (!ByWord && contiguous) {
    for (int64_t line = 0; line < lines.count; ++line) {
      for (int64_t word = 0; word < words; word += L) put(line, word, lines.along(line, word));
    }
    return;
  }
  if (ByWord && !contiguous) {
    for (int64_t word = 0; word < words; ++word) {
      for (int64_t line = 0; line < lines.count; line += L) {
        put(line, word, lines.across(line, word));
      }
    }
    return;
  }
  for (int64_t line = 0; line < lines.count; line += L) {
    for (int64_t word = 0; word < words; word += L) {
      Words square[L];
#pragma GCC unroll 16
      for (int n = 0; n < L; ++n) {
        square[n] = ByWord ? lines.along(line + n, word) : lines.across(line, word + n);
      }
      transpose(square);
      const int64_t left = ByWord ? words - word : lines.count - line;
#pragma GCC unroll 16
      for (int n = 0; n < L; ++n) {
        if (n < left) put(ByWord ? line : line + n, ByWord ? word + n : word, square[n]);
      }
    }
  }
}

bool is_pairable(const GemmInput& x) {
  return x.encoding == Encoding::bfloat16 && (x.row_stride == 1 || x.column_stride == 1);
}

}  // namespace

bool multiplies_pairs(const Gemm<float>& p) {
  // Only AMD's processors have been measured to gain by the instruction. A thin product, which
  // does not use it, adds in another order.
  static const bool gains = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  return gains && is_pairable(p.a) && is_pairable(p.b) && !batch_invariant();
}

void pack_pair_rows(const GemmInput& a, int64_t rows, int64_t depth, float* to, int64_t to_stride) {
  const auto* data = static_cast<const uint16_t*>(a.data);
  for_each_vector<false>(
      {data, rows, depth, a.row_stride, a.column_stride},
      [=](int64_t row, int64_t word, Words words) { store(to + row * to_stride + word, words); });
}

void pack_pair_panels(const GemmInput& b, int64_t depth, int64_t columns, float* to) {
  constexpr int64_t kWidth = kPanel<float>;
  const auto* data = static_cast<const uint16_t*>(b.data);
  const int64_t panel_stride = ceil_div(depth, 2) * kWidth;
  for_each_vector<true>({data, columns, depth, b.column_stride, b.row_stride},
                        [=](uint64_t column, int64_t word, Words words) {
                          float* panel = to + column / kWidth * panel_stride;
                          store(panel + word * kWidth + column % kWidth, words);
                        });
}

}  // namespace tc::cpu::TC_ISA

#endif
