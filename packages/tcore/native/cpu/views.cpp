// Kernels that write through a view of their result: mostly the gradients of views.
#include "generated/views.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/rows.h"
#include "cpu/slabs.h"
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

// The sum of `grad` over the windows of `sums`. Short ones are taken an offset at a time.
void add_windows(const Tensor& grad, int64_t dim, int64_t size, int64_t step, const Tensor& sums) {
  fill(sums, 0);
  const Tensor windows = shapes::unfold(sums, dim, size, step);
  if (size >= 16 || windows.rank() < 2) return add_into(windows, grad);
  for (int64_t k = 0; k < size; ++k) {
    add_into(shapes::select(windows, -1, k), shapes::select(grad, -1, k));
  }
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
  if (step >= size || result.numel() == 0) {
    fill(result, 0);
    return copy(shapes::unfold(result, dim, size, step), grad);
  }
  const Dtype dtype = widened(result.dtype());
  if (dtype == result.dtype()) return add_windows(grad, dim, size, step, result);
  // Halves are summed in float32, a slab at a time, from the windows that reach into it.
  dim = wrap_dim(dim, result.rank());
  const auto part = [dim](const Tensor& tensor, int64_t start, int64_t end) {
    return shapes::slice(tensor, dim, start, end, 1);
  };
  fill(result, 0);
  const auto visit = [&](const Slab& slab) {
    const int64_t first = slab.start < size ? 0 : (slab.start - size) / step + 1;
    const int64_t last = std::min((slab.start + slab.length - 1) / step, grad.size(dim) - 1);
    if (first > last) return;
    const int64_t low = first * step, high = last * step + size;
    const int64_t end = std::min(slab.start + slab.length, high);
    const Tensor sums = empty(part(result, low, high).shape(), dtype);
    add_windows(part(grad, first, last + 1), dim, size, step, sums);
    copy(part(result, slab.start, end), part(sums, slab.start - low, end - low));
  };
  const int64_t window = result.numel() / result.size(dim) * size;
  for_each_slab(result.shape(), dim, visit, std::max(kSlabElements / 4, 4 * window));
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
