#include "generated/samplers.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

// A contiguous result in the broadcast shape of operands of one floating dtype.
Tensor result_for(std::initializer_list<const Tensor*> operands) {
  const Tensor& first = **operands.begin();
  check_dtype(first.dtype(), kFloating);
  Dims shape;
  for (const Tensor* operand : operands) {
    TC_CHECK(operand->dtype() == first.dtype(), "it takes one dtype, not ", first.dtype(), " and ",
             operand->dtype());
    shape = broadcast_shapes(shape, operand->shape());
  }
  return empty(shape, first.dtype(), first.device());
}

}  // namespace

Tensor one_parameter(const Tensor& input, Generator*) { return result_for({&input}); }

Tensor binomial(const Tensor& count, const Tensor& prob, Generator*) {
  return result_for({&count, &prob});
}

Tensor standard_gamma_grad(const Tensor& input, const Tensor& output) {
  return result_for({&input, &output});
}

Tensor dirichlet_grad(const Tensor& x, const Tensor& alpha, const Tensor& total) {
  return result_for({&x, &alpha, &total});
}

}  // namespace tc::shapes
