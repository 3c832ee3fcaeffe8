#include "dispatch/reduction.h"

#include "cpu/complex_parts.h"

namespace tc {
namespace {

using shapes::ReductionRule;

Dtype accumulator_of(ReductionRule::Result rule, Dtype result) {
  if (rule == ReductionRule::Result::Truth) return Dtype::Bool;
  if (is_inexact(result)) return widened(result);
  const bool is_byte = result == Dtype::Bool || result == Dtype::UInt8;
  return is_byte && rule == ReductionRule::Result::Same ? result : Dtype::Int64;
}

// Its place in cpu::Reducers.
int position_of(Dtype accumulator) {
  if (!is_inexact(accumulator)) return accumulator == Dtype::Int64;
  return 2 + static_cast<int>(accumulator) - static_cast<int>(Dtype::Float32);
}

}  // namespace

void run_reduction(const Call& call, const ReductionOp& op, const cpu::Reducer* vectorised,
                   const TcValue& dim, bool keepdim, std::optional<Dtype> dtype) {
  const Tensor& input = as_tensor(call.arguments[0]);
  std::optional<IntSpan> dims;
  if (dim.tag != TC_NONE) dims = dim.tag == TC_INT_LIST ? as_ints(dim) : IntSpan(&dim.integer, 1);
  auto [result, reduced] = shapes::reduction(op.rule, input, dims, keepdim, dtype);
  if (!call.device.is_cpu()) {
    const TcKernelPlan plan{uint8_t(dtype.value_or(input.dtype())), -1, reduced};
    offload(call, TensorSpan(&result, 1), call.device, plan);
  } else {
    const Unlocked unlocked(call, TensorSpan(&result, 1));
    const Tensor source = dtype ? cpu::narrowed(input, *dtype) : input;
    const bool by_parts = op.is_linear && is_complex(source.dtype()) &&
                          is_complex(result.dtype()) && source.rank() > 0 && source.rank() < 64;
    const Tensor target = by_parts ? cpu::as_real(result) : result;
    const Dtype total = accumulator_of(op.rule.result, target.dtype());
    const int i = position_of(total);
    const cpu::Reducer& reducer =
        vectorised && vectorised[i].along ? vectorised[i] : op.portable[i];
    cpu::reduce({reducer, total, total, op.finishes[i]}, by_parts ? cpu::as_real(source) : source,
                by_parts ? reduced & ~(~uint64_t{0} << source.rank()) : reduced, target);
  }
  call.results[0] = owned_value(std::move(result));
}

}  // namespace tc
