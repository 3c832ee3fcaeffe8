#include "generated/matmul.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_same_dtype(const Tensor& a, const Tensor& b) {
  TC_CHECK(a.dtype() == b.dtype(), "got ", a.dtype(), " and ", b.dtype(),
           ", but the operands must have one dtype");
}

// `b_inner` is the dimension of b that is summed over; that of a is its last.
void check_factors(const Tensor& a, const Tensor& b, int64_t b_inner) {
  TC_CHECK(a.size(-1) == b.size(b_inner), "cannot multiply ", a.shape(), " by ", b.shape(),
           ": the inner sizes ", a.size(-1), " and ", b.size(b_inner), " differ");
  check_same_dtype(a, b);
}

void check_ranks(const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  TC_CHECK(a.rank() == a_rank && b.rank() == b_rank, "cannot multiply ", a.shape(), " by ",
           b.shape(), ": the operands must have ", a_rank, " and ", b_rank, " dimensions");
}

Tensor new_product(IntSpan shape, const Tensor& factor) {
  Tensor result = empty(shape, factor.dtype(), factor.device());
  if (result.numel() > 0 && factor.numel() > 0) check_dtype(factor.dtype(), kAllDtypes & ~kBool);
  return result;
}

void check_addend(const Tensor& addend, const Tensor& product) {
  check_same_dtype(addend, product);
  bool fits = addend.rank() <= product.rank();
  for (int64_t d = -1; fits && d >= -addend.rank(); --d) {
    fits = addend.size(d) == 1 || addend.size(d) == product.size(d);
  }
  TC_CHECK(fits, "cannot add ", addend.shape(), " to a product of shape ", product.shape(),
           ": it must broadcast to that shape");
}

Tensor with_addend(Tensor product, const Tensor& addend, Scalar beta, Scalar alpha) {
  check_addend(addend, product);
  if (product.dtype() != Dtype::Bool) {
    beta.check_fits(widened(product.dtype()));
    alpha.check_fits(widened(product.dtype()));
  }
  return product;
}

}  // namespace

Tensor mm(const Tensor& input, const Tensor& mat2) {
  check_ranks(input, 2, mat2, 2);
  check_factors(input, mat2, 0);
  return new_product({input.size(0), mat2.size(1)}, input);
}

Tensor bmm(const Tensor& input, const Tensor& mat2) {
  check_ranks(input, 3, mat2, 3);
  TC_CHECK(input.size(0) == mat2.size(0), "cannot multiply ", input.shape(), " by ", mat2.shape(),
           ": the batch sizes ", input.size(0), " and ", mat2.size(0), " differ");
  check_factors(input, mat2, 1);
  return new_product({input.size(0), input.size(1), mat2.size(2)}, input);
}

Tensor mv(const Tensor& input, const Tensor& vec) {
  check_ranks(input, 2, vec, 1);
  check_factors(input, vec, 0);
  return new_product({input.size(0)}, input);
}

Tensor dot(const Tensor& input, const Tensor& tensor) {
  check_ranks(input, 1, tensor, 1);
  check_factors(input, tensor, 0);
  return new_product({}, input);
}

Tensor addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta,
             Scalar alpha) {
  return with_addend(mm(mat1, mat2), input, beta, alpha);
}

Tensor baddbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
               Scalar alpha) {
  return with_addend(bmm(batch1, batch2), input, beta, alpha);
}

Tensor addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, Scalar beta, Scalar alpha) {
  return with_addend(mv(mat, vec), input, beta, alpha);
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  TC_CHECK(input.rank() >= 1 && (weight.rank() == 1 || weight.rank() == 2), "got the input ",
           input.shape(), " and the weight ", weight.shape(),
           ", but they must be (..., in) and either (out, in) or (in)");
  TC_CHECK(input.size(-1) == weight.size(-1), "the input ", input.shape(), " has ", input.size(-1),
           " features, but the weight ", weight.shape(), " takes ", weight.size(-1));
  check_same_dtype(input, weight);
  Dims shape = input.shape().first(input.rank() - 1);
  if (weight.rank() == 2) shape.push_back(weight.size(0));
  Tensor result = new_product(shape, input);
  if (bias) check_addend(bias, result);
  return result;
}

Tensor unsafe_view(const Tensor& input, IntSpan size) {
  TC_CHECK(input.is_contiguous() && count_elements(size) == input.numel(), "cannot give the shape ",
           size, " to a tensor of shape ", input.shape(), " and strides ", input.strides(),
           ": it must be contiguous and have as many elements");
  return input.view(size, contiguous_strides(size), input.offset());
}

}  // namespace tc::shapes
