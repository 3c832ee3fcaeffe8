#include "generated/softmax.h"

#include "tensor/geometry.h"

namespace tc::shapes {

Tensor softmax(const Tensor& input, int64_t dim, bool half_to_float) {
  wrap_dim(dim, input.rank());
  check_dtype(input.dtype(), half_to_float ? kHalves : kFloating);
  return empty(input.shape(), half_to_float ? Dtype::Float32 : input.dtype(), input.device());
}

Tensor softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim,
                        Dtype input_dtype) {
  wrap_dim(dim, output.rank());
  check_dtype(output.dtype(), kFloating);
  check_dtype(input_dtype, kFloating);
  TC_CHECK(grad_output.shape() == output.shape() && grad_output.dtype() == output.dtype(),
           "the gradient, ", grad_output.dtype(), " of shape ", grad_output.shape(),
           ", must match the output, ", output.dtype(), " of shape ", output.shape());
  return empty(output.shape(), input_dtype, output.device());
}

}  // namespace tc::shapes
