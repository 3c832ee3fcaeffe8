// Joining contiguous tensors, several in one launch.
#pragma once

#include "common.cuh"
#include "joining.h"

namespace tc {

template <class Word>
void join_words(void* result, const Columns& input, int64_t rows, int64_t row_words) {
  const int64_t width = input.width.size, count = rows * width;
  for (const int64_t i : each(count)) {
    const int64_t row = count <= 0x7fffffff ? quotient(i, input.width) : i / width;
    static_cast<Word*>(result)[row * row_words + input.start + i - row * width] =
        static_cast<const Word*>(input.data)[i];
  }
}

// Blocks along y take an input each.
__global__ void join(void* result, const __grid_constant__ Joined joined, int64_t rows,
                     int64_t row_words, int64_t word_bytes) {
  const Columns& input = joined.inputs[blockIdx.y];
  switch (word_bytes) {
    case 1:
      return join_words<uint8_t>(result, input, rows, row_words);
    case 2:
      return join_words<int16_t>(result, input, rows, row_words);
    case 4:
      return join_words<int32_t>(result, input, rows, row_words);
    case 8:
      return join_words<int64_t>(result, input, rows, row_words);
    default:
      return join_words<Pack<int64_t, 2>>(result, input, rows, row_words);
  }
}

}  // namespace tc
