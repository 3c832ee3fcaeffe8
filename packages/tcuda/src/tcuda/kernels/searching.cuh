// Binary searches in sorted, contiguous sequences.
#pragma once

#include "math.cuh"

namespace tc {

// How many elements are below `value`, or not above it. A NaN goes after all of them.
template <class T, class V>
int64_t count_before(const T* sorted, int64_t length, V value, bool or_equal) {
  if (value != value) return length;
  int64_t low = 0;
  for (int64_t span = length; span > 0; span /= 2) {
    const V element = to<V>(sorted[low + span / 2]);
    if (or_equal ? element <= value : element < value) low += span - span / 2;
  }
  return low;
}

template <class T, class Position>
__global__ void search_sorted(const T* sorted, int64_t length, const T* values, int64_t count,
                              int64_t per_row, bool right, Position* result) {
  for (const int64_t i : each(count))
    result[i] = count_before(sorted + i / per_row * length, length, widen(values[i]), right);
}

template <class T>
__global__ void is_among(const T* sorted, int64_t length, const T* values, int64_t count,
                         bool invert, bool* result) {
  for (const int64_t i : each(count)) {
    const Wide<T> value = widen(values[i]);
    const int64_t position = count_before(sorted, length, value, false);
    result[i] = (position < length && widen(sorted[position]) == value) != invert;
  }
}

// `ends` are the running sums of the counts, which must rise to `total`.
template <class Position>
__global__ void repeat_positions(const int64_t* ends, int64_t length, int64_t total,
                                 Position* result) {
  for (const int64_t i : each(length)) {
    if (ends[i] < (i ? ends[i - 1] : 0) || (i == length - 1 && ends[i] != total))
      report(Fault::kValue);
  }
  for (const int64_t i : each(total)) result[i] = count_before(ends, length - 1, i, true);
}

// Each bin includes its left edge, and the last also its right. Outside them all, -1.
template <class T>
int64_t bin_of(Wide<T> x, const T* edges, int64_t bins, bool trusts_spacing) {
  using V = Wide<T>;
  const V first = widen(edges[0]), last = widen(edges[bins]);
  if (!(x >= first && x <= last)) return -1;
  // Every step is rounded to T, as on the CPU.
  const auto rounded = [](V value) { return widen(to<T>(value)); };
  const V estimate = rounded(rounded(rounded(x - first) * rounded(bins)) / rounded(last - first));
  const int64_t bin = estimate >= 0 && estimate < bins ? int64_t(estimate) : bins - 1;
  if (trusts_spacing && math::abs(estimate) < highest<V>()) return bin;
  if (widen(edges[bin]) <= x && x < widen(edges[bin + 1])) return bin;
  return count_before(edges + 1, bins - 1, x, true);
}

// Adds one axis to each point's row-major cell, unless that is or becomes `outside`.
template <class T>
__global__ void narrow_cells(const T* coordinates, int64_t step, int64_t count, const T* edges,
                             int64_t bins, bool trusts_spacing, int64_t outside, int64_t* cells) {
  for (const int64_t i : each(count)) {
    const int64_t bin = bin_of(widen(coordinates[i * step]), edges, bins, trusts_spacing);
    cells[i] = bin < 0 || cells[i] == outside ? outside : cells[i] * bins + bin;
  }
}

}  // namespace tc
