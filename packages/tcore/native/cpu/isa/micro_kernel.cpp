#include "cpu/isa/micro_kernel.h"

#include "cpu/isa/bfloat16_pairs.h"

namespace tc::cpu::TC_ISA {
namespace {

template <class T, int Rows, int Vectors>
using Sums = Vec<T>[Rows][Vectors];

enum class Reading { strided, tables, pairs };

template <Reading How, class T>
TC_INLINE Vec<T> multiply_add(T factor, Vec<T> row, Vec<T> sum) {
#ifdef TC_BFLOAT16_PAIRS
  if constexpr (How == Reading::pairs) {
    // Its intrinsic would need the whole file to be compiled for processors that have it.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(_mm512_set1_ps(factor)), "v"(row));
    return sum;
  }
#endif
  return fma(broadcast(factor), row, sum);
}

template <Reading How, class T, int Rows, int Vectors>
TC_INLINE void accumulate(const Block<T>& block, const T* const* a_rows, const T* b,
                          Sums<T, Rows, Vectors>& sums) {
  const T* a[Rows];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) {
    a[i] = a_rows[i];
#pragma GCC unroll 8
    for (int j = 0; j < Vectors; ++j) sums[i][j] = Vec<T>{};
  }
  const int64_t a_step = block.a_depth_stride, b_step = block.b_depth_stride;
  const int64_t* offsets = block.a_depth_offsets;
  int64_t at = 0;
#pragma GCC unroll 2
  for (int64_t left = block.depth; left > 0; --left) {
    if constexpr (How == Reading::tables) at = *offsets++;
    Vec<T> row[Vectors];
#pragma GCC unroll 8
    for (int j = 0; j < Vectors; ++j) row[j] = load(b + j * kLanes<T>);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      const T factor = a[i][at];
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) sums[i][j] = multiply_add<How>(factor, row[j], sums[i][j]);
    }
    b += b_step;
    if constexpr (How != Reading::tables) at += a_step;
  }
}

// Writes the tile of c that starts at (row, column). The steps and their order are those of
// whole_tile, and so are the bits.
template <class T>
__attribute__((noinline)) void finish_edge(const Block<T>& block, const Vec<T>* sums, int vectors,
                                           int64_t row, int64_t rows, int64_t column) {
  const Vec<T> alpha = broadcast(block.alpha), beta = broadcast(block.beta);
  const bool adds = block.beta != 0;
  for (int j = 0; j < vectors; ++j, column += kLanes<T>) {
    const int64_t count = smaller(block.columns - column, kLanes<T>);
    Vec<T> bias = -Vec<T>{};
    if (block.column_bias) bias = load_partial(block.column_bias + column, count);
    T* c = block.c + row * block.c_row_stride + column;
    for (int64_t i = 0; i < rows; ++i, c += block.c_row_stride) {
      Vec<T> value = fma(sums[i * vectors + j], alpha, bias);
      if (block.row_bias) value += block.row_bias[row + i];
      if (count == kLanes<T>) {
        store(c, adds ? fma(load(c), beta, value) : value);
      } else {
        store_partial(c, adds ? fma(load_partial(c, count), beta, value) : value, count);
      }
    }
  }
}

template <Reading How, class T, int Rows, int Vectors>
void edge_tile(const Block<T>& block, const T* const* a_rows, const T* b, int64_t row, int64_t rows,
               int64_t column) {
  Sums<T, Rows, Vectors> sums;
  accumulate<How, T>(block, a_rows, b, sums);
  // A copy, because taking the address of `sums` would keep them out of registers.
  Vec<T> spilled[Rows * Vectors];
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) spilled[i] = sums[i / Vectors][i % Vectors];
  finish_edge(block, spilled, Vectors, row, rows, column);
}

template <Reading How, class T, int Vectors = kPanelVectors>
TC_INLINE void any_edge_tile(const Block<T>& block, const T* const* a_rows, const T* b, int64_t row,
                             int64_t rows, int64_t column) {
  if constexpr (Vectors > 1) {
    if (block.columns - column <= (Vectors - 1) * kLanes<T>) {
      return any_edge_tile<How, T, Vectors - 1>(block, a_rows, b, row, rows, column);
    }
  }
  const auto tile =
      rows <= 4 ? edge_tile<How, T, 4, Vectors> : edge_tile<How, T, kTileRows, Vectors>;
  tile(block, a_rows, b, row, rows, column);
}

template <Reading How, class T>
__attribute__((noinline)) void whole_tile(const Block<T>& block, const T* const* a_rows, const T* b,
                                          int64_t row, int64_t column) {
  constexpr int kCount = kTileRows * kPanelVectors;
  Sums<T, kTileRows, kPanelVectors> sums;
  const int64_t stride = block.c_row_stride;
  T* const c = block.c + row * stride + column;
  accumulate<How, T>(block, a_rows, b, sums);

  const auto update = [&](auto change) __attribute__((always_inline)) {
#pragma GCC unroll 32
    for (int n = 0; n < kCount; ++n) {
      const int i = n / kPanelVectors, j = n % kPanelVectors;
      change(sums[i][j], i, j * kLanes<T>);
    }
  };
  if (const T* bias = block.column_bias) {
    const Vec<T> alpha = broadcast(block.alpha);
    update([&](Vec<T>& sum, int, int j) { sum = fma(sum, alpha, load(bias + column + j)); });
  } else if (block.alpha != 1) {
    const Vec<T> alpha = broadcast(block.alpha);
    update([&](Vec<T>& sum, int, int) { sum *= alpha; });
  }
  if (const T* bias = block.row_bias) {
    update([&](Vec<T>& sum, int i, int) { sum += bias[row + i]; });
  }
  if (block.beta != 0) {
    const Vec<T> beta = broadcast(block.beta);
    update([&](Vec<T>& sum, int i, int j) { sum = fma(load(c + i * stride + j), beta, sum); });
  }
  update([&](Vec<T>& sum, int i, int j) { store(c + i * stride + j, sum); });
}

// A few rows of a stay in the level 1 cache while the panels of b stream past them.
template <Reading How, class T>
void multiply_rows(const Block<T>& block) {
  for (int64_t row = 0, rows; row < block.rows; row += rows) {
    // Fewer than four rows cannot hide the latency of a multiply-add, so 7 and 8 split as 4 + rest.
    const int64_t left = block.rows - row;
    rows = left <= kTileRows ? left : left <= 8 ? 4 : kTileRows;
    const T* a_rows[kTileRows];
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      const int64_t source = row + smaller(i, rows - 1);
      a_rows[i] = block.a + (How == Reading::tables ? block.a_row_offsets[source]
                                                    : source * block.a_row_stride);
    }
    const T* b = block.b;
    for (int64_t column = 0; column < block.columns; column += kPanel<T>) {
      if (rows == kTileRows && column + kPanel<T> <= block.columns) {
        whole_tile<How>(block, a_rows, b, row, column);
      } else {
        any_edge_tile<How>(block, a_rows, b, row, rows, column);
      }
      b += block.b_panel_stride;
    }
  }
}

}  // namespace

template <class T>
void multiply_block(const Block<T>& block) {
  block.a_row_offsets ? multiply_rows<Reading::tables>(block)
                      : multiply_rows<Reading::strided>(block);
}

#ifdef TC_BFLOAT16_PAIRS
void multiply_pairs(const Block<float>& block) { multiply_rows<Reading::pairs>(block); }
#endif

template void multiply_block(const Block<float>&);
template void multiply_block(const Block<double>&);

}  // namespace tc::cpu::TC_ISA
