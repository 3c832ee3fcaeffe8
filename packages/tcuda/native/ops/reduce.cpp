#include "ops/reduce.h"

#include <bit>

#include "launch/walk.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

// A thread takes at least this many elements before more blocks share one result.
constexpr int64_t kLeastPerThread = 32, kBlocksPerProcessor = 8;

// The dimensions on one side of the mask.
struct Side {
  Dims shape, strides;
  Side(const Tensor& input, uint64_t mask) {
    for (int64_t d = 0; d < input.rank(); ++d) {
      if (!(mask >> d & 1)) continue;
      shape.push_back(input.size(d));
      strides.push_back(input.stride(d));
    }
  }
  // How many elements each step of a contiguous tensor of this shape passes.
  Dims positions() const {
    Dims steps(shape.size());
    for (int64_t d = shape.size() - 1, step = 1; d >= 0; step *= shape[d--]) steps[d] = step;
    return steps;
  }
};

int64_t power_of_two(int64_t count, int64_t most) {
  return std::min<int64_t>(std::bit_ceil(uint64_t(std::max<int64_t>(count, 1))), most);
}

// Whether every run of the fastest reduced dimension can be read in aligned packs.
bool can_pack(const Tensor& input, const Walk& kept, const Walk& reduced, int64_t width) {
  const Span<Walk::Dim> dims = reduced.dims();
  bool fits = dims[0].steps[0] == 1 &&
              on_device(input.address()) % (width * input.itemsize()) == 0 &&
              (dims.size() == 1 || dims[0].size % width == 0);
  for (const Walk::Dim& dim : dims.from(1)) fits &= dim.steps[0] % width == 0;
  for (const Walk::Dim& dim : kept.dims()) fits &= dim.steps[0] % width == 0;
  return fits;
}

// With the reduced dimensions last and contiguous, each side merges into one.
void reduce_rearranged(const Reduction& reduction, const Tensor& input, Side kept,
                       const Side& reduced) {
  const int64_t results = ext::count_of(kept.shape), count = ext::count_of(reduced.shape);
  kept.shape.append(reduced.shape);
  kept.strides.append(reduced.strides);
  const Tensor rows = clone(input.view(kept.shape, kept.strides, input.offset()));
  reduce(reduction, rows.view({results, count}, {}, 0), 2);
}

}  // namespace

void reduce(const Reduction& reduction, const Tensor& input, uint64_t dims) {
  const Side kept_side(input, ~dims), reduced_side(input, dims);
  Walk kept(kept_side.shape), reduced(reduced_side.shape);
  kept.add(kept_side.strides).add(kept_side.positions()).in_memory_order().merge();
  reduced.add(reduced_side.strides);
  if (!reduction.ordered) reduced.in_memory_order();
  reduced.merge();
  const int64_t results = kept.count(), count = reduced.count();
  if (results == 0) return;
  if (kept.dims().size() > kMostAxes || reduced.dims().size() > kMostAxes) {
    return reduce_rearranged(reduction, input, kept_side, reduced_side);
  }

  // Neighbouring threads read neighbouring elements, whichever side those are on.
  const bool along =
      results == 1 || (count > 1 && reduced.dims()[0].steps[0] <= kept.dims()[0].steps[0]);
  const int64_t width = std::min<int64_t>(16 / input.itemsize(), 8);
  const int64_t packs = along && can_pack(input, kept, reduced, width) ? count / width : 0;
  const int64_t wanted = kBlocksPerProcessor * active_gpu().processors;
  int64_t lanes = power_of_two(packs ? packs : count, kThreads);
  if (along) {
    while (lanes > 32 && results * lanes > wanted * kThreads) lanes /= 2;
  } else {
    lanes =
        results >= wanted * kThreads ? 1 : std::min(lanes, kThreads / power_of_two(results, 32));
  }
  const int64_t blocks = ceil_div(results, kThreads / lanes);
  const int64_t splits = std::max<int64_t>(
      1, std::min(wanted / blocks, count / (lanes * kLeastPerThread * (packs ? width : 1))));

  const Tensor partials =
      splits > 1 ? empty({results * splits * reduction.total_bytes}, Dtype::UInt8) : Tensor();
  const ReduceOutput output{reduction.result.address(), reduction.second.address(), count,
                            reduction.parameter};
  Function& function =
      reduction.kernel({reduction.reducer, input.dtype(), reduction.result.dtype(), width});
  ReducePass pass{partials.address(), packs, int32_t(lanes), along, 0};
  function({{blocks, splits}, kThreads}, input, kept.layout(), reduced.layout(), output, pass);
  if (splits == 1) return;
  pass = {partials.address(), 0, int32_t(power_of_two(splits, kThreads)), true, splits};
  function({ceil_div(results, kThreads / pass.lanes), kThreads}, input, kept.layout(),
           reduced.layout(), output, pass);
}

void sum(const Tensor& result, const Tensor& input, uint64_t dims) {
  static Kernel kernel("reduce.cuh", "reduce");
  const Staged staged(result);
  reduce({kernel, "Sum", 16, *staged}, input, dims);
  staged.commit();
}

void launch_reduction(const Call& call, Kernel& kernel, bool reads_truth) {
  const Dtype given = Dtype(call.plan.dtype);
  const Tensor& input = call.tensor(0);
  // Reading converts to the total's type, which is wider than a narrow dtype that was asked for.
  const bool rounds = !reads_truth && given != input.dtype() &&
                      (itemsize(given) < 4 || (is_integer(given) && itemsize(given) < 8));
  reduce({kernel, "Generated", 16, call.result()}, rounds ? contiguous(input, given) : input,
         call.plan.mask);
}

}  // namespace tcuda
