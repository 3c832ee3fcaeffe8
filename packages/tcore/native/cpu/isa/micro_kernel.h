// The register-tile product that carries every matrix product and convolution.
#pragma once

#include <cstdint>

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {

// A tile is kTileRows rows by one panel of columns: 12 or 24 accumulators.
inline constexpr int kTileRows = 6;
inline constexpr int kPanelVectors = kVectorRegisters / 8;

template <class T>
inline constexpr int kPanel = kPanelVectors * kLanes<T>;

// The most that a block should take of k, so that a tile's rows of a stay in the level 1 cache.
// It is also the longest run of additions into one sum, with which the rounding error grows.
inline constexpr int64_t kBlockDepth = 256;

constexpr int64_t ceil_div(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }
constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

// The size of the fewest equal pieces of `total` that are multiples of `unit` and about `limit` at
// most, so that no small remainder is left over.
constexpr int64_t even_piece(int64_t total, int64_t limit, int64_t unit = 1) {
  return total <= limit ? round_up(total, unit)
                        : round_up(ceil_div(total, ceil_div(total, limit)), unit);
}

// A stride for rows of `count` elements that is an odd multiple of 16, so that they fall on
// different sets of the cache.
constexpr int64_t spread_stride(int64_t count) { return round_up(count, 16) | 16; }

// c = alpha * a b + beta * c + biases, as in Gemm, for operands that fit in the cache.
//
// a is read one element at a time, so it needs no packing:
//   a[i, p] is a[i * a_row_stride + p * a_depth_stride],
//   or, with tables, a[a_row_offsets[i] + a_depth_offsets[p]], which makes an image its own im2col.
// b is read in whole vectors, so each row must be readable up to a multiple of kLanes columns:
//   b[p, j] is b[j / kPanel * b_panel_stride + p * b_depth_stride + j % kPanel].
template <class T>
struct Block {
  int64_t rows = 0, columns = 0, depth = 0;
  const T* a = nullptr;
  int64_t a_row_stride = 0, a_depth_stride = 1;
  const int64_t* a_row_offsets = nullptr;
  const int64_t* a_depth_offsets = nullptr;
  const T* b = nullptr;
  int64_t b_depth_stride = kPanel<T>, b_panel_stride = 0;
  T* c = nullptr;
  int64_t c_row_stride = 0;
  T alpha = 1, beta = 0;
  const T* row_bias = nullptr;
  const T* column_bias = nullptr;
};

// Each element is summed in the order of p, wherever it lies in the block, so the way that rows and
// columns are shared among threads never changes a result.
template <class T>
void multiply_block(const Block<T>& block);

}  // namespace tc::cpu::TC_ISA
