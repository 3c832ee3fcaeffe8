// Picking one element of each line by its rank or its frequency.
#include "generated/order_statistics.h"

#include <algorithm>
#include <bit>

#include "cpu/copy.h"
#include "cpu/line_slabs.h"
#include "cpu/lines.h"
#include "cpu/radix.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

constexpr int64_t kFewKeys = 12, kLongLine = 1 << 16;

template <class T>
struct Line {
  T operator[](int64_t i) const { return data[i * step]; }
  KeyOf<T> key(int64_t i) const { return key_of<KeyOf<T>>((*this)[i]); }
  template <class Body>
  void each(const Body& body) const {
    for (int64_t i = 0; i < length; ++i) body((*this)[i], i);
  }

  const T* data;
  int64_t length, step;
};

// The position of the element that a stable sort would put at `rank`. Each pass keeps the keys
// that share one more leading byte with it, so the time is linear for any input.
template <class T>
int64_t position_of_rank(Line<T> line, int64_t rank) {
  using Key = KeyOf<T>;
  const Scratch<Key> buffer(line.length);
  Key* const keys = buffer.data();
  int64_t count = line.length;
  for (int64_t i = 0; i < count; ++i) keys[i] = line.key(i);
  for (int shift = 8 * sizeof(Key) - 8; shift >= 0 && count > kFewKeys; shift -= 8) {
    Key sizes[256] = {}, digit = 0;
    for (int64_t i = 0; i < count; ++i) ++sizes[keys[i] >> shift & 255];
    while (Key(rank) >= sizes[digit]) rank -= sizes[digit++];
    int64_t kept = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Key key = keys[kept] = keys[i];
      kept += (key >> shift & 255) == digit;
    }
    count = kept;
  }
  // What is left is few keys, or equal ones. The wanted key is the largest with no more than
  // `rank` below it, and the rank becomes that among its equals.
  Key wanted = keys[0];
  if (count <= kFewKeys) {
    int64_t most_below = -1;
    for (int64_t i = 0; i < count; ++i) {
      int64_t below = 0;
      for (int64_t j = 0; j < count; ++j) below += keys[j] < keys[i];
      if (below <= rank && below > most_below) most_below = below, wanted = keys[i];
    }
    rank -= most_below;
  }
  int64_t i = 0;
  while (i + 1 < line.length && (line.key(i) != wanted || rank-- > 0)) ++i;
  return i;
}

// One line that is too long to copy. It is read again for each pass.
template <class T>
struct LongLine {
  // Calls body(value, position) in order.
  template <class Body>
  void each(const Body& body) const {
    for_each_block(tensor, kDtypeOf<T>, [&](const Tensor& block, int64_t first) {
      const T* const values = block.data<T>();
      for (int64_t i = 0, count = block.numel(); i < count; ++i) body(values[i], first + i);
    });
  }

  const Tensor& tensor;
  int64_t length;
};

// Each pass narrows the range of keys to one of its buckets.
template <class T>
int64_t position_of_rank(LongLine<T> line, int64_t rank) {
  using Key = KeyOf<T>;
  constexpr int kBits = 11;
  Key low = ~Key{0}, high = 0;
  line.each([&](T value, int64_t) {
    low = std::min(low, key_of<Key>(value)), high = std::max(high, key_of<Key>(value));
  });
  for (Key span = high - low; span > 0;) {
    const int shift = std::max(int(std::bit_width(span)) - kBits, 0);
    int64_t sizes[1 << kBits] = {};
    line.each([&sizes, low, span, shift](T value, int64_t) {
      if (const Key above = key_of<Key>(value) - low; above <= span) ++sizes[above >> shift];
    });
    Key bucket = 0;
    while (bucket < span >> shift && rank >= sizes[bucket]) rank -= sizes[bucket++];
    low += bucket << shift;
    span = std::min<Key>(span - (bucket << shift), (Key{1} << shift) - 1);
  }
  int64_t position = 0;
  line.each([&, low](T value, int64_t i) {
    if (key_of<Key>(value) == low && rank-- == 0) position = i;
  });
  return position;
}

template <class AnyLine>
int64_t position_of_median(AnyLine line, bool skips_nan) {
  int64_t nans = 0;
  line.each([&](auto value, int64_t) { nans += value != value; });
  const int64_t numbers = line.length - nans;
  const bool is_nan = skips_nan ? numbers == 0 : nans > 0;
  return position_of_rank(line, is_nan ? numbers : (numbers - 1) / 2);
}

// The last position of the smallest of the commonest values. No NaN equals another.
template <class T>
int64_t position_of_mode(Line<T> line) {
  using Key = KeyOf<T>;
  struct Keyed {
    Key key;
  };
  const Scratch<Keyed> buffers(2 * line.length);
  Keyed *items = buffers.data(), *spare = items + line.length;
  for (int64_t i = 0; i < line.length; ++i) items[i] = {line.key(i)};
  sort_items(items, spare, line.length);
  int64_t best = 0;
  for (int64_t i = 1, run = 1, longest = 1; i < line.length; ++i) {
    if (std::is_floating_point_v<T> && items[i].key == ~Key{0}) break;
    run = items[i].key == items[i - 1].key ? run + 1 : 1;
    if (run > longest) longest = run, best = i;
  }
  if (std::is_floating_point_v<T> && items[best].key == ~Key{0}) return 0;
  int64_t position = line.length - 1;
  while (position > 0 && line.key(position) != items[best].key) --position;
  return position;
}

template <class Find>
void pick(const Tensor& input, int64_t dim, const Tensor& values, const Tensor& indices,
          const Find& find) {
  const auto again = [&](const Tensor& x, const Tensor& v, const Tensor& i) {
    pick(x, dim, v, i, find);
  };
  const shapes::Lines lines(input.shape(), dim);
  const Dtype dtype = keyed_dtype(input.dtype(), lines.length);
  if (split_lines(input, dtype, dim, values, indices, again)) return;
  const Tensor source = contiguous(input, dtype);
  const Staged picked(values, dtype), where(indices, Dtype::Int64);
  with_type<kKeyedDtypes>(dtype, [&]<class T>() {
    for_each_strip(lines, 16, 1 << 13, [&](int64_t outer, int64_t first, int64_t width) {
      for (int64_t inner = first; inner < first + width; ++inner) {
        const Line<T> line{source.data<T>() + outer * lines.length * lines.inner + inner,
                           lines.length, lines.inner};
        const int64_t at = outer * lines.inner + inner, position = find(line);
        picked.data<T>()[at] = line[position];
        where.data<int64_t>()[at] = position;
      }
    });
  });
  picked.commit();
  where.commit();
}

// As `pick`, for a `find` that also takes a LongLine.
template <class Find>
void pick_by_rank(const Tensor& input, int64_t dim, const Tensor& values, const Tensor& indices,
                  const Find& find) {
  if (values.numel() != 1 || input.numel() < kLongLine)
    return pick(input, dim, values, indices, find);
  const int64_t position = with_type<kKeyedDtypes>(keyed_dtype(input.dtype(), 0), [&]<class T>() {
    return find(LongLine<T>{input, input.numel()});
  });
  copy(values, input.view({}, {}, input.offset() + position * input.stride(dim)));
  fill(indices, position);
}

void pick_median(const Tensor& input, int64_t dim, bool skips_nan, const Tensor& values,
                 const Tensor& indices) {
  pick_by_rank(input, dim, values, indices,
               [=](auto line) { return position_of_median(line, skips_nan); });
}

}  // namespace

void kthvalue(const Tensor& input, int64_t k, int64_t dim, bool, const Tensor& values,
              const Tensor& indices) {
  pick_by_rank(input, dim, values, indices,
               [=](auto line) { return position_of_rank(line, k - 1); });
}

void median(const Tensor& input, int64_t dim, bool, const Tensor& values, const Tensor& indices) {
  pick_median(input, dim, false, values, indices);
}

void nanmedian(const Tensor& input, int64_t dim, bool, const Tensor& values,
               const Tensor& indices) {
  pick_median(input, dim, true, values, indices);
}

void mode(const Tensor& input, int64_t dim, bool, const Tensor& values, const Tensor& indices) {
  pick(input, dim, values, indices, [](auto line) { return position_of_mode(line); });
}

}  // namespace tc::cpu
