// Looking up the rows of a table, alone or in bags, and summing gradients back into it.
#pragma once

#include "teams.cuh"

namespace tc {

// A pack of N > 1 needs a `step` of 1.
template <class T, int N>
__global__ void embedding(T* __restrict__ result, const T* __restrict__ table,
                          const int64_t* indices, Teams teams, int64_t rows, int64_t width,
                          int64_t row_step, int64_t step) {
  const Team<> team(teams);
  if (!team.has_line) return;
  const int64_t row = indices[team.line];
  if (!in_range(row, rows)) return;
#pragma unroll 4
  for (int64_t at = team.lane * N; at < width; at += team.lanes * N)
    store_whole(result + team.line * width + at, load_pack<N>(table + row * row_step + at * step));
}

__global__ void count_row_uses(int64_t* counts, const int64_t* indices, int64_t count,
                               int64_t rows) {
  for (const int64_t i : each(count)) {
    if (in_range(indices[i], rows)) atomic_add(counts + indices[i], int64_t{1});
  }
}

// Adds the gradients of up to kMost uses to `sums` in a fixed order, with no sort and no atomics.
// The block of each use lists all the uses of its row. Those blocks then divide the row's columns
// among them, so that a row that repeats has more threads and not a longer loop.
template <class T, class Sum, int kMost>
__global__ void add_to_rows(Sum* sums, const T* __restrict__ grad, const int64_t* indices,
                            int64_t rows, int64_t width, int64_t padding,
                            const int64_t* frequencies) {
  using V = Wide<T>;
  constexpr int kWarps = kThreads / kWarp, kFewUses = 16;
  __shared__ uint16_t uses[kWarps][kMost / kWarps];
  __shared__ int counts[kWarps], earlier[kWarps];
  __shared__ V partials[kWarps][kWarp];
  const int own = blockIdx.x, count = gridDim.x;
  const int warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  const int64_t row = indices[own];
  if (!in_range(row, rows) || row == padding) return;

  const int span = (count + kThreads - 1) / kThreads * kWarp;
  int found = 0, before = 0;
  for (int use = warp * span + lane; use < (warp + 1) * span; use += kWarp) {
    const bool matches = use < count && indices[use] == row;
    const unsigned mask = __ballot_sync(kWholeWarp, matches);
    if (!mask) continue;
    if (matches) uses[warp][found + __popc(mask & ((1u << lane) - 1))] = use;
    found += __popc(mask);
    before += __popc(__ballot_sync(kWholeWarp, matches && use < own));
  }
  if (lane == 0) counts[warp] = found, earlier[warp] = before;
  __syncthreads();
  int total = 0, rank = 0;
  for (int w = 0; w < kWarps; ++w) total += counts[w], rank += earlier[w];

  const auto sum_of = [&](int list, int64_t column) {
    V sum = 0;
#pragma unroll 8
    for (int i = 0; i < counts[list]; ++i) sum += widen(grad[uses[list][i] * width + column]);
    return sum;
  };
  const auto add = [&](int64_t column, V sum) {
    Sum& target = sums[row * width + column];
    target = to<Sum>(widen(target) + (frequencies ? sum / V(frequencies[row]) : sum));
  };
  if (total <= kFewUses) {
    for (const int64_t column : Range{rank * kThreads + threadIdx.x, width, total * kThreads}) {
      V sum = 0;
      for (int w = 0; w < kWarps; ++w) sum += sum_of(w, column);
      add(column, sum);
    }
    return;
  }
  for (const int64_t first : Range{rank * kWarp, width, total * kWarp}) {
    const int64_t column = first + lane;
    partials[warp][lane] = column < width ? sum_of(warp, column) : 0;
    __syncthreads();
    if (warp == 0 && column < width) {
      V sum = 0;
      for (int w = 0; w < kWarps; ++w) sum += partials[w][lane];
      add(column, sum);
    }
    __syncthreads();
  }
}

// A thread for each column of each bag, and one for a bag with no columns. `winners` is only
// given for the maximum, where the first of equal values wins.
template <class T>
__global__ void embedding_bag(T* output, int64_t* owners, int64_t* sizes, int64_t* winners,
                              const T* table, int64_t rows, int64_t width, int64_t row_step,
                              int64_t step, const int64_t* indices, int64_t count,
                              const int64_t* offsets, int64_t offset_count, int64_t bags,
                              const T* factors, int64_t padding, bool is_mean) {
  using V = Wide<T>;
  const int64_t columns = width ? width : 1;
  for (const int64_t place : each(bags * columns)) {
    const int64_t bag = place / columns, column = place % columns;
    const int64_t start = offsets[bag];
    int64_t end = bag + 1 < offset_count ? offsets[bag + 1] : count;
    if (start < 0 || start > end || end > count || (bag == 0 && start != 0)) {
      report(Fault::kValue);
      end = start;
    }
    V total = 0;
    int64_t size = 0, winner = 0;
    for (int64_t i = start; i < end; ++i) {
      const int64_t row = indices[i];
      if (column == 0) owners[i] = bag;
      if (!in_range(row, rows) || row == padding) continue;
      const V value = width ? widen(table[row * row_step + column * step]) : 0;
      if (!winners) {
        total += factors ? value * widen(factors[i]) : value;
      } else if (size == 0 || value > total) {
        total = value, winner = row;
      }
      ++size;
    }
    if (column == 0) sizes[bag] = size;
    if (width == 0) continue;
    output[place] = to<T>(is_mean && size > 1 ? total / V(size) : total);
    if (winners) winners[place] = winner;
  }
}

}  // namespace tc
