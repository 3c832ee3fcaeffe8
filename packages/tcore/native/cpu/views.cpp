// Kernels that write through a view of their result: mostly the gradients of views.
#include "generated/views.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/rows.h"
#include "generated/reshaping.h"
#include "generated/slicing.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

// In order and on one thread, because elements of `target` may share a location.
void add_into(const Tensor& target, const Tensor& source) {
  const Tensor values =
      source.dtype() == target.dtype() ? source : contiguous(source, target.dtype());
  const Rows rows = rows_for(target.dtype(), Combine::Add);
  Walk(target.shape())
      .add(target)
      .add(values)
      .merge()
      .run([&](char* const* data, const int64_t* steps, int64_t length) {
        rows.plain({data[0], steps[0]}, {data[1], steps[1]}, length);
      });
}

}  // namespace

void sum_strided(const Tensor& input, IntSpan stride, int64_t offset, IntSpan result_size,
                 IntSpan result_stride, int64_t result_offset, const Tensor& result) {
  if (!input.numel() || !result.numel()) return fill(result, 0);
  const int64_t first = std::min(offset, result_offset);
  const int64_t extent =
      std::max(bytes_reached(input.shape(), stride, offset - first, 1),
               bytes_reached(result_size, result_stride, result_offset - first, 1));
  const Dtype dtype = widened(input.dtype());
  const bool result_is_storage = extent == result.numel() && result_offset == first &&
                                 result_stride == result.strides() && dtype == result.dtype();
  const Tensor storage = result_is_storage ? result : empty({extent}, dtype);
  fill(storage, 0);
  add_into(storage.view(input.shape(), stride, offset - first), input);
  if (!result_is_storage) {
    copy(result, storage.view(result_size, result_stride, result_offset - first));
  }
}

void unfold_backward(const Tensor& grad, IntSpan, int64_t dim, int64_t size, int64_t step,
                     const Tensor& result) {
  const Staged sums(result, widened(result.dtype()));
  fill(sums.tensor(), 0);
  add_into(shapes::unfold(sums.tensor(), dim, size, step), grad);
  sums.commit();
}

void diagonal_backward(const Tensor& grad, IntSpan, int64_t offset, int64_t dim1, int64_t dim2,
                       const Tensor& result) {
  fill(result, 0);
  copy(shapes::diagonal(result, offset, dim1, dim2), grad);
}

void select_backward(const Tensor& grad, IntSpan, int64_t dim, int64_t index,
                     const Tensor& result) {
  fill(result, 0);
  copy(shapes::select(result, dim, index), grad);
}

void slice_backward(const Tensor& grad, IntSpan, int64_t dim, std::optional<int64_t> start,
                    std::optional<int64_t> end, int64_t step, const Tensor& result) {
  if (grad.numel() < result.numel()) fill(result, 0);
  copy(shapes::slice(result, dim, start, end, step), grad);
}

void select_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t index,
                    const Tensor& result) {
  copy(result, input);
  copy(shapes::select(result, dim, index), src);
}

void slice_scatter(const Tensor& input, const Tensor& src, int64_t dim,
                   std::optional<int64_t> start, std::optional<int64_t> end, int64_t step,
                   const Tensor& result) {
  copy(result, input);
  copy(shapes::slice(result, dim, start, end, step), src);
}

void reshape_copy(const Tensor& input, IntSpan, const Tensor& result) {
  copy(result.view(input.shape(), contiguous_strides(input.shape()), 0), input);
}

}  // namespace tc::cpu
