#include "generated/ctc.h"

#include "shapes/layers.h"

namespace tc::shapes {
namespace {

// Returns the shape of log_alpha.
Dims check_operands(const Tensor& log_probs, const Tensor& targets, IntSpan input_lengths,
                    IntSpan target_lengths, int64_t blank) {
  TC_CHECK(log_probs.rank() == 3, "log_probs must be (steps, [batch,] classes), but its shape is ",
           log_probs.shape());
  check_dtype(log_probs.dtype(), kFullFloats);
  const int64_t steps = log_probs.size(0), batch = log_probs.size(1), classes = log_probs.size(2);
  TC_CHECK(blank >= 0 && blank < classes, "blank must be one of the ", classes,
           " classes, but it is ", blank);
  TC_CHECK(targets.dtype() == Dtype::Int64 || targets.dtype() == Dtype::Int32,
           "the targets must be int64 or int32, but they are ", targets.dtype());
  const bool is_padded = targets.rank() == 2;
  TC_CHECK(is_padded ? targets.size(0) == batch : targets.rank() == 1, "the targets must be (",
           batch, ", length) or a vector, but their shape is ", targets.shape());
  TC_CHECK(int64_t(input_lengths.size()) == batch && int64_t(target_lengths.size()) == batch,
           "a batch of ", batch, " needs as many lengths, but input_lengths has ",
           input_lengths.size(), " and target_lengths ", target_lengths.size());
  int64_t longest = 0, room = targets.size(-1);
  for (int64_t i = 0; i < batch; ++i) {
    TC_CHECK(input_lengths[i] >= 0 && input_lengths[i] <= steps, "input_lengths must be from 0 to ",
             steps, ", but one is ", input_lengths[i]);
    const int64_t length = target_lengths[i];
    TC_CHECK(length >= 0 && length <= room && length < int64_t{1} << 60, "target_lengths ",
             target_lengths, " do not fit targets of the shape ", targets.shape());
    if (!is_padded) room -= length;
    if (length > longest) longest = length;
  }
  TC_CHECK(is_padded || room == 0, "target_lengths ", target_lengths, " must add up to the ",
           targets.size(0), " targets");
  return {batch, steps, 2 * longest + 1};
}

}  // namespace

Tensors<2> ctc_loss(const Tensor& log_probs, const Tensor& targets, IntSpan input_lengths,
                    IntSpan target_lengths, int64_t blank, bool) {
  const Dims shape = check_operands(log_probs, targets, input_lengths, target_lengths, blank);
  return {empty({shape[0]}, log_probs.dtype(), log_probs.device()),
          empty(shape, log_probs.dtype(), log_probs.device())};
}

Tensor ctc_loss_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                         IntSpan input_lengths, IntSpan target_lengths, const Tensor& losses,
                         const Tensor& log_alpha, int64_t blank, bool) {
  const Dims shape = check_operands(log_probs, targets, input_lengths, target_lengths, blank);
  check_operand("the gradient", grad, {shape[0]}, log_probs.dtype());
  check_operand("neg_log_likelihood", losses, {shape[0]}, log_probs.dtype());
  check_operand("log_alpha", log_alpha, shape, log_probs.dtype());
  return empty(log_probs.shape(), log_probs.dtype(), log_probs.device());
}

}  // namespace tc::shapes
