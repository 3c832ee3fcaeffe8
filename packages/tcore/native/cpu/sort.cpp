// sort and topk.
#include "cpu/copy.h"
#include "cpu/line_slabs.h"
#include "cpu/lines.h"
#include "cpu/radix.h"
#include "cpu/scratch.h"
#include "generated/reductions.h"

namespace tc::cpu {
namespace {

constexpr int64_t kMostInserted = 64;

// The first place from `i` whose value may sort before `bound`. Any NaN passes this quick test.
template <class T>
int64_t next_candidate(const T* in, int64_t i, int64_t length, int64_t step, T bound,
                       bool descending) {
  if (descending) {
    while (i < length && in[i * step] <= bound) ++i;
  } else {
    while (i < length && in[i * step] >= bound) ++i;
  }
  return i;
}

// The first `k` of a line in sorted order. Only what beats the last of the best k so far is looked
// at. With a small k it is inserted at once; otherwise it waits for the next sort of a full buffer.
template <class T, class Index>
void select_line(const T* in, int64_t length, int64_t step, int64_t k, bool descending, T* values,
                 int64_t* indices) {
  using Key = KeyOf<T>;
  using Keyed = Item<Key, Index>;
  const int64_t capacity = k <= kMostInserted ? k : 2 * k < length ? 2 * k : length;
  const Scratch<Keyed> buffers(2 * capacity);
  Keyed *items = buffers.data(), *spare = items + capacity;
  const Key reverse = descending ? ~Key{0} : 0;
  const auto item = [=](int64_t i) { return Keyed{key_of<Key>(in[i * step]) ^ reverse, Index(i)}; };
  for (int64_t i = 0; i < capacity; ++i) items[i] = item(i);
  sort_items(items, spare, capacity);
  int64_t count = k;
  for (int64_t i = capacity; i < length; ++i) {
    i = next_candidate(in, i, length, step, in[items[k - 1].index * step], descending);
    if (i == length || item(i).key >= items[k - 1].key) continue;
    if (capacity == k) {
      insert(items, k - 1, item(i));
      continue;
    }
    items[count++] = item(i);
    if (count == capacity) sort_items(items, spare, std::exchange(count, k));
  }
  if (count > k) sort_items(items, spare, count);
  for (int64_t i = 0; i < k; ++i) {
    values[i * step] = in[items[i].index * step];
    indices[i * step] = items[i].index;
  }
}

void select_first(const Tensor& input, int64_t dim, bool descending, const Tensor& values,
                  const Tensor& indices) {
  if (values.numel() == 0) return;
  const auto again = [&](const Tensor& x, const Tensor& v, const Tensor& i) {
    select_first(x, dim, descending, v, i);
  };
  const shapes::Lines lines(input.shape(), dim);
  const int64_t k = shapes::Lines(values.shape(), dim).length;
  const Dtype dtype = keyed_dtype(input.dtype(), lines.length);
  if (split_lines(input, dtype, dim, values, indices, again)) return;
  const Tensor source = contiguous(input, dtype);
  const Staged sorted(values, dtype), order(indices, Dtype::Int64);
  with_type<kKeyedDtypes>(dtype, [&]<class T>() {
    const auto select =
        lines.length > INT32_MAX ? select_line<T, KeyOf<T>> : select_line<T, uint32_t>;
    for_each_strip(lines, 16, 1 << 12, [&](int64_t outer, int64_t first, int64_t width) {
      for (int64_t inner = first; inner < first + width; ++inner) {
        const int64_t at = outer * k * lines.inner + inner;
        select(source.data<T>() + outer * lines.length * lines.inner + inner, lines.length,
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
