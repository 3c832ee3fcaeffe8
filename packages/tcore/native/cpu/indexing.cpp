#include "generated/indexing.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/places.h"
#include "cpu/slabs.h"
#include "shapes/indexing.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

// Ops differ, as in PyTorch, in what they accept and raise.
constexpr IndexPolicy kWrapping{true, TC_INDEX_ERROR};
constexpr IndexPolicy kPositions{false, TC_INDEX_ERROR};
constexpr IndexPolicy kElements{false, TC_RUNTIME_ERROR};

Tensor one_value(Scalar value, Dtype dtype) {
  Tensor tensor = empty({}, dtype);
  value.store(tensor.bytes(), dtype);
  return tensor;
}

// target ⊕= source, broadcast.
void combine_into(const Tensor& target, const Tensor& source, Combine how) {
  const Rows rows = rows_for(target.dtype(), how);
  Walk walk(target.shape());
  walk.add(target).add(source).merge();
  parallel_for(walk.count(), kMoveGrain, [&](int64_t begin, int64_t end) {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      rows.plain({data[0], steps[0]}, {data[1], steps[1]}, length);
    });
  });
}

// A new tensor of `shape` that holds a ⊕ b.
Tensor combined(IntSpan shape, const Tensor& a, const Tensor& b, Combine how) {
  Tensor result = empty(shape, a.dtype());
  copy(result, a);
  combine_into(result, b, how);
  return result;
}

// A view with `count` more dimensions of size 1 at the end.
Tensor with_trailing_dims(const Tensor& tensor, int64_t count) {
  if (!count) return tensor;
  Dims shape(tensor.shape()), strides(tensor.strides());
  shape.resize(shape.size() + count, 1);
  strides.resize(shape.size(), 0);
  return tensor.view(shape, strides, tensor.offset());
}

// input[indices]
Places selected(const Tensor& input, TensorSpan indices) {
  Tensor offsets;
  const auto add = [&](const Tensor& more) {
    // Each table is our own, so a whole one can take the sum.
    if (offsets && offsets.shape() == more.shape() && offsets.is_contiguous()) {
      return combine_into(offsets, more, Combine::Add);
    }
    offsets = offsets ? combined(broadcast_index_shapes(offsets.shape(), more.shape()), offsets,
                                 more, Combine::Add)
                      : more;
  };
  // Masks come first: integers that are broadcast to no elements are not checked.
  Dims shape, dims;
  int64_t dim = 0, given = 0, last = 0;
  for (const Tensor& index : indices) {
    dims.push_back(dim);
    dim += index && is_mask(index) ? index.rank() : 1;
    if (!index) continue;
    ++given;
    last = dims.size() - 1;
    if (is_mask(index)) {
      Dims steps(input.strides().first(dim).last(index.rank()));
      for (int64_t& step : steps) step = stepped(step, input.itemsize());
      add(offsets_of_mask(index, steps));
    }
    shape = broadcast_index_shapes(shape, is_mask(index) ? offsets.shape() : index.shape());
  }
  const Selection selection(input, indices, shape);
  Places places{input, selection.shape, selection.strides, {}};
  if (count_elements(shape) == 0) {
    offsets = empty(shape, Dtype::Int64);
  } else if (given == 1 && !offsets) {
    follow_indices(places, dims[last], indices[last], kWrapping);
    offsets = places.offsets;
  } else {
    for (int64_t i = 0; i < indices.size(); ++i) {
      if (!indices[i] || is_mask(indices[i])) continue;
      add(offsets_of_indices(input, dims[i], indices[i], kWrapping));
    }
  }
  if (!offsets) offsets = one_value(0, Dtype::Int64);
  places.offsets = with_trailing_dims(offsets, selection.after);
  return places;
}

// The shape of several integer indices that lead the result, if their offsets would fill more than
// a slab. Otherwise it is empty.
Dims shape_of_large_table(TensorSpan indices) {
  if (indices.size() < 2 || !indices[0]) return {};
  Dims shape;
  for (const Tensor& index : indices) {
    if (index && is_mask(index)) return {};
    if (index) shape = broadcast_index_shapes(shape, index.shape());
  }
  return count_elements(shape) > kSlabElements ? shape : Dims();
}

// Whether writing to `input` could change the indices or the values.
bool shares_memory(const Tensor& input, TensorSpan indices, const Tensor& values) {
  for (const Tensor& index : indices) {
    if (index && overlap(input, index) != Overlap::None) return true;
  }
  return overlap(input, values) != Overlap::None;
}

// Calls body(slab, the places that the slab of the indices names).
void for_each_selection(const Tensor& input, TensorSpan indices, IntSpan shape, int64_t most,
                        const auto& body) {
  const auto visit = [&](const Slab& slab) {
    std::vector<Tensor> parts;
    for (const Tensor& whole : indices) parts.push_back(whole ? slab.of(whole) : whole);
    body(slab, selected(input, parts));
  };
  for_each_slab(shape, 0, visit, most);
}

// All the indices are checked first, so that a bad index leaves the input as it was.
void put_in_slabs(const Tensor& input, TensorSpan indices, IntSpan shape, const Tensor& values,
                  Combine how) {
  const Dims whole = Selection(input, indices, shape).shape;
  const Tensor spread = values.view(whole, broadcast_strides(values, whole), values.offset());
  for (int64_t dim = 0; dim < indices.size(); ++dim) {
    if (indices[dim]) check_indices(input, dim, indices[dim], kWrapping);
  }
  // Threads seldom share a write, so small slabs cost it nothing.
  for_each_selection(input, indices, shape, kSlabElements / 8,
                     [&](const Slab& slab, const Places& places) {
                       write_places(places, slab.rows_of(spread), how);
                     });
}

int64_t count_set(const Tensor& mask) {
  int64_t count = 0;
  Walk walk(mask.shape());
  walk.add(mask).in_memory_order().merge();
  walk.run(0, walk.count(), [&](char* const* data, const int64_t* steps, int64_t length) {
    count += count_flags(data[0], steps[0], length);
  });
  return count;
}

// input[mask] ⊕= values, where each slab of the mask takes the next rows of the values.
void put_masked_in_slabs(const Tensor& input, const Tensor& mask, const Tensor& values,
                         Combine how) {
  Dims shape = Selection(input, TensorSpan(&mask, 1), {count_set(mask)}).shape;
  const Dims strides = broadcast_strides(values, shape);
  int64_t used = 0;
  const auto visit = [&](const Slab& slab) {
    const Tensor rows = slab.rows_of(input), flags = slab.of(mask);
    const Places places = selected(rows, TensorSpan(&flags, 1));
    const int64_t first = std::exchange(used, used + places.shape[0]);
    TC_CHECK(used <= shape[0], "the mask was changed while it was in use");
    if (used == first) return;
    write_places(places, values.view(places.shape, strides, values.offset() + first * strides[0]),
                 how);
  };
  for_each_slab(mask.shape(), 0, visit, kSlabElements / 4);
}

// The positions along a dimension that a vector of indices lists.
Places positions(const Tensor& input, int64_t dim, const Tensor& index, IndexPolicy policy) {
  const Tensor whole = with_a_dim(input);
  dim = wrap_dim(dim, whole.rank());
  Places places{input, whole.shape(), whole.strides(), {}};
  places.shape[dim] = index.numel();
  places.strides[dim] = 0;
  follow_indices(places, dim, index, policy);
  places.offsets = with_trailing_dims(places.offsets, whole.rank() - 1 - dim);
  return places;
}

// The elements that an index with as many dimensions as the input names, one for each of its own.
Places elements(const Tensor& input, int64_t dim, const Tensor& index) {
  const Tensor whole = with_a_dim(input);
  dim = wrap_dim(dim, whole.rank());
  Places places{input, with_a_dim(index).shape(), whole.strides(), {}};
  places.strides[dim] = 0;
  follow_indices(places, dim, index, kElements);
  return places;
}

// Halves are combined in float32 and rounded once. All the indices must have been checked.
void scatter_halves(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                    Combine how) {
  constexpr int64_t kMost = kSlabElements / 2;
  for (int64_t across = 0; across < index.rank() && input.numel() > kMost; ++across) {
    if (across == dim || index.size(across) == 1) continue;
    Dims shape(input.shape());
    shape[across] = index.size(across);
    // Lines that lie side by side are taken at least a cache line at a time.
    const int64_t most = std::max(kMost, across > dim ? 32 * input.size(dim) : 0);
    if (count_elements(shape) <= most) break;
    const auto visit = [&](const Slab& slab) {
      scatter_halves(slab.rows_of(input), dim, slab.rows_of(index), slab.rows_of(src), how);
    };
    return for_each_slab(shape, across, visit, most);
  }
  const Tensor wide = contiguous(input, Dtype::Float32);
  const auto visit = [&](const Slab& slab) {
    write_places(elements(wide, dim, slab.rows_of(index)),
                 contiguous(slab.rows_of(src), Dtype::Float32), how);
  };
  for_each_slab(index.shape(), dim, visit, kMost);
  copy(input, wide);
}

void scatter_with(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                  Combine how) {
  if (!index.numel()) return;
  const Tensor used =
      src.rank() ? src.view(with_a_dim(index).shape(), src.strides(), src.offset()) : src;
  if (how == Combine::Replace || !is_half(input.dtype())) {
    return write_places(elements(input, dim, index), used, how);
  }
  if (index.numel() > kSlabElements && index.rank() == input.rank() &&
      !shares_memory(input, TensorSpan(&index, 1), used)) {
    dim = wrap_dim(dim, input.rank());
    check_indices(input, dim, index, kElements);
    const Tensor values =
        used.view(index.shape(), broadcast_strides(used, index.shape()), used.offset());
    return scatter_halves(input, dim, index, values, how);
  }
  const Tensor wide = contiguous(input, Dtype::Float32);
  write_places(elements(wide, dim, index), contiguous(used, Dtype::Float32), how);
  copy(input, wide);
}

Combine reduction_named(std::string_view reduce) {
  return reduce == "add" ? Combine::Add : Combine::Multiply;
}

}  // namespace

void index(const Tensor& input, TensorSpan indices, const Tensor& result) {
  if (indices.size() == 1 && indices[0] && is_mask(indices[0]) &&
      indices[0].shape() == input.shape() && indices[0].is_contiguous() && input.is_contiguous()) {
    return read_masked(input, indices[0], result);
  }
  if (const Dims shape = shape_of_large_table(indices); !shape.empty() && shape[0] > 1) {
    // The two tables of a slab take no more than a quarter of the result's memory.
    const int64_t most = std::min(kSlabElements, result.numel() * result.itemsize() / 64);
    return for_each_selection(
        input, indices, shape, most,
        [&](const Slab& slab, const Places& places) { read_places(places, slab.rows_of(result)); });
  }
  const Places places = selected(input, indices);
  if (result.shape() != places.shape) {
    result.resize(places.shape);
    result->set_geometry(places.shape, dense_strides_like(places.shape, places.strides), 0);
  }
  read_places(places, result);
}

void index_put(const Tensor& input, TensorSpan indices, const Tensor& values, bool accumulate) {
  const Tensor cast = values.dtype() == input.dtype() ? values : contiguous(values, input.dtype());
  const Combine how = accumulate ? Combine::Add : Combine::Replace;
  const Dims shape = shape_of_large_table(indices);
  const bool has_large_mask = indices.size() == 1 && indices[0] && is_mask(indices[0]) &&
                              indices[0].numel() > kSlabElements;
  if ((shape.empty() && !has_large_mask) || shares_memory(input, indices, cast)) {
    return write_places(selected(input, indices), cast, how);
  }
  if (has_large_mask) return put_masked_in_slabs(input, indices[0], cast, how);
  put_in_slabs(input, indices, shape, cast, how);
}

void index_select(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& result) {
  const IndexPolicy policy = wrap_dim(dim, input.rank()) == 0 ? kPositions : kElements;
  read_places(positions(input, dim, index, policy), result);
}

void index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
               Scalar alpha) {
  const Places places = positions(input, dim, index, input.rank() > 1 ? kElements : kPositions);
  if (alpha.to<Complex<double>>() == Complex<double>(1)) {
    return write_places(places, source, Combine::Add);
  }
  const Tensor factor = one_value(alpha, input.dtype());
  write_places(places, combined(source.shape(), source, factor, Combine::Multiply), Combine::Add);
}

void index_copy(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source) {
  write_places(positions(input, dim, index, kPositions), source, Combine::Replace);
}

void index_fill(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  write_places(positions(input, dim, index, kWrapping), one_value(value, input.dtype()),
               Combine::Replace);
}

void index_fill(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& value) {
  const Scalar number = Scalar::load(value.bytes(), value.dtype());
  number.check_fits(input.dtype());
  index_fill(input, dim, index, number);
}

void gather(const Tensor& input, int64_t dim, const Tensor& index, bool, const Tensor& result) {
  if (!index.numel()) return;
  // A table of offsets would be larger than the result, and a failed read spoils nothing. So
  // indices are checked as they are used.
  const Tensor whole = with_a_dim(input);
  const Tensor indices = index.dtype() == Dtype::Int64 ? index : contiguous(index, Dtype::Int64);
  dim = wrap_dim(dim, whole.rank());
  Dims strides(whole.strides());
  const int64_t size = whole.size(dim);
  const int64_t step = stepped(std::exchange(strides[dim], 0), input.itemsize());
  const Rows rows = rows_for(input.dtype(), Combine::Replace);
  Walk walk(with_a_dim(index).shape());
  walk.add(result).add(input.bytes(), strides, input.itemsize()).add(indices).merge();
  parallel_for(walk.count(), kMoveGrain, [&](int64_t begin, int64_t end) {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      const int64_t done = rows.pick({data[0], steps[0]}, {data[1], steps[1]}, {data[2], steps[2]},
                                     size, step, length);
      if (done == length) return;
      fail_index(*reinterpret_cast<int64_t*>(data[2] + done * steps[2]), dim, size,
                 kElements.status);
    });
  });
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  scatter_with(input, dim, index, src, Combine::Replace);
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  scatter(input, dim, index, one_value(value, input.dtype()));
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
             std::string_view reduce) {
  scatter_with(input, dim, index, src, reduction_named(reduce));
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value,
             std::string_view reduce) {
  scatter(input, dim, index, one_value(value, input.dtype()), reduce);
}

void scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  scatter_with(input, dim, index, src, Combine::Add);
}

void scatter_extreme(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                     bool largest) {
  scatter_with(input, dim, index, src, largest ? Combine::Maximum : Combine::Minimum);
}

void nonzero(const Tensor& input, const Tensor& result) {
  const Dims steps = contiguous_strides(input.shape());
  const int64_t rank = input.rank();
  // The result is column-major, so that each coordinate is a contiguous vector. The last of those
  // first holds the elements' numbers.
  const Tensor found = offsets_of_mask(input, steps, [&](int64_t count) {
    result.resize({count, rank});
    result->set_geometry({count, rank}, {1, count}, 0);
    return rank ? result.view({count}, {1}, (rank - 1) * count) : empty({count}, Dtype::Int64);
  });
  const int64_t count = found.numel();
  const int64_t* const numbers = found.data<int64_t>();
  int64_t* const coordinates = result.data<int64_t>();
  parallel_for(rank > 1 ? count : 0, kMoveGrain / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      int64_t rest = numbers[i];
      for (int64_t d = 0; d + 1 < rank; ++d) {
        const int64_t coordinate = rest / steps[d];
        rest -= coordinate * steps[d];
        coordinates[d * count + i] = coordinate;
      }
      coordinates[(rank - 1) * count + i] = rest;
    }
  });
}

}  // namespace tc::cpu
