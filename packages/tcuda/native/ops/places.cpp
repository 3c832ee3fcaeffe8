#include "ops/places.h"

#include "launch/determinism.h"
#include "launch/kernel.h"
#include "launch/walk.h"
#include "libraries/library.h"
#include "ops/copying.h"
#include "ops/scan.h"
#include "ops/sort.h"

namespace tcuda {
namespace {

constexpr int kMostIndices = Walk::kMostOperands - 2;

// The places and a tensor of their shape, as the kernels take them.
class Route {
 public:
  Route(const Places& places, const Tensor& other)
      : walk_(places.shape),
        width_(places.indices.size() <= 1   ? 1
               : places.indices.size() == 2 ? 2
                                            : kMostIndices) {
    walk_.add(other).add(places.strides);
    int k = 0;
    for (const Places::Index& index : places.indices) {
      Dims strides = broadcast_strides(
          index.tensor, IntSpan(places.shape).first(places.shape.size() - index.after));
      strides.resize(places.shape.size());
      walk_.add(strides);
      const int64_t size = index.tensor.itemsize();
      lookups_[k++] = {index.tensor.address(), index.size, index.step,
                       size == 8   ? Lookup::kInt64
                       : size == 4 ? Lookup::kInt32
                                   : Lookup::kMask,
                       index.wraps};
    }
    for (; k < width_; ++k) walk_.add(Tensor());
  }

  int width() const { return width_; }
  void in_memory_order() { walk_.in_memory_order(); }

  // Where whole rows move, takes up to 16 bytes of them as one element, and returns its size.
  int64_t pack_rows(int64_t itemsize, const char* other, const char* indexed) {
    const Span<Walk::Dim> dims = walk_.merge().dims();
    if (dims[0].steps[0] != 1 || dims[0].steps[1] != 1) return itemsize;
    int64_t lengths = dims[0].size;
    for (int k = 0; k < width_; ++k) {
      if (dims[0].steps[k + 2]) return itemsize;
      lengths |= lookups_[k].step;
    }
    for (const Walk::Dim& dim : dims.from(1)) lengths |= dim.steps[0] | dim.steps[1];
    const int64_t bytes = 16 | lengths * itemsize | on_device(other) | on_device(indexed);
    const int64_t pack = (bytes & -bytes) / itemsize;
    if (pack <= 1) return itemsize;

    Dims shape, strides(dims.size());
    for (int64_t d = dims.size() - 1; d >= 0; --d) shape.push_back(dims[d].size);
    shape.back() /= pack;
    Walk packed(shape);
    for (int k = 0; k < width_ + 2; ++k) {
      for (int64_t d = 0; d < dims.size(); ++d)
        strides[dims.size() - 1 - d] = dims[d].steps[k] / (d > 0 && k < 2 ? pack : 1);
      packed.add(strides);
    }
    walk_ = packed;
    for (Lookup& lookup : lookups_) lookup.step /= pack;
    return pack * itemsize;
  }

  // `other` and `indexed` are the kernel's first arguments, and advance by `unit` for an element.
  template <class Indexed, class... More>
  void launch(Function& function, char* other, int64_t unit, Indexed indexed, int64_t indexed_unit,
              const More&... more) {
    walk_.merge().for_each_part([&](Walk& part, const int64_t* offsets) {
      Lookup lookups[kMostIndices];
      for (int k = 0; k < width_; ++k) {
        constexpr int64_t kSizes[] = {0, 8, 4, 1};
        lookups[k] = lookups_[k];
        lookups[k].data += offsets[k + 2] * kSizes[lookups[k].kind];
      }
      function(grid_for(part.count()), other + offsets[0] * unit,
               indexed + offsets[1] * indexed_unit, part.layout(),
               bytes_of<Lookup>({lookups, width_}), more...);
    });
  }

 private:
  Walk walk_;
  int width_;
  Lookup lookups_[kMostIndices] = {};
};

// The offset of each place.
Tensor located(const Places& places) {
  static Kernel kernel("places.cuh", "locate_places");
  Tensor table = empty(places.shape, Dtype::Int64);
  Route route(places, table);
  route.launch(kernel({route.width()}), table.address(), 8, int64_t{0}, 1);
  return table;
}

// Indices beyond what a kernel takes are joined into tables of offsets.
void limit_indices(Places& places) {
  while (places.indices.size() > kMostIndices) {
    const auto first = places.indices.end() - kMostIndices;
    const Tensor table = located(
        {places.tensor, places.shape, Dims(places.shape.size()), {first, places.indices.end()}});
    places.indices.erase(first, places.indices.end());
    places.indices.push_back({table, INT64_MAX, 1});
  }
}

void move(const Places& places, const Tensor& other, bool reads) {
  static Kernel kernel("places.cuh", "move_places");
  Route route(places, other);
  if (reads) route.in_memory_order();
  char *const plain = other.address(), *const indexed = places.tensor.address();
  const int64_t unit = route.pack_rows(other.itemsize(), plain, indexed);
  const TemplateArgument type = unit == other.itemsize() ? bits_of(other.dtype())
                                : unit == 16             ? TemplateArgument("SixteenBytes")
                                : unit == 8              ? Dtype::Int64
                                : unit == 4              ? Dtype::Int32
                                                         : Dtype::Int16;
  route.launch(kernel({type, route.width()}), plain, unit, indexed, unit, reads);
}

// Each place gets its values in row-major order, as on the CPU.
void write_in_order(const Places& places, const Tensor& values, const Update& update) {
  static Kernel kernel("places.cuh", "update_in_order");
  const int64_t count = ext::count_of(places.shape);
  const Tensor sorted = empty({count}, Dtype::Int64), order = empty({count}, Dtype::Int64);
  sort(located(places).view({count}, {}, 0), 0, false, sorted, order);
  const Tensor spread = values ? empty(places.shape, values.dtype()) : values;
  if (values) copy(spread, values);
  kernel({places.tensor.dtype()})(grid_for(count), spread, places.tensor, sorted, order, count,
                                  update);
}

}  // namespace

void read_places(Places places, const Tensor& result) {
  if (!result.numel()) return;
  limit_indices(places);
  move(places, result, true);
}

void write_places(Places places, Tensor values, const Update& update) {
  if (!ext::count_of(places.shape)) return;
  const Tensor& target = places.tensor;
  limit_indices(places);
  if (may_overlap(target, values)) values = clone(values);
  for (Places::Index& index : places.indices) {
    if (may_overlap(target, index.tensor)) index.tensor = clone(index.tensor);
  }
  if ((update.how == Combine::kMultiply && is_complex(target.dtype())) ||
      (values && values.numel() > 1 && is_deterministic())) {
    return write_in_order(places, values, update);
  }
  if (values && update.how == Combine::kReplace) return move(places, values, false);
  static Kernel kernel("places.cuh", "update_places");
  Route route(places, values);
  route.launch(kernel({target.dtype(), route.width()}), values.address(), target.itemsize(),
               target.address(), target.itemsize(), update);
}

void list_nonzero(const Tensor& input, IntSpan shape, const Tensor& result) {
  constexpr int64_t kWarp = 32, kLeastShare = 16 * kWarp, kBlocksPerProcessor = 8;
  static Kernel counter("nonzero.cuh", "count_flags"), lister("nonzero.cuh", "list_flags");
  const int64_t count = input.numel(), rank = shape.size();
  if (!count) return result.resize({rank, 0});
  const bool is_byte = input.itemsize() == 1 && !is_float8(input.dtype());
  const Tensor flags = contiguous(input, is_byte ? input.dtype() : Dtype::Bool);
  const int64_t blocks = std::min<int64_t>(ceil_div(count, kLeastShare * kThreads / kWarp),
                                           kBlocksPerProcessor * active_gpu().processors);
  const int64_t warps = blocks * kThreads / kWarp, share = ceil_div(count, warps * kWarp) * kWarp;
  const Tensor ends = empty({warps}, Dtype::Int64);
  counter({Dtype::UInt8})({blocks, kThreads}, flags, count, share, ends);
  cumsum(ends, 0, ends);
  const int64_t total = number_in(ends.view({}, {}, warps - 1)).integer;
  result.resize({rank, total});
  if (!total || !rank) return;
  Divisor sizes[TC_MAX_RANK] = {};
  for (int64_t d = 0; d < rank; ++d) sizes[d] = divisor_of(shape[d]);
  lister({Dtype::UInt8, int(TC_MAX_RANK)})({blocks, kThreads}, flags, count, share, ends, result,
                                           total, rank, bytes_of<Divisor>({sizes, TC_MAX_RANK}));
}

}  // namespace tcuda
