// Brings the operands of the normalisations to contiguous float32 or float64.
#include "cpu/normalization.h"

#include "cpu/channels.h"
#include "cpu/copy.h"
#include "cpu/scratch.h"
#include "generated/normalization.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

// A tensor's values, contiguous and as T. The pointer is null if the tensor is.
template <class T>
class Values {
 public:
  explicit Values(const Tensor& tensor) : held_(contiguous(tensor, kDtypeOf<T>)) {}
  operator T*() const { return held_ ? held_.data<T>() : nullptr; }

 private:
  Tensor held_;
};

template <class T>
class StagedGradients {
 public:
  StagedGradients(const Tensor& output, const Tensor& input, const Tensor& weight,
                  const Tensor& bias)
      : output_(output),
        results_{{input, kDtypeOf<T>}, {weight, kDtypeOf<T>}, {bias, kDtypeOf<T>}} {}
  NormalizationGradients<T> pointers() const {
    return {output_, results_[0].template data<T>(), results_[1].template data<T>(),
            results_[2].template data<T>()};
  }
  void commit() const {
    for (const Staged& result : results_) result.commit();
  }

 private:
  Values<T> output_;
  Staged results_[3];
};

MemoryFormat format_of(const Tensor& tensor) {
  return tensor.is_contiguous() ? MemoryFormat::Contiguous : tensor.suggested_format();
}

// Halves are widened a few samples at a time, so that the copies stay small.
template <class Block>
void each_block_of_samples(const Tensor& input, Block block) {
  const int64_t batch = input.size(0), fit = (128 << 10) / (input.numel() / batch);
  const int64_t step = !is_half(input.dtype()) ? batch : fit > 0 ? fit : 1;
  for (int64_t first = 0; first < batch; first += step) {
    block(first, step < batch - first ? step : batch - first);
  }
}

// A run of samples, in memory order. Null stays null.
Tensor samples_of(const Tensor& tensor, MemoryFormat format, int64_t first, int64_t count) {
  if (!tensor) return tensor;
  Dims shape = tensor.shape();
  shape[0] = count;
  const int64_t offset = tensor.offset() + first * tensor.stride(0);
  return in_memory_order(tensor.view(shape, tensor.strides(), offset), format);
}

void fill_if_given(const Tensor& tensor, double value) {
  if (tensor) fill(tensor, value);
}

template <class T>
Normalization<T> rows_of(const Tensor& input, IntSpan normalized, double eps) {
  const int64_t width = count_elements(normalized);
  return {.outer = input.numel() / width, .channels = width, .eps = eps};
}

template <class T>
Normalization<T> channels_of(const Tensor& input, MemoryFormat format, bool training, double eps) {
  const int64_t channels = input.size(1), values = input.numel() / channels;
  const int64_t outer = format == MemoryFormat::Contiguous ? input.size(0) : values;
  return {.outer = outer,
          .channels = channels,
          .inner = values / outer,
          .eps = eps,
          .training = training};
}

template <class T>
Normalization<T> groups_of(const Tensor& input, MemoryFormat format, int64_t groups, double eps) {
  return {.outer = input.size(0),
          .channels = input.size(1),
          .inner = input.numel() / input.size(0) / input.size(1),
          .eps = eps,
          .groups = groups,
          .channels_last = format != MemoryFormat::Contiguous};
}

template <class T>
void use_running_statistics(const Normalization<T>& norm, const Tensor& running_mean,
                            const Tensor& running_var) {
  const Values<T> mean(running_mean), variance(running_var);
  for (int64_t c = 0; c < norm.channels; ++c) {
    norm.mean[c] = mean[c];
    norm.rstd[c] = static_cast<T>(1 / __builtin_sqrt(variance[c] + norm.eps));
  }
}

// running = momentum * batch(channel) + (1 - momentum) * running
template <class T, class Batch>
void blend(const Tensor& running, double momentum, Batch batch) {
  const Tensor held = contiguous(running, kDtypeOf<T>);
  T* const values = held.data<T>();
  for (int64_t c = 0; c < held.numel(); ++c) {
    values[c] = static_cast<T>(momentum * batch(c) + (1 - momentum) * values[c]);
  }
  if (!held.is(running)) copy(running, held);
}

}  // namespace

void layer_norm(const Tensor& input, IntSpan normalized, const Tensor& weight, const Tensor& bias,
                double eps, const Tensor& output, const Tensor& mean, const Tensor& rstd) {
  if (input.numel() == 0) {
    fill(mean, 0);
    return fill(rstd, __builtin_nan(""));
  }
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> x(input), w(weight), b(bias);
    const Staged results[] = {{output, kDtypeOf<T>}, {mean, kDtypeOf<T>}, {rstd, kDtypeOf<T>}};
    Normalization<T> norm = rows_of<T>(input, normalized, eps);
    norm.input = x, norm.weight = w, norm.bias = b;
    norm.output = results[0].template data<T>();
    norm.mean = results[1].template data<T>(), norm.rstd = results[2].template data<T>();
    TC_ACTIVE_ISA(normalize_layers(norm));
    for (const Staged& result : results) result.commit();
  });
}

void layer_norm_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                         const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                         const Tensor&, IntSpan, std::optional<double> eps,
                         const Tensor& grad_input, const Tensor& grad_weight,
                         const Tensor& grad_bias) {
  if (input.numel() == 0) {
    fill_if_given(grad_weight, 0);
    return fill_if_given(grad_bias, 0);
  }
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> x(input), w(weight), means(mean), rstds(rstd);
    Normalization<T> norm = rows_of<T>(input, normalized, eps.value_or(0));
    norm.input = x, norm.weight = w, norm.mean = means, norm.rstd = rstds;
    // Statistics that were rounded to halves are too coarse. This overwrites only their copies.
    if (eps && is_half(mean.dtype())) TC_ACTIVE_ISA(normalize_layers(norm));
    const StagedGradients<T> gradients(grad, grad_input, grad_weight, grad_bias);
    TC_ACTIVE_ISA(normalize_layers_backward(norm, gradients.pointers()));
    gradients.commit();
  });
}

void rms_norm(const Tensor& input, IntSpan normalized, const Tensor& weight,
              std::optional<double> eps, const Tensor& output, const Tensor& rstd) {
  if (input.numel() == 0) return fill(rstd, __builtin_nan(""));
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> x(input), w(weight);
    const Staged result(output, kDtypeOf<T>);
    const double rounding = sizeof(T) == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__;
    Normalization<T> norm = rows_of<T>(input, normalized, eps.value_or(rounding));
    norm.input = x, norm.weight = w, norm.centered = false;
    norm.output = result.template data<T>(), norm.rstd = rstd.data<T>();
    TC_ACTIVE_ISA(normalize_layers(norm));
    result.commit();
  });
}

void rms_norm_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                       const Tensor& rstd, const Tensor& weight, IntSpan, std::optional<double>,
                       const Tensor& grad_input, const Tensor& grad_weight) {
  if (input.numel() == 0) return fill_if_given(grad_weight, 0);
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> x(input), w(weight), rstds(rstd);
    Normalization<T> norm = rows_of<T>(input, normalized, 0);
    norm.input = x, norm.weight = w, norm.rstd = rstds, norm.centered = false;
    const Tensor no_bias;
    const StagedGradients<T> gradients(grad, grad_input, grad_weight, no_bias);
    TC_ACTIVE_ISA(normalize_layers_backward(norm, gradients.pointers()));
    gradients.commit();
  });
}

void group_norm(const Tensor& input, const Tensor& weight, const Tensor& bias, int64_t, int64_t,
                int64_t, int64_t groups, double eps, const Tensor& output, const Tensor& mean,
                const Tensor& rstd) {
  if (input.numel() == 0) {
    fill(mean, 0);
    return fill(rstd, __builtin_nan(""));
  }
  const MemoryFormat format = format_of(output);
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> w(weight), b(bias);
    const Staged means(mean, kDtypeOf<T>), rstds(rstd, kDtypeOf<T>);
    each_block_of_samples(input, [&](int64_t first, int64_t count) {
      const Values<T> x(samples_of(input, format, first, count));
      const Tensor part = samples_of(output, format, first, count);
      const Staged result(part, kDtypeOf<T>);
      Normalization<T> norm = groups_of<T>(input, format, groups, eps);
      norm.outer = count, norm.input = x, norm.weight = w, norm.bias = b;
      norm.output = result.template data<T>();
      norm.mean = means.template data<T>() + first * groups;
      norm.rstd = rstds.template data<T>() + first * groups;
      TC_ACTIVE_ISA(normalize_groups(norm));
      result.commit();
    });
    means.commit();
    rstds.commit();
  });
}

void group_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& mean,
                         const Tensor& rstd, const Tensor& weight, int64_t, int64_t, int64_t,
                         int64_t groups, IntSpan, std::optional<double> eps,
                         const Tensor& grad_input, const Tensor& grad_weight,
                         const Tensor& grad_bias) {
  if (input.numel() == 0) {
    fill_if_given(grad_weight, 0);
    return fill_if_given(grad_bias, 0);
  }
  const MemoryFormat format = format_of(input);
  const int64_t channels = input.size(1);
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> w(weight), means(mean), rstds(rstd);
    const Staged totals[] = {{grad_weight, kDtypeOf<T>}, {grad_bias, kDtypeOf<T>}};
    const Scratch<T> sums(2 * channels);
    each_block_of_samples(input, [&](int64_t first, int64_t count) {
      const Values<T> x(samples_of(input, format, first, count));
      const Values<T> g(samples_of(grad, format, first, count));
      const Tensor part = samples_of(grad_input, format, first, count);
      const Staged result(part, kDtypeOf<T>);
      Normalization<T> norm = groups_of<T>(input, format, groups, eps.value_or(0));
      norm.outer = count, norm.input = x, norm.weight = w;
      norm.mean = &means[first * groups], norm.rstd = &rstds[first * groups];
      if (eps && is_half(mean.dtype())) TC_ACTIVE_ISA(normalize_groups(norm));  // as for layers
      const NormalizationGradients<T> gradients{g, result.template data<T>(), &sums[0],
                                                &sums[channels]};
      TC_ACTIVE_ISA(normalize_groups_backward(norm, gradients));
      result.commit();
      for (int which = 0; which < 2; ++which) {
        T* const total = totals[which].template data<T>();
        for (int64_t c = 0; total && c < channels; ++c) {
          total[c] = (first ? total[c] : 0) + sums[which * channels + c];
        }
      }
    });
    for (const Staged& total : totals) total.commit();
  });
}

void batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                const Tensor& running_mean, const Tensor& running_var, bool training,
                double momentum, double eps, const Tensor& output, const Tensor& save_mean,
                const Tensor& save_invstd) {
  if (input.numel() == 0) {
    fill(save_mean, 0);
    return fill(save_invstd, 0);
  }
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const MemoryFormat format = output.suggested_format();
    const Values<T> x(in_memory_order(input, format)), w(weight), b(bias);
    const Staged results[] = {{in_memory_order(output, format), kDtypeOf<T>},
                              {save_mean, kDtypeOf<T>},
                              {save_invstd, kDtypeOf<T>}};
    Normalization<T> norm = channels_of<T>(input, format, training, eps);
    const Scratch<T> mean(norm.channels), rstd(norm.channels);
    const Scratch<double> variance(norm.channels);
    norm.input = x, norm.weight = w, norm.bias = b, norm.variance = variance.data();
    norm.output = results[0].template data<T>();
    norm.mean = training ? results[1].template data<T>() : mean.data();
    norm.rstd = training ? results[2].template data<T>() : rstd.data();
    if (!training) use_running_statistics(norm, running_mean, running_var);
    TC_ACTIVE_ISA(normalize_channels(norm));
    for (const Staged& result : results) result.commit();
    if (training && running_mean) {
      const double count = norm.outer * norm.inner;
      blend<T>(running_mean, momentum, [&](int64_t c) { return norm.mean[c]; });
      blend<T>(running_var, momentum, [&](int64_t c) { return variance[c] * count / (count - 1); });
    }
  });
}

void batch_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                         const Tensor& running_mean, const Tensor& running_var,
                         const Tensor& save_mean, const Tensor& save_invstd, bool training,
                         double eps, IntSpan, const Tensor& grad_input, const Tensor& grad_weight,
                         const Tensor& grad_bias) {
  if (input.numel() == 0) {
    fill_if_given(grad_weight, 0);
    return fill_if_given(grad_bias, 0);
  }
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const MemoryFormat format = input.suggested_format();
    const Values<T> x(in_memory_order(input, format)), w(weight);
    const Values<T> saved_mean(save_mean), saved_rstd(save_invstd);
    Normalization<T> norm = channels_of<T>(input, format, training, eps);
    const Scratch<T> mean(norm.channels), rstd(norm.channels);
    norm.input = x, norm.weight = w, norm.mean = mean.data(), norm.rstd = rstd.data();
    if (!training) {
      use_running_statistics(norm, running_mean, running_var);
    } else if (is_half(save_mean.dtype())) {  // too coarse
      TC_ACTIVE_ISA(normalize_channels(norm));
    } else {
      norm.mean = saved_mean, norm.rstd = saved_rstd;
    }
    const StagedGradients<T> gradients(in_memory_order(grad, format),
                                       in_memory_order(grad_input, format), grad_weight, grad_bias);
    TC_ACTIVE_ISA(normalize_channels_backward(norm, gradients.pointers()));
    gradients.commit();
  });
}

}  // namespace tc::cpu
