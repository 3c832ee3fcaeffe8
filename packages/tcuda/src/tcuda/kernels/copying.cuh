// Copying between tensors that are fastest along different dimensions.
#pragma once

#include "common.cuh"

namespace tc {

// A block of 32 by 8 threads moves one tile of 32 by 32, so that reads and writes are both in runs.
template <class Out, class In>
__global__ void transpose(Out* target, const In* source, const __grid_constant__ Layout<2> batch,
                          int64_t rows, int64_t columns, int64_t target_row_step,
                          int64_t source_column_step) {
  __shared__ In tile[kWarp][kWarp + 1];
  const uint32_t across = (columns + kWarp - 1) / kWarp, down = (rows + kWarp - 1) / kWarp;
  const auto offsets = offsets_of(batch, blockIdx.x / across / down);
  const int64_t row = int64_t(blockIdx.x / across % down) * kWarp,
                column = int64_t(blockIdx.x % across) * kWarp;
  const int x = threadIdx.x;
#pragma unroll
  for (int step = 0; step < kWarp; step += 8) {
    const int y = threadIdx.y + step;
    if (row + x < rows && column + y < columns)
      tile[y][x] = source[offsets[1] + (column + y) * source_column_step + row + x];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < kWarp; step += 8) {
    const int y = threadIdx.y + step;
    if (row + y < rows && column + x < columns)
      target[offsets[0] + (row + y) * target_row_step + column + x] = to<Out>(tile[x][y]);
  }
}

}  // namespace tc
