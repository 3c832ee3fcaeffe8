// The inner loops of copies that gain from wide registers.
#pragma once

#include "cpu/isa.h"
#include "tensor/dtype.h"

namespace tc::cpu {

using CastLoop = void (*)(void* to, const void* from, int64_t count);

// The loop between two contiguous runs of different real dtypes. There is one when either side is
// float32, between int64 and all but the halves, and from float64 to bool; else this gives null.
TC_DECLARE_PER_ISA(CastLoop find_cast_loop(Dtype to, Dtype from);)

// to[j][i] = from[i][j] for elements of 4 or 8 bytes, with pitches in bytes. `rows` and `columns`
// are those of `from`, and between kSmallestTransposeTile and kTransposeTile.
inline constexpr int64_t kSmallestTransposeTile = 16;
inline constexpr int64_t kTransposeTile = 128;
TC_DECLARE_PER_ISA(void transpose_tile(char* to, int64_t to_pitch, const char* from,
                                       int64_t from_pitch, int64_t rows, int64_t columns,
                                       int64_t itemsize, char* buffer);)

// The bytes that `buffer` needs. Its rows are padded, so that they spread over the cache's sets.
inline constexpr int64_t kTransposeBufferBytes = kTransposeTile * (kTransposeTile * 8 + 64);

}  // namespace tc::cpu
