#include "cpu/places.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

// A row shorter than this is quicker to move in a loop over elements than by a call of its own.
constexpr int64_t kShortRow = 8;
// Threads that share the columns of rows take at least this many each, to keep off each other's
// cache lines.
constexpr int64_t kFewestColumns = 128;

// The dimension along which threads can divide a write without ever meeting at an element, or -1.
int64_t independent_dim(const Places& places) {
  if (!places.tensor.is_dense()) return -1;
  int64_t best = -1;
  for (int64_t d = 0; d < places.shape.size(); ++d) {
    if (places.shape[d] > 1 && places.strides[d] > (best < 0 ? 0 : places.strides[best])) best = d;
  }
  return best;
}

}  // namespace

void read_places(const Places& places, const Tensor& result) {
  if (!result.numel()) return;
  const Rows rows = rows_for(result.dtype(), Combine::Replace);
  Walk walk(places.shape);
  walk.add(result).add(places.tensor.bytes(), places.strides, result.itemsize());
  walk.add(places.offsets).in_memory_order().merge();
  parallel_for(walk.count(), kMoveGrain, [&](int64_t begin, int64_t end) {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      if (steps[2] == 0 && length >= kShortRow) {
        const int64_t offset = *reinterpret_cast<const int64_t*>(data[2]);
        rows.plain({data[0], steps[0]}, {data[1] + offset, steps[1]}, length);
      } else {
        rows.gather({data[0], steps[0]}, {data[1], steps[1]}, {data[2], steps[2]}, length);
      }
    });
  });
}

void write_places(const Places& places, const Tensor& values, Combine how) {
  const Tensor& target = places.tensor;
  Tensor source = values;
  if (overlap(target, values) != Overlap::None) {
    source = empty(values.shape(), values.dtype());
    copy(source, values);
  }
  const Dims source_strides = broadcast_strides(source, places.shape);
  const Dims offset_strides = broadcast_strides(places.offsets, places.shape);
  const int64_t count = count_elements(places.shape);
  if (!count) return;
  const Rows rows = rows_for(target.dtype(), how);

  // Writes positions [begin, end) of dimension `dim`; everything if that is -1.
  const auto write = [&](int64_t dim, int64_t begin, int64_t end) {
    Dims shape(places.shape);
    if (dim >= 0) shape[dim] = end - begin;
    Walk walk(shape);
    const auto add = [&](const Tensor& operand, IntSpan strides) {
      const int64_t skipped = dim >= 0 ? begin * strides[dim] : 0;
      walk.add(operand.bytes() + skipped * operand.itemsize(), strides, operand.itemsize());
    };
    add(target, places.strides);
    add(source, source_strides);
    add(places.offsets, offset_strides);
    walk.merge().run([&](char* const* data, const int64_t* steps, int64_t length) {
      if (steps[2] == 0 && length >= kShortRow) {
        const int64_t offset = *reinterpret_cast<const int64_t*>(data[2]);
        rows.plain({data[0] + offset, steps[0]}, {data[1], steps[1]}, length);
      } else {
        rows.scatter({data[0], steps[0]}, {data[1], steps[1]}, {data[2], steps[2]}, length);
      }
    });
  };

  const int64_t dim = count > kMoveGrain ? independent_dim(places) : -1;
  if (dim < 0) return write(-1, 0, 0);
  const int64_t size = places.shape[dim];
  const int64_t grain = std::max(kMoveGrain / (count / size), kFewestColumns / places.strides[dim]);
  parallel_for(size, grain, [&](int64_t begin, int64_t end) { write(dim, begin, end); });
}

Tensor offsets_of_indices(const Tensor& tensor, int64_t dim, const Tensor& index,
                          IndexPolicy policy) {
  // An expanded index gets a table with the same repetitions, not a larger one.
  Dims shape(index.shape());
  for (int64_t d = 0; d < shape.size(); ++d) {
    if (index.stride(d) == 0 && shape[d] > 1) shape[d] = 1;
  }
  const bool expanded = shape != index.shape();
  const Tensor positions = contiguous(
      expanded ? index.view(shape, index.strides(), index.offset()) : index, Dtype::Int64);
  const Tensor table = empty(shape, Dtype::Int64);
  const int64_t size = tensor.size(dim), step = stepped(tensor.stride(dim), tensor.itemsize());
  const uint64_t wrap = policy.wraps ? size : 0;
  const int64_t* const from = positions.data<int64_t>();
  int64_t* const to = table.data<int64_t>();
  parallel_for(table.numel(), kMoveGrain, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t given = from[i];
      const uint64_t position = given + (given < 0 ? wrap : 0);
      if (position >= uint64_t(size)) [[unlikely]] {
        raise(policy.status,
              {"index ", given, " is out of bounds for dimension ", dim, " with size ", size});
      }
      to[i] = position * step;
    }
  });
  return expanded ? table.view(index.shape(), broadcast_strides(table, index.shape()), 0) : table;
}

Tensor offsets_of_mask(const Tensor& mask, IntSpan steps) {
  const Tensor flags = contiguous(mask, mask.itemsize() == 1 ? mask.dtype() : Dtype::Bool);
  const char* const set = flags.bytes();
  const int64_t total = flags.numel();
  Dims starts((total + kMoveGrain - 1) / kMoveGrain + 1);
  parallel_for(total, kMoveGrain, [&](int64_t begin, int64_t end) {
    int32_t count = 0;
    for (int64_t i = begin; i < end; ++i) count += set[i] != 0;
    starts[begin / kMoveGrain + 1] = count;
  });
  for (int64_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
  const Tensor table = empty({starts.back()}, Dtype::Int64);
  if (!table.numel()) return table;

  // The second operand is never read: its distance from `set` is the offset.
  Walk walk(flags.shape());
  walk.add(flags).add(set, steps, 1).merge();
  parallel_for(total, kMoveGrain, [&](int64_t begin, int64_t end) {
    int64_t* next = table.data<int64_t>() + starts[begin / kMoveGrain];
    int64_t* const last = table.data<int64_t>() + starts[begin / kMoveGrain + 1];
    walk.run(begin, end, [&](char* const* data, const int64_t* step, int64_t length) {
      // Storing every offset, and keeping only some, leaves no branch to mispredict.
      const char* const flag = data[0];
      const int64_t first = data[1] - set, stride = step[1];
      int64_t* slot = next;
      for (int64_t i = 0; i < length && slot != last; ++i) {
        *slot = first + i * stride;
        slot += flag[i] != 0;
      }
      next = slot;
    });
    // Another thread may have cleared flags since they were counted.
    while (next != last) *next++ = 0;
  });
  return table;
}

}  // namespace tc::cpu
