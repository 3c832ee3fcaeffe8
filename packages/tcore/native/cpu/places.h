// The one loop behind ops that read or write through indices.
//
// An op first turns its indices into a private table of byte offsets. So all of them are checked
// before anything is written, and later writes to the index tensors change nothing. A large index
// that is used only once is instead checked, and then turned into offsets a block at a time.
#pragma once

#include <functional>

#include "cpu/rows.h"

namespace tc::cpu {

// The elements of `tensor` that an op visits: that at coordinates c of `shape` is
// dot(c, strides) elements and offsets[c] bytes from its first.
struct Places {
  const Tensor& tensor;
  Dims shape;
  Dims strides;
  Tensor offsets;  // int64, broadcast to `shape`
  // Unless `size` is 0, `offsets` holds indices among so many positions, `step` bytes apart.
  int64_t size = 0, step = 0;
};

// Copies the places into `result`, which has their shape.
void read_places(const Places& places, const Tensor& result);
// Combines `values`, broadcast, with the places in row-major order. They may overlap the tensor.
void write_places(const Places& places, const Tensor& values, Combine how);

struct IndexPolicy {
  bool wraps;       // whether a negative index counts from the end
  TcStatus status;  // raised for one out of range
};

// The offsets, in the shape of `index`, of the positions that it names along a dimension.
Tensor offsets_of_indices(const Tensor& tensor, int64_t dim, const Tensor& index,
                          IndexPolicy policy);
// Raises unless each position that `index` names along a dimension exists.
void check_indices(const Tensor& tensor, int64_t dim, const Tensor& index, IndexPolicy policy);
// Sets the offsets of `places` to those, but makes no large table if each is used only once.
void follow_indices(Places& places, int64_t dim, const Tensor& index, IndexPolicy policy);
// A vector of dot(c, steps) for the coordinates c of each non-zero element of `mask`, in order.
// If given, table_for(count) provides that contiguous vector.
Tensor offsets_of_mask(const Tensor& mask, IntSpan steps,
                       const std::function<Tensor(int64_t)>& table_for = {});
// How many of the bytes, `step` apart, are not zero.
int64_t count_flags(const char* flags, int64_t step, int64_t length);
// Resizes `result` and fills it with the elements that a mask of bytes picks, with no table. Both
// are contiguous and have one shape.
void read_masked(const Tensor& tensor, const Tensor& mask, const Tensor& result);

}  // namespace tc::cpu
