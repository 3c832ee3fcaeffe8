// What every attention kernel does to a score: find it, mask it and drop it.
#pragma once

#include "attention.h"
#include "threads.cuh"

namespace tc {

struct Head {
  int64_t batch, index;
};

template <class T>
T* element(const Heads& heads, Head head, int64_t row, int64_t column = 0) {
  return static_cast<T*>(heads.data) + head.batch * heads.batch_stride +
         head.index * heads.head_stride + row * heads.row_stride + column * heads.column_stride;
}

// What the mask adds to a score.
template <class T>
Wide<T> bias_of(const Attention& a, Head head, int64_t query, int64_t key) {
  if (a.mask_kind == Attention::kVisible)
    return *element<uint8_t>(a.mask, head, query, key) ? 0 : lowest<Wide<T>>();
  if (!kIsHalf<T> || a.mask_kind == Attention::kWideBias)
    return *element<Wide<T>>(a.mask, head, query, key);
  return widen(*element<T>(a.mask, head, query, key));
}

template <class V>
V dropout_factor(const Attention& a, Head head, int64_t query, int64_t key) {
  return *element<uint8_t>(a.kept, head, query, key) ? to<V>(a.kept_scale) : 0;
}

// A query that has seen only -inf must get weights of 0, not exp(-inf + inf).
template <class V>
V shift_for(V largest) {
  return largest == lowest<V>() ? 0 : largest;
}

template <class V>
V reciprocal_or_zero(V sum) {
  return sum == 0 ? 0 : 1 / sum;
}

template <class V>
void write_statistics(const Attention& a, Head head, int64_t query, V largest, V sum) {
  *element<V>(a.statistics, head, query, 0) = shift_for(largest);
  *element<V>(a.statistics, head, query, 1) = sum;
}

}  // namespace tc
