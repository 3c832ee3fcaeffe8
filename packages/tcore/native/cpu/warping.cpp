#include "cpu/warping.h"

#include "cpu/copy.h"
#include "cpu/pieces.h"
#include "generated/warping.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

WarpPlan plan_of(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding,
                 bool align_corners) {
  const int rank = static_cast<int>(input.rank() - 2);
  return {static_cast<WarpPlan::Mode>(mode),
          static_cast<WarpPlan::Padding>(padding),
          align_corners,
          input.size(0),
          input.size(1),
          count_elements(input.shape().from(2)),
          count_elements(grid.shape().from(1).first(rank)),
          rank,
          {input.size(-1), input.size(-2), input.size(-3)}};
}

Dtype computed_as(const WarpPlan& plan, Dtype dtype) {
  return plan.positions > INT32_MAX / 2 ? Dtype::Float64 : widened(dtype);
}

void sample_images(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding,
                   bool align_corners, const Tensor& result) {
  const WarpPlan plan = plan_of(input, grid, mode, padding, align_corners);
  const Dtype dtype = computed_as(plan, input.dtype());
  const Tensor x = contiguous(input, dtype), points = contiguous(grid, dtype);
  const Staged y(result, dtype);
  with_type<kFullFloats>(dtype, [&]<class T>() {
    TC_ACTIVE_ISA(warp<T>(plan, points.data<T>(), x.data<T>(), y.data<T>()));
  });
  y.commit();
}

void sample_images_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                            int64_t mode, int64_t padding, bool align_corners,
                            const Tensor& grad_input, const Tensor& grad_grid) {
  const WarpPlan plan = plan_of(input, grid, mode, padding, align_corners);
  const Dtype dtype = computed_as(plan, input.dtype());
  const Tensor g = contiguous(grad, dtype), points = contiguous(grid, dtype);
  const Staged for_input(grad_input, dtype), for_grid(grad_grid, dtype);
  with_type<kFullFloats>(dtype, [&]<class T>() {
    const T* const at = points.data<T>();
    if (grad_input)
      TC_ACTIVE_ISA(warp_input_backward<T>(plan, at, g.data<T>(), for_input.data<T>()));
    if (!grad_grid) return;
    const Tensor x = contiguous(input, dtype);
    TC_ACTIVE_ISA(warp_grid_backward<T>(plan, at, x.data<T>(), g.data<T>(), for_grid.data<T>()));
  });
  for_input.commit();
  for_grid.commit();
}

}  // namespace

void grid_sample(const Tensor& input, const Tensor& grid, int64_t mode, int64_t padding,
                 bool align_corners, const Tensor& result) {
  if (result.numel() == 0) return;
  for_each_piece_of_halves(std::array{result, input, grid}, 1, [&](const auto& piece) {
    sample_images(piece[1], piece[2], mode, padding, align_corners, piece[0]);
  });
}

void grid_sample_backward(const Tensor& grad, const Tensor& input, const Tensor& grid, int64_t mode,
                          int64_t padding, bool align_corners, IntSpan, const Tensor& grad_input,
                          const Tensor& grad_grid) {
  if (grad.numel() == 0) {
    if (grad_input) fill(grad_input, 0);
    if (grad_grid) fill(grad_grid, 0);
    return;
  }
  const std::array tensors{grad, input, grid, grad_input, grad_grid};
  for_each_piece_of_halves(tensors, 1, [&](const auto& piece) {
    sample_images_backward(piece[0], piece[1], piece[2], mode, padding, align_corners, piece[3],
                           piece[4]);
  });
}

}  // namespace tc::cpu
