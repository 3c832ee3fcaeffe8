// Convolution and its gradients: which pass each is, and which kernel runs it in which layout.
#include "ops/convolution.h"

#include "launch/kernel.h"
#include "launch/walk.h"
#include "libraries/cudnn.h"
#include "ops/copying.h"
#include "ops/reduce.h"

namespace tcuda {
namespace {

constexpr int64_t kPackBytes = 16;

bool has_layout(const Tensor& tensor, bool channels_last) {
  if (!channels_last) return tensor.is_contiguous();
  const Dims strides = dense_strides(tensor.shape(), true);
  for (int64_t d = 0; d < tensor.rank(); ++d) {
    if (tensor.size(d) != 1 && tensor.stride(d) != strides[d]) return false;
  }
  return true;
}

// Puts dense and aligned stand-ins in the place of the operands that are not.
class Arranged : public ConvolutionTask {
 public:
  Arranged(const ConvolutionTask& task, bool channels_last, bool takes_any_x = false)
      : ConvolutionTask(task), target_(result()) {
    for (Tensor* operand : {&x, &w, &y}) {
      if (operand == &x && takes_any_x) continue;
      if (has_layout(*operand, channels_last) && on_device(operand->address()) % kPackBytes == 0) {
        continue;
      }
      const Tensor given = *operand;
      *operand = empty(given.shape(), given.dtype(), dense_strides(given.shape(), channels_last));
      if (operand != &result()) copy(*operand, given);
    }
  }
  void commit() {
    if (result().get() != target_.get()) copy(target_, result());
  }

 private:
  Tensor target_;
};

// The layout of the result decides, unless it is both at once.
bool prefers_channels_last(ConvolutionTask& task) {
  if (!task.result().is_contiguous()) return true;
  if (task.x.rank() == 3 || !has_layout(task.result(), true)) return false;
  for (const Tensor* operand : {&task.x, &task.w, &task.y}) {
    if (!operand->is_contiguous() && has_layout(*operand, true)) return true;
  }
  return false;
}

// Whether cuDNN's sizes, and the offsets of the depthwise kernels, can hold it.
bool fits_32_bits(const ConvolutionTask& task) {
  constexpr int64_t kMost = 1 << 26;
  for (const ConvolutionAxis& a : task.shape.axes) {
    if (a.x + 2 * a.padding + a.stride > kMost || a.dilation > kMost) return false;
  }
  return std::max(std::max(task.x.numel(), task.y.numel()), task.w.numel()) <= INT32_MAX;
}

bool convolve_with_cudnn(const ConvolutionTask& task, bool channels_last) {
  Arranged dense(task, channels_last);
  if (!cudnn::run(dense, channels_last)) return channels_last && convolve_with_cudnn(task, false);
  if (task.bias) {
    static Kernel kernel("convolution.cuh", "add_channel_bias");
    const Tensor& result = dense.result();
    const int64_t count = result.numel(), channels = result.size(1);
    kernel({result.dtype()})(
        grid_for(ceil_div(count * result.itemsize(), kPackBytes)), result, task.bias, count,
        divisor_of(channels_last ? 1 : count / (result.size(0) * channels)), divisor_of(channels));
  }
  dense.commit();
  return true;
}

void run(ConvolutionTask task) {
  const Tensor& result = task.result();
  if (!result || result.numel() == 0) return;
  if (!task.x.numel() || !task.w.numel() || !task.y.numel()) return fill(result, {});
  const Convolution& c = task.shape;
  const bool is_ordinary = is_floating(result.dtype()) && fits_32_bits(task);
  const bool is_depthwise =
      is_ordinary && c.groups > 1 && c.groups == c.x_channels && task.x.rank() < 5;
  const bool channels_last = prefers_channels_last(task), is_pinned = cudnn::is_pinned(task.pass);
  if (is_ordinary && (!is_depthwise || channels_last || is_pinned) && cudnn::is_usable()) {
    if (convolve_with_cudnn(task, channels_last)) return;
    if (!is_pinned) cudnn::warn_of_refusal(task);
  }
  TCUDA_CHECK(!is_pinned, "an algorithm of cuDNN is pinned, but cuDNN is missing or disabled, or ",
              "cannot use it for ", cudnn::description_of(task));
  Arranged dense(task, !is_depthwise, !is_depthwise);
  is_depthwise ? convolve_depthwise(dense) : convolve_by_patches(dense);
  dense.commit();
}

Tensor conjugated(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  static Kernel kernel("convolution.cuh", "conjugate_in_place");
  const Tensor result = clone(tensor);
  kernel({result.dtype()})(grid_for(result.numel()), result, result.numel());
  return result;
}

// The six arguments that each op has in a row, from `stride` to `groups`.
class Settings {
 public:
  Settings(const Call& call, int first) : call_(call), first_(first) {}

  void compute_output(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& output) const {
    compute(is_transposed() ? Pass::X : Pass::Y, input, weight, output, contiguous(bias));
  }
  void compute_input(const Tensor& input, const Tensor& weight, const Tensor& output) const {
    if (input) compute(is_transposed() ? Pass::Y : Pass::X, input, conjugated(weight), output);
  }
  void compute_weight(const Tensor& input, const Tensor& weight, const Tensor& output) const {
    if (weight) compute(Pass::W, conjugated(input), weight, output);
  }

 private:
  bool is_transposed() const { return call_.flag(first_ + 3); }

  void compute(Pass pass, const Tensor& input, const Tensor& w, const Tensor& output,
               const Tensor& bias = {}) const {
    const Tensor &x = is_transposed() ? output : input, &y = is_transposed() ? input : output;
    Convolution shape{x.size(0), call_.integer(first_ + 5), x.size(1), y.size(1), {}};
    for (int64_t dims = x.rank() - 2, d = 0; d < dims; ++d) {
      const auto setting = [&](int which) {
        const IntSpan values = call_.integers(first_ + which);
        return values[values.size() == 1 ? 0 : d];
      };
      shape.axes[3 - dims + d] = {x.size(d + 2), y.size(d + 2), w.size(d + 2),
                                  setting(0),    setting(1),    setting(2)};
    }
    run({shape, pass, x, w, y, bias});
  }

  const Call& call_;
  int first_;
};

const Provides convolution({"convolution"}, [](const Call& call) {
  Settings(call, 3).compute_output(call.tensor(0), call.tensor(1), call.tensor(2), call.result());
});

const Provides backward({"convolution_backward"}, [](const Call& call) {
  const Settings settings(call, 4);
  // Copied once for both passes, if it is as sparse as the gradient of a sum.
  const Tensor grad =
      call.tensor(0).numel() && !call.tensor(0).is_dense() ? clone(call.tensor(0)) : call.tensor(0);
  settings.compute_input(call.result(0), call.tensor(2), grad);
  settings.compute_weight(call.tensor(1), call.result(1), grad);
  if (const Tensor& bias = call.result(2)) {
    grad.numel() ? sum(bias, grad, ~uint64_t{2}) : fill(bias, {});
  }
});

const Provides input_backward({"convolution_input_backward"}, [](const Call& call) {
  Settings(call, 3).compute_input(call.result(), call.tensor(1), call.tensor(0));
});

const Provides weight_backward({"convolution_weight_backward"}, [](const Call& call) {
  Settings(call, 3).compute_weight(call.tensor(1), call.result(), call.tensor(0));
});

}  // namespace

Dims dense_strides(IntSpan shape, bool channels_last) {
  Dims strides(shape.size());
  int64_t step = channels_last ? shape[1] : 1;
  for (int64_t d = shape.size() - 1; d > 1; step *= shape[d--]) strides[d] = step;
  strides[1] = channels_last ? 1 : step;
  strides[0] = channels_last ? step : step * shape[1];
  return strides;
}

}  // namespace tcuda
