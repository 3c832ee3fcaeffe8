// Looking up the rows of a table, and the gradient of that.
#include "ops/copying.h"
#include "ops/teams.h"

namespace tcuda {
namespace {

const Provides embedding({"embedding"}, [](const Call& call) {
  static Kernel kernel("embedding.cuh", "embedding");
  const Tensor &table = call.tensor(0), indices = contiguous(call.tensor(1), Dtype::Int64);
  const int64_t width = table.size(1), wanted = 16 / table.itemsize();
  const bool has_runs = table.stride(1) == 1 && table.stride(0) % wanted == 0;
  const int64_t pack = has_runs ? pack_for(wanted, width, {&table}) : 1;
  const auto [teams, grid] = teams_along(indices.numel(), width / pack, kThreads);
  kernel({bits_of(table.dtype()), pack})(grid, call.result(), table, indices, teams, table.size(0),
                                         width, table.stride(0), table.stride(1));
});

const Provides embedding_backward({"embedding_dense_backward"}, [](const Call& call) {
  static Kernel add("embedding.cuh", "add_to_rows"), count_uses("embedding.cuh", "count_row_uses");
  // Each use is compared with all the others of its launch.
  constexpr int64_t kMostUses = 4096;
  const Tensor grad = contiguous(call.tensor(0)),
               indices = contiguous(call.tensor(1), Dtype::Int64);
  const Tensor& result = call.result();
  const int64_t count = indices.numel(), rows = result.size(0), width = result.size(1);
  Tensor frequencies;
  if (call.flag(4)) {
    frequencies = empty({rows}, Dtype::Int64);
    fill(frequencies, {});
    count_uses()(grid_for(count), frequencies, indices, count, rows);
  }
  const Staged sums(result, count > kMostUses ? widened(result.dtype()) : result.dtype());
  fill(*sums, {});
  for (int64_t first = 0; first < count; first += kMostUses) {
    add({real_of(grad.dtype()), real_of((*sums).dtype()), kMostUses})(
        {std::min(kMostUses, count - first), kThreads}, *sums,
        grad.address() + first * width * grad.itemsize(),
        indices.address() + first * indices.itemsize(), rows,
        width * (1 + is_complex(grad.dtype())), call.integer(3), frequencies);
  }
  sums.commit();
});

}  // namespace
}  // namespace tcuda
