#include "cpu/places.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "shapes/indexing.h"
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
constexpr int64_t kWideRow = 8192;
// So many scattered cache lines stay in the first-level cache between passes.
constexpr int64_t kBlock = 128;

// The index at `data`, with `wrap` added if it is negative.
uint64_t position_at(const char* data, uint64_t wrap) {
  const int64_t given = *reinterpret_cast<const int64_t*>(data);
  return given + (wrap & (given >> 63));
}

// `operand`, or a copy of it if writing to `target` could change it.
Tensor apart_from(const Tensor& target, const Tensor& operand) {
  if (overlap(target, operand) == Overlap::None) return operand;
  const Tensor separate = empty(operand.shape(), operand.dtype());
  copy(separate, operand);
  return separate;
}

// Moves elements between places and a tensor of their shape.
class Mover {
 public:
  Mover(const Places& places, const Tensor& other, Combine how)
      : places_(places),
        other_(other),
        other_strides_(broadcast_strides(other, places.shape)),
        offset_strides_(broadcast_strides(places.offsets, places.shape)),
        shape_(places.shape),
        rows_(rows_for(other.dtype(), how)) {
    // A short last dimension, such as the coordinates of points, is taken out of the walk. Each
    // of its positions is then a lane: a pass of its own over a block of the remaining row.
    if (shape_.size() > 1 && shape_.back() < kShortRow && offset_strides_.back() == 0 &&
        !places.size && places.strides.back() > 0 && count_elements(shape_) > kBlock) {
      lanes_ = std::exchange(shape_.back(), 1);
      lane_steps_[0] = stepped(other_strides_.back(), other.itemsize());
      lane_steps_[1] = stepped(places.strides.back(), other.itemsize());
    }
  }

  void read() const {
    const Walk walk = walk_of(shape_, -1, 0).in_memory_order().merge();
    parallel_for(walk.count(), kMoveGrain / lanes_,
                 [&](int64_t begin, int64_t end) { run<true>(walk, begin, end); });
  }

  void write() const {
    const int64_t count = count_elements(places_.shape);
    const int64_t dim = count > kMoveGrain ? independent_dim() : -1;
    if (dim < 0) return write_part(shape_, -1, 0);
    if (dim > 0 && dim + 1 == shape_.size() && has_rows_to_share()) return write_own_rows();
    // Every element gets its values in the same order however this is cut. An inner dimension
    // is cut no finer than the threads need, because each part is another pass over the indices.
    const int64_t size = shape_[dim], share = dim > 0 ? (size - 1) / num_threads() + 1 : 1;
    const int64_t grain =
        std::max({kMoveGrain / (count / size), kFewestColumns / places_.strides[dim], share});
    parallel_for(size, grain, [&](int64_t begin, int64_t end) {
      Dims shape(shape_);
      shape[dim] = end - begin;
      write_part(shape, dim, begin);
    });
  }

 private:
  // Whether whole rows are written, and so short that threads which cut them would keep fetching
  // each other's cache lines.
  bool has_rows_to_share() const {
    const int64_t columns = shape_.back();
    return !places_.size && places_.strides.back() == 1 && offset_strides_.back() == 0 &&
           columns > kFewestColumns && columns < kWideRow;
  }

  // Each thread passes over all the rows, and writes those that land in its part of the tensor.
  void write_own_rows() const {
    const Walk walk = walk_of(shape_, -1, 0).merge();
    const int64_t bytes = places_.tensor.numel() * other_.itemsize();
    parallel_for(bytes, (bytes - 1) / num_threads() + 1, [&](int64_t begin, int64_t end) {
      walk.run(0, walk.count(), [&](char* const* data, const int64_t* steps, int64_t length) {
        const int64_t offset = *reinterpret_cast<const int64_t*>(data[2]);
        if (offset < begin || offset >= end) return;
        move<false>({data[0], steps[0]}, {data[1], steps[1]}, {data[2], steps[2]}, length);
      });
    });
  }

  // The dimension along which threads can divide a write without meeting at an element, or -1.
  int64_t independent_dim() const {
    if (!places_.tensor.is_dense()) return -1;
    const Dims& strides = places_.strides;
    int64_t best = -1;
    for (int64_t d = 0; d < shape_.size(); ++d) {
      if (shape_[d] > 1 && strides[d] > (best < 0 ? 0 : strides[best])) best = d;
    }
    return best;
  }

  // Over `shape`, from position `start` of dimension `dim` unless that is -1.
  Walk walk_of(IntSpan shape, int64_t dim, int64_t start) const {
    Walk walk(shape);
    const auto add = [&](const Tensor& operand, IntSpan strides) {
      const int64_t skipped = dim >= 0 ? start * strides[dim] : 0;
      walk.add(operand.bytes() + skipped * operand.itemsize(), strides, operand.itemsize());
    };
    add(other_, other_strides_);
    add(places_.tensor, places_.strides);
    add(places_.offsets, offset_strides_);
    return walk;
  }

  void write_part(IntSpan shape, int64_t dim, int64_t start) const {
    Walk walk = walk_of(shape, dim, start);
    run<false>(walk.merge(), 0, walk.count());
  }

  // As `move`. The indices were checked, but another thread may have changed them since.
  template <bool Reads>
  void move_by_indices(Run other, Run place, Run indices, int64_t length) const {
    const uint64_t size = places_.size, step = places_.step;
    int64_t offsets[kBlock];
    for (; length > 0; length -= kBlock) {
      const int64_t count = std::min(kBlock, length);
      for (int64_t i = 0; i < count; ++i, indices.data += indices.step) {
        const uint64_t position = position_at(indices.data, size);
        offsets[i] = position < size ? position * step : 0;
      }
      move<Reads>(other, place, {reinterpret_cast<char*>(offsets), sizeof(int64_t)}, count);
      other.data += count * other.step;
      place.data += count * place.step;
    }
  }

  template <bool Reads>
  void move(Run other, Run place, Run offsets, int64_t length) const {
    if (offsets.step == 0 && length >= kShortRow) {
      place.data += *reinterpret_cast<const int64_t*>(offsets.data);
      Reads ? rows_.plain(other, place, length) : rows_.plain(place, other, length);
    } else {
      Reads ? rows_.gather(other, place, offsets, length)
            : rows_.scatter(place, other, offsets, length);
    }
  }

  template <bool Reads>
  void run(const Walk& walk, int64_t begin, int64_t end) const {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      if (places_.size) {
        return move_by_indices<Reads>({data[0], steps[0]}, {data[1], steps[1]}, {data[2], steps[2]},
                                      length);
      }
      const int64_t block = lanes_ > 1 ? kBlock : length;
      for (int64_t i = 0; i < length; i += block) {
        for (int64_t lane = 0; lane < lanes_; ++lane) {
          const auto at = [&](int k) {
            return Run{data[k] + i * steps[k] + lane * lane_steps_[k], steps[k]};
          };
          move<Reads>(at(0), at(1), at(2), std::min(block, length - i));
        }
      }
    });
  }

  const Places& places_;
  const Tensor& other_;
  const Dims other_strides_, offset_strides_;
  Dims shape_;
  const Rows rows_;
  int64_t lanes_ = 1;
  int64_t lane_steps_[3] = {};
};

// How many flags are set before each chunk of kMoveGrain, and then in all.
Dims count_by_chunks(const char* flags, int64_t total) {
  Dims starts((total + kMoveGrain - 1) / kMoveGrain + 1);
  parallel_for(total, kMoveGrain, [&](int64_t begin, int64_t end) {
    starts[begin / kMoveGrain + 1] = count_flags(flags + begin, 1, end - begin);
  });
  for (int64_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
  return starts;
}

// Storing every element, and keeping only some, leaves no branch to mispredict.
template <int Size>
void keep_flagged(const char* from, const char* flags, int64_t length, char* to, char* end) {
  for (int64_t i = 0; i < length && to != end; ++i) {
    std::memcpy(to, from + i * Size, Size);
    to += (flags[i] != 0) * Size;
  }
  std::memset(to, 0, end - to);  // another thread may have cleared flags since they were counted
}

}  // namespace

int64_t count_flags(const char* flags, int64_t step, int64_t length) {
  int64_t found = 0, i = 0;
  for (; step == 1 && i + 128 <= length; i += 128) {
    uint8_t few = 0;
    for (int k = 0; k < 128; ++k) few += flags[i + k] != 0;
    found += few;
  }
  for (; i < length; ++i) found += flags[i * step] != 0;
  return found;
}

void read_masked(const Tensor& tensor, const Tensor& mask, const Tensor& result) {
  constexpr decltype(&keep_flagged<1>) kBySize[] = {
      keep_flagged<1>, keep_flagged<2>, keep_flagged<4>, keep_flagged<8>, keep_flagged<16>};
  const Dims starts = count_by_chunks(mask.bytes(), mask.numel());
  result.resize({starts.back()});
  if (!result.numel()) return;
  const int64_t size = tensor.itemsize();
  parallel_for(mask.numel(), kMoveGrain, [&](int64_t begin, int64_t end) {
    const int64_t* const first = &starts[begin / kMoveGrain];
    kBySize[__builtin_ctzll(size)](tensor.bytes() + begin * size, mask.bytes() + begin, end - begin,
                                   result.bytes() + first[0] * size,
                                   result.bytes() + first[1] * size);
  });
}

void read_places(const Places& places, const Tensor& result) {
  if (result.numel()) Mover(places, result, Combine::Replace).read();
}

void write_places(const Places& places, const Tensor& values, Combine how) {
  Mover(places, apart_from(places.tensor, values), how).write();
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
      if (position >= uint64_t(size)) fail_index(given, dim, size, policy.status);
      to[i] = position * step;
    }
  });
  return expanded ? table.view(index.shape(), broadcast_strides(table, index.shape()), 0) : table;
}

void follow_indices(Places& places, int64_t dim, const Tensor& index, IndexPolicy policy) {
  const Tensor whole = with_a_dim(places.tensor);
  bool once = index.numel() > kMoveGrain && index.numel() == count_elements(places.shape);
  for (int64_t d = 0; d < index.rank(); ++d) once &= index.stride(d) != 0 || index.size(d) == 1;
  if (!once) {
    places.offsets = offsets_of_indices(whole, dim, index, policy);
    return;
  }
  places.offsets =
      index.dtype() == Dtype::Int64 ? apart_from(whole, index) : contiguous(index, Dtype::Int64);
  places.size = whole.size(dim);
  places.step = stepped(whole.stride(dim), whole.itemsize());
  check_indices(whole, dim, places.offsets, policy);
}

void check_indices(const Tensor& tensor, int64_t dim, const Tensor& index, IndexPolicy policy) {
  const Tensor wide = index.dtype() == Dtype::Int64 ? index : contiguous(index, Dtype::Int64);
  const uint64_t size = tensor.size(dim), wrap = policy.wraps ? size : 0;
  Walk walk(index.shape());
  walk.add(wide).merge();
  parallel_for(walk.count(), kMoveGrain, [&](int64_t begin, int64_t end) {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        const char* const given = data[0] + i * steps[0];
        if (position_at(given, wrap) < size) continue;
        fail_index(*reinterpret_cast<const int64_t*>(given), dim, size, policy.status);
      }
    });
  });
}

Tensor offsets_of_mask(const Tensor& mask, IntSpan steps,
                       const std::function<Tensor(int64_t)>& table_for) {
  const Tensor flags = contiguous(mask, mask.itemsize() == 1 ? mask.dtype() : Dtype::Bool);
  const char* const set = flags.bytes();
  const int64_t total = flags.numel();
  const Dims starts = count_by_chunks(set, total);
  const Tensor table = table_for ? table_for(starts.back()) : empty({starts.back()}, Dtype::Int64);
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
