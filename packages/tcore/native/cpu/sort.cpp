// sort and topk. Elements become unsigned keys of the same order, which a radix sort handles.
#include <utility>

#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/scratch.h"
#include "generated/reductions.h"

namespace tc::cpu {
namespace {

template <class Key>
struct Item {
  Key key, index;
};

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

template <class Key>
void insertion_sort(Item<Key>* items, int64_t count) {
  for (int64_t i = 1; i < count; ++i) {
    const Item<Key> item = items[i];
    int64_t j = i;
    for (; j > 0 && item.key < items[j - 1].key; --j) items[j] = items[j - 1];
    items[j] = item;
  }
}

// Sorts stably, a byte at a time from the lowest. It may exchange the two buffers.
template <class Key>
void sort_items(Item<Key>*& items, Item<Key>*& spare, int64_t count) {
  constexpr int kDigits = sizeof(Key);
  if (count <= 10 * kDigits) return insertion_sort(items, count);
  Key places[kDigits][256] = {};
  for (int64_t i = 0; i < count; ++i) {
    const Key key = items[i].key;
#pragma GCC unroll 8
    for (int d = 0; d < kDigits; ++d) ++places[d][key >> 8 * d & 255];
  }
  for (int d = 0; d < kDigits; ++d) {
    Key* const place = places[d];
    const Item<Key>* const from = items;
    Item<Key>* const to = spare;
    if (place[from[0].key >> 8 * d & 255] == Key(count)) continue;
    for (Key bucket = 0, start = 0; bucket < 256; ++bucket)
      start += std::exchange(place[bucket], start);
    for (int64_t i = 0; i < count; ++i) {
      const Item<Key> item = from[i];
      to[place[item.key >> 8 * d & 255]++] = item;
    }
    std::swap(items, spare);
  }
}

// The first `k` of a line in sorted order. Candidates collect in a buffer; whenever it is full, it
// is sorted and cut to k, and only what beats the last of those is admitted afterwards.
template <class T>
void select_line(const T* in, int64_t length, int64_t step, int64_t k, bool descending, T* values,
                 int64_t* indices) {
  using Key = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const int64_t capacity = 2 * k + 32 < length ? 2 * k + 32 : length;
  const Scratch<Item<Key>> buffers(2 * capacity);
  Item<Key>*items = buffers.data(), *spare = items + capacity;
  const Key reverse = descending ? ~Key{0} : 0;
  int64_t next = 0;
  for (; next < capacity; ++next) items[next] = {key_of<Key>(in[next * step]) ^ reverse, Key(next)};
  sort_items(items, spare, capacity);
  while (next < length) {
    const Key worst = items[k - 1].key;
    int64_t count = k;
    for (; next < length && count < capacity; ++next) {
      const Key key = key_of<Key>(in[next * step]) ^ reverse;
      if (key < worst) [[unlikely]] {
        items[count++] = {key, Key(next)};
      }
    }
    sort_items(items, spare, count);
  }
  for (int64_t i = 0; i < k; ++i) {
    values[i * step] = in[items[i].index * step];
    indices[i * step] = items[i].index;
  }
}

void select_first(const Tensor& input, int64_t dim, bool descending, const Tensor& values,
                  const Tensor& indices) {
  if (values.numel() == 0) return;
  const shapes::Lines lines(input.shape(), dim);
  const int64_t k = shapes::Lines(values.shape(), dim).length;
  // An item's index is as wide as its key.
  const bool is_wide = input.itemsize() == 8 || lines.length > INT32_MAX;
  const Dtype dtype = is_floating(input.dtype()) ? (is_wide ? Dtype::Float64 : Dtype::Float32)
                                                 : (is_wide ? Dtype::Int64 : Dtype::Int32);
  const Tensor source = contiguous(input, dtype);
  const Staged sorted(values, dtype), order(indices, Dtype::Int64);
  with_type<kFullFloats | set_of(Dtype::Int32) | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    for_each_strip(lines, 16, 1 << 12, [&](int64_t outer, int64_t first, int64_t width) {
      for (int64_t inner = first; inner < first + width; ++inner) {
        const int64_t at = outer * k * lines.inner + inner;
        select_line(source.data<T>() + outer * lines.length * lines.inner + inner, lines.length,
                    lines.inner, k, descending, sorted.data<T>() + at, order.data<int64_t>() + at);
      }
    });
  });
  sorted.commit();
  order.commit();
}

}  // namespace

void sort(const Tensor& input, int64_t dim, bool descending, const Tensor& values,
          const Tensor& indices) {
  select_first(input, dim, descending, values, indices);
}

// sorted=False permits any order, and the sorted one costs nothing more.
void topk(const Tensor& input, int64_t, int64_t dim, bool largest, bool, const Tensor& values,
          const Tensor& indices) {
  select_first(input, dim, largest, values, indices);
}

}  // namespace tc::cpu
