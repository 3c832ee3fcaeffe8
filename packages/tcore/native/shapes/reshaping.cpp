#include "shapes/reshaping.h"

#include "generated/reshaping.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"

namespace tc {

Dims infer_shape(IntSpan sizes, int64_t count) {
  Dims shape(sizes);
  int64_t unknown = -1;
  for (int64_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] >= 0) continue;
    TC_CHECK(sizes[d] == -1, "the shape ", sizes, " has the negative size ", sizes[d]);
    TC_CHECK(unknown < 0, "only one size of the shape ", sizes, " can be -1");
    unknown = d;
    shape[d] = 1;
  }
  int64_t known = count_elements(shape);
  if (unknown >= 0 && known > 0) known *= shape[unknown] = count / known;
  TC_CHECK(known == count, "the shape ", sizes, " is invalid for ", count, " elements");
  TC_CHECK(unknown < 0 || count > 0 || shape[unknown] == 0, "the -1 in the shape ", sizes,
           " could be any size, because another size is 0");
  return shape;
}

// The input is a series of runs: groups of neighbouring dimensions that step evenly through
// memory. A view exists when each run is exactly a group of the new dimensions.
bool find_view_strides(const Tensor& input, IntSpan shape, Dims& strides) {
  if (input.numel() == 0 || input.rank() == 0) {
    strides = shape == input.shape() ? Dims(input.strides()) : contiguous_strides(shape);
    return true;
  }
  strides.resize(shape.size());
  int64_t next = shape.size() - 1;
  for (int64_t d = input.rank() - 1; d >= 0;) {
    const int64_t step = input.stride(d);
    int64_t run = input.size(d);
    for (--d; d >= 0 && (input.size(d) == 1 || input.stride(d) == run * step); --d) {
      run *= input.size(d);
    }
    int64_t covered = 1;
    for (; next >= 0 && (covered < run || shape[next] == 1); --next) {
      strides[next] = covered * step;
      covered *= shape[next];
    }
    if (covered != run) return false;
  }
  return true;
}

}  // namespace tc

namespace tc::shapes {
namespace {

Tensor without_ones(const Tensor& input, uint64_t candidates) {
  Dims shape, strides;
  for (int64_t d = 0; d < input.rank(); ++d) {
    if (input.size(d) == 1 && candidates >> d & 1) continue;
    shape.push_back(input.size(d));
    strides.push_back(input.stride(d));
  }
  return input.view(shape, strides, input.offset());
}

}  // namespace

Tensor view(const Tensor& input, IntSpan size) {
  const Dims shape = infer_shape(size, input.numel());
  Dims strides;
  TC_CHECK(find_view_strides(input, shape, strides), "a tensor of shape ", input.shape(),
           " and strides ", input.strides(), " has no view of shape ", shape,
           "; use reshape, which copies when it must");
  return input.view(shape, strides, input.offset());
}

Tensor view_dtype(const Tensor& input, Dtype dtype) {
  const int64_t from = input.itemsize(), to = itemsize(dtype);
  Dims shape(input.shape()), strides(input.strides());
  int64_t offset = input.offset();
  if (from != to) {
    TC_CHECK(input.rank() > 0 && input.stride(-1) == 1, "to be viewed as ", dtype, ", a ",
             input.dtype(), " tensor needs a last dimension of stride 1, but its strides are ",
             input.strides());
    const auto rescale = [&](int64_t& count, const char* what) {
      int64_t bytes;
      TC_CHECK(!__builtin_mul_overflow(count, from, &bytes) && bytes % to == 0, what, " of ", count,
               " in ", input.dtype(), " is no whole number of ", dtype, " elements");
      count = bytes / to;
    };
    rescale(shape.back(), "a last size");
    rescale(offset, "a storage offset");
    for (int64_t d = 0; d + 1 < input.rank(); ++d) rescale(strides[d], "a stride");
  }
  Tensor result = input.view(shape, strides, offset);
  result->dtype = static_cast<uint8_t>(dtype);
  return result;
}

Tensor reshape_copy(const Tensor& input, IntSpan size) {
  return empty(infer_shape(size, input.numel()), input.dtype(), input.device());
}

Tensor squeeze(const Tensor& input) { return without_ones(input, ~uint64_t{0}); }

Tensor squeeze(const Tensor& input, int64_t dim) {
  return without_ones(input, uint64_t{1} << wrap_dim(dim, input.rank()));
}

Tensor squeeze(const Tensor& input, IntSpan dims) {
  return without_ones(input, dim_mask(dims, input.rank()));
}

Tensor unsqueeze(const Tensor& input, int64_t dim) {
  dim = wrap_dim(dim, input.rank() + 1);
  Dims shape(input.shape()), strides(input.strides());
  strides.insert(dim, dim < input.rank() ? stepped(strides[dim], shape[dim]) : 1);
  shape.insert(dim, 1);
  return input.view(shape, strides, input.offset());
}

void squeeze_in_place(const Tensor& input) { take_geometry(input, squeeze(input)); }

void squeeze_in_place(const Tensor& input, int64_t dim) {
  take_geometry(input, squeeze(input, dim));
}

void squeeze_in_place(const Tensor& input, IntSpan dims) {
  take_geometry(input, squeeze(input, dims));
}

void unsqueeze_in_place(const Tensor& input, int64_t dim) {
  take_geometry(input, unsqueeze(input, dim));
}

void resize(const Tensor& input, IntSpan size, std::optional<MemoryFormat> format) {
  TC_CHECK(!input.requires_grad() || size == input.shape(), "cannot resize a tensor of shape ",
           input.shape(), " that requires a gradient to ", size, "; detach it first");
  if (!format) return input.resize(size);
  const Dims strides = strides_in(*format, size);
  input.storage()->grow(bytes_reached(size, strides, input.offset(), input.itemsize()));
  input->set_geometry(size, strides, input.offset());
}

}  // namespace tc::shapes
