#include "generated/optimizers.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_count(const char* name, TensorSpan tensors, TensorSpan params) {
  TC_CHECK(tensors.size() == params.size(), "got ", params.size(), " parameters but ",
           tensors.size(), " ", name);
}

void check_shapes(const char* name, TensorSpan tensors, TensorSpan params) {
  check_count(name, tensors, params);
  for (int64_t i = 0; i < params.size(); ++i) {
    const Tensor &tensor = tensors[i], &param = params[i];
    TC_CHECK(tensor.shape() == param.shape() &&
                 category(tensor.dtype()) == category(param.dtype()) &&
                 tensor.device() == param.device(),
             "parameter ", i, " is ", param.dtype(), " of shape ", param.shape(), " on ",
             param.device(), ", but its item of ", name, " is ", tensor.dtype(), " of shape ",
             tensor.shape(), " on ", tensor.device());
  }
}

void check_state(const char* name, TensorSpan tensors, TensorSpan params) {
  check_shapes(name, tensors, params);
  for (const Tensor& tensor : tensors) check_writable(tensor);
}

void check_parameters(TensorSpan params, TensorSpan grads) {
  for (const Tensor& param : params) {
    check_dtype(param.dtype(), kFloating | kComplex);
    check_writable(param);
  }
  check_shapes("grads", grads, params);
}

}  // namespace

void sgd_step(TensorSpan params, TensorSpan grads, TensorSpan buffers, IntSpan fresh, double,
              double momentum, double, double, bool, bool) {
  check_parameters(params, grads);
  if (momentum != 0 || !buffers.empty()) check_state("momentum_buffers", buffers, params);
  for (const int64_t index : fresh) {
    TC_CHECK_AS(INDEX, index >= 0 && index < buffers.size(), "`fresh` names buffer ", index,
                ", but there are ", buffers.size());
  }
}

void adam_step(TensorSpan params, TensorSpan grads, TensorSpan means, TensorSpan squares,
               TensorSpan peaks, TensorSpan steps, double, double, double, double, double, bool,
               bool) {
  check_parameters(params, grads);
  check_state("exp_avgs", means, params);
  check_state("exp_avg_sqs", squares, params);
  if (!peaks.empty()) check_state("max_exp_avg_sqs", peaks, params);
  check_count("steps", steps, params);
  for (const Tensor& step : steps) {
    TC_CHECK(step.numel() == 1, "a step count must be one number, not of shape ", step.shape());
    check_dtype(step.dtype(), kFullFloats | set_of(Dtype::Int64));
  }
}

}  // namespace tc::shapes
