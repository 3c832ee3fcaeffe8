// Histograms. Weights are added in order and in double, on one thread.
#include "generated/counting.h"

#include <vector>

#include "cpu/copy.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

// The dtype in which to read weights: float32 is common enough to spare it a copy.
Dtype weight_dtype(const Tensor& weights) {
  return weights && weights.dtype() == Dtype::Float32 ? Dtype::Float32 : Dtype::Float64;
}

// Counts each of `count` items, or adds its weight, in the bin bin_of(i) unless there is none such.
template <class BinOf>
void tally(int64_t count, const Tensor& weights, const Tensor& result, const BinOf& bin_of) {
  const Staged totals(result, weights ? Dtype::Float64 : Dtype::Int64);
  fill(totals.tensor(), 0);
  const uint64_t size = result.numel();
  const auto add = [=](auto* bins, const auto& weight_of) {
    const BinOf locate = bin_of;  // a private copy, which no store can alias
    for (int64_t i = 0, end = count; i < end; ++i) {
      if (const uint64_t bin = locate(i); bin < size) bins[bin] += weight_of(i);
    }
  };
  if (weights) {
    const Tensor dense = contiguous(weights, weight_dtype(weights));
    const bool is_single = dense.dtype() == Dtype::Float32;
    add(totals.data<double>(), [=, single = dense.data<float>(), wide = dense.data<double>()](
                                   int64_t i) { return is_single ? single[i] : wide[i]; });
  } else {
    add(totals.data<int64_t>(), [](int64_t) { return 1; });
  }
  totals.commit();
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
  const Tensor dense = contiguous(input, input.itemsize() == 8 ? Dtype::Int64 : Dtype::Int32);
  with_type<set_of(Dtype::Int32) | set_of(Dtype::Int64)>(dense.dtype(), [&]<class T>() {
    const T* const values = dense.data<T>();
    const int64_t count = dense.numel();
    // Read as unsigned, a negative value is larger than any other.
    uint64_t largest = 0;
    for (int64_t i = 0; i < count; ++i) {
      // A branch that is rarely taken is quicker than a chain of conditional moves.
      if (__builtin_expect_with_probability(uint64_t(values[i]) > largest, false, 1.0)) {
        largest = values[i];
      }
    }
    TC_CHECK(largest < uint64_t(INT64_MAX), "the values must be from 0 to ", INT64_MAX - 1,
             ", but one is ", int64_t(largest));
    const int64_t needed = count ? largest + 1 : 0;
    result.resize({needed > minlength ? needed : minlength});
    tally(count, weights, result, [=](int64_t i) { return values[i]; });
  });
}

void count_in_bins(const Tensor& points, TensorSpan edges, const Tensor& weight,
                   bool trusts_spacing, const Tensor& result) {
  const Tensor dense = contiguous(points);
  const int64_t rank = edges.size();
  std::vector<Tensor> dense_edges;
  for (const Tensor& vector : edges) dense_edges.push_back(contiguous(vector));
  with_type<kFloating>(points.dtype(), [&]<class T>() {
    const Scratch<Axis<T>> axes(rank);
    for (int64_t d = 0; d < rank; ++d) axes[d] = {dense_edges[d].data<T>(), result.size(d)};
    const T* const coordinates = dense.data<T>();
    tally(points.size(0), weight, result, [&](int64_t i) {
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
