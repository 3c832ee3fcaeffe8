// Layer, RMS, batch and group normalisation.
#include <algorithm>
#include <cfloat>

#include "kernels/channel_norm.h"
#include "launch/walk.h"
#include "ops/copying.h"
#include "ops/teams.h"

namespace tcuda {
namespace {

void fill_if_given(const Tensor& tensor, double value) {
  if (tensor) fill(tensor, number_of(value));
}

// Whether the input is empty, in which case this has written the results.
bool finished_empty(const Tensor& input, const Tensor& first, const Tensor& second, double value) {
  if (input.numel() > 0) return false;
  fill_if_given(first, 0);
  fill_if_given(second, value);
  return true;
}

// The launches over the channels of one input, which with `grad` is contiguous in `shape`.
class Channels {
 public:
  Channels(ChannelShape shape, const Tensor& input, const Tensor& grad = {})
      : input_(input), grad_(grad), across_(shape.inner == 1) {
    constexpr int64_t kPack = 4, kMostParts = 1024;
    pack_ = pack_for(kPack, across_ ? shape.channels : shape.inner, {&input, &grad});
    shape.inner_packs = divisor_of(across_ ? 1 : shape.inner / pack_);
    const int64_t lines = shape.samples * shape.channels;
    const int64_t steps = shape.outer * shape.inner_packs.size;
    const auto [teams, grid] =
        across_ ? teams_across(lines / pack_, steps) : teams_along(lines, steps, kThreads);
    const int64_t to_fill = 2048 * active_gpu().processors / (grid.blocks.x * grid.threads.x);
    const int64_t parts =
        std::clamp<int64_t>(std::min(to_fill, steps / (teams.lanes * kHeldPacks)), 1, kMostParts);
    split_ = {shape, teams, parts};
    grid_ = {{grid.blocks.x, parts}, grid.threads};
  }

  void measure(const GroupStatistics& statistics, const RunningStatistics& running = {}) const {
    static Kernel moments(kFile, "channel_moments"), join(kFile, "join_channel_moments");
    const int64_t count = split_.shape.group_size * split_.parts;
    const Tensor partials = empty({groups(), count, 3}, wide());
    instance(moments)(grid_, partials, input_, split_);
    const auto [teams, grid] = teams_along(groups(), count, kThreads);
    join({wide()})(grid, statistics, running, partials, teams, count);
  }

  void normalize(const Tensor& output, const GroupStatistics& statistics, const Tensor& weight,
                 const Tensor& bias) const {
    static Kernel kernel(kFile, "normalize_channels");
    const Tensor scales = contiguous(weight), shifts = contiguous(bias);
    instance(kernel)(grid_, output, input_, statistics, any_floats(scales), any_floats(shifts),
                     split_);
  }

  // The gradients of the parameters, and `group_means` unless that is null.
  void sum_gradients(const Tensor& grad_weight, const Tensor& grad_bias,
                     const GroupStatistics& statistics, bool by_row, const Tensor& weight = {},
                     const Tensor& group_means = {}) const {
    static Kernel sums(kFile, "channel_gradient_sums"), join(kFile, "join_channel_gradients");
    if (!grad_weight && !grad_bias && !group_means) return;
    const ChannelShape& shape = split_.shape;
    const Tensor partials = empty({shape.samples, shape.channels, split_.parts, 2}, wide());
    sums({input_.dtype(), pack_, across_, by_row})(grid_, partials, grad_, input_, statistics,
                                                   split_);
    const auto [teams, grid] =
        teams_along(shape.channels + (group_means ? groups() : 0),
                    std::max(shape.samples, shape.group_size) * split_.parts, kThreads);
    join({wide()})(grid, any_floats(grad_weight), any_floats(grad_bias), group_means, partials,
                   any_floats(weight), teams, split_);
  }

  // `measured` says whether the statistics came from the input.
  void backward(const Call& call, GroupStatistics statistics, const Tensor& given_weight,
                bool measured, bool measure_again) const {
    static Kernel kernel(kFile, "normalize_channels_backward");
    const Tensor &result = call.result(0), weight = contiguous(given_weight);
    Tensor mean, rstd;
    if (measure_again) {
      mean = empty({groups()}, wide()), rstd = empty({groups()}, wide());
      statistics.mean = any_floats(mean), statistics.spread = any_floats(rstd);
      measure(statistics);
    }
    const Tensor group_means = result && measured ? empty({groups(), 2}, wide()) : Tensor();
    sum_gradients(call.result(1), call.result(2), statistics, false, weight, group_means);
    if (!result) return;
    instance(kernel)(grid_, result, grad_, input_, statistics, any_floats(weight), group_means,
                     split_);
  }

 private:
  static constexpr const char* kFile = "channel_norm.cuh";

  Function& instance(Kernel& kernel) const { return kernel({input_.dtype(), pack_, across_}); }
  Dtype wide() const { return widened(input_.dtype()); }
  int64_t groups() const {
    return split_.shape.samples * split_.shape.channels / split_.shape.group_size;
  }

  Tensor input_, grad_;
  bool across_;
  int64_t pack_;
  ChannelSplit split_;
  Grid grid_{0, 0};
};

// `model` is a result, and so either contiguous or channels-last. Null means contiguous.
Tensor laid_out_as(const Tensor& tensor, const Tensor& model) {
  if (!tensor || !model || model.is_contiguous()) return contiguous(tensor);
  if (std::ranges::equal(tensor.strides(), model.strides())) return tensor;
  const Tensor result = empty(model.shape(), model.dtype(), model.strides());
  copy(result, tensor);
  return result;
}

// No `groups` means batch normalisation.
Channels channels_of(const Tensor& model, int64_t groups, const Tensor& input,
                     const Tensor& grad = {}) {
  const int64_t batch = input.size(0), channels = input.size(1);
  const int64_t positions = input.numel() / batch / channels, samples = groups ? batch : 1;
  const int64_t inner = !model || model.is_contiguous() ? positions : 1;
  return {{samples,
           batch / samples * positions / inner,
           channels,
           inner,
           groups ? channels / groups : 1,
           {}},
          laid_out_as(input, model),
          laid_out_as(grad, model)};
}

// ---- Rows. RMS normalisation has a null mean.

void normalize_rows(const Tensor& output, const Tensor& mean, const Tensor& rstd,
                    const Tensor& given, const Tensor& given_weight, const Tensor& given_bias,
                    double eps) {
  static Kernel kernel("layer_norm.cuh", "layer_norm");
  if (finished_empty(given, mean, rstd, __builtin_nan(""))) return;
  const Tensor input = contiguous(given), weight = contiguous(given_weight),
               bias = contiguous(given_bias);
  const Staged staged(output);
  const int64_t rows = rstd.numel(), width = input.numel() / rows;
  const int64_t pack = pack_for(16 / input.itemsize(), width, {&input, &weight, &bias});
  const auto [teams, grid] = teams_along(rows, width / pack);
  const Dtype parameters = weight ? weight.dtype() : bias ? bias.dtype() : input.dtype();
  kernel({input.dtype(), parameters, pack})(grid, *staged, any_floats(mean), any_floats(rstd),
                                            input, weight, bias, teams, width, eps);
  staged.commit();
}

// `mean` and `rstd` are contiguous, and of the widened dtype.
void rows_backward(const Call& call, const Tensor& mean, const Tensor& rstd,
                   const Tensor& given_weight, const Tensor& grad_bias) {
  static Kernel kernel("layer_norm.cuh", "layer_norm_backward");
  if (finished_empty(call.tensor(1), call.result(1), grad_bias, 0)) return;
  const Tensor grad = contiguous(call.tensor(0)), input = contiguous(call.tensor(1));
  const int64_t rows = rstd.numel(), width = input.numel() / rows;
  if (const Tensor& result = call.result(0)) {
    const Tensor weight = contiguous(given_weight);
    const int64_t pack = pack_for(16 / input.itemsize(), width, {&grad, &input, &weight});
    const auto [teams, grid] = teams_along(rows, width / pack, 512);
    kernel({input.dtype(), (weight ? weight : input).dtype(), pack})(
        grid, result, grad, input, mean, rstd, weight, teams, width);
  }
  Channels({1, rows, width, 1, 1, {}}, input, grad)
      .sum_gradients(call.result(1), grad_bias, {any_floats(mean), any_floats(rstd), false, 0},
                     true);
}

const Provides layer_norm({"native_layer_norm"}, [](const Call& call) {
  normalize_rows(call.result(0), call.result(1), call.result(2), call.tensor(0), call.tensor(2),
                 call.tensor(3), call.real(4));
});

const Provides layer_norm_backward({"native_layer_norm_backward"}, [](const Call& call) {
  const Dtype wide = widened(call.tensor(1).dtype());
  // Statistics that were rounded to halves are too coarse, and are measured again.
  const bool is_coarse = is_half(call.tensor(3).dtype()) && !call.is_none(8);
  const auto statistic = [&](const Tensor& saved) {
    return is_coarse ? empty(saved.shape(), wide) : contiguous(saved, wide);
  };
  const Tensor mean = statistic(call.tensor(3)), rstd = statistic(call.tensor(4));
  if (is_coarse) normalize_rows({}, mean, rstd, call.tensor(1), {}, {}, call.real(8));
  rows_backward(call, mean, rstd, call.tensor(5), call.result(2));
});

const Provides rms_norm({"_fused_rms_norm"}, [](const Call& call) {
  const double rounding = call.tensor(0).dtype() == Dtype::Float64 ? DBL_EPSILON : FLT_EPSILON;
  normalize_rows(call.result(0), {}, call.result(1), call.tensor(0), call.tensor(2), {},
                 call.is_none(3) ? rounding : call.real(3));
});

const Provides rms_norm_backward({"_fused_rms_norm_backward"}, [](const Call& call) {
  rows_backward(call, {}, contiguous(call.tensor(3)), call.tensor(4), {});
});

// ---- Channels

const Provides group_norm({"native_group_norm"}, [](const Call& call) {
  const Tensor &input = call.tensor(0), &mean = call.result(1), &rstd = call.result(2);
  if (finished_empty(input, mean, rstd, __builtin_nan(""))) return;
  const Channels channels = channels_of(call.result(0), call.integer(6), input);
  const Staged means(mean, widened(input.dtype())), rstds(rstd, widened(input.dtype()));
  const GroupStatistics statistics{any_floats(*means), any_floats(*rstds), false, call.real(7)};
  channels.measure(statistics);
  channels.normalize(call.result(0), statistics, call.tensor(1), call.tensor(2));
  means.commit(), rstds.commit();
});

const Provides group_norm_backward({"native_group_norm_backward"}, [](const Call& call) {
  if (finished_empty(call.tensor(1), call.result(1), call.result(2), 0)) return;
  const Tensor mean = contiguous(call.tensor(2)), rstd = contiguous(call.tensor(3));
  channels_of(call.result(0), call.integer(8), call.tensor(1), call.tensor(0))
      .backward(call, {any_floats(mean), any_floats(rstd), false, call.real(10)}, call.tensor(4),
                true, is_half(mean.dtype()) && !call.is_none(10));
});

const Provides batch_norm({"native_batch_norm"}, [](const Call& call) {
  const Tensor &input = call.tensor(0), &output = call.result(0);
  if (finished_empty(input, call.result(1), call.result(2), 0)) return;
  const Channels channels = channels_of(output, 0, input);
  const Tensor mean = contiguous(call.tensor(3)), variance = contiguous(call.tensor(4));
  if (!call.flag(5)) {
    return channels.normalize(output, {any_floats(mean), any_floats(variance), true, call.real(7)},
                              call.tensor(1), call.tensor(2));
  }
  const Dtype wide = widened(input.dtype());
  const Staged means(call.result(1), wide), rstds(call.result(2), wide);
  const GroupStatistics statistics{any_floats(*means), any_floats(*rstds), false, call.real(7)};
  channels.measure(statistics, {any_floats(mean), any_floats(variance), call.real(6)});
  channels.normalize(output, statistics, call.tensor(1), call.tensor(2));
  means.commit(), rstds.commit();
  if (mean.get() != call.tensor(3).get()) copy(call.tensor(3), mean);
  if (variance.get() != call.tensor(4).get()) copy(call.tensor(4), variance);
});

const Provides batch_norm_backward({"native_batch_norm_backward"}, [](const Call& call) {
  if (finished_empty(call.tensor(1), call.result(1), call.result(2), 0)) return;
  const bool training = call.flag(7);
  const Tensor mean = contiguous(call.tensor(training ? 5 : 3));
  const Tensor spread = contiguous(call.tensor(training ? 6 : 4));
  channels_of(call.result(0), 0, call.tensor(1), call.tensor(0))
      .backward(call, {any_floats(mean), any_floats(spread), !training, call.real(8)},
                call.tensor(2), training, training && is_half(mean.dtype()));
});

}  // namespace
}  // namespace tcuda
