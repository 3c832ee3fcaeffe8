// Kernels want contiguous operands of a few dtypes. These convert a large one a part at a time.
#pragma once

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/slabs.h"

namespace tc::cpu {

// The most elements to convert at once. It grows with the threads, so results must not depend on
// it.
inline int64_t most_converted(Dtype dtype) { return (128 << 10) / itemsize(dtype) * num_threads(); }

// Whether a contiguous copy in that dtype is needed, and is too large to make at once.
inline bool is_bulky(const Tensor& tensor, Dtype dtype) {
  return (tensor.dtype() != dtype || !tensor.is_contiguous()) &&
         tensor.numel() > most_converted(dtype);
}

// Whether writing one part of a result could change the next part of the input.
inline bool clobbers(const Tensor& result, const Tensor& input) {
  return result && !result.is(input) && result->storage() == input.storage();
}

// Calls again(input, first, second) on slabs of whole lines along `dim`, or returns false if there
// is nothing to split. The two results may lack `dim`, be null or be strided.
template <class Again>
bool split_lines(const Tensor& input, Dtype dtype, int64_t dim, const Tensor& first,
                 const Tensor& second, const Again& again) {
  if (!is_bulky(input, dtype) || clobbers(first, input) || clobbers(second, input)) return false;
  if (dim < 0) dim += input.rank();
  int64_t across = 0;
  while (across < input.rank() && (across == dim || input.size(across) == 1)) ++across;
  if (across == input.rank()) return false;
  // Lines that lie side by side are read at least a cache line at a time.
  const int64_t least = across > dim ? 128 / itemsize(dtype) * input.size(dim) : 0;
  const int64_t most = least > most_converted(dtype) ? least : most_converted(dtype);
  if (input.numel() <= most) return false;
  const auto body = [&](const Slab& slab) {
    const auto part = [&](const Tensor& tensor) {
      if (!tensor) return tensor;
      const int64_t own = across - (across > dim && tensor.rank() < input.rank());
      return Slab{tensor.shape(), own, slab.start, slab.length}.rows_of(tensor);
    };
    again(part(input), part(first), part(second));
  };
  for_each_slab(input.shape(), across, body, most);
  return true;
}

// Calls body(block, first) on contiguous tensors of that dtype, which together hold the elements
// in row-major order. `first` counts the elements before the block.
template <class Body>
void for_each_block(const Tensor& tensor, Dtype dtype, const Body& body, int64_t first = 0) {
  if (!is_bulky(tensor, dtype)) return body(contiguous(tensor, dtype), first);
  int64_t dim = 0;
  while (tensor.size(dim) == 1) ++dim;
  const int64_t each = tensor.numel() / tensor.size(dim);
  const auto visit = [&](const Slab& slab) {
    for_each_block(slab.rows_of(tensor), dtype, body, first + slab.start * each);
  };
  for_each_slab(tensor.shape(), dim, visit, most_converted(dtype));
}

}  // namespace tc::cpu
