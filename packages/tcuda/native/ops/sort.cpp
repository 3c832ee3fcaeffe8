#include "ops/sort.h"

#include <bit>

#include "kernels/sort.h"
#include "launch/kernel.h"
#include "launch/walk.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

constexpr int64_t kTileBytes = 32 << 10, kSmallestTile = 128 * kItemsPerThread;
constexpr int64_t kMergedTile = kThreads * kItemsPerThread;

const Provides sorts({"sort"}, [](const Call& call) {
  sort(call.tensor(0), call.integer(1), call.flag(2), call.result(), call.result(1));
});
// sorted=False permits any order, and the sorted one costs nothing more.
const Provides selects({"topk"}, [](const Call& call) {
  sort(call.tensor(0), call.integer(2), call.flag(3), call.result(), call.result(1));
});

}  // namespace

void sort(const Tensor& input, int64_t dim, bool descending, const Tensor& values,
          const Tensor& indices) {
  static Kernel sorter("sort.cuh", "sort_runs"), merger("sort.cuh", "merge_runs");
  if (!values.numel()) return;
  if (!input.rank()) {
    copy(values, input);
    return fill(indices, {});
  }
  dim = wrap_dim(dim, input.rank());
  Dims others(input.shape());
  others[dim] = 1;
  Walk lines(others);
  lines.add(input).add(values).add(indices).in_memory_order().merge();
  if (lines.dims().size() > kMostAxes) {
    const Staged sorted(values), order(indices);
    sort(contiguous(input), dim, descending, *sorted, *order);
    sorted.commit();
    return order.commit();
  }

  const int64_t kept = values.size(dim), count = lines.count();
  const SortOperands operands{input.address(),
                              values.address(),
                              reinterpret_cast<int64_t*>(indices.address()),
                              input.stride(dim),
                              values.stride(dim),
                              indices.stride(dim),
                              kept,
                              descending};
  const bool is_long = input.itemsize() == 8 || input.size(dim) > INT32_MAX;
  const char* const item = is_long ? "LongItem" : "ShortItem";
  const int64_t item_bytes = is_long ? 16 : 8, longest = kTileBytes / item_bytes;
  const auto items = [&](int64_t each) { return empty({count * each * item_bytes}, Dtype::UInt8); };
  const auto launch = [&](Kernel& kernel, int64_t total, int64_t tile, const SortPass& pass) {
    kernel({input.dtype(), item})(
        {ceil_div(total, tile), tile / kItemsPerThread, slots_for(tile) * item_bytes}, operands,
        lines.layout(), pass);
  };

  // When few are wanted, the best of each run go on to another round, and nothing is merged.
  Tensor from;
  int64_t length = input.size(dim);
  const int64_t passed = kept <= longest / 4 ? kept : longest;
  while (length > longest) {
    const int64_t runs = ceil_div(length, longest);
    const Tensor to = items(runs * passed);
    launch(sorter, count * runs * longest, longest,
           {from.address(), to.address(), length, longest, passed});
    from = to;
    length = runs * passed;
    if (passed == longest) break;
  }
  if (length <= longest) {
    const int64_t run = std::max<int64_t>(std::bit_ceil(uint64_t(length)), kItemsPerThread);
    return launch(sorter, count * run, std::max(run, kSmallestTile),
                  {from.address(), nullptr, length, run, kept});
  }
  Tensor to = length > 2 * longest ? items(length) : Tensor();
  for (int64_t run = longest; run < length; run *= 2, std::swap(from, to)) {
    launch(merger, count * length, kMergedTile,
           {from.address(), 2 * run < length ? to.address() : nullptr, length, run, 2 * run});
  }
}

}  // namespace tcuda
