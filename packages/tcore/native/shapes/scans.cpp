#include "generated/scans.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

Tensor scanned(const Tensor& input, int64_t dim, DtypeSet supported) {
  wrap_dim(dim, input.rank());
  check_dtype(input.dtype(), supported);
  return empty(input.shape(), input.dtype(), input.device());
}

}  // namespace

Tensor logcumsumexp(const Tensor& input, int64_t dim) {
  return scanned(input, dim, kFloating | kComplex);
}

Tensors<2> running_extreme(const Tensor& input, int64_t dim) {
  return {scanned(input, dim, kAllDtypes & ~kComplex),
          empty(input.shape(), Dtype::Int64, input.device())};
}

Tensor recurrence(const Tensor& factors, const Tensor& terms, int64_t dim, bool) {
  TC_CHECK(factors.shape() == terms.shape() && factors.dtype() == terms.dtype(), "the factors (",
           factors.shape(), ", ", factors.dtype(), ") must have the shape and dtype of the terms (",
           terms.shape(), ", ", terms.dtype(), ")");
  return scanned(terms, dim, kFloating | kComplex);
}

}  // namespace tc::shapes
