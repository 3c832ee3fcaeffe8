// The one kernel that runs every reduction.
//
// A Reducer<In, Out> has a type Total and the static functions identity(), map(element, position),
// combine(a, b), which must be associative and commutative, and finish(total, index, output).
#pragma once

#include "threads.cuh"

namespace tc {

// The reducer of a `reduce` entry, whose Fold has its expressions.
template <class Fold, class In, class Out>
struct Folding {
  using Total = std::conditional_t<Fold::kReadsTruth, bool,
                                   std::conditional_t<std::is_integral_v<Out>, int64_t, Wide<Out>>>;
  static Total identity() { return Fold::template identity<Total>(); }
  static Total map(In element, int64_t) { return Fold::map(to<Total>(element)); }
  static Total combine(Total a, Total b) { return Fold::combine(a, b); }
  static void finish(Total total, int64_t index, const ReduceOutput& output) {
    static_cast<Out*>(output.result)[index] = to<Out>(Fold::finish(total, to<Total>(output.count)));
  }
};

template <class In, class Out>
struct Sum {
  using Total = Wide<Out>;
  static Total identity() { return Total(0); }
  static Total map(In element, int64_t) { return to<Total>(element); }
  static Total combine(Total a, Total b) { return math::add(a, b); }
  static void finish(Total total, int64_t index, const ReduceOutput& output) {
    static_cast<Out*>(output.result)[index] = to<Out>(total);
  }
};

// One thread's elements, from `first` in steps of `step`. Separate totals keep several reads in
// flight, and the rounding error small.
template <class R, int Width, class In>
auto reduce_share(const In* input, const Layout<1>& reduced, int64_t packs, int64_t first,
                  int64_t step) {
  constexpr int kTotals = 4;
  typename R::Total totals[kTotals];
  for (auto& total : totals) total = R::identity();
#pragma unroll 2
  for (int64_t i = first; i < packs; i += step) {
    const auto pack = load_pack<Width>(input + offsets_of(reduced, i * Width)[0]);
#pragma unroll
    for (int j = 0; j < Width; ++j)
      totals[j % kTotals] = R::combine(totals[j % kTotals], R::map(pack[j], i * Width + j));
  }
  int64_t i = packs * Width + first;
  for (; i + (kTotals - 1) * step < reduced.count; i += kTotals * step) {
    int64_t offsets[kTotals];
    In elements[kTotals];
#pragma unroll
    for (int j = 0; j < kTotals; ++j) offsets[j] = offsets_of(reduced, i + j * step)[0];
#pragma unroll
    for (int j = 0; j < kTotals; ++j) elements[j] = input[offsets[j]];
#pragma unroll
    for (int j = 0; j < kTotals; ++j)
      totals[j] = R::combine(totals[j], R::map(elements[j], i + j * step));
  }
  for (; i < reduced.count; i += step)
    totals[0] = R::combine(totals[0], R::map(input[offsets_of(reduced, i)[0]], i));
  return R::combine(R::combine(totals[0], totals[1]), R::combine(totals[2], totals[3]));
}

// `kept` steps through the input and the result. Blocks along y share the elements of a result.
template <template <class, class> class Reducer, class In, class Out, int Width>
__global__ void __launch_bounds__(kThreads)
    reduce(const In* input, const __grid_constant__ Layout<2> kept,
           const __grid_constant__ Layout<1> reduced, ReduceOutput output, ReducePass pass) {
  using R = Reducer<In, Out>;
  using Total = typename R::Total;
  const int groups = kThreads / pass.lanes, thread = threadIdx.x;
  const int lane = pass.along ? thread % pass.lanes : thread / groups;
  const int64_t index =
      int64_t(blockIdx.x) * groups + (pass.along ? thread / pass.lanes : thread % groups);
  const bool present = index < kept.count;
  const auto offsets = offsets_of(kept, present ? index : 0);
  Total* const partials = static_cast<Total*>(pass.partials);

  Total total = R::identity();
  if (present && pass.joined) {
    for (int64_t i = lane; i < pass.joined; i += pass.lanes)
      total = R::combine(total, partials[index * pass.joined + i]);
  } else if (present) {
    total = reduce_share<R, Width>(input + offsets[0], reduced, pass.packs,
                                   int64_t(blockIdx.y) * pass.lanes + lane,
                                   int64_t(gridDim.y) * pass.lanes);
  }

  __shared__ Total totals[kThreads];
  const int spacing = pass.along ? 1 : groups;
  for (int half = pass.lanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) totals[thread] = total;
    __syncthreads();
    if (lane < half) total = R::combine(total, totals[thread + half * spacing]);
  }
  if (!present || lane > 0) return;
  if (gridDim.y > 1) {
    partials[index * gridDim.y + blockIdx.y] = total;
  } else {
    R::finish(total, offsets[1], output);
  }
}

}  // namespace tc
