#include "cpu/pointwise.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/pointwise_loop.h"
#include "cpu/slabs.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

constexpr int kMostOperands = PointwiseOp::kMostOperands;
constexpr int64_t kShortRow = 16;       // shorter rows cost more in calls than in arithmetic
constexpr int64_t kWorthStaging = 512;  // elements

// Operands that are replaced by copies for the length of a call.
class Staging {
 public:
  explicit Staging(PointwisePlan& plan) : plan_(plan) {}

  // Copies what the result would overwrite, and rounds integers that a half cannot hold.
  void protect() {
    for (int i = 0; i < plan_.op.operand_count; ++i) {
      const Tensor* const tensor = plan_.tensor(i);
      if (!tensor) continue;
      const bool rounds = needs_rounding(plan_, *tensor);
      if (rounds || plan_.aliased >> i & 1) {
        replace(i, empty_like(*tensor, rounds ? plan_.common : tensor->dtype(), Device()));
      }
    }
  }

  // Leaves awkward operands to the tiles of `copy`.
  void lay_out_as_result(uint32_t operands) {
    const Tensor& result = plan_.result();
    for (; operands; operands &= operands - 1) {
      const int i = __builtin_ctz(operands);
      replace(i, empty_strided(result.shape(), result.strides(), plan_.tensor(i)->dtype()));
    }
  }

 private:
  void replace(int operand, Tensor staged) {
    copy(staged, *plan_.tensor(operand));
    plan_.operands[operand] = staged.value();
    copies_[operand] = std::move(staged);
  }

  PointwisePlan& plan_;
  Tensor copies_[kMostOperands];
};

void run_flat(const PointwisePlan& plan, const PointwiseWork& work) {
  const PointwiseLoop loop(plan, work);
  parallel_for(plan.result().numel(), work.grain,
               [&](int64_t begin, int64_t end) { loop.run(begin, end); });
}

[[gnu::noinline]] void run_staged(PointwisePlan& plan, const PointwiseWork& work);

// Cuts the result across its outermost dimension, which keeps the staged copies small.
void run_in_slabs(const PointwisePlan& plan, const PointwiseWork& work) {
  const Tensor& result = plan.result();
  int64_t dim = -1;
  for (int64_t d = 0; d < result.rank(); ++d) {
    if (result.size(d) > 1 && (dim < 0 || result.stride(d) > result.stride(dim))) dim = d;
  }
  const auto visit = [&](const Slab& slab) {
    const Tensor target = slab.of(result);
    Tensor operands[kMostOperands];
    PointwisePlan part = plan;
    part.into = &target;
    part.aliased = 0;
    for (int i = 0; i < plan.op.operand_count; ++i) {
      if (!plan.tensor(i) || plan.tensor(i)->numel() == 1) continue;
      operands[i] = slab.of(*plan.tensor(i));
      part.operands[i] = operands[i].value();
    }
    run_staged(part, work);
  };
  for_each_slab(result.shape(), dim, visit, kSlabElements / (itemsize(plan.common) > 4 ? 2 : 1));
}

void run_staged(PointwisePlan& plan, const PointwiseWork& work) {
  Staging staging(plan);
  staging.protect();
  if (plan.flat) return run_flat(plan, work);
  Walk walk = plan.walk();
  if (const uint32_t awkward = awkward_operands(plan, walk)) {
    if (walk.count() > kSlabElements) return run_in_slabs(plan, work);
    staging.lay_out_as_result(awkward);
    walk = plan.walk();
  }
  const PointwiseLoop loop(plan, work);
  parallel_for(walk.count(), work.grain,
               [&](int64_t begin, int64_t end) { loop.run(walk, begin, end); });
}

}  // namespace

uint32_t awkward_operands(const PointwisePlan& plan, const Walk& walk) {
  if (walk.count() < kWorthStaging || !plan.result().is_dense()) return 0;
  uint32_t found = 0;
  for (int i = 0; i < plan.op.operand_count; ++i) {
    if (plan.is_flat(i)) continue;
    const int64_t size = plan.tensor(i)->itemsize();
    bool transposed = false;
    for (const Walk::Dim& dim : walk.dims()) {
      transposed |= dim.steps[i + 1] == size && walk.dims()[0].steps[i + 1] >= 64;
    }
    found |= (transposed || walk.dims()[0].size < kShortRow) << i;
  }
  return found;
}

void pointwise(PointwisePlan& plan, const PointwiseWork& work) {
  if (plan.result().numel() == 0) return;
  if (plan.flat && !plan.aliased && !is_half(plan.common)) return run_flat(plan, work);
  run_staged(plan, work);
}

}  // namespace tc::cpu
