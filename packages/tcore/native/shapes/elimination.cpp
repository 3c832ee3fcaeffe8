#include "generated/elimination.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_matrices(const Tensor& a, bool square) {
  TC_CHECK(a.rank() >= 2 && (!square || a.size(-1) == a.size(-2)), "needs ",
           square ? "square " : "", "matrices, not shape ", a.shape());
  check_dtype(a.dtype(), kFullFloats | kComplex);
}

void check_pivots(const Tensor& pivots) {
  TC_CHECK(pivots.dtype() == Dtype::Int32 && pivots.rank() >= 1,
           "the pivots must be int32 vectors, not ", pivots.dtype(), " of shape ", pivots.shape());
}

IntSpan batch_of(const Tensor& a) { return IntSpan(a->shape, a.rank() - 2); }

Tensor vectors(IntSpan batch, int64_t length, Dtype dtype, Device device) {
  Dims shape(batch);
  shape.push_back(length);
  return empty(shape, dtype, device);
}

// Column-major, with the rows, columns, dtype and device of `model`.
Tensor matrices(IntSpan batch, const Tensor& model) {
  Dims shape(batch);
  shape.push_back(model.size(-1));
  shape.push_back(model.size(-2));
  count_elements(shape);
  Dims strides = contiguous_strides(shape);
  std::swap(shape[batch.size()], shape[batch.size() + 1]);
  std::swap(strides[batch.size()], strides[batch.size() + 1]);
  return empty_strided(shape, strides, model.dtype(), model.device());
}

Tensor info_for(const Tensor& a) { return empty(batch_of(a), Dtype::Int32, a.device()); }

}  // namespace

Tensors<3> lu_factor(const Tensor& a) {
  check_matrices(a, false);
  const int64_t steps = a.size(-2) < a.size(-1) ? a.size(-2) : a.size(-1);
  TC_CHECK(a.size(-2) <= INT32_MAX, "int32 pivots cannot number ", a.size(-2), " rows");
  return {matrices(batch_of(a), a), vectors(batch_of(a), steps, Dtype::Int32, a.device()),
          info_for(a)};
}

Tensor pivot_order(const Tensor& pivots, int64_t rows, bool) {
  check_pivots(pivots);
  TC_CHECK(pivots.size(-1) <= rows, pivots.size(-1), " pivots are too many for ", rows, " rows");
  return vectors(IntSpan(pivots->shape, pivots.rank() - 1), rows, Dtype::Int64, pivots.device());
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool, bool) {
  check_matrices(a, true);
  check_matrices(b, false);
  TC_CHECK(a.dtype() == b.dtype() && a.size(-1) == b.size(-2), "A is ", a.dtype(), " of shape ",
           a.shape(), " and B is ", b.dtype(), " of shape ", b.shape(),
           ", but they need the same dtype and number of rows");
  return matrices(broadcast_shapes(batch_of(a), batch_of(b)), b);
}

Tensors<2> square_and_info(const Tensor& a) {
  check_matrices(a, true);
  return {matrices(batch_of(a), a), info_for(a)};
}

Tensors<3> ldl_factor(const Tensor& a, bool) {
  check_matrices(a, true);
  return lu_factor(a);
}

Tensor ldl_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b, bool) {
  const Tensor solution = solve_triangular(factors, b, false, false);
  check_pivots(pivots);
  const IntSpan expected(factors->shape, factors.rank() - 1);
  TC_CHECK(pivots.shape() == expected, "factors of shape ", factors.shape(),
           " need pivots of shape ", expected, ", not ", pivots.shape());
  return solution;
}

}  // namespace tc::shapes
