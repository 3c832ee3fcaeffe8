#include "generated/normalization.h"

#include "shapes/layers.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

// An optional tensor with one value for each feature, channel or row.
struct Named {
  const char* name;
  const Tensor& tensor;
};

// Parameters and statistics share a dtype: the input's, or float32 beside an input of halves.
Dtype parameter_dtype(const Tensor& input, std::initializer_list<Named> parameters) {
  check_dtype(input.dtype(), kFloating);
  const Named* first = nullptr;
  for (const Named& parameter : parameters) {
    if (!parameter.tensor) continue;
    const Dtype dtype = parameter.tensor.dtype();
    TC_CHECK(dtype == input.dtype() || dtype == widened(input.dtype()), parameter.name, " is ",
             dtype, " but the input is ", input.dtype(), ": convert one of them");
    if (!first) first = &parameter;
    TC_CHECK(dtype == first->tensor.dtype(), parameter.name, " is ", dtype, " but ", first->name,
             " is ", first->tensor.dtype(), ": convert one of them");
  }
  return first ? first->tensor.dtype() : input.dtype();
}

void check_counts(std::initializer_list<Named> parameters, int64_t count, const char* unit) {
  for (const auto& [name, tensor] : parameters) {
    TC_CHECK(!tensor || tensor.numel() == count, name, " must have ", count,
             " elements, one for each ", unit, " of the input, but its shape is ", tensor.shape());
  }
}

// Returns the shape of the statistics.
Dims check_layer_shapes(const Tensor& input, IntSpan normalized, const Tensor& weight,
                        const Tensor& bias) {
  TC_CHECK(!normalized.empty(), "normalized_shape is empty, but it needs at least one size");
  TC_CHECK(normalized.size() <= input.rank() && input.shape().last(normalized.size()) == normalized,
           "the input's shape ", input.shape(), " must end with normalized_shape ", normalized);
  for (const auto& [name, tensor] : {Named{"weight", weight}, Named{"bias", bias}}) {
    TC_CHECK(!tensor || tensor.shape() == normalized, name, " must have normalized_shape ",
             normalized, ", but its shape is ", tensor.shape());
  }
  Dims statistics = input.shape().first(input.rank() - normalized.size());
  statistics.resize(input.rank(), 1);
  return statistics;
}

int64_t count_channels(const Tensor& input) {
  TC_CHECK_AS(INDEX, input.rank() >= 2,
              "the input must be (batch, channels, ...), but its shape is ", input.shape());
  return input.size(1);
}

Tensor like_batch(const Tensor& input) {
  return empty(input.shape(), input.dtype(), input.device(),
               input.is_contiguous() ? MemoryFormat::Contiguous : input.suggested_format());
}

void check_output_mask(IntSpan mask, int items = 3) {
  TC_CHECK(static_cast<int64_t>(mask.size()) == items, "output_mask must have ", items,
           " items, but it has ", mask.size());
}

// Returns the shape of the statistics.
Dims check_group_shapes(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        int64_t batch, int64_t channels, int64_t positions, int64_t groups) {
  TC_CHECK(input.rank() >= 2, "the input must be (batch, channels, ...), but its shape is ",
           input.shape());
  TC_CHECK(batch == input.size(0) && channels == input.size(1) &&
               positions == count_elements(input.shape().last(input.rank() - 2)),
           "N=", batch, ", C=", channels, " and HxW=", positions,
           " do not describe an input of shape ", input.shape());
  TC_CHECK(groups > 0 && channels % groups == 0, "cannot divide the ", channels,
           " channels of an input of shape ", input.shape(), " into ", groups, " equal groups");
  for (const auto& [name, tensor] : {Named{"weight", weight}, Named{"bias", bias}}) {
    TC_CHECK(!tensor || (tensor.rank() == 1 && tensor.size(0) == channels), name,
             " must be a vector with an element for each of the ", channels,
             " channels, but its shape is ", tensor.shape());
  }
  return {batch, groups};
}

}  // namespace

Tensors<3> layer_norm(const Tensor& input, IntSpan normalized, const Tensor& weight,
                      const Tensor& bias, double) {
  const Dims statistics = check_layer_shapes(input, normalized, weight, bias);
  const Dtype dtype = parameter_dtype(input, {{"weight", weight}, {"bias", bias}});
  return {empty(input.shape(), input.dtype(), input.device()),
          empty(statistics, dtype, input.device()), empty(statistics, dtype, input.device())};
}

Tensors<3> layer_norm_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                               const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                               const Tensor& bias, IntSpan wanted, std::optional<double>) {
  const Dims statistics = check_layer_shapes(input, normalized, weight, bias);
  const Dtype dtype =
      parameter_dtype(input, {{"weight", weight}, {"bias", bias}, {"mean", mean}, {"rstd", rstd}});
  check_counts({{"mean", mean}, {"rstd", rstd}}, count_elements(statistics), "row");
  check_operand("the gradient", grad, input.shape(), input.dtype());
  check_output_mask(wanted);
  return {wanted[0] ? empty(input.shape(), input.dtype(), input.device()) : Tensor(),
          wanted[1] ? empty(normalized, dtype, input.device()) : Tensor(),
          wanted[2] ? empty(normalized, dtype, input.device()) : Tensor()};
}

Tensors<2> rms_norm(const Tensor& input, IntSpan normalized, const Tensor& weight,
                    std::optional<double>) {
  const Dims statistics = check_layer_shapes(input, normalized, weight, Tensor());
  parameter_dtype(input, {{"weight", weight}});
  return {like_batch(input), empty(statistics, widened(input.dtype()), input.device())};
}

Tensors<2> rms_norm_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                             const Tensor& rstd, const Tensor& weight, IntSpan wanted,
                             std::optional<double>) {
  const Dims statistics = check_layer_shapes(input, normalized, weight, Tensor());
  const Dtype dtype = parameter_dtype(input, {{"weight", weight}});
  check_operand("rstd", rstd, statistics, widened(input.dtype()));
  check_operand("the gradient", grad, input.shape(), input.dtype());
  check_output_mask(wanted, 2);
  return {wanted[0] ? empty(input.shape(), input.dtype(), input.device()) : Tensor(),
          wanted[1] ? empty(normalized, dtype, input.device()) : Tensor()};
}

Tensors<3> group_norm(const Tensor& input, const Tensor& weight, const Tensor& bias, int64_t batch,
                      int64_t channels, int64_t positions, int64_t groups, double) {
  const Dims statistics =
      check_group_shapes(input, weight, bias, batch, channels, positions, groups);
  const Dtype dtype = parameter_dtype(input, {{"weight", weight}, {"bias", bias}});
  return {like_batch(input), empty(statistics, dtype, input.device()),
          empty(statistics, dtype, input.device())};
}

Tensors<3> group_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& mean,
                               const Tensor& rstd, const Tensor& weight, int64_t batch,
                               int64_t channels, int64_t positions, int64_t groups, IntSpan wanted,
                               std::optional<double>) {
  const Dims statistics =
      check_group_shapes(input, weight, Tensor(), batch, channels, positions, groups);
  const Dtype dtype = parameter_dtype(input, {{"weight", weight}, {"mean", mean}, {"rstd", rstd}});
  check_counts({{"mean", mean}, {"rstd", rstd}}, count_elements(statistics), "sample and group");
  check_operand("the gradient", grad, input.shape(), input.dtype());
  check_output_mask(wanted);
  return {wanted[0] ? like_batch(input) : Tensor(),
          wanted[1] ? empty({channels}, dtype, input.device()) : Tensor(),
          wanted[2] ? empty({channels}, dtype, input.device()) : Tensor()};
}

Tensors<3> batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& running_mean, const Tensor& running_var, bool training, double,
                      double) {
  const std::initializer_list<Named> parameters = {{"running_mean", running_mean},
                                                   {"running_var", running_var},
                                                   {"weight", weight},
                                                   {"bias", bias}};
  const int64_t channels = count_channels(input);
  check_counts(parameters, channels, "channel");
  TC_CHECK(training || (running_mean && running_var),
           "evaluation needs running_mean and running_var, but got None");
  TC_CHECK_AS(VALUE, !running_mean == !running_var,
              "got only one of running_mean and running_var: pass both or neither");
  const Dtype dtype = parameter_dtype(input, parameters);
  if (training && running_mean) {
    check_writable(running_mean);
    check_writable(running_var);
  }
  const int64_t saved = training ? channels : 0;
  return {like_batch(input), empty({saved}, dtype, input.device()),
          empty({saved}, dtype, input.device())};
}

Tensors<3> batch_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                               const Tensor& running_mean, const Tensor& running_var,
                               const Tensor& save_mean, const Tensor& save_invstd, bool training,
                               double, IntSpan wanted) {
  const Named mean = training ? Named{"save_mean", save_mean} : Named{"running_mean", running_mean};
  const Named spread =
      training ? Named{"save_invstd", save_invstd} : Named{"running_var", running_var};
  TC_CHECK(mean.tensor && spread.tensor, training ? "training" : "evaluation", " needs ", mean.name,
           " and ", spread.name, ", but got None");
  const int64_t channels = count_channels(input);
  check_counts({{"weight", weight}, mean, spread}, channels, "channel");
  const Dtype dtype = parameter_dtype(input, {{"weight", weight}, mean, spread});
  check_operand("the gradient", grad, input.shape(), input.dtype());
  check_output_mask(wanted);
  return {wanted[0] ? like_batch(input) : Tensor(),
          wanted[1] ? empty({channels}, dtype, input.device()) : Tensor(),
          wanted[2] ? empty({channels}, dtype, input.device()) : Tensor()};
}

}  // namespace tc::shapes
