// A merge sort. Each element becomes an item, its key and then its position, so no two are equal
// and the order is stable.
#pragma once

#include "math.cuh"
#include "sort.h"

namespace tc {

// Unsigned, in the order of the values. Both zeros share a key, and every NaN has the largest.
template <class T>
auto key_of(T element) {
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_integral_v<T>) {
    return Key(Key(element) ^ (std::is_signed_v<T> ? kSign : 0));
  } else {
    const Wide<T> value = widen(element);
    const Key bits = value == 0 ? 0 : __builtin_bit_cast(Key, value);
    return value != value ? ~Key{0} : bits & kSign ? ~bits : bits | kSign;
  }
}

struct ShortItem {
  uint64_t bits;
  static ShortItem of(uint64_t key, uint64_t position) { return {key << 32 | uint32_t(position)}; }
  int64_t position() const { return uint32_t(bits); }
  bool operator<(ShortItem other) const { return bits < other.bits; }
};

struct alignas(16) LongItem {
  uint64_t key, place;
  static LongItem of(uint64_t key, uint64_t position) { return {key, position}; }
  int64_t position() const { return place; }
  bool operator<(LongItem other) const {
    return key < other.key || (key == other.key && place < other.place);
  }
};

// What pads a run, and sorts after everything.
template <class Item>
Item filler() {
  return Item::of(~uint64_t{0}, ~uint64_t{0});
}

template <class Item>
struct SharedTile {
  Item& operator[](int i) const { return dynamic_shared<Item>()[slots_for(i)]; }
};

// Of the first `count` items of two merged runs, how many come from the first. The runs are
// [a, b) and [b, end).
template <class Items, class Index>
Index taken_from_first(const Items& items, Index a, Index b, Index end, Index count) {
  Index low = count > end - b ? count - (end - b) : 0, high = count < b - a ? count : b - a;
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (items[b + count - 1 - middle] < items[a + middle]) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Merges two runs of the tile in place. Every thread of the block calls it, and names the runs
// that its own slots lie in.
template <class Item>
void merge_in_tile(int a, int b, int end) {
  const SharedTile<Item> tile;
  const int first = threadIdx.x * kItemsPerThread;
  int i = a + taken_from_first(tile, a, b, end, first - a), j = b + first - i;
  const auto read = [&](int at, int limit) { return at < limit ? tile[at] : filler<Item>(); };
  Item left = read(i, b), right = read(j, end), items[kItemsPerThread];
#pragma unroll
  for (Item& item : items) {
    const bool takes_right = right < left;
    item = takes_right ? right : left;
    j += takes_right;
    i += !takes_right;
    const Item next = read(takes_right ? j : i, takes_right ? end : b);
    left = takes_right ? left : next;
    right = takes_right ? next : right;
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) tile[first + k] = items[k];
  __syncthreads();
}

// Reading the element again keeps the sign of a zero and the payload of a NaN.
template <class T>
void write_sorted(const SortOperands& operands, const Array<int64_t, 3>& starts, int64_t rank,
                  int64_t position) {
  static_cast<T*>(operands.values)[starts[1] + rank * operands.value_step] =
      static_cast<const T*>(operands.input)[starts[0] + position * operands.input_step];
  operands.indices[starts[2] + rank * operands.index_step] = position;
}

// A block sorts one run or several. Each line is cut into runs, and the last is padded.
template <class T, class Item>
__global__ void __launch_bounds__(512)
    sort_runs(SortOperands operands, const __grid_constant__ Layout<3> lines, SortPass pass) {
  const SharedTile<Item> tile;
  const int run = pass.run, shift = __ffs(run) - 1;
  const int64_t runs_per_line = (pass.length + run - 1) >> shift;
  const int64_t first_run = int64_t(blockIdx.x) * (blockDim.x * kItemsPerThread >> shift);
  // A line with several runs has a block for each.
  const int64_t first_line = first_run / runs_per_line, skipped = first_run % runs_per_line * run;

  Item items[kItemsPerThread];
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) {
    const int slot = k * blockDim.x + threadIdx.x;
    const int64_t line = first_line + (slot >> shift), i = skipped + (slot & (run - 1));
    if (line >= lines.count || i >= pass.length) {
      items[k] = filler<Item>();
    } else if (pass.from) {
      items[k] = static_cast<const Item*>(pass.from)[line * pass.length + i];
    } else {
      const T* const input = static_cast<const T*>(operands.input) + offsets_of(lines, line)[0];
      const auto key = key_of(input[i * operands.input_step]);
      items[k] = Item::of(operands.descending ? ~key : key, i);
    }
  }
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) tile[k * blockDim.x + threadIdx.x] = items[k];
  __syncthreads();

  // Each thread sorts its own items by odd-even transposition.
  const int first = threadIdx.x * kItemsPerThread;
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) items[k] = tile[first + k];
#pragma unroll
  for (int round = 0; round < kItemsPerThread; ++round) {
#pragma unroll
    for (int k = round % 2; k + 1 < kItemsPerThread; k += 2) {
      const Item a = items[k], b = items[k + 1];
      items[k] = b < a ? b : a;
      items[k + 1] = b < a ? a : b;
    }
  }
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) tile[first + k] = items[k];
  __syncthreads();
  for (int width = kItemsPerThread; width < run; width *= 2) {
    const int start = first & -(2 * width);
    merge_in_tile<Item>(start, start + width, start + 2 * width);
  }

#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) {
    const int slot = k * blockDim.x + threadIdx.x, rank = slot & (run - 1);
    const int64_t line = first_line + (slot >> shift);
    if (pass.to) {
      if (rank < pass.kept) static_cast<Item*>(pass.to)[first_run * pass.kept + rank] = tile[slot];
    } else if (line < lines.count && rank < operands.kept) {
      write_sorted<T>(operands, offsets_of(lines, line), rank, tile[slot].position());
    }
  }
}

// Joins neighbouring runs. A block makes one tile of the output, whose size divides theirs.
template <class T, class Item>
__global__ void __launch_bounds__(kThreads)
    merge_runs(SortOperands operands, const __grid_constant__ Layout<3> lines, SortPass pass) {
  constexpr int kTile = kThreads * kItemsPerThread;
  const SharedTile<Item> tile;
  const int64_t line = blockIdx.x / (pass.length / kTile);
  const int64_t first = int64_t(blockIdx.x) * kTile - line * pass.length;
  const int64_t a = first & -(2 * pass.run), b = math::minimum(a + pass.run, pass.length);
  const int64_t end = math::minimum(b + pass.run, pass.length);
  const Item* const from = static_cast<const Item*>(pass.from) + line * pass.length;

  __shared__ int64_t taken[2];
  if (threadIdx.x < 2)
    taken[threadIdx.x] = taken_from_first(from, a, b, end, first - a + threadIdx.x * kTile);
  __syncthreads();
  const int from_first = taken[1] - taken[0];
  const int64_t left = a + taken[0], right = b + first - left - from_first;
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) {
    const int slot = k * kThreads + threadIdx.x;
    tile[slot] = from[(slot < from_first ? left : right) + slot];
  }
  __syncthreads();
  merge_in_tile<Item>(0, from_first, kTile);

  const auto starts = offsets_of(lines, line);
#pragma unroll
  for (int k = 0; k < kItemsPerThread; ++k) {
    const int slot = k * kThreads + threadIdx.x;
    if (pass.to) {
      static_cast<Item*>(pass.to)[line * pass.length + first + slot] = tile[slot];
    } else if (first + slot < operands.kept) {
      write_sorted<T>(operands, starts, first + slot, tile[slot].position());
    }
  }
}

}  // namespace tc
