// The negative log likelihood of class indices, alone or fused with log_softmax.
#include "kernels/losses.h"

#include "ops/copying.h"
#include "ops/teams.h"

namespace tcuda {
namespace {

// From the arguments input, target, weight, reduction and ignore_index, which start at `first`.
struct Targets {
  Targets(const Call& call, int first)
      : indices(contiguous(call.tensor(first + 1), Dtype::Int64)),
        weights(contiguous(call.tensor(first + 2))),
        given{reinterpret_cast<const int64_t*>(indices.address()),
              any_floats(weights),
              indices.numel(),
              call.tensor(first).size(-1),
              call.integer(first + 4),
              ClassTargets::Reduction(call.integer(first + 3))} {
    // One sample's own loss is reported with its weight, as a sum is.
    if (call.tensor(first).rank() == 1 && given.reduction == ClassTargets::kNone)
      given.reduction = ClassTargets::kSum;
  }

  Tensor indices, weights;
  ClassTargets given;
};

void write_losses(const Call& call, const Tensor& scores, const Tensor& log_sums,
                  const ClassTargets& targets) {
  static Kernel losses("losses.cuh", "class_losses"), join("losses.cuh", "join_class_losses");
  constexpr int64_t kSamplesPerBlock = 4096, kMostBlocks = 512;
  const int64_t blocks = std::min(targets.samples / kSamplesPerBlock + 1, kMostBlocks);
  const int64_t threads = targets.samples > kThreads ? 1024 : kThreads;
  const Tensor partials = blocks > 1 ? empty({blocks, 2}, Dtype::Float64) : Tensor();
  const AnyFloats output = any_floats(call.result(0)), total_weight = any_floats(call.result(1));
  losses({scores.dtype()})({blocks, threads}, output, total_weight, partials, scores,
                           scores.stride(0), scores.stride(-1), log_sums, targets);
  if (partials) join()({1, kThreads}, output, total_weight, partials, blocks, targets.reduction);
}

void backward(const Call& call, const Tensor& scores, const Tensor& log_sums) {
  static Kernel kernel("losses.cuh", "class_loss_backward");
  const Targets targets(call, 1);
  const Tensor &result = call.result(), grad = contiguous(call.tensor(0));
  const int64_t classes = targets.given.classes;
  const int64_t pack = pack_for(16 / result.itemsize(), classes, {&result, &scores});
  const auto [teams, grid] = teams_along(targets.given.samples, classes / pack);
  kernel({result.dtype(), pack})(grid, result, any_floats(grad), any_floats(call.tensor(6)), scores,
                                 any_floats(log_sums), teams, targets.given);
}

const Provides nll_loss({"nll_loss_forward"}, [](const Call& call) {
  write_losses(call, call.tensor(0), {}, Targets(call, 0).given);
});

const Provides nll_loss_backward({"nll_loss_backward"},
                                 [](const Call& call) { backward(call, {}, {}); });

const Provides cross_entropy({"_cross_entropy_forward"}, [](const Call& call) {
  static Kernel kernel("losses.cuh", "log_sum_rows");
  const Targets targets(call, 0);
  const Tensor scores = contiguous(call.tensor(0));
  const int64_t pack = pack_for(16 / scores.itemsize(), scores.size(-1), {&scores});
  const auto [teams, grid] = teams_along(targets.given.samples, scores.size(-1) / pack);
  kernel({scores.dtype(), pack})(grid, call.result(2), scores, teams, targets.given);
  write_losses(call, scores, call.result(2), targets.given);
});

const Provides cross_entropy_backward({"_cross_entropy_backward"}, [](const Call& call) {
  backward(call, contiguous(call.tensor(1)), contiguous(call.tensor(7)));
});

}  // namespace
}  // namespace tcuda
