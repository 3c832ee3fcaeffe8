#include "generated/counting.h"

namespace tc::shapes {

Tensor bincount(const Tensor& input, const Tensor& weights, int64_t minlength) {
  TC_CHECK(minlength >= 0, "minlength must not be negative, but it is ", minlength);
  TC_CHECK(input.rank() == 1, "needs a vector, not the shape ", input.shape());
  check_dtype(input.dtype(), kIntegers);
  TC_CHECK(!weights || weights.shape() == input.shape(), "the weights must have the shape ",
           input.shape(), ", not ", weights.shape());
  if (!weights || !input.numel()) return empty({0}, Dtype::Int64, input.device());
  check_dtype(weights.dtype(), kAllDtypes & ~kComplex);
  return empty({0}, weights.dtype() == Dtype::Float32 ? Dtype::Float32 : Dtype::Float64,
               input.device());
}

Tensor count_in_bins(const Tensor& points, TensorSpan edges, const Tensor& weight, bool) {
  check_dtype(points.dtype(), kFloating);
  TC_CHECK(points.rank() == 2 && points.size(1) == edges.size(), "points of shape ", points.shape(),
           " need a vector of edges for each coordinate, but there are ", edges.size());
  Dims shape;
  for (const Tensor& vector : edges) {
    TC_CHECK(vector.rank() == 1 && vector.numel() > 1,
             "the edges of bins must be a vector of at least two, not of shape ", vector.shape());
    TC_CHECK(vector.dtype() == points.dtype(), "the edges must be ", points.dtype(),
             " like the input, not ", vector.dtype());
    shape.push_back(vector.numel() - 1);
  }
  TC_CHECK(!weight || (weight.dtype() == points.dtype() && weight.numel() == points.size(0)),
           "needs ", points.size(0), " weights of ", points.dtype(), ", not ", weight.numel(),
           " of ", weight.dtype());
  return empty(shape, points.dtype(), points.device());
}

}  // namespace tc::shapes
