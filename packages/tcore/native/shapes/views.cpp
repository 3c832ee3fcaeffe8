#include "generated/views.h"

#include "generated/reshaping.h"
#include "shapes/reshaping.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

Dims checked_permutation(const Tensor& input, IntSpan dims) {
  TC_CHECK(dims.size() == input.rank(), "a tensor of shape ", input.shape(), " needs an order of ",
           input.rank(), " dimensions, not ", dims);
  dim_mask(dims, input.rank());
  Dims order(dims);
  for (int64_t& dim : order) dim = wrap_dim(dim, input.rank());
  return order;
}

}  // namespace

Tensor alias(const Tensor& input) { return input.alias(); }

Tensor as_strided(const Tensor& input, IntSpan size, IntSpan stride,
                  std::optional<int64_t> storage_offset) {
  const int64_t offset = storage_offset.value_or(input.offset());
  const int64_t needed = bytes_reached(size, stride, offset, input.itemsize());
  TC_CHECK(needed <= input.storage()->bytes(), "the shape ", size, " with strides ", stride,
           " and offset ", offset, " is out of bounds: it needs ", needed,
           " bytes, but the storage has ", input.storage()->bytes());
  return input.view(size, stride, offset);
}

void as_strided_in_place(const Tensor& input, IntSpan size, IntSpan stride,
                         std::optional<int64_t> storage_offset) {
  take_geometry(input, as_strided(input, size, stride, storage_offset));
}

Tensor sum_strided(const Tensor& input, IntSpan stride, int64_t offset, IntSpan result_size,
                   IntSpan result_stride, int64_t result_offset) {
  bytes_reached(input.shape(), stride, offset, input.itemsize());
  bytes_reached(result_size, result_stride, result_offset, input.itemsize());
  return empty(result_size, input.dtype(), input.device());
}

Tensor expand(const Tensor& input, IntSpan size) {
  const int64_t added = size.size() - input.rank();
  TC_CHECK(added >= 0, "cannot expand ", input.shape(), " to the lower rank of ", size);
  Dims shape(size), strides(size.size());
  for (int64_t d = size.size() - 1; d >= 0; --d) {
    const int64_t old_size = d >= added ? input.size(d - added) : 1;
    if (size[d] == -1) {
      TC_CHECK(d >= added, "cannot expand ", input.shape(), " to ", size,
               ": a new dimension has no size for -1 to keep");
      shape[d] = old_size;
    }
    if (shape[d] != old_size) {
      TC_CHECK(old_size == 1, "cannot expand ", input.shape(), " to ", size, ": the size ",
               old_size, " is neither 1 nor ", size[d]);
    } else if (d >= added) {
      strides[d] = input.stride(d - added);
    } else if (input.rank() > 0) {
      strides[d] = stepped(strides[d + 1], shape[d + 1]);
    }
  }
  return input.view(shape, strides, input.offset());
}

Tensor permute(const Tensor& input, IntSpan dims) {
  Dims shape, strides;
  for (const int64_t dim : checked_permutation(input, dims)) {
    shape.push_back(input.size(dim));
    strides.push_back(input.stride(dim));
  }
  return input.view(shape, strides, input.offset());
}

Tensor unpermute(const Tensor& input, IntSpan dims) {
  const Dims order = checked_permutation(input, dims);
  Dims inverse(order.size());
  for (int64_t d = 0; d < order.size(); ++d) inverse[order[d]] = d;
  return permute(input, inverse);
}

Tensor transpose(const Tensor& input, int64_t dim0, int64_t dim1) {
  dim0 = wrap_dim(dim0, input.rank());
  dim1 = wrap_dim(dim1, input.rank());
  if (dim0 == dim1) return input.alias();
  Dims shape(input.shape()), strides(input.strides());
  std::swap(shape[dim0], shape[dim1]);
  std::swap(strides[dim0], strides[dim1]);
  return input.view(shape, strides, input.offset());
}

Tensor t(const Tensor& input) {
  TC_CHECK(input.rank() <= 2, "expected at most 2 dimensions, but the shape is ", input.shape(),
           "; use transpose or mT");
  return transpose(input, 0, -1);
}

void t_in_place(const Tensor& input) { take_geometry(input, t(input)); }

void transpose_in_place(const Tensor& input, int64_t dim0, int64_t dim1) {
  take_geometry(input, transpose(input, dim0, dim1));
}

Tensor diagonal(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  dim1 = wrap_dim(dim1, input.rank());
  dim2 = wrap_dim(dim2, input.rank());
  TC_CHECK(dim1 != dim2, "a diagonal needs two different dimensions, but both are ", dim1);
  const int64_t rows = input.size(dim1) + (offset < 0 ? offset : 0);
  const int64_t columns = input.size(dim2) - (offset > 0 ? offset : 0);
  const int64_t length = rows <= 0 || columns <= 0 ? 0 : rows < columns ? rows : columns;
  Dims shape, strides;
  for (int64_t d = 0; d < input.rank(); ++d) {
    if (d == dim1 || d == dim2) continue;
    shape.push_back(input.size(d));
    strides.push_back(input.stride(d));
  }
  shape.push_back(length);
  strides.push_back(advanced(input.stride(dim1), input.stride(dim2), 1));
  const int64_t skipped = length == 0 ? 0 : offset < 0 ? -offset : offset;
  return input.view(shape, strides,
                    advanced(input.offset(), input.stride(offset < 0 ? dim1 : dim2), skipped));
}

Tensor diagonal_backward(const Tensor& grad, IntSpan input_sizes, int64_t offset, int64_t dim1,
                         int64_t dim2) {
  Tensor result = empty(input_sizes, grad.dtype(), grad.device());
  check_fills(grad, diagonal(result, offset, dim1, dim2));
  return result;
}

Tensor unfold(const Tensor& input, int64_t dim, int64_t size, int64_t step) {
  dim = wrap_dim(dim, input.rank());
  const int64_t length = input.rank() ? input.size(dim) : 1;
  TC_CHECK(size >= 0 && size <= length, "the window size ", size, " must be from 0 to ", length,
           ", the size of dimension ", dim);
  TC_CHECK(step > 0, "the step must be positive, not ", step);
  Dims shape(input.shape()), strides(input.strides());
  shape.push_back(size);
  strides.push_back(input.rank() ? input.stride(dim) : 1);
  if (input.rank()) {
    shape[dim] = (length - size) / step + 1;
    strides[dim] = stepped(strides[dim], step);
  }
  return input.view(shape, strides, input.offset());
}

Tensor unfold_backward(const Tensor& grad, IntSpan input_sizes, int64_t dim, int64_t size,
                       int64_t step) {
  Tensor result = empty(input_sizes, grad.dtype(), grad.device());
  check_fills(grad, unfold(result, dim, size, step));
  return result;
}

Tensor view_as_real(const Tensor& input) {
  TC_CHECK(is_complex(input.dtype()), "expected a complex tensor, not ", input.dtype());
  return view_dtype(unsqueeze(input, -1), real_of(input.dtype()));
}

Tensor view_as_complex(const Tensor& input) {
  TC_CHECK(set_of(input.dtype()) & kFullFloats || input.dtype() == Dtype::Float16,
           "expected float16, float32 or float64, not ", input.dtype());
  TC_CHECK(input.rank() > 0 && input.size(-1) == 2, "the last dimension must have size 2, but ",
           "the shape is ", input.shape());
  Dims strides(input.strides());
  for (int64_t d = 0; d + 1 < input.rank(); ++d) {
    if (input.size(d) == 1) strides[d] -= strides[d] % 2;
  }
  const Tensor pairs = input.view(input.shape(), strides, input.offset());
  return squeeze(view_dtype(pairs, complex_of(input.dtype())), int64_t{-1});
}

}  // namespace tc::shapes
