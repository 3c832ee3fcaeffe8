// Products of bfloat16 by the instruction that multiplies two pairs into each float32 lane.
//
// Two neighbours along k make one 32-bit word, which is packed and read as if it were a float. The
// instruction takes numbers below 2^-126 for zero.
#pragma once

#include "cpu/gemm.h"
#include "cpu/isa/micro_kernel.h"

#if defined(__AVX512BW__) && TC_VECTOR_BYTES == 64
#define TC_BFLOAT16_PAIRS

namespace tc::cpu::TC_ISA {

bool multiplies_pairs(const Gemm<float>& product);

// As pack_rows and pack_panels, with `depth` elements in each line and half as many words.
void pack_pair_rows(const GemmInput& a, int64_t rows, int64_t depth, float* to, int64_t to_stride);
void pack_pair_panels(const GemmInput& b, int64_t depth, int64_t columns, float* to);

// As multiply_block, for a and b that hold such words. Its depth counts words.
void multiply_pairs(const Block<float>& block);

}  // namespace tc::cpu::TC_ISA

#endif
