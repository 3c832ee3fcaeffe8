#include "shapes/indexing.h"

#include "generated/indexing.h"
#include "tensor/geometry.h"

namespace tc {

Selection::Selection(const Tensor& input, TensorSpan indices, IntSpan index_shape) {
  int64_t dim = 0, place = -1;
  const auto keep_next = [&] {
    shape.push_back(input.size(dim));
    strides.push_back(input.stride(dim++));
  };
  for (const Tensor& index : indices) {
    if (index) {
      place = place < 0 || place == shape.size() ? shape.size() : 0;
      dim += is_mask(index) ? index.rank() : 1;
    } else {
      keep_next();
    }
  }
  while (dim < input.rank()) keep_next();
  if (place < 0) place = 0;
  after = shape.size() - place;
  for (int64_t d = 0; d < index_shape.size(); ++d) {
    shape.insert(place + d, index_shape[d]);
    strides.insert(place + d, 0);
  }
}

Dims broadcast_index_shapes(IntSpan a, IntSpan b) {
  for (int64_t i = 1; i <= a.size() && i <= b.size(); ++i) {
    const int64_t m = a[a.size() - i], n = b[b.size() - i];
    TC_CHECK_AS(INDEX, m == n || m == 1 || n == 1, "indices of the shapes ", a, " and ", b,
                " cannot be broadcast together");
  }
  return broadcast_shapes(a, b);
}

}  // namespace tc

namespace tc::shapes {
namespace {

bool is_index_dtype(Dtype dtype) { return dtype == Dtype::Int64 || dtype == Dtype::Int32; }

// The broadcast shape of the indices, unless a mask makes that depend on data.
std::optional<Dims> check_indices(const Tensor& input, TensorSpan indices) {
  int64_t count = 0;
  for (const Tensor& index : indices) count += index && is_mask(index) ? index.rank() : 1;
  TC_CHECK_AS(INDEX, count <= input.rank(), "too many indices for a tensor of shape ",
              input.shape(), ": they stand for ", count, " dimensions");
  Dims shape;
  bool has_mask = false;
  int64_t dim = 0;
  for (const Tensor& index : indices) {
    if (!index) {
      ++dim;
      continue;
    }
    TC_CHECK(index.device().is_cpu() || index.device() == input.device(), "an index is on ",
             index.device(), ", but must be on the CPU or with the tensor, on ", input.device());
    if (is_mask(index)) {
      TC_CHECK_AS(INDEX, index.shape() == input.shape().from(dim).first(index.rank()),
                  "a mask of shape ", index.shape(), " does not match the shape ", input.shape(),
                  " from dimension ", dim);
      has_mask = true;
      dim += index.rank();
    } else {
      TC_CHECK_AS(INDEX, is_index_dtype(index.dtype()),
                  "an index must be int64, int32, uint8 or bool, not ", index.dtype());
      shape = broadcast_index_shapes(shape, index.shape());
      ++dim;
    }
  }
  if (has_mask) return std::nullopt;
  return shape;
}

void check_same_dtype(const Tensor& input, const Tensor& source) {
  TC_CHECK(input.dtype() == source.dtype(), "the tensor is ", input.dtype(),
           ", so the source must be too, but it is ", source.dtype());
}

void check_index_dtype(const Tensor& index) {
  TC_CHECK(is_index_dtype(index.dtype()), "the index must be int64 or int32, not ", index.dtype());
}

void check_on_device(const Tensor& input, const Tensor& other) {
  TC_CHECK(!input.device().is_cpu() || other.device().is_cpu(), "the tensor is on ", input.device(),
           ", but an operand is on ", other.device());
}

// The shape of the positions of `input` that a vector of indices picks along a dimension.
Dims picked_shape(const Tensor& input, int64_t dim, const Tensor& index) {
  dim = wrap_dim(dim, input.rank());
  TC_CHECK_AS(INDEX, index.rank() <= 1, "the index must be a vector, but its shape is ",
              index.shape());
  check_index_dtype(index);
  Dims shape(with_a_dim(input).shape());
  shape[dim] = index.numel();
  return shape;
}

void check_source(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  TcStatus wrong_count) {
  const Dims shape = picked_shape(input, dim, index);
  check_same_dtype(input, source);
  const Tensor given = with_a_dim(source);
  if (given.shape() != shape) {
    const bool count_fits = given.rank() == shape.size() && given.size(dim) == index.numel();
    raise(count_fits ? TC_RUNTIME_ERROR : wrong_count,
          {"for ", index.numel(), " indices along dimension ", dim, " of ", input.shape(),
           " the source must have shape ", shape, ", not ", source.shape()});
  }
  check_writable(input);
}

// The index of gather or scatter must be no larger than `tensor`, except along `free_dim`.
void check_covers(const Tensor& tensor, const char* name, const Tensor& index, int64_t free_dim) {
  const Tensor outer = with_a_dim(tensor), inner = with_a_dim(index);
  TC_CHECK(outer.rank() == inner.rank(), "the index of shape ", index.shape(),
           " must have as many dimensions as the ", name, " of shape ", tensor.shape());
  for (int64_t d = 0; d < outer.rank(); ++d) {
    TC_CHECK(d == free_dim || inner.size(d) <= outer.size(d), "the index of shape ", index.shape(),
             " is larger than the ", name, " of shape ", tensor.shape(), " in dimension ", d);
  }
}

void check_element_index(const Tensor& input, int64_t dim, const Tensor& index) {
  dim = wrap_dim(dim, input.rank());
  if (!index.numel()) return;
  check_index_dtype(index);
  check_covers(input, "input", index, dim);
}

void check_reduction(std::string_view reduce) {
  TC_CHECK(reduce == "add" || reduce == "multiply", "reduce must be 'add' or 'multiply', not '",
           reduce, "'");
}

}  // namespace

Tensor index(const Tensor& input, TensorSpan indices) {
  const std::optional<Dims> index_shape = check_indices(input, indices);
  if (!index_shape) {
    TC_CHECK_AS(NOT_IMPLEMENTED, !input.device().is_meta(),
                "the shape that a mask selects depends on data, and the meta device has none");
    return empty({0}, input.dtype(), input.device());
  }
  const Selection selection(input, indices, *index_shape);
  return empty_strided(selection.shape, dense_strides_like(selection.shape, selection.strides),
                       input.dtype(), input.device());
}

void index_put(const Tensor& input, TensorSpan indices, const Tensor& values, bool accumulate) {
  const std::optional<Dims> index_shape = check_indices(input, indices);
  // One value put through a mask is cast, as by masked_fill.
  if (index_shape || accumulate || values.numel() != 1) check_same_dtype(input, values);
  check_on_device(input, values);
  if (index_shape) broadcast_strides(values, Selection(input, indices, *index_shape).shape);
  check_writable(input);
}

Tensor index_select(const Tensor& input, int64_t dim, const Tensor& index) {
  const Dims shape = picked_shape(input, dim, index);
  TC_CHECK(input.rank() || index.numel() == 1, "a 0-d tensor takes one index, not ", index.numel());
  return empty(input.rank() ? IntSpan(shape) : IntSpan(), input.dtype(), input.device());
}

void index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
               Scalar alpha) {
  check_source(input, dim, index, source, TC_RUNTIME_ERROR);
  alpha.check_fits(input.dtype());
}

void index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source) {
  check_source(input, dim, index, source, TC_INDEX_ERROR);
}

void index_fill(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  TC_CHECK_AS(INDEX, is_index_dtype(index.dtype()), "the index must be int64 or int32, not ",
              index.dtype());
  TC_CHECK(index.rank() <= 1, "the index must be a vector, but its shape is ", index.shape());
  wrap_dim(dim, input.rank());
  value.check_fits(input.dtype());
}

void index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& value) {
  TC_CHECK(value.rank() == 0, "the value must be 0-d, but its shape is ", value.shape());
  index_fill(input, dim, index, Scalar(0));
}

Tensor gather(const Tensor& input, int64_t dim, const Tensor& index, bool) {
  check_element_index(input, dim, index);
  return empty(index.shape(), input.dtype(), input.device());
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  check_element_index(input, dim, index);
  check_same_dtype(input, src);
  if (index.numel()) check_covers(src, "source", index, -1);
  check_writable(input);
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  check_element_index(input, dim, index);
  value.check_fits(input.dtype());
  check_writable(input);
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
             std::string_view reduce) {
  check_reduction(reduce);
  scatter(input, dim, index, src);
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value,
             std::string_view reduce) {
  check_reduction(reduce);
  scatter(input, dim, index, value);
}

void scatter_extreme(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                     bool) {
  check_dtype(input.dtype(), kAllDtypes & ~kComplex);
  scatter(input, dim, index, src);
}

Tensor nonzero(const Tensor& input) {
  return empty({0, input.rank()}, Dtype::Int64, input.device());
}

}  // namespace tc::shapes
