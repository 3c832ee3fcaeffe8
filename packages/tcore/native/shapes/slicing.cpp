#include "shapes/slicing.h"

#include "generated/slicing.h"
#include "tensor/geometry.h"

namespace tc {

void fail_index(int64_t index, int64_t dim, int64_t size, TcStatus status) {
  raise(status, {"index ", index, " is out of bounds for dimension ", dim, " with size ", size});
}

Tensor narrowed(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  Dims shape(input.shape());
  shape[dim] = length;
  return input.view(shape, input.strides(), advanced(input.offset(), input.stride(dim), start));
}

int64_t existing_dim(const Tensor& input, int64_t dim, TcStatus status) {
  if (input.rank() == 0) raise(status, {"got a 0-d tensor, but needs at least one dimension"});
  return wrap_dim(dim, input.rank());
}

void check_fills(const Tensor& source, const Tensor& part) {
  TC_CHECK(source.shape() == part.shape(), "the source has shape ", source.shape(),
           ", but the part that it fills has shape ", part.shape());
}

}  // namespace tc

namespace tc::shapes {
namespace {

// An empty tensor can have a dimension of any size, and a view of each part would exhaust memory.
std::vector<Tensor> room_for_parts(int64_t count) {
  TC_CHECK(count <= INT32_MAX, "cannot make ", count, " parts; the limit is ", INT32_MAX);
  std::vector<Tensor> parts;
  parts.reserve(count);
  return parts;
}

std::vector<Tensor> equal_parts(const Tensor& input, int64_t dim, int64_t length, int64_t count) {
  std::vector<Tensor> parts = room_for_parts(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = i * length;
    parts.push_back(narrowed(input, dim, start, i + 1 < count ? length : input.size(dim) - start));
  }
  return parts;
}

}  // namespace

Tensor select(const Tensor& input, int64_t dim, int64_t index) {
  dim = existing_dim(input, dim, TC_INDEX_ERROR);
  index = wrap_index(index, dim, input.size(dim));
  Dims shape(input.shape()), strides(input.strides());
  shape.erase(dim);
  strides.erase(dim);
  return input.view(shape, strides, advanced(input.offset(), input.stride(dim), index));
}

Tensor slice(const Tensor& input, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  dim = existing_dim(input, dim, TC_INDEX_ERROR);
  TC_CHECK(step > 0, "the step must be positive, not ", step);
  const SliceRange range =
      clamp_slice(input.size(dim), start.value_or(0), end.value_or(INT64_MAX), step);
  Dims shape(input.shape()), strides(input.strides());
  shape[dim] = range.length;
  strides[dim] = stepped(strides[dim], step);
  return input.view(shape, strides, advanced(input.offset(), input.stride(dim), range.start));
}

std::vector<Tensor> split(const Tensor& input, int64_t split_size, int64_t dim) {
  dim = existing_dim(input, dim, TC_RUNTIME_ERROR);
  const int64_t size = input.size(dim);
  TC_CHECK(split_size > 0 || (split_size == 0 && size == 0), "cannot split a size of ", size,
           " into parts of ", split_size, ": the split size must be positive");
  return equal_parts(input, dim, split_size, size ? (size - 1) / split_size + 1 : 1);
}

std::vector<Tensor> chunk(const Tensor& input, int64_t chunks, int64_t dim) {
  dim = existing_dim(input, dim, TC_RUNTIME_ERROR);
  TC_CHECK(chunks > 0, "the number of chunks must be positive, not ", chunks);
  const int64_t size = input.size(dim);
  return size ? split(input, (size - 1) / chunks + 1, dim) : equal_parts(input, dim, 0, chunks);
}

std::vector<Tensor> split_with_sizes(const Tensor& input, IntSpan sizes, int64_t dim) {
  dim = existing_dim(input, dim, TC_RUNTIME_ERROR);
  std::vector<Tensor> parts = room_for_parts(sizes.size());
  int64_t start = 0;
  for (const int64_t length : sizes) {
    TC_CHECK(length >= 0, "the sizes ", sizes, " include a negative one");
    if (length > input.size(dim) - start) break;
    parts.push_back(narrowed(input, dim, start, length));
    start += length;
  }
  TC_CHECK(start == input.size(dim) && int64_t(parts.size()) == sizes.size(), "the sizes ", sizes,
           " must add up to ", input.size(dim), ", the size of dimension ", dim, " of ",
           input.shape());
  return parts;
}

std::vector<Tensor> unbind(const Tensor& input, int64_t dim) {
  dim = existing_dim(input, dim, TC_INDEX_ERROR);
  std::vector<Tensor> parts = room_for_parts(input.size(dim));
  for (int64_t i = 0; i < input.size(dim); ++i) parts.push_back(select(input, dim, i));
  return parts;
}

Tensor select_backward(const Tensor& grad, IntSpan input_sizes, int64_t dim, int64_t index) {
  Tensor result = empty(input_sizes, grad.dtype(), grad.device());
  check_fills(grad, select(result, dim, index));
  return result;
}

Tensor slice_backward(const Tensor& grad, IntSpan input_sizes, int64_t dim,
                      std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  Tensor result = empty(input_sizes, grad.dtype(), grad.device());
  check_fills(grad, slice(result, dim, start, end, step));
  return result;
}

Tensor select_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t index) {
  check_fills(src, select(input, dim, index));
  return empty_like(input, input.dtype(), input.device());
}

Tensor slice_scatter(const Tensor& input, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  check_fills(src, slice(input, dim, start, end, step));
  return empty_like(input, input.dtype(), input.device());
}

}  // namespace tc::shapes
