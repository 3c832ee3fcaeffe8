// The negative log likelihood of class indices, alone or fused with log_softmax. For the fused
// loss, `log_sums` has each row's largest score and the logarithm of the sum of exp(score - that).
#pragma once

#include "losses.h"
#include "softmax.cuh"

namespace tc {

// Negative if the sample is ignored, or if its class is out of range, which is reported.
inline int64_t class_of(const ClassTargets& targets, int64_t sample) {
  const int64_t index = targets.indices[sample];
  if (index == targets.ignored) return -1;
  if (uint64_t(index) < uint64_t(targets.classes)) return index;
  report(Fault::kClass, index, targets.classes);
  return -1;
}

template <class T, int N>
__global__ void __launch_bounds__(1024)
    log_sum_rows(Wide<T>* log_sums, const T* scores, Teams teams, ClassTargets targets) {
  const Team<> team(teams);
  const bool counts = team.has_line && targets.indices[team.line] != targets.ignored;
  const int64_t classes = targets.classes;
  const Share<T, N> share(team, {{scores + team.line * classes}}, counts ? classes : 0);
  const auto total = sum_exponentials(team, share);
  if (!team.leads()) return;
  log_sums[2 * team.line] = counts ? total.largest : 0;
  log_sums[2 * team.line + 1] = counts ? math::log(total.sum) : 0;
}

// `total` is the weighted loss and the weight.
inline void write_loss(AnyFloats output, AnyFloats total_weight, SumPair<double> total,
                       ClassTargets::Reduction reduction) {
  write(total_weight, 0, reduction == ClassTargets::kNone ? 0 : total.second);
  if (reduction == ClassTargets::kNone) return;
  write(output, 0, reduction == ClassTargets::kMean ? total.first / total.second : total.first);
}

// With `partials`, each block leaves its sums there for join_class_losses. No sum is atomic, so
// every run gives the same bits.
template <class T>
__global__ void __launch_bounds__(1024)
    class_losses(AnyFloats output, AnyFloats total_weight, SumPair<double>* partials,
                 const T* scores, int64_t row_step, int64_t step, const Wide<T>* log_sums,
                 ClassTargets targets) {
  SumPair<double> total{};
  for (const int64_t i : each(targets.samples)) {
    double loss = 0;
    if (const int64_t index = class_of(targets, i); index >= 0) {
      const double score = widen(scores[i * row_step + index * step]);
      const double weight = read(targets.weights, index, 1.0);
      loss = weight * (log_sums ? log_sums[2 * i] - score + log_sums[2 * i + 1] : -score);
      total = PlusPairs()(total, {loss, weight});
    }
    if (targets.reduction == ClassTargets::kNone) write(output, i, loss);
  }
  total = block_reduce(total, PlusPairs());
  if (threadIdx.x > 0) return;
  if (partials) {
    partials[blockIdx.x] = total;
  } else {
    write_loss(output, total_weight, total, targets.reduction);
  }
}

__global__ void join_class_losses(AnyFloats output, AnyFloats total_weight,
                                  const SumPair<double>* partials, int64_t count,
                                  ClassTargets::Reduction reduction) {
  SumPair<double> total{};
  for (const int64_t i : each_in_block(count)) total = PlusPairs()(total, partials[i]);
  total = block_reduce(total, PlusPairs());
  if (threadIdx.x == 0) write_loss(output, total_weight, total, reduction);
}

// scale * (softmax(scores) - one_hot(target)), or without scores only the second term.
template <class T, int N>
__global__ void __launch_bounds__(1024)
    class_loss_backward(T* result, AnyFloats grad, AnyFloats total_weight, const T* scores,
                        AnyFloats log_sums, Teams teams, ClassTargets targets) {
  using V = Wide<T>;
  const Team<> team(teams);
  if (!team.has_line) return;
  const int64_t row = team.line, index = class_of(targets, row), start = row * targets.classes;
  V scale = 0;
  if (index >= 0) {
    scale = read<V>(grad, targets.reduction == ClassTargets::kNone ? row : 0);
    if (targets.reduction == ClassTargets::kMean) scale /= read<V>(total_weight, 0);
    scale *= read<V>(targets.weights, index, 1);
  }
  const V largest = read<V>(log_sums, 2 * row), rest = read<V>(log_sums, 2 * row + 1);
  const bool has_softmax = scores && index >= 0;
#pragma unroll 2
  for (int64_t at = team.lane * N; at < targets.classes; at += team.lanes * N) {
    Pack<T, N> pack{};
    if (has_softmax) pack = load_pack<N>(scores + start + at);
    for (int j = 0; j < N; ++j) {
      const V share = has_softmax ? scale * math::exp(widen(pack[j]) - largest - rest) : 0;
      pack[j] = to<T>(at + j == index ? share - scale : share);
    }
    store_pack(result + start + at, pack);
  }
}

}  // namespace tc
