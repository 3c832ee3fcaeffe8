#include "dispatch/variants.h"

#include "tensor/geometry.h"

namespace tc {
namespace {

TensorSpan targets_of(const Op& op, const TcValue* arguments) {
  const TcValue& value = arguments[__builtin_ctz(op.written)];
  if (value.tag != TC_TENSOR_LIST) return TensorSpan(&as_tensor(value), 1);
  TC_CHECK_AS(TYPE, value.size == op.result_count, "out= needs ", op.result_count, " tensors, not ",
              value.size);
  return as_tensors(value);
}

void check_target(const Op& op, const TcValue* arguments, const Tensor& target,
                  const Tensor& result) {
  check_writable(target);
  TC_CHECK(can_cast(result.dtype(), target.dtype()), "the result is ", result.dtype(),
           ", which cannot be cast to the ", target.dtype(), " of the tensor to write");
  TC_CHECK(result.device() == target.device(), "the result is on ", result.device(),
           ", but the tensor to write is on ", target.device());
  if (target.shape() == result.shape()) return;
  TC_CHECK(op.variant == Variant::Out, "the result has shape ", result.shape(),
           ", so it cannot be written in place to shape ", target.shape());
  TC_CHECK(!target.requires_grad(), "cannot resize an out= tensor that requires a gradient");
  for_each_tensor(arguments, op.plain->tensor_arguments, [&](const Tensor& input) {
    TC_CHECK(!input.is(target) && overlap(input, target) == Overlap::None,
             "the out= tensor overlaps an input, so it cannot be resized from ", target.shape(),
             " to ", result.shape());
  });
  if (target.numel()) {
    warn({op.name, ": the out= tensor was resized from ", target.shape(), " to ", result.shape()});
  }
}

// As a norm does, which cannot be computed in the dtype of its result.
bool turns_real(const TcValue& input, const Tensor& target) {
  return input.tag == TC_TENSOR && is_complex(as_tensor(input).dtype()) &&
         !is_complex(target.dtype());
}

}  // namespace

void compute_and_copy(const Op& op, const TcValue* arguments, Route route) {
  const Op& plain = *op.plain;
  const TensorSpan targets = targets_of(op, arguments);
  TcValue values[TC_MAX_ARGUMENTS];
  for (uint32_t i = 0; i < plain.argument_count; ++i) {
    values[i] = arguments[i];
    if (op.variant != Variant::Out || values[i].tag != TC_NONE) continue;
    // A dtype or device left open is that of the output.
    const Dtype dtype = targets[0].dtype();
    const bool is_implied = is_inexact(dtype) && arguments[0].tag == TC_TENSOR &&
                            as_tensor(arguments[0]).dtype() == dtype && !op.has(Op::kFactory);
    if (plain.arguments[i].type == Type::Dtype && !is_implied &&
        !turns_real(arguments[0], targets[0])) {
      values[i] = dtype_value(dtype);
    }
    if (plain.arguments[i].type == Type::Device) values[i] = device_value(targets[0].device());
  }
  // A derivative may need the value that is about to be overwritten.
  Tensor before;
  if (op.variant == Variant::InPlace && route == dispatch && thread_state.grad_enabled) {
    bool recorded = false;
    for_each_tensor(arguments, op.tensor_arguments,
                    [&](const Tensor& tensor) { recorded |= tensor.requires_grad(); });
    static NamedOp clone("clone");
    if (recorded) before = clone({targets[0]});
    for (uint32_t i = 0; recorded && i < plain.argument_count; ++i) {
      const bool is_target = values[i].tag == TC_TENSOR && values[i].tensor == targets[0].get();
      if (is_target) values[i] = before.value();
    }
  }
  Results results(plain);
  route(plain, values, results.data());
  for (int64_t i = 0; i < targets.size(); ++i) {
    TC_CHECK(results.data()[i].tag == TC_TENSOR, "result ", i, " is no tensor to write");
    check_target(op, arguments, targets[i], as_tensor(results.data()[i]));
  }
  static NamedOp copy("copy_");
  for (int64_t i = 0; i < targets.size(); ++i) {
    const Tensor& result = as_tensor(results.data()[i]);
    targets[i].resize(result.shape());
    copy.complete({targets[i], result}, values);
    Results ignored(copy.get());
    route(copy.get(), values, ignored.data());
  }
}

void return_written(const Op& op, const TcValue* arguments, TcValue* results) {
  for (const Tensor& target : targets_of(op, arguments)) *results++ = owned_value(target);
}

}  // namespace tc
