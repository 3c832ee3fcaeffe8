#include "generated/distances.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

Dims shape_of_distances(const Tensor& x1, const Tensor& x2, double p) {
  check_dtype(x1.dtype(), kFullFloats);
  TC_CHECK(p >= 0, "p must be at least 0, not ", p);
  const int64_t leading = x1.rank() - 2;
  TC_CHECK(leading >= 0 && x2.rank() == x1.rank() && x1.dtype() == x2.dtype() &&
               x1.size(-1) == x2.size(-1) && x1.shape().first(leading) == x2.shape().first(leading),
           "expected the shapes (..., m, d) and (..., n, d) in one dtype, but got ", x1.shape(),
           " of ", x1.dtype(), " and ", x2.shape(), " of ", x2.dtype());
  Dims shape = x1.shape().first(leading + 1);
  shape.push_back(x2.size(-2));
  return shape;
}

}  // namespace

Tensor distances(const Tensor& x1, const Tensor& x2, double p) {
  return empty(shape_of_distances(x1, x2, p), x1.dtype(), x1.device());
}

Tensor distances_backward(const Tensor& grad, const Tensor& x1, const Tensor& x2, double p,
                          const Tensor& cdist) {
  const Dims shape = shape_of_distances(x1, x2, p);
  TC_CHECK(grad.shape() == shape && cdist.shape() == shape,
           "the gradient and the distances must have shape ", shape, ", not ", grad.shape(),
           " and ", cdist.shape());
  return empty(x1.shape(), x1.dtype(), x1.device());
}

}  // namespace tc::shapes
