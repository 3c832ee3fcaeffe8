// Elements as unsigned keys of the same order, and the radix sort of those.
#pragma once

#include <utility>

#include "tensor/dtype.h"

namespace tc::cpu {

constexpr DtypeSet kKeyedDtypes = kFullFloats | set_of(Dtype::Int32) | set_of(Dtype::Int64);

// The one of those in which to order lines of a length. A key is wide enough to count them.
inline Dtype keyed_dtype(Dtype dtype, int64_t length) {
  const bool is_wide = itemsize(dtype) == 8 || dtype == Dtype::UInt32 || length > INT32_MAX;
  return is_floating(dtype) ? (is_wide ? Dtype::Float64 : Dtype::Float32)
                            : (is_wide ? Dtype::Int64 : Dtype::Int32);
}

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

#pragma pack(push, 4)
template <class Key, class Index>
struct Item {
  Key key;
  Index index;
};
#pragma pack(pop)

// Both zeros share a key, and every NaN has the largest.
template <class Key, class T>
Key key_of(T value) {
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Key>(value) ^ kSign;
  } else {
    const Key bits = __builtin_bit_cast(Key, value + T(0));
    const Key flips =
        static_cast<Key>(static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1));
    return (bits ^ (flips | kSign)) | -Key(value != value);
  }
}

// Puts an item after the `count` sorted ones, then moves it back to its place.
template <class Keyed>
void insert(Keyed* items, int64_t count, Keyed item) {
  for (; count > 0 && item.key < items[count - 1].key; --count) items[count] = items[count - 1];
  items[count] = item;
}

// Sorts stably, a byte at a time from the lowest. It may exchange the two buffers.
template <class Keyed>
void sort_items(Keyed*& items, Keyed*& spare, int64_t count) {
  using Key = decltype(Keyed::key);
  constexpr int kDigits = sizeof(Key);
  if (count <= 10 * kDigits) {
    for (int64_t i = 1; i < count; ++i) insert(items, i, items[i]);
    return;
  }
  Key places[kDigits][256] = {};
  for (int64_t i = 0; i < count; ++i) {
    const Key key = items[i].key;
#pragma GCC unroll 8
    for (int d = 0; d < kDigits; ++d) ++places[d][key >> 8 * d & 255];
  }
  for (int d = 0; d < kDigits; ++d) {
    Key* const place = places[d];
    const Keyed* const from = items;
    Keyed* const to = spare;
    if (place[from[0].key >> 8 * d & 255] == Key(count)) continue;
    for (Key bucket = 0, start = 0; bucket < 256; ++bucket)
      start += std::exchange(place[bucket], start);
    for (int64_t i = 0; i < count; ++i) {
      const Keyed item = from[i];
      to[place[item.key >> 8 * d & 255]++] = item;
    }
    std::swap(items, spare);
  }
}

}  // namespace tc::cpu
