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

// Column-major, with the rows, dtype and device of `model`.
Tensor matrices(IntSpan batch, const Tensor& model, int64_t columns) {
  Dims shape(batch);
  shape.push_back(columns);
  shape.push_back(model.size(-2));
  count_elements(shape);
  Dims strides = contiguous_strides(shape);
  std::swap(shape[batch.size()], shape[batch.size() + 1]);
  std::swap(strides[batch.size()], strides[batch.size() + 1]);
  return empty_strided(shape, strides, model.dtype(), model.device());
}

Tensor matrices(IntSpan batch, const Tensor& model) {
  return matrices(batch, model, model.size(-1));
}

int64_t shorter_side(const Tensor& a) { return a.size(-2) < a.size(-1) ? a.size(-2) : a.size(-1); }

void check_reflectors(const Tensor& packed, const Tensor& tau) {
  check_matrices(packed, false);
  TC_CHECK(tau.dtype() == packed.dtype() && tau.rank() == packed.rank() - 1 &&
               IntSpan(tau->shape, tau.rank() - 1) == batch_of(packed) &&
               tau.size(-1) <= shorter_side(packed),
           "reflectors of ", packed.dtype(), " and shape ", packed.shape(),
           " need that dtype and at most ", shorter_side(packed), " of tau for each matrix, not ",
           tau.dtype(), " of shape ", tau.shape());
}

// For the result of applying to `b` the square matrices that `a` stands for.
Tensor transformed(const Tensor& a, const Tensor& b) {
  check_matrices(b, false);
  TC_CHECK(a.dtype() == b.dtype() && a.size(-2) == b.size(-2), "A is ", a.dtype(), " of shape ",
           a.shape(), " and B is ", b.dtype(), " of shape ", b.shape(),
           ", but they need the same dtype and number of rows");
  return matrices(broadcast_shapes(batch_of(a), batch_of(b)), b);
}

Tensor info_for(const Tensor& a) { return empty(batch_of(a), Dtype::Int32, a.device()); }

}  // namespace

Tensors<3> lu_factor(const Tensor& a) {
  check_matrices(a, false);
  const int64_t steps = shorter_side(a);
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
  return transformed(a, b);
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

Tensors<2> householder_factor(const Tensor& a) {
  check_matrices(a, false);
  return {matrices(batch_of(a), a), vectors(batch_of(a), shorter_side(a), a.dtype(), a.device())};
}

Tensor reflect(const Tensor& packed, const Tensor& tau, const Tensor& other, bool) {
  check_reflectors(packed, tau);
  return transformed(packed, other);
}

Tensor reflect_identity(const Tensor& packed, const Tensor& tau, int64_t columns) {
  check_reflectors(packed, tau);
  TC_CHECK(columns >= tau.size(-1) && columns <= packed.size(-2), "columns is ", columns,
           ", but must be from ", tau.size(-1), " to ", packed.size(-2));
  return matrices(batch_of(packed), packed, columns);
}

Tensor triangle_condition(const Tensor& packed) {
  check_matrices(packed, false);
  TC_CHECK(packed.size(-2) >= packed.size(-1) &&
               (packed.size(-2) < 2 || !packed.numel() || packed.stride(-2) == 1),
           "needs column-major matrices that are not wide, not shape ", packed.shape(),
           " with strides ", packed.strides());
  return empty(batch_of(packed), Dtype::Float64, packed.device());
}

}  // namespace tc::shapes
