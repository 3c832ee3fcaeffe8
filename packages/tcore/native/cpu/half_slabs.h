// Splitting an op on independent lines of halves, so that its float32 copies stay small.
#pragma once

#include "cpu/slabs.h"

namespace tc::cpu {

constexpr int64_t kWidenedElements = 1 << 16;

// Calls again(input, first, second) on slabs of whole lines along `dim`, or returns false if there
// is nothing to split. The two results may lack `dim`, be null or be strided.
template <class Again>
bool split_half_lines(const Tensor& input, int64_t dim, const Tensor& first, const Tensor& second,
                      const Again& again) {
  if (!is_half(input.dtype()) || input.numel() <= kWidenedElements) return false;
  for (const Tensor* result : {&first, &second}) {
    // One slab's result could overwrite the input of the next.
    if (*result && !result->is(input) && result->storage() == input.storage()) return false;
  }
  if (dim < 0) dim += input.rank();
  int64_t across = 0;
  while (across < input.rank() && (across == dim || input.size(across) == 1)) ++across;
  if (across == input.rank()) return false;
  // Lines that lie side by side are read at least a cache line at a time.
  const int64_t least = across > dim ? 32 * input.size(dim) : 0;
  const int64_t most = least > kWidenedElements ? least : kWidenedElements;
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

}  // namespace tc::cpu
