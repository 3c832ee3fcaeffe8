// Histograms. Weights are added in order and in double, on one thread.
#include "generated/counting.h"

#include <algorithm>
#include <vector>

#include "cpu/copy.h"
#include "cpu/line_slabs.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

// Small values are counted without first looking for the largest.
constexpr int64_t kSmallValues = 1 << 14;

// The dtype in which to read weights: float32 is common enough to spare it a copy.
Dtype weight_dtype(const Tensor& weights) {
  return weights && weights.dtype() == Dtype::Float32 ? Dtype::Float32 : Dtype::Float64;
}

Tensor flattened(const Tensor& tensor) {
  const Tensor dense = contiguous(tensor);
  return dense.view({dense.numel()}, {1}, dense.offset());
}

// Counts each row of `items`, or adds its weight, in the bin bin_of(rows, i) unless there is none
// such. The rows come as T, a slab at a time.
template <class T, class BinOf>
void tally(const Tensor& items, const Tensor& weights, const Tensor& result, const BinOf& bin_of) {
  const Staged totals(result, weights ? Dtype::Float64 : Dtype::Int64);
  fill(totals.tensor(), 0);
  const uint64_t size = result.numel();
  const auto visit = [&](const Tensor& part, const Tensor& part_weights) {
    const Tensor rows = contiguous(part, kDtypeOf<T>);
    const auto add = [size, &bin_of, data = rows.data<T>(), count = rows.size(0)](
                         auto* bins, const auto& weight_of) {
      // Private copies, which no store can alias.
      const BinOf locate = bin_of;
      const T* const values = data;
      for (uint64_t i = 0, end = count, limit = size; i < end; ++i) {
        if (const uint64_t bin = locate(values, i); bin < limit) bins[bin] += weight_of(i);
      }
    };
    if (!weights) return add(totals.data<int64_t>(), [](int64_t) { return 1; });
    const Tensor dense = contiguous(part_weights, weight_dtype(weights));
    const bool is_single = dense.dtype() == Dtype::Float32;
    add(totals.data<double>(), [=, single = dense.data<float>(), wide = dense.data<double>()](
                                   int64_t i) { return is_single ? single[i] : wide[i]; });
  };
  if (items.numel() > most_converted(Dtype::Float64)) {
    // The weights may have several dimensions, in row-major order.
    const Tensor flat = !weights || weights.rank() == 1 ? weights : flattened(weights);
    const auto visit_slab = [&](const Slab& slab) {
      visit(slab.rows_of(items), flat ? slab.rows_of(flat) : flat);
    };
    for_each_slab(items.shape(), 0, visit_slab, most_converted(Dtype::Float64));
  } else {
    visit(items, weights);
  }
  totals.commit();
}

// Counts in one pass, unless some value is not below `size`.
template <class T>
bool count_small_values(const Tensor& input, int64_t size, int64_t minlength,
                        const Tensor& result) {
  const Scratch<int64_t> buffer(size);
  std::fill_n(buffer.data(), size, 0);
  bool fits = true;
  for_each_block(input, kDtypeOf<T>, [&](const Tensor& block, int64_t) {
    if (!fits) return;
    int64_t* const bins = buffer.data();
    const uint64_t limit = size;
    const T *value = block.data<T>(), *const end = value + block.numel();
#pragma GCC unroll 4
    for (; value != end; ++value) {
      const uint64_t bin = *value;
      if (bin >= limit) break;
      ++bins[bin];
    }
    fits = value == end;
  });
  if (!fits) return false;
  while (size > 0 && buffer[size - 1] == 0) --size;
  result.resize({std::max(size, minlength)});
  fill(result, 0);
  std::copy_n(buffer.data(), size, result.data<int64_t>());
  return true;
}

// Read as unsigned, a negative value is larger than any other.
template <class T>
uint64_t largest_of(const Tensor& input) {
  uint64_t overall = 0;
  for_each_block(input, kDtypeOf<T>, [&](const Tensor& block, int64_t) {
    const T* const values = block.data<T>();
    uint64_t largest = overall;
    for (int64_t i = 0, count = block.numel(); i < count; ++i) {
      // A branch that is rarely taken is quicker than a chain of conditional moves.
      if (__builtin_expect_with_probability(uint64_t(values[i]) > largest, false, 1.0)) {
        largest = values[i];
      }
    }
    overall = largest;
  });
  return overall;
}

template <class T>
struct Axis {
  // Each bin includes its left edge, and the last also its right. Outside them all, -1.
  int64_t bin_of(T x, bool trusts_spacing) const {
    const T first = edges[0], last = edges[bins];
    if (!(x >= first && x <= last)) return -1;
    // Every step is rounded to T, as in PyTorch, whose histc is decided by this estimate alone.
    const Widened<T> estimate = T(T(T(x - first) * T(bins)) / T(last - first));
    int64_t bin = estimate >= 0 && estimate < bins ? int64_t(estimate) : bins - 1;
    if (trusts_spacing && __builtin_isfinite(estimate)) return bin;
    if (edges[bin] <= x && x < edges[bin + 1]) return bin;
    bin = 0;
    for (int64_t span = bins; span > 1; span -= span / 2) {
      bin += edges[bin + span / 2] <= x ? span / 2 : 0;
    }
    return bin;
  }

  const T* edges;
  int64_t bins;
};

}  // namespace

void bincount(const Tensor& input, const Tensor& weights, int64_t minlength, const Tensor& result) {
  const Dtype dtype = input.itemsize() == 8 ? Dtype::Int64 : Dtype::Int32;
  with_type<set_of(Dtype::Int32) | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    const int64_t count = input.numel();
    if (!weights &&
        count_small_values<T>(input, std::min(count / 4, kSmallValues), minlength, result))
      return;
    const uint64_t largest = largest_of<T>(input);
    TC_CHECK(largest < uint64_t(INT64_MAX), "the values must be from 0 to ", INT64_MAX - 1,
             ", but one is ", int64_t(largest));
    const int64_t needed = count ? largest + 1 : 0;
    result.resize({needed > minlength ? needed : minlength});
    tally<T>(input, weights, result, [](const T* values, int64_t i) { return values[i]; });
  });
}

void count_in_bins(const Tensor& points, TensorSpan edges, const Tensor& weight,
                   bool trusts_spacing, const Tensor& result) {
  const int64_t rank = edges.size();
  std::vector<Tensor> dense_edges;
  for (const Tensor& vector : edges) dense_edges.push_back(contiguous(vector));
  with_type<kFloating>(points.dtype(), [&]<class T>() {
    const Scratch<Axis<T>> axes(rank);
    for (int64_t d = 0; d < rank; ++d) axes[d] = {dense_edges[d].data<T>(), result.size(d)};
    tally<T>(points, weight, result, [&](const T* coordinates, int64_t i) {
      int64_t cell = 0;
      for (int64_t d = 0; d < rank; ++d) {
        const int64_t bin = axes[d].bin_of(coordinates[i * rank + d], trusts_spacing);
        if (bin < 0) return bin;
        cell = cell * axes[d].bins + bin;
      }
      return cell;
    });
  });
}

}  // namespace tc::cpu
