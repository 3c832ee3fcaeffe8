// Max, average and adaptive pooling over up to three dimensions.
#include "kernels/pooling.h"

#include <algorithm>

#include "launch/determinism.h"
#include "launch/walk.h"
#include "ops/copying.h"
#include "ops/reduce.h"

namespace tcuda {
namespace {

constexpr int kPackWidth = 4, kWarp = 32;
// A warp shares a window of at least this size, unless the windows alone fill every processor.
constexpr int64_t kLargeWindow = 64, kThreadsPerProcessor = 1024;

void check_extent(int64_t extent) {
  TCUDA_CHECK_AS(NOT_IMPLEMENTED, extent <= INT32_MAX, "on a GPU one channel, with its padding, ",
                 "may have at most ", INT32_MAX, " positions, not ", extent);
}

// A plan, with the order in memory that it assumes. Its windows adapt until slide() is called.
class Pooling : public PoolPlan {
 public:
  Pooling(const Tensor& input, const Tensor& output, int64_t rank) : PoolPlan{}, rank_(rank) {
    const int64_t positions = ext::count_of(input.shape().last(rank));
    const int64_t windows = ext::count_of(output.shape().last(rank));
    check_extent(std::max(positions, windows));
    inputs = positions, outputs = windows;
    channels_last_ = input.rank() == rank + 2 && input.stride(1) == 1 && !input.is_contiguous();
    inner = channels_last_ ? input.size(1) : 1;
    for (int d = 0; d < 3; ++d) {
      const int32_t from = d < 3 - rank ? 1 : input.size(d - 3);
      const int32_t to = d < 3 - rank ? 1 : output.size(d - 3);
      const int32_t span = from % to ? 0 : from / to;
      axes[d] = {from, to, span, 0, 1, divisor_of(span)};
    }
  }

  // From the arguments kernel_size, stride, padding and perhaps dilation, which start at `first`.
  Pooling& slide(const Call& call, int first, bool dilates) {
    const bool has_stride = !call.is_none(first + 1) && !call.integers(first + 1).empty();
    for (int d = 0; d < rank_; ++d) {
      const auto setting = [&](int i) {
        const IntSpan values = call.integers(first + i);
        return values[values.size() == 1 ? 0 : d];
      };
      PoolAxis& axis = axes[3 - rank_ + d];
      const int64_t dilation = dilates && setting(0) > 1 ? setting(3) : 1;
      const int64_t span = (setting(0) - 1) * dilation + 1;
      const int64_t stride = axis.output > 1 ? setting(has_stride) : 1;
      check_extent(std::max(axis.input + 2 * setting(2) + stride + dilation, span));
      axis.span = span, axis.padding = setting(2), axis.dilation = dilation;
      axis.stride = divisor_of(stride);
    }
    return *this;
  }

  // The arguments of an average: those of slide(), ceil_mode, count_include_pad, divisor_override.
  Pooling& slide_and_count(const Call& call, int first) {
    counts_padding = call.flag(first + 4);
    divisor = call.is_none(first + 5) ? 0 : call.integer(first + 5);
    return slide(call, first, false);
  }

  Tensor ordered(const Tensor& tensor) const {
    if (!channels_last_ || !tensor) return tensor;
    Dims shape = tensor.shape(), strides = tensor.strides();
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    std::rotate(strides.begin() + 1, strides.begin() + 2, strides.end());
    return tensor.view(shape, strides, tensor.offset());
  }
  Tensor read(const Tensor& tensor) const { return contiguous(ordered(tensor)); }

  // Results are aligned, since they are new.
  int width_for(const Tensor& a, const Tensor& b = {}) const {
    const bool aligned = (on_device(a.address()) | on_device(b.address())) % 16 == 0;
    return aligned && inner % kPackWidth == 0 ? kPackWidth : 1;
  }

  // Gives each thread `width` elements of one side.
  const PoolPlan& spread(const Tensor& tensor, int32_t PoolAxis::* side, int width) {
    count = tensor.numel() / width;
    packs = divisor_of(inner / width);
    for (int d = 0; d < 3; ++d) sizes[d] = divisor_of(axes[d].*side);
    return *this;
  }

  int64_t rank() const { return rank_; }
  bool is_global() const {
    return std::all_of(axes, axes + 3, [](const PoolAxis& axis) {
      return axis.output == 1 && axis.span == axis.input && axis.padding == 0;
    });
  }
  bool suits_warps(int64_t windows) const {
    double size = 1;
    for (const PoolAxis& axis : axes) {
      if (axis.dilation > 1) return false;
      size *= axis.span ? axis.span : ceil_div(axis.input, axis.output);
    }
    return size >= kLargeWindow && ((inner == 1 && axes[2].stride.size >= kWarp / 2) ||
                                    windows < kThreadsPerProcessor * active_gpu().processors);
  }

 private:
  int64_t rank_;
  bool channels_last_;
};

constexpr const char *kMaximum = "WindowMaximum", *kMean = "WindowMean";

void pool(const char* window, Pooling& plan, const Tensor& input, const Tensor& result,
          const Tensor& indices = {}) {
  static Kernel by_threads("pooling.cuh", "pool"), by_warps("pooling.cuh", "pool_by_warps");
  const Tensor x = plan.read(input);
  const Staged y(plan.ordered(result)), where(plan.ordered(indices));
  if (plan.suits_warps(result.numel())) {
    by_warps({window, x.dtype()})(grid_for(result.numel() * kWarp), x, *y, *where,
                                  plan.spread(result, &PoolAxis::output, 1));
  } else {
    const int width = plan.width_for(x);
    by_threads({window, x.dtype(), plan.rank(), width})(
        grid_for(result.numel() / width), x, *y, *where,
        plan.spread(result, &PoolAxis::output, width));
  }
  y.commit();
  where.commit();
}

// `indices` is null for means.
void pool_backward(Pooling& plan, const Tensor& grad, const Tensor& indices, const Tensor& result) {
  static Kernel kernel("pooling.cuh", "pool_backward");
  const Tensor g = plan.read(grad), where = plan.read(indices);
  const Staged sums(plan.ordered(result));
  const int width = plan.width_for(g, where);
  kernel({g.dtype(), bool(indices), plan.rank(), width})(
      grid_for(result.numel() / width), g, where, *sums,
      plan.spread(result, &PoolAxis::input, width));
  sums.commit();
}

template <int Rank, bool WithIndices>
void max_pool(const Call& call) {
  if (call.result().numel() == 0) return;
  Pooling plan(call.tensor(0), call.result(), Rank);
  pool(kMaximum, plan.slide(call, 1, true), call.tensor(0), call.result(),
       WithIndices ? call.result(1) : Tensor());
}

template <int Rank, bool Slides>
void average_pool(const Call& call) {
  static Kernel kernel("pooling.cuh", "reduce");
  const Tensor &input = call.tensor(0), &result = call.result();
  if (result.numel() == 0) return;
  Pooling plan(input, result, Rank);
  if (Slides) plan.slide_and_count(call, 1);
  if (!plan.is_global() || is_integer(input.dtype())) return pool(kMean, plan, input, result);
  const double divisor = plan.divisor ? plan.divisor : plan.inputs;
  reduce({kernel, "PlaneMean", 8, result, {}, divisor}, input,
         ((1 << Rank) - 1) << (input.rank() - Rank));
}

template <int Rank, bool Slides>
void average_pool_backward(const Call& call) {
  if (call.tensor(0).numel() == 0) return fill(call.result(), {});
  Pooling plan(call.result(), call.tensor(0), Rank);
  if (Slides) plan.slide_and_count(call, 2);
  pool_backward(plan, call.tensor(0), {}, call.result());
}

const Provides simple[] = {
    {{"max_pool2d"}, max_pool<2, false>},
    {{"max_pool3d"}, max_pool<3, false>},
    {{"max_pool2d_with_indices"}, max_pool<2, true>},
    {{"max_pool3d_with_indices"}, max_pool<3, true>},
    {{"avg_pool2d"}, average_pool<2, true>},
    {{"avg_pool3d"}, average_pool<3, true>},
    {{"_adaptive_avg_pool2d"}, average_pool<2, false>},
    {{"_adaptive_avg_pool3d"}, average_pool<3, false>},
    {{"avg_pool2d_backward"}, average_pool_backward<2, true>},
    {{"avg_pool3d_backward"}, average_pool_backward<3, true>},
    {{"_adaptive_avg_pool2d_backward"}, average_pool_backward<2, false>},
    {{"_adaptive_avg_pool3d_backward"}, average_pool_backward<3, false>},
};

const Provides adaptive_max({"_adaptive_max_pool"}, [](const Call& call) {
  if (call.result().numel() == 0) return;
  Pooling plan(call.tensor(0), call.result(), call.integers(1).size());
  pool(kMaximum, plan, call.tensor(0), call.result(), call.result(1));
});

const Provides max_backward({"max_pool2d_with_indices_backward"}, [](const Call& call) {
  if (call.result().numel() == 0) return;
  Pooling plan(call.result(), call.tensor(0), 2);
  pool_backward(plan.slide(call, 2, true), call.tensor(0), call.tensor(7), call.result());
});

const Provides scatter({"_max_pool_backward"}, [](const Call& call) {
  static Kernel kernel("pooling.cuh", "scatter_maxima");
  const Tensor &grad = call.tensor(0), &result = call.result();
  if (grad.numel() == 0) return fill(result, {});
  note_unordered_sums();
  Pooling plan(result, grad, call.integer(3));
  const Staged sums(plan.ordered(result), widened(result.dtype()));
  fill(*sums, {});
  kernel({grad.dtype()})(grid_for(grad.numel()), plan.read(grad), plan.read(call.tensor(2)), *sums,
                         plan.spread(grad, &PoolAxis::output, 1));
  sums.commit();
});

}  // namespace
}  // namespace tcuda
