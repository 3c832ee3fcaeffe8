#include "dispatch/pointwise.h"

#include "dispatch/call.h"

namespace tc {

void run_pointwise(const Call& call, const PointwiseOp& op, const PointwiseKernels& kernels,
                   const cpu::PointwiseKernel* vectorised) {
  PointwisePlan plan(op, call.arguments, {call.device, call.into, call.op.variant == Variant::Out});
  cpu::PointwiseWork work{kernels.by_dtype[static_cast<int>(plan.compute)], false, kernels.grain};
  if (vectorised && is_floating(plan.compute)) {
    work = {vectorised[plan.compute == Dtype::Float64], true, kernels.grain};
  }
  const TensorSpan results(&plan.result(), 1);
  if (has_data(call, results)) {
    const Unlocked unlocked(call, results);
    cpu::pointwise(plan, work);
  }
  if (!call.into) call.results[0] = owned_value(std::move(plan.fresh));
}

}  // namespace tc
