#include "shapes/losses.h"

#include "generated/losses.h"

namespace tc::shapes {
namespace {

// Checks scores of shape (classes) or (batch, classes) against their targets, and gives the shape
// of the loss.
IntSpan class_loss_shape(const Tensor& input, const Tensor& target, const Tensor& weight,
                         int64_t reduction) {
  TC_CHECK_AS(VALUE, reduction >= kNoReduction && reduction <= kSumReduction, "reduction is ",
              reduction, ", but it must be 0 (none), 1 (mean) or 2 (sum)");
  TC_CHECK(input.rank() == 1 || input.rank() == 2,
           "the input must have the shape (classes,) or (batch, classes), not ", input.shape());
  TC_CHECK(target.rank() <= 1, "an input of shape ", input.shape(),
           " takes one class index for each sample, not a target of shape ", target.shape());
  const IntSpan batch = input.shape().first(input.rank() - 1);
  TC_CHECK_AS(VALUE, batch.empty() ? target.numel() == 1 : target.shape() == batch,
              "an input of shape ", input.shape(), " needs a target of shape ", batch, ", not ",
              target.shape());
  TC_CHECK(target.dtype() == Dtype::Int64 || target.dtype() == Dtype::UInt8,
           "class indices must be int64 or uint8, not ", target.dtype(), ": convert with .long()");
  check_dtype(input.dtype(), kFloating);
  if (weight) {
    TC_CHECK(weight.shape() == input.shape().last(1), "there are ", input.size(-1),
             " classes, so the weight needs the shape ", input.shape().last(1), ", not ",
             weight.shape());
    TC_CHECK(weight.dtype() == input.dtype(), "the weight is ", weight.dtype(),
             ", but it must have the input's dtype, ", input.dtype());
  }
  return reduction == kNoReduction ? batch : IntSpan();
}

int64_t count_samples(const Tensor& input) { return input.rank() == 2 ? input.size(0) : 1; }

}  // namespace

// The total weight is at least float32: a count of samples soon overflows float16.
Tensors<2> nll_loss(const Tensor& input, const Tensor& target, const Tensor& weight,
                    int64_t reduction, int64_t) {
  return {empty(class_loss_shape(input, target, weight, reduction), input.dtype(), input.device()),
          empty({}, widened(input.dtype()), input.device())};
}

Tensor nll_loss_backward(const Tensor& grad_output, const Tensor& input, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t,
                         const Tensor& total_weight) {
  const IntSpan shape = class_loss_shape(input, target, weight, reduction);
  TC_CHECK(shape.empty() ? grad_output.numel() == 1 : grad_output.shape() == shape,
           "the loss has the shape ", shape, ", but its gradient has ", grad_output.shape());
  TC_CHECK(total_weight.numel() == 1, "the total weight must be one number, not of shape ",
           total_weight.shape());
  check_dtype(grad_output.dtype(), kFloating);
  check_dtype(total_weight.dtype(), kFloating);
  return empty(input.shape(), input.dtype(), input.device());
}

Tensors<3> cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                         int64_t reduction, int64_t ignore_index) {
  const Tensors<2> loss = nll_loss(input, target, weight, reduction, ignore_index);
  return {loss[0], loss[1], empty({count_samples(input), 2}, loss[1].dtype(), input.device())};
}

Tensor cross_entropy_backward(const Tensor& grad_output, const Tensor& input, const Tensor& target,
                              const Tensor& weight, int64_t reduction, int64_t ignore_index,
                              const Tensor& total_weight, const Tensor& log_sums) {
  Tensor result =
      nll_loss_backward(grad_output, input, target, weight, reduction, ignore_index, total_weight);
  const Dims shape{count_samples(input), 2};
  TC_CHECK(log_sums.shape() == IntSpan(shape), "log_sums must have the shape ", shape, ", not ",
           log_sums.shape());
  check_dtype(log_sums.dtype(), kFloating);
  return result;
}

}  // namespace tc::shapes
