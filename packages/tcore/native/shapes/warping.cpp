#include "generated/warping.h"

#include "shapes/layers.h"

namespace tc::shapes {
namespace {

Dims sampled_shape(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding) {
  const int64_t rank = input.rank() - 2;
  TC_CHECK((rank == 2 || rank == 3) && grid.rank() == input.rank(),
           "the input and the grid must both have 4 or both 5 dimensions, but their shapes are ",
           input.shape(), " and ", grid.shape());
  TC_CHECK(grid.size(0) == input.size(0) && grid.size(-1) == rank, "for the input ", input.shape(),
           " the grid needs a batch of ", input.size(0), " and a last size of ", rank,
           ", but its shape is ", grid.shape());
  for (const int64_t size : input.shape().from(2)) {
    TC_CHECK(size > 0, "only the batch and channels may be empty, but the shape is ",
             input.shape());
  }
  TC_CHECK(mode >= 0 && mode <= 2, "interpolation_mode is ", mode,
           ", but it must be 0 (bilinear), 1 (nearest) or 2 (bicubic)");
  TC_CHECK(mode != 2 || rank == 2, "bicubic sampling needs 4 dimensions, but the shape is ",
           input.shape());
  TC_CHECK(padding >= 0 && padding <= 2, "padding_mode is ", padding,
           ", but it must be 0 (zeros), 1 (border) or 2 (reflection)");
  check_dtype(input.dtype(), kFloating);
  check_operand("the grid", grid, grid.shape(), input.dtype());
  Dims shape = input.shape().first(2);
  for (const int64_t size : grid.shape().from(1).first(rank)) shape.push_back(size);
  return shape;
}

}  // namespace

Tensor grid_sample(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding, bool) {
  return empty(sampled_shape(input, grid, mode, padding), input.dtype(), input.device());
}

Tensors<2> grid_sample_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                                int64_t mode, int64_t padding, bool, IntSpan wanted) {
  check_operand("the gradient", grad, sampled_shape(input, grid, mode, padding), input.dtype());
  TC_CHECK(wanted.size() == 2, "output_mask must have 2 items, but it is ", wanted);
  return {wanted[0] ? empty(input.shape(), input.dtype(), input.device()) : Tensor(),
          wanted[1] ? empty(grid.shape(), grid.dtype(), grid.device()) : Tensor()};
}

}  // namespace tc::shapes
