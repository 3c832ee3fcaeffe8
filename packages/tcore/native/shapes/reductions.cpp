#include "generated/reductions.h"

#include "shapes/reduction_plan.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_ordered(const Tensor& input) {
  TC_CHECK(!is_complex(input.dtype()), "values of ", input.dtype(),
           " have no order: take abs() or .real first");
}

}  // namespace

Tensor unreduce(const Tensor& input, IntSpan size, std::optional<IntSpan> dim, bool keepdim) {
  TC_CHECK(size.size() <= TC_MAX_RANK, "a tensor has at most ", TC_MAX_RANK, " dimensions, not ",
           size.size());
  const uint64_t reduced = reduced_dims(size.size(), dim);
  const Dims expected = reduced_shape(size, reduced, keepdim);
  TC_CHECK(input.shape() == IntSpan(expected), "reducing the shape ", size, " gives ", expected,
           ", not ", input.shape());
  Dims strides(size.size());
  for (int64_t d = 0, source = 0; d < size.size(); ++d) {
    const bool is_reduced = reduced >> d & 1;
    if (!is_reduced) strides[d] = input.stride(source);
    source += keepdim || !is_reduced;
  }
  return input.view(size, strides, input.offset());
}

Tensors<2> extreme(const Tensor& input, int64_t dim, bool keepdim) {
  check_ordered(input);
  const uint64_t reduced = uint64_t{1} << wrap_dim(dim, input.rank());
  check_has_elements(input.shape(), reduced);
  const Dims shape = reduced_shape(input.shape(), reduced, keepdim);
  return {empty(shape, input.dtype(), input.device()), empty(shape, Dtype::Int64, input.device())};
}

Tensor extreme_index(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  check_ordered(input);
  TC_CHECK(input.dtype() != Dtype::Bool, "bool tensors are not supported: convert with .int()");
  const uint64_t reduced = dim ? uint64_t{1} << wrap_dim(*dim, input.rank()) : ~uint64_t{0};
  check_has_elements(input.shape(), reduced);
  return empty(reduced_shape(input.shape(), reduced, keepdim), Dtype::Int64, input.device());
}

Tensors<2> moments(const Tensor& input, std::optional<IntSpan> dim,
                   std::optional<Scalar> correction, bool keepdim) {
  TC_CHECK(is_inexact(input.dtype()), "needs a floating or complex tensor, not one of ",
           input.dtype());
  TC_CHECK(!correction || !correction->is_complex(), "the correction must be real, not ",
           correction->value());
  const uint64_t reduced = reduced_dims(input.rank(), dim);
  const int64_t count = reduced_count(input.shape(), reduced);
  const Scalar taken = correction.value_or(1);
  if (count <= taken.to<double>()) {
    warn({"the degrees of freedom are not positive: the correction is ", taken.value(),
          ", but each result has only ", count, " elements"});
  }
  const Dims shape = reduced_shape(input.shape(), reduced, keepdim);
  return {empty(shape, real_of(input.dtype()), input.device()),
          empty(shape, input.dtype(), input.device())};
}

Tensor cumsum(const Tensor& input, int64_t dim, std::optional<Dtype> dtype) {
  wrap_dim(dim, input.rank());
  const Dtype type = dtype.value_or(is_inexact(input.dtype()) ? input.dtype() : Dtype::Int64);
  check_dtype(type, kAllDtypes & ~kBool);
  return empty(input.shape(), type, input.device());
}

Tensors<2> sort(const Tensor& input, int64_t dim, bool) {
  check_ordered(input);
  wrap_dim(dim, input.rank());
  return {empty_like(input, input.dtype(), input.device()),
          empty_like(input, Dtype::Int64, input.device())};
}

Tensors<2> topk(const Tensor& input, int64_t k, int64_t dim, bool, bool) {
  check_ordered(input);
  TC_CHECK(input.dtype() != Dtype::Bool, "bool tensors are not supported: convert with .int()");
  dim = wrap_dim(dim, input.rank());
  const int64_t length = input.rank() ? input.size(dim) : 1;
  TC_CHECK(k >= 0 && k <= length, "k is ", k, ", but dimension ", dim, " of the shape ",
           input.shape(), " allows one from 0 to ", length);
  Dims shape(input.shape());
  if (input.rank()) shape[dim] = k;
  return {empty(shape, input.dtype(), input.device()), empty(shape, Dtype::Int64, input.device())};
}

}  // namespace tc::shapes
