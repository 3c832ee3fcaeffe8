#include "generated/matmul.h"

#include "dispatch/dispatcher.h"
#include "tensor/geometry.h"

namespace tc::composed {
namespace {

NamedOp bmm("bmm"), dot("dot"), expand("expand"), linear("linear"), mm("mm"), mul("mul", "Tensor"),
    mv("mv"), reshape("reshape"), t("t"), unsafe_view("_unsafe_view"), unsqueeze("unsqueeze");

Tensor reshaped(const Tensor& tensor, IntSpan shape) {
  return tensor.shape() == shape ? tensor : reshape({tensor, shape});
}

// The operand as a stack of matrices, one for each index of `batch`.
Tensor stacked(const Tensor& operand, IntSpan batch) {
  Dims shape = batch;
  shape.append(operand.shape().last(2));
  return reshaped(operand.shape() == shape ? operand : expand({operand, shape}),
                  {count_elements(batch), operand.size(-2), operand.size(-1)});
}

}  // namespace

Tensor matmul(const Tensor& input, const Tensor& other) {
  const int64_t left = input.rank(), right = other.rank();
  if (left == 2 && right == 2) return mm({input, other});
  TC_CHECK(left > 0 && right > 0, "cannot multiply ", input.shape(), " by ", other.shape(),
           ": each needs at least one dimension; use * to scale by a number");
  const int64_t inner = other.size(right == 1 ? 0 : -2);
  TC_CHECK(input.size(-1) == inner, "cannot multiply ", input.shape(), " by ", other.shape(),
           ": the inner sizes ", input.size(-1), " and ", inner, " differ");
  if (right == 1) return (left == 1 ? dot : left == 2 ? mv : linear)({input, other});
  // The leading dimensions fold into the rows of one product.
  if (right == 2) return linear({input, t({other})});

  Dims shape = broadcast_shapes(input.shape().first(left > 2 ? left - 2 : 0),
                                other.shape().first(right - 2));
  Tensor product =
      bmm({stacked(left == 1 ? unsqueeze({input, 0}) : input, shape), stacked(other, shape)});
  if (left > 1) shape.push_back(input.size(-2));
  shape.push_back(other.size(-1));
  return product.shape() == shape ? product : unsafe_view({product, shape});
}

Tensor outer(const Tensor& input, const Tensor& vec2) {
  TC_CHECK(input.rank() == 1 && vec2.rank() == 1, "got the shapes ", input.shape(), " and ",
           vec2.shape(), ", but both must be vectors");
  return mul({unsqueeze({input, 1}), vec2});
}

Tensor linear_weight_backward(const Tensor& grad_output, const Tensor& input) {
  TC_CHECK(input.rank() > 0, "the input needs at least one dimension, but it has none");
  const int64_t rows = count_elements(input.shape().first(input.rank() - 1));
  const Tensor samples = reshaped(input, {rows, input.size(-1)});
  if (grad_output.rank() < input.rank()) return mv({t({samples}), reshaped(grad_output, {rows})});
  return mm({t({reshaped(grad_output, {rows, grad_output.size(-1)})}), samples});
}

Tensor scale_by_conjugate(const Tensor& input, Scalar factor) {
  const auto value = factor.to<Complex<double>>();
  if (value == Complex<double>(1)) return input;
  const Scalar conjugate = value.im != 0 ? Scalar(Complex<double>(value.re, -value.im)) : value.re;
  return mul({input, conjugate});
}

}  // namespace tc::composed
