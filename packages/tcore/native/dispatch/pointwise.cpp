#include "dispatch/pointwise.h"

#include "dispatch/dispatcher.h"
#include "dispatch/queue.h"

namespace tc {
namespace {

constexpr int64_t kSmall = 4096;  // elements; below every grain, and too few to release the GIL

bool has_unit_size(const Tensor& tensor) {
  for (const int64_t size : tensor.shape()) {
    if (size == 1) return true;
  }
  return false;
}

// False for None, and for a number that would change the dtype or needs its range checked.
template <class T>
bool read_plain_number(const TcValue& value, T& number) {
  number = value.tag == TC_DOUBLE ? T(value.real) : T(value.integer);
  return (value.tag == TC_DOUBLE || value.tag == TC_INT) && !exceeds_int64(value) &&
         __builtin_isfinite(number);
}

// The commonest small call needs no plan: contiguous float tensors of one shape, and numbers.
// Returns false, having done nothing, for any other.
template <class T>
bool run_small(const Call& call, const PointwiseOp& op, const Tensor& first,
               cpu::PointwiseKernel kernel) {
  T numbers[PointwiseOp::kMostOperands], parameters[PointwiseOp::kMostParameters];
  const void* inputs[PointwiseOp::kMostOperands];
  cpu::PointwiseOptions options{0, -1, kDtypeOf<T>, 0};
  for (int i = 0; i < op.operand_count; ++i) {
    const TcValue& value = call.arguments[op.operands[i]];
    if (value.tag == TC_TENSOR) {
      const Tensor& tensor = as_tensor(value);
      if (tensor.dtype() != kDtypeOf<T> || !tensor.is_contiguous() ||
          !(tensor.shape() == first.shape())) {
        return false;
      }
      inputs[i] = tensor.bytes();
    } else {
      // Beside a number, the strides of dimensions of size 1 are the plan's to choose.
      if (!read_plain_number(value, numbers[i]) || (first.rank() > 1 && has_unit_size(first)))
        return false;
      inputs[i] = &numbers[i];
      options.repeated |= 1 << i;
    }
  }
  for (int i = 0; i < op.parameter_count; ++i) {
    if (!read_plain_number(call.arguments[op.parameters[i]], parameters[i])) return false;
  }
  if (op.rule && op.rule(call.arguments, kDtypeOf<T>) != kDtypeOf<T>) return false;
  Tensor result = empty(first.shape(), kDtypeOf<T>);
  kernel(result.bytes(), inputs, first.numel(), parameters, options);
  call.results[0] = owned_value(std::move(result));
  return true;
}

bool run_small(const Call& call, const PointwiseOp& op, const cpu::PointwiseKernel* vectorised) {
  const TcValue& value = call.arguments[op.operands[0]];
  if (value.tag != TC_TENSOR || call.into || !call.device.is_cpu() || op.choice >= 0 ||
      op.result == PointwiseOp::Result::Bool) {
    return false;
  }
  const Tensor& first = as_tensor(value);
  if (first.numel() == 0 || first.numel() > kSmall) return false;
  return first.dtype() == Dtype::Float64 ? run_small<double>(call, op, first, vectorised[1])
                                         : run_small<float>(call, op, first, vectorised[0]);
}

cpu::PointwiseWork work_for(const PointwisePlan& plan, const PointwiseKernels& kernels,
                            const cpu::PointwiseKernel* vectorised) {
  if (const cpu::PointwiseKernel scalar = kernels.by_dtype[static_cast<int>(plan.compute)]) {
    return {scalar, false, kernels.grain};
  }
  const int place = 2 * is_complex(plan.compute) + (real_of(plan.compute) == Dtype::Float64);
  return {vectorised[place], true, kernels.grain};
}

void run_now(const Call& call, PointwisePlan& plan, const cpu::PointwiseWork& work) {
  const TensorSpan results(&plan.result(), 1);
  if (!call.device.is_cpu()) {
    offload(call, results, call.device, {uint8_t(plan.common), plan.choice, plan.aliased});
  } else {
    const Unlocked unlocked(call, results);
    cpu::pointwise(plan, work);
  }
}

// The plan is made on `meta`, because a queued result may never need memory.
[[gnu::noinline]] void queue_or_run(const Call& call, const PointwiseOp& op,
                                    const PointwiseKernels& kernels,
                                    const cpu::PointwiseKernel* vectorised) {
  PointwisePlan plan(op, call.arguments, {Device(TC_META), call.into, false});
  const cpu::PointwiseWork work = work_for(plan, kernels, vectorised);
  if (!enqueue(call, plan, work)) {
    finish_arguments(call.op, call.arguments);
    if (!call.into) {
      plan.fresh->set_storage(Storage::allocate(plan.fresh.storage()->bytes(), call.device));
    }
    run_now(call, plan, work);
  }
  if (!call.into) call.results[0] = owned_value(std::move(plan.fresh));
}

// Whether the result may be large, which broadcasting can make it from small operands.
bool may_queue(const Call& call) {
  if (!thread_state.lazy || call.device.is_meta() || call.op.variant == Variant::Out) return false;
  double most = 1;
  const Tensor* last = nullptr;
  for_each_tensor(call.arguments, call.op.tensor_arguments, [&](const Tensor& tensor) {
    if (!last || !(last->shape() == tensor.shape())) most *= tensor.numel();
    last = &tensor;
  });
  return most >= kLeastQueued;
}

}  // namespace

void run_pointwise(const Call& call, const PointwiseOp& op, const PointwiseKernels& kernels,
                   const cpu::PointwiseKernel* vectorised) {
  if (queue_is_active) [[unlikely]] {
    if (may_queue(call)) return queue_or_run(call, op, kernels, vectorised);
    finish_arguments(call.op, call.arguments);
  }
  if (vectorised && vectorised[0] && run_small(call, op, vectorised)) return;
  PointwisePlan plan(op, call.arguments, {call.device, call.into, call.op.variant == Variant::Out});
  run_now(call, plan, work_for(plan, kernels, vectorised));
  if (!call.into) call.results[0] = owned_value(std::move(plan.fresh));
}

}  // namespace tc
