// Indexing with tensors, gather and scatter: each op describes its places, and reads or writes
// them.
#include "launch/walk.h"
#include "ops/copying.h"
#include "ops/places.h"

namespace tcuda {
namespace {

bool is_mask(const Tensor& index) { return index.itemsize() == 1; }

// For a result whose layout depends on data, and whose storage is large enough.
void set_layout(const Tensor& result, IntSpan shape, IntSpan strides) {
  static ext::Op op(
      "as_strided_(Tensor(a!) input, int[] size, int[] stride, int? storage_offset=None) -> "
      "Tensor(a!)");
  if (result.shape() == shape && result.strides() == strides) return;
  op({result.value(), ints_value(shape), ints_value(strides), int_value(0)});
}

// Dense strides that keep the dimensions in the order of `like`, as tcore's shape rule has them.
// A stride of zero says nothing about the order.
Dims dense_strides(IntSpan shape, IntSpan like) {
  Dims order, strides(shape.size());
  for (int64_t d = shape.size() - 1; d >= 0; --d) order.push_back(d);
  for (int64_t i = 1; i < order.size(); ++i) {
    for (int64_t moving = i, j = i - 1; j >= 0; --j) {
      const int64_t a = order[j], b = order[moving];
      if (like[a] == 0 || like[b] == 0) continue;
      if (like[a] < like[b]) break;
      if (like[a] == like[b] && shape[a] <= shape[b]) continue;
      std::swap(order[j], order[moving]);
      moving = j;
    }
  }
  int64_t step = 1;
  for (const int64_t d : order) {
    strides[d] = step;
    step *= std::max<int64_t>(shape[d], 1);
  }
  return strides;
}

// A mask becomes an index for each of the dimensions that it covers, once those are merged.
void add_mask(Places& places, const Tensor& mask, IntSpan strides) {
  Walk walk(mask.shape());
  const Span<Walk::Dim> dims = walk.add(strides).merge().dims();
  Dims shape;
  for (int64_t d = dims.size() - 1; d >= 0; --d) shape.push_back(dims[d].size);
  const Tensor found = empty({0}, Dtype::Int64);
  list_nonzero(mask, shape, found);
  const int64_t count = found.size(1);
  for (int64_t d = 0; d < shape.size(); ++d) {
    places.indices.push_back(
        {found.view({count}, {}, d * count), shape[d], dims[shape.size() - 1 - d].steps[0]});
  }
}

Dims broadcast_shape(const std::vector<Places::Index>& indices) {
  Dims shape;
  for (const Places::Index& index : indices) {
    const IntSpan sizes = index.tensor.shape();
    while (shape.size() < sizes.size()) shape.insert(0, 1);
    for (int64_t i = 1; i <= sizes.size(); ++i) {
      const int64_t given = sizes[sizes.size() - i];
      int64_t& size = shape[shape.size() - i];
      TCUDA_CHECK_AS(INDEX, size == given || size == 1 || given == 1, "indices of the shapes ",
                     IntSpan(shape), " and ", sizes, " cannot be broadcast together");
      if (size == 1) size = given;
    }
  }
  return shape;
}

// input[indices]. The shape of the indices takes the place of the indexed dimensions when those
// are neighbours, and otherwise comes first.
Places selected(const Tensor& input, Span<Tensor> indices) {
  Places places{input, {}, {}, {}};
  int64_t dim = 0, place = -1;
  const auto keep_next = [&] {
    places.shape.push_back(input.size(dim));
    places.strides.push_back(input.stride(dim++));
  };
  for (const Tensor& index : indices) {
    if (!index) {
      keep_next();
      continue;
    }
    place = place < 0 || place == places.shape.size() ? places.shape.size() : 0;
    if (is_mask(index)) {
      add_mask(places, index, input.strides().from(dim).first(index.rank()));
      dim += index.rank();
    } else {
      places.indices.push_back({on_gpu(index), input.size(dim), input.stride(dim), true});
      ++dim;
    }
  }
  while (dim < input.rank()) keep_next();
  place = std::max<int64_t>(place, 0);
  for (Places::Index& index : places.indices) index.after = places.shape.size() - place;
  for (const int64_t size : broadcast_shape(places.indices)) {
    places.shape.insert(place, size);
    places.strides.insert(place++, 0);
  }
  return places;
}

// If the only index is a mask, every element is a place that it may skip. That needs no wait.
bool select_by_flags(const Tensor& input, Span<Tensor> indices, Places& places) {
  int64_t dim = 0;
  while (dim < indices.size() && !indices[dim]) ++dim;
  if (dim + 1 != indices.size() || !is_mask(indices[dim])) return false;
  const int64_t after = input.rank() - dim - indices[dim].rank();
  places = {input, input.shape(), input.strides(), {{on_gpu(indices[dim]), 0, 0, false, after}}};
  return true;
}

// Along one dimension, with a 0-d tensor as a vector of one element.
Places along(const Call& call, bool wraps) {
  const Tensor &input = call.tensor(0), &index = call.tensor(2);
  if (!input.rank()) return {input, {1}, {0}, {{index, 1, 0, wraps}}};
  const int64_t dim = wrap_dim(call.integer(1), input.rank());
  Places places{
      input, input.shape(), input.strides(), {{index, input.size(dim), input.stride(dim), wraps}}};
  places.strides[dim] = 0;
  return places;
}

// The slices that a vector of indices lists.
Places positions(const Call& call, bool wraps = false) {
  Places places = along(call, wraps);
  const int64_t dim = wrap_dim(call.integer(1), places.shape.size());
  places.shape[dim] = call.tensor(2).numel();
  places.indices[0].after = places.shape.size() - 1 - dim;
  return places;
}

// One element for each of the index, which is not empty.
Places elements(const Call& call) {
  Places places = along(call, false);
  places.shape = call.tensor(2).rank() ? Dims(call.tensor(2).shape()) : Dims{1};
  return places;
}

void index(const Call& call) {
  Places places = selected(call.tensor(0), call.tensors(1));
  const Tensor& result = call.result();
  if (result.shape() != IntSpan(places.shape)) {
    result.resize(places.shape);
    set_layout(result, places.shape, dense_strides(places.shape, places.strides));
  }
  read_places(std::move(places), result);
}

void index_put(const Call& call) {
  const Tensor &input = call.tensor(0), &values = call.tensor(2);
  Places places;
  if (values.rank() > 1 || values.numel() != 1 ||
      !select_by_flags(input, call.tensors(1), places)) {
    places = selected(input, call.tensors(1));
    bool fits = values.rank() <= places.shape.size();
    for (int64_t i = 1; fits && i <= values.rank(); ++i)
      fits = values.size(-i) == 1 || values.size(-i) == places.shape[places.shape.size() - i];
    TCUDA_CHECK(fits, "values of shape ", values.shape(), " cannot be broadcast to the shape ",
                IntSpan(places.shape), " that the indices select");
  }
  Update update{.how = call.flag(3) ? Combine::kAdd : Combine::kReplace};
  if (values.device().is_cpu() && values.numel() == 1 && !is_limited(values.dtype())) {
    update.number = number_in(values);
    return write_places(std::move(places), {}, update);
  }
  const bool casts = values.dtype() != input.dtype();
  write_places(std::move(places), casts ? contiguous(values, input.dtype()) : on_gpu(values),
               update);
}

void scatter(const Call& call, Combine how) {
  if (!call.tensor(2).numel()) return;
  Places places = elements(call);
  if (call.arguments[3].tag != TC_TENSOR)
    return write_places(std::move(places), {}, {call.number(3), how});
  const Tensor& input = call.tensor(0);
  Tensor source = call.tensor(3);
  if (source.rank() && source.shape() != IntSpan(places.shape))
    source = source.view(places.shape, source.strides(), source.offset());
  // Where values must meet, halves are combined in float32 and rounded once.
  if (how == Combine::kReplace || !is_half(input.dtype()) || source.numel() <= input.numel())
    return write_places(std::move(places), source, {.how = how});
  const Tensor wide = contiguous(input, Dtype::Float32);
  if (wide.rank()) {
    places.strides = wide.strides();
    places.indices[0].step =
        std::exchange(places.strides[wrap_dim(call.integer(1), wide.rank())], 0);
  }
  places.tensor = wide;
  write_places(std::move(places), contiguous(source, Dtype::Float32), {.how = how});
  copy(input, wide);
}

const Provides indexes({"index.Tensor"}, index, Provides::kAsGiven);
const Provides puts({"index_put_"}, index_put, Provides::kAsGiven);

const Provides selects({"index_select"},
                       [](const Call& call) { read_places(positions(call), call.result()); });
const Provides adds({"index_add_"}, [](const Call& call) {
  const Number alpha = call.number(4);
  write_places(positions(call), call.tensor(3),
               {alpha, Combine::kAdd, alpha.real != 1 || alpha.imaginary != 0});
});
const Provides copies({"index_copy_"},
                      [](const Call& call) { write_places(positions(call), call.tensor(3)); });
const Provides fills({"index_fill_.int_Scalar"}, [](const Call& call) {
  write_places(positions(call, true), {}, {call.number(3)});
});
const Provides fills_from({"index_fill_.int_Tensor"}, [](const Call& call) {
  write_places(positions(call, true), contiguous(call.tensor(3), call.tensor(0).dtype()));
});

const Provides gathers({"gather"}, [](const Call& call) {
  if (call.result().numel()) read_places(elements(call), call.result());
});
const Provides scatters({"scatter_.src", "scatter_.value"},
                        [](const Call& call) { scatter(call, Combine::kReplace); });
const Provides reduces({"scatter_.reduce", "scatter_.value_reduce"}, [](const Call& call) {
  scatter(call, call.text(4) == "add" ? Combine::kAdd : Combine::kMultiply);
});
const Provides sums({"scatter_add_"}, [](const Call& call) { scatter(call, Combine::kAdd); });
const Provides extremes({"_scatter_extreme_"}, [](const Call& call) {
  scatter(call, call.flag(4) ? Combine::kMaximum : Combine::kMinimum);
});

// Column-major, so that each coordinate is a contiguous vector.
const Provides nonzero({"nonzero"}, [](const Call& call) {
  const Tensor& result = call.result();
  list_nonzero(call.tensor(0), call.tensor(0).shape(), result);
  set_layout(result, {result.size(1), result.size(0)}, {1, result.size(1)});
});

}  // namespace
}  // namespace tcuda
