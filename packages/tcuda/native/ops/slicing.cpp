// Ops that write through a view of their result: the gradients of views, and constant padding.
#include "ops/slicing.h"

#include <algorithm>

#include "ops/copying.h"

namespace tcuda {
namespace {

// Of the arguments dim, start, end and step, which begin at `first`.
Tensor sliced(const Tensor& tensor, const Call& call, int first) {
  const int64_t dim = wrap_dim(call.integer(first), tensor.rank()), size = tensor.size(dim);
  const auto bound = [&](int i, int64_t absent, int64_t low) {
    const int64_t given = call.is_none(i) ? absent : call.integer(i);
    return std::clamp(given < 0 ? given + size : given, low, size);
  };
  const int64_t start = bound(first + 1, 0, 0), span = bound(first + 2, size, start) - start;
  const int64_t step = std::min(call.integer(first + 3), size + 1);
  return narrowed(tensor, dim, start, ceil_div(span, step), step);
}

const Provides select_backward({"select_backward"}, [](const Call& call) {
  fill(call.result(), {});
  copy(selected(call.result(), call.integer(2), call.integer(3)), call.tensor(0));
});

const Provides slice_backward({"slice_backward"}, [](const Call& call) {
  if (call.tensor(0).numel() < call.result().numel()) fill(call.result(), {});
  copy(sliced(call.result(), call, 2), call.tensor(0));
});

const Provides select_scatter({"select_scatter"}, [](const Call& call) {
  copy(call.result(), call.tensor(0));
  copy(selected(call.result(), call.integer(2), call.integer(3)), call.tensor(1));
});

const Provides slice_scatter({"slice_scatter"}, [](const Call& call) {
  copy(call.result(), call.tensor(0));
  copy(sliced(call.result(), call, 2), call.tensor(1));
});

const Provides constant_pad({"constant_pad_nd"}, [](const Call& call) {
  Tensor source = call.tensor(0), target = call.result();
  const IntSpan widths = call.integers(1);
  for (int64_t i = 0; i < widths.size(); i += 2) {
    const int64_t dim = source.rank() - 1 - i / 2, cropped = std::max<int64_t>(-widths[i], 0);
    const int64_t length = source.size(dim) - cropped + std::min<int64_t>(widths[i + 1], 0);
    source = narrowed(source, dim, cropped, length);
    target = narrowed(target, dim, widths[i] + cropped, length);
  }
  if (target.numel() < call.result().numel()) fill(call.result(), call.number(2));
  copy(target, source);
});

}  // namespace

Tensor narrowed(const Tensor& tensor, int64_t dim, int64_t start, int64_t length, int64_t step) {
  Dims shape(tensor.shape()), strides(tensor.strides());
  shape[dim] = length;
  strides[dim] *= step;
  const bool is_empty = length == 0 || tensor.numel() == 0;
  return tensor.view(shape, strides, is_empty ? 0 : tensor.offset() + start * tensor.stride(dim));
}

Tensor selected(const Tensor& tensor, int64_t dim, int64_t index) {
  dim = wrap_dim(dim, tensor.rank());
  const Tensor part = narrowed(tensor, dim, index < 0 ? index + tensor.size(dim) : index, 1);
  Dims shape(part.shape()), strides(part.strides());
  shape.erase(dim);
  strides.erase(dim);
  return part.view(shape, strides, part.offset());
}

}  // namespace tcuda
