// cat and stack.
#include "kernels/joining.h"

#include "launch/kernel.h"
#include "launch/walk.h"
#include "ops/copying.h"
#include "ops/slicing.h"

namespace tcuda {
namespace {

void join(const Call& call, bool stacks) {
  const Tensor& result = call.result();
  if (result.numel() == 0) return;
  const int64_t dim = wrap_dim(call.integer(1), result.rank());
  const int64_t rows = ext::count_of(result.shape().first(dim));
  const int64_t position_bytes = ext::count_of(result.shape().from(dim + 1)) * result.itemsize();
  SmallVector<Columns, 8> plain;  // in bytes for now
  uint64_t bits = 16 | result.size(dim) * position_bytes | on_device(result.address());
  int64_t start = 0;
  for (const Tensor& tensor : call.tensors(0)) {
    if (tensor.numel() == 0) continue;
    const int64_t length = stacks ? 1 : tensor.size(dim);
    if (result.is_contiguous() && tensor.is_contiguous() && tensor.dtype() == result.dtype() &&
        tensor.device() == result.device()) {
      plain.push_back({tensor.address(), start * position_bytes, {length * position_bytes, 0, 0}});
      bits |= on_device(plain.back().data) | plain.back().start | plain.back().width.size;
    } else {
      copy(stacks ? selected(result, dim, start) : narrowed(result, dim, start, length), tensor);
    }
    start += length;
  }

  static Kernel kernel("joining.cuh", "join");
  const int64_t word = bits & -bits;  // the widest that divides every address and length
  for (int64_t first = 0; first < plain.size(); first += Joined::kMostInputs) {
    const int64_t count = std::min<int64_t>(Joined::kMostInputs, plain.size() - first);
    Joined joined;
    int64_t widest = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Columns& input = plain[first + i];
      joined.inputs[i] = {input.data, input.start / word, divisor_of(input.width.size / word)};
      widest = std::max(widest, input.width.size / word);
    }
    kernel()({{grid_for(rows * widest).blocks.x, count}, kThreads}, result, joined, rows,
             result.size(dim) * position_bytes / word, word);
  }
}

const Provides cat({"cat"}, [](const Call& call) { join(call, false); });
const Provides stack({"stack"}, [](const Call& call) { join(call, true); });

}  // namespace
}  // namespace tcuda
