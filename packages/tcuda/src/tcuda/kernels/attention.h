// What the attention kernels are given.
#pragma once

#include "arguments.h"

namespace tc {

// A matrix for each batch and head. Strides are in elements.
struct Heads {
  void* data = nullptr;
  int64_t batch_stride = 0, head_stride = 0, row_stride = 0, column_stride = 0;
  bool packed = false;  // whether each row is whole and aligned packs of 16 bytes
};

struct Attention {
  enum MaskKind : int32_t { kVisible, kBias, kWideBias };  // bool, T or Wide<T>

  int64_t batches, heads, group;  // `group` consecutive heads share their keys and values
  int64_t queries, keys, width, value_width;
  Number scale, kept_scale;
  bool is_causal;
  MaskKind mask_kind;
  Heads query, key, value, output;
  Heads statistics;  // for each query, its largest score and its sum of exp(score - largest)
  Heads mask, kept;  // either may be null
};

struct AttentionGradients {
  Heads output, query, key, value;
  void* overlaps;  // for each query, the dot product of its output with that output's gradient
};

// Blocks that share some queries take `keys` keys each. For each query and part they write the
// unnormalised output and then the two statistics.
struct KeyParts {
  int64_t count, keys;
  float* partials;
};

// Rows [first_row, first_row + rows) of the matrices from `first_matrix` on. A matrix has the
// queries of all the heads of one group.
struct QueryBlock {
  int64_t first_matrix, matrices, first_row, rows;
};

// A block of a fused kernel owns this many queries or keys, 16 for each warp.
constexpr int kOwnedRows = 64, kAttentionThreads = 128;

}  // namespace tc
