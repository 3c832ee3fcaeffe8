// Flips and triangles.
#include "launch/kernel.h"
#include "launch/walk.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

const Provides flip({"flip"}, [](const Call& call) {
  const Tensor &input = call.tensor(0), &result = call.result();
  if (result.numel() == 0) return;
  Dims strides(input.strides());
  int64_t first = 0;
  for (const int64_t given : input.rank() ? call.integers(1) : IntSpan()) {
    const int64_t dim = wrap_dim(given, input.rank());
    first += (input.size(dim) - 1) * strides[dim];
    strides[dim] = -strides[dim];
  }
  static Kernel move("arranging.cuh", "move");
  Walk whole(result.shape());
  whole.add(result).add(strides).in_memory_order().merge().for_each_part(
      [&](Walk& walk, const int64_t* offsets) {
        move({bits_of(input.dtype())})(
            grid_for(walk.count()), result.address() + offsets[0] * input.itemsize(),
            input.address() + (first + offsets[1]) * input.itemsize(), walk.layout());
      });
});

void triangle(const Call& call, bool upper) {
  const Tensor& result = call.result();
  if (result.numel() == 0) return;
  const int64_t rows = result.size(-2), columns = result.size(-1);
  const int64_t diagonal = std::max(-rows, std::min(call.integer(1), columns));
  static Kernel kernel("arranging.cuh", "triangle");
  kernel({bits_of(result.dtype())})(grid_for(result.numel()), result, contiguous(call.tensor(0)),
                                    result.numel(), rows, columns, diagonal, upper);
}

const Provides tril({"tril"}, [](const Call& call) { triangle(call, false); });
const Provides triu({"triu"}, [](const Call& call) { triangle(call, true); });

}  // namespace
}  // namespace tcuda
