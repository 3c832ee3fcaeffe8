#include "generated/order_statistics.h"

#include "generated/reductions.h"
#include "shapes/reduction_plan.h"

namespace tc::shapes {

Tensors<2> mode(const Tensor& input, int64_t dim, bool keepdim) {
  check_dtype(input.dtype(), kAllDtypes & ~kComplex);
  return extreme(input, dim, keepdim);
}

Tensors<2> median(const Tensor& input, int64_t dim, bool keepdim) {
  check_dtype(input.dtype(), kIntegers | kFloating);
  return extreme(input, dim, keepdim);
}

Tensors<2> kthvalue(const Tensor& input, int64_t k, int64_t dim, bool keepdim) {
  Tensors<2> results = median(input, dim, keepdim);
  const int64_t length = Lines(input.shape(), dim).length;
  TC_CHECK(k >= 1 && k <= length, "k is ", k, ", but dimension ", dim, " of the shape ",
           input.shape(), " allows one from 1 to ", length);
  return results;
}

}  // namespace tc::shapes
