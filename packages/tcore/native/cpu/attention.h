// Attention on raw memory, a tile of scores at a time.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// A matrix for each batch and head. The elements of a row are adjacent.
template <class T>
struct Heads {
  T* data = nullptr;
  int64_t batch_stride = 0, head_stride = 0, row_stride = 0;
};

// No size is zero but, perhaps, `width`.
template <class T>
struct Attention {
  int64_t batches, heads, group;  // `group` consecutive heads share their keys and values
  int64_t queries, keys, width, value_width;
  T scale;
  bool is_causal;
  Heads<T> query, key, value, output = {};
  Heads<T> statistics =
      {};  // for each query, its largest score and its sum of exp(score - largest)
  // At most one kind of mask, with a column for each key.
  Heads<uint8_t> visible = {};
  Heads<T> bias = {};
  // Dropout, if any: the weights that stay, and their factor.
  Heads<uint8_t> kept = {};
  T kept_scale = 1;
};

template <class T>
struct AttentionGradients {
  Heads<T> output, query, key, value;
};

TC_DECLARE_PER_ISA(template <class T> void attend(const Attention<T>&); template <class T>
                   void attend_backward(const Attention<T>&, const AttentionGradients<T>&);)

}  // namespace tc::cpu
