// The views and changes of shape that are other ops underneath.
#include "generated/views.h"

#include "dispatch/dispatcher.h"
#include "generated/reshaping.h"
#include "generated/slicing.h"
#include "shapes/reshaping.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"

namespace tc::composed {
namespace {

NamedOp view("view");
NamedOp permute("permute");

// The shape of `input` with `sizes` in the place of the dimensions from `first` to `last`.
Dims replaced(const Tensor& input, int64_t first, int64_t last, IntSpan sizes) {
  Dims shape(input.shape().first(first));
  shape.append(sizes);
  shape.append(input.shape().from(last + 1));
  return shape;
}

}  // namespace

Tensor reshape(const Tensor& input, IntSpan shape) {
  static NamedOp reshape_copy("_reshape_copy");
  Dims strides;
  const bool has_view =
      input.is_contiguous() || find_view_strides(input, infer_shape(shape, input.numel()), strides);
  return (has_view ? view : reshape_copy)({input, shape});
}

Tensor view_as(const Tensor& input, const Tensor& other) {
  return view({input, Dims(other.shape())});
}

Tensor contiguous(const Tensor& input, MemoryFormat format) {
  static NamedOp clone("clone");
  if (input.is_contiguous(format)) return input;
  TC_CHECK(format != MemoryFormat::Preserve, format, " names no layout to make a tensor with ",
           "strides ", input.strides(), " contiguous in; use contiguous_format");
  return clone({input, format});
}

Tensor flatten(const Tensor& input, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, input.rank()), last = wrap_dim(end_dim, input.rank());
  TC_CHECK(first <= last, "start_dim ", start_dim, " comes after end_dim ", end_dim, " in ",
           input.shape());
  if (input.rank() == 0) return reshape(input, {1});
  if (first == last) return input;
  const int64_t size = count_elements(input.shape().first(last + 1).from(first));
  return reshape(input, replaced(input, first, last, {size}));
}

Tensor unflatten(const Tensor& input, int64_t dim, IntSpan sizes) {
  dim = existing_dim(input, dim, TC_RUNTIME_ERROR);
  TC_CHECK(!sizes.empty(), "expected at least one size, but the list is empty");
  return view({input, replaced(input, dim, dim, infer_shape(sizes, input.size(dim)))});
}

Tensor narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  static NamedOp slice("slice", "Tensor");
  dim = existing_dim(input, dim, TC_RUNTIME_ERROR);
  const int64_t size = input.size(dim);
  TC_CHECK(length >= 0, "the length must not be negative, but is ", length);
  TC_CHECK_AS(INDEX, start >= -size && start <= size, "the start ", start,
              " is out of range: expected one from ", -size, " to ", size);
  const int64_t first = start < 0 ? start + size : start;
  TC_CHECK(length <= size - first, "a length of ", length, " from ", start, " runs past ", size,
           ", the size of dimension ", dim);
  return slice({input, dim, first, first + length});
}

Tensor movedim(const Tensor& input, IntSpan source, IntSpan destination) {
  const int64_t rank = input.rank();
  TC_CHECK(source.size() == destination.size(), "source ", source, " and destination ", destination,
           " differ in length");
  const uint64_t moved = dim_mask(source, rank), taken = dim_mask(destination, rank);
  Dims order(rank);
  for (int64_t i = 0; rank && i < source.size(); ++i) {
    order[wrap_dim(destination[i], rank)] = wrap_dim(source[i], rank);
  }
  for (int64_t place = 0, dim = 0; place < rank; ++place) {
    if (taken >> place & 1) continue;
    while (moved >> dim & 1) ++dim;
    order[place] = dim++;
  }
  return permute({input, order});
}

Tensor movedim(const Tensor& input, int64_t source, int64_t destination) {
  return movedim(input, IntSpan(&source, 1), IntSpan(&destination, 1));
}

Tensor reverse_dims(const Tensor& input) {
  Dims order;
  for (int64_t d = input.rank() - 1; d >= 0; --d) order.push_back(d);
  return permute({input, order});
}

Tensor transpose_matrices(const Tensor& input) {
  static NamedOp transpose("transpose", "int");
  TC_CHECK(input.rank() != 1, "expected a matrix or a batch of them, but the shape is ",
           input.shape());
  return input.rank() ? transpose({input, -2, -1}) : input;
}

}  // namespace tc::composed
