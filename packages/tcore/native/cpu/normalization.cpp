// Brings the operands of the normalisations to contiguous float32 or float64.
#include "cpu/normalization.h"

#include "cpu/channels.h"
#include "cpu/copy.h"
#include "cpu/pieces.h"
#include "cpu/piecewise_normalization.h"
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

// The most halves that one statistic may cover if they are to be converted together.
constexpr int64_t kMostConverted = 128 << 10;

bool needs_pieces(const Tensor& input, int64_t elements) {
  return is_half(input.dtype()) && elements > kMostConverted;
}

MemoryFormat format_of(const Tensor& tensor) {
  return tensor.is_contiguous() ? MemoryFormat::Contiguous : tensor.suggested_format();
}

// Halves are widened a few samples at a time, so that the copies stay small.
template <class Block>
void each_block_of_samples(const Tensor& input, Block block) {
  const int64_t batch = input.size(0), fit = kMostConverted / (input.numel() / batch);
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
Normalization<T> channels_of(const Tensor& input, MemoryFormat format, bool training, double eps) {
  const int64_t channels = input.size(1), values = input.numel() / channels;
  const int64_t outer = format == MemoryFormat::Contiguous ? input.size(0) : values;
  return {.outer = outer,
          .channels = channels,
          .inner = values / outer,
          .eps = eps,
          .training = training,
          .groups = channels};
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

// Calls body(norm of some rows, pieces), with all the rows at once unless they are halves.
template <class T, class Body>
void for_each_block_of_rows(Normalization<T> norm, int64_t rank,
                            const std::array<Tensor, 3>& tensors, const Body& body) {
  const Tensor& input = tensors[0];
  const int64_t most = !is_half(input.dtype())          ? input.numel()
                       : norm.channels > kMostConverted ? 0
                                                        : piece_size(input.numel());
  for_each_piece(tensors, input.rank() - rank, most, [&](const auto& pieces, IntSpan) {
    norm.outer = pieces[0].numel() / norm.channels;
    body(norm, pieces);
    if (norm.centered) norm.mean += norm.outer;
    norm.rstd += norm.outer;
  });
}

// A single row, without the dimensions before it. Null stays null.
Tensor row_of(const Tensor& piece, int64_t rank) {
  if (!piece) return piece;
  return piece.view(piece.shape().last(rank), piece.strides().last(rank), piece.offset());
}

// `mean` is null for RMS normalisation.
void normalize_rows(const Tensor& input, IntSpan normalized, const Tensor& weight,
                    const Tensor& bias, double eps, const Tensor& output, const Tensor& mean,
                    const Tensor& rstd) {
  const int64_t width = count_elements(normalized), rank = normalized.size();
  const bool is_long = needs_pieces(input, width);
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> w(is_long ? Tensor() : weight), b(is_long ? Tensor() : bias);
    const Staged means(mean, kDtypeOf<T>), rstds(rstd, kDtypeOf<T>);
    Normalization<T> all{
        .channels = width, .eps = eps, .weight = w, .bias = b, .centered = bool(mean)};
    all.mean = means.template data<T>(), all.rstd = rstds.template data<T>();
    for_each_block_of_rows(
        all, rank, {input, output}, [&](Normalization<T> norm, const auto& pieces) {
          if constexpr (std::is_same_v<T, float>) {
            if (is_long)
              return normalize_row_in_pieces(norm, row_of(pieces[0], rank), weight, bias,
                                             row_of(pieces[1], rank));
          }
          const Values<T> x(pieces[0]);
          const Staged result(pieces[1], kDtypeOf<T>);
          norm.input = x, norm.output = result.template data<T>();
          TC_ACTIVE_ISA(normalize_layers(norm));
          result.commit();
        });
    means.commit();
    rstds.commit();
  });
}

// Given `eps`, statistics that were rounded to halves are computed again, into their copies.
void normalize_rows_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                             const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                             std::optional<double> eps, const Tensor& grad_input,
                             const Tensor& grad_weight, const Tensor& grad_bias) {
  const int64_t width = count_elements(normalized), rank = normalized.size();
  const bool is_long = needs_pieces(input, width), measures = eps && is_half(mean.dtype());
  with_type<kFullFloats>(widened(input.dtype()), [&]<class T>() {
    const Values<T> w(is_long ? Tensor() : weight), means(mean), rstds(rstd);
    const Staged totals[] = {{grad_weight, kDtypeOf<T>}, {grad_bias, kDtypeOf<T>}};
    T *const of_weight = totals[0].template data<T>(), *const of_bias =
                                                           totals[1].template data<T>();
    if (is_long) fill_if_given(totals[0].tensor(), 0), fill_if_given(totals[1].tensor(), 0);
    Normalization<T> all{
        .channels = width, .eps = eps.value_or(0), .weight = w, .centered = bool(mean)};
    all.mean = means, all.rstd = rstds;
    for_each_block_of_rows(
        all, rank, {input, grad, grad_input}, [&](Normalization<T> norm, const auto& pieces) {
          if constexpr (std::is_same_v<T, float>) {
            if (is_long) {
              const Tensor x = row_of(pieces[0], rank);
              if (measures) normalize_row_in_pieces(norm, x, {}, {}, {});
              return normalize_row_in_pieces_backward(norm, x, weight, row_of(pieces[1], rank),
                                                      row_of(pieces[2], rank), of_weight, of_bias);
            }
          }
          const Values<T> x(pieces[0]), g(pieces[1]);
          const Staged result(pieces[2], kDtypeOf<T>);
          norm.input = x;
          if (measures) TC_ACTIVE_ISA(normalize_layers(norm));
          const bool is_first = norm.rstd == all.rstd;
          const Scratch<T> more(is_first ? 0 : 2 * width);
          NormalizationGradients<T> gradients{g, result.template data<T>(), of_weight, of_bias};
          if (!is_first && of_weight) gradients.weight = &more[0];
          if (!is_first && of_bias) gradients.bias = &more[width];
          TC_ACTIVE_ISA(normalize_layers_backward(norm, gradients));
          result.commit();
          for (int64_t c = 0; !is_first && of_weight && c < width; ++c) of_weight[c] += more[c];
          for (int64_t c = 0; !is_first && of_bias && c < width; ++c) of_bias[c] += more[width + c];
        });
    for (const Staged& total : totals) total.commit();
  });
}

// These two run the kernels on tensors that are in the memory order of `format`.

template <class T>
void normalize_tensor(Normalization<T> norm, void (*kernel)(const Normalization<T>&),
                      MemoryFormat format, const Tensor& input, const Tensor& output) {
  if constexpr (std::is_same_v<T, float>) {
    if (needs_pieces(input, input.numel()))
      return normalize_channels_in_pieces(norm, format, input, output);
  }
  const Staged result(output, kDtypeOf<T>);
  // The kernels can work in place, so an input that needs a copy gets it in the result.
  const bool is_ready = input.is_contiguous() && input.dtype() == kDtypeOf<T>;
  if (!is_ready) copy(result.tensor(), input);
  norm.output = result.template data<T>();
  norm.input = is_ready ? input.data<T>() : norm.output;
  kernel(norm);
  result.commit();
}

// If `measure` is given, it first computes the statistics again.
template <class T>
void normalize_tensor_backward(Normalization<T> norm, void (*measure)(const Normalization<T>&),
                               void (*kernel)(const Normalization<T>&,
                                              const NormalizationGradients<T>&),
                               MemoryFormat format, const Tensor& input, const Tensor& grad,
                               const Tensor& grad_input, T* grad_weight, T* grad_bias) {
  if constexpr (std::is_same_v<T, float>) {
    if (needs_pieces(input, input.numel())) {
      if (measure) normalize_channels_in_pieces(norm, format, input, {});
      return normalize_channels_in_pieces_backward(norm, format, input, grad, grad_input,
                                                   grad_weight, grad_bias);
    }
  }
  const Values<T> x(input), g(grad);
  const Staged result(grad_input, kDtypeOf<T>);
  norm.input = x;
  if (measure) measure(norm);
  kernel(norm, {g, result.template data<T>(), grad_weight, grad_bias});
  result.commit();
}

}  // namespace

void layer_norm(const Tensor& input, IntSpan normalized, const Tensor& weight, const Tensor& bias,
                double eps, const Tensor& output, const Tensor& mean, const Tensor& rstd) {
  if (input.numel() == 0) {
    fill(mean, 0);
    return fill(rstd, __builtin_nan(""));
  }
  normalize_rows(input, normalized, weight, bias, eps, output, mean, rstd);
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
  normalize_rows_backward(grad, input, normalized, mean, rstd, weight, eps, grad_input, grad_weight,
                          grad_bias);
}

void rms_norm(const Tensor& input, IntSpan normalized, const Tensor& weight,
              std::optional<double> eps, const Tensor& output, const Tensor& rstd) {
  if (input.numel() == 0) return fill(rstd, __builtin_nan(""));
  const double rounding = input.dtype() == Dtype::Float64 ? __DBL_EPSILON__ : __FLT_EPSILON__;
  normalize_rows(input, normalized, weight, {}, eps.value_or(rounding), output, {}, rstd);
}

void rms_norm_backward(const Tensor& grad, const Tensor& input, IntSpan normalized,
                       const Tensor& rstd, const Tensor& weight, IntSpan, std::optional<double>,
                       const Tensor& grad_input, const Tensor& grad_weight) {
  if (input.numel() == 0) return fill_if_given(grad_weight, 0);
  normalize_rows_backward(grad, input, normalized, {}, rstd, weight, {}, grad_input, grad_weight,
                          {});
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
      Normalization<T> norm = groups_of<T>(input, format, groups, eps);
      norm.outer = count, norm.weight = w, norm.bias = b;
      norm.mean = means.template data<T>() + first * groups;
      norm.rstd = rstds.template data<T>() + first * groups;
      normalize_tensor(norm, TC_ACTIVE_ISA(normalize_groups<T>), format,
                       samples_of(input, format, first, count),
                       samples_of(output, format, first, count));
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
      Normalization<T> norm = groups_of<T>(input, format, groups, eps.value_or(0));
      norm.outer = count, norm.weight = w;
      norm.mean = &means[first * groups], norm.rstd = &rstds[first * groups];
      const auto part = [&](const Tensor& whole) {
        return samples_of(whole, format, first, count);
      };
      const bool measures = eps && is_half(mean.dtype());  // as for layers
      normalize_tensor_backward(norm, measures ? TC_ACTIVE_ISA(normalize_groups<T>) : nullptr,
                                TC_ACTIVE_ISA(normalize_groups_backward<T>), format, part(input),
                                part(grad), part(grad_input), &sums[0], &sums[channels]);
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
    const Values<T> w(weight), b(bias);
    const Staged results[] = {{save_mean, kDtypeOf<T>}, {save_invstd, kDtypeOf<T>}};
    Normalization<T> norm = channels_of<T>(input, format, training, eps);
    const Scratch<T> mean(norm.channels), rstd(norm.channels);
    const Scratch<double> variance(norm.channels);
    norm.weight = w, norm.bias = b, norm.variance = variance.data();
    norm.mean = training ? results[0].template data<T>() : mean.data();
    norm.rstd = training ? results[1].template data<T>() : rstd.data();
    if (!training) use_running_statistics(norm, running_mean, running_var);
    normalize_tensor(norm, TC_ACTIVE_ISA(normalize_channels<T>), format,
                     in_memory_order(input, format), in_memory_order(output, format));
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
    const Values<T> w(weight), saved_mean(save_mean), saved_rstd(save_invstd);
    Normalization<T> norm = channels_of<T>(input, format, training, eps);
    const Scratch<T> mean(norm.channels), rstd(norm.channels);
    norm.weight = w, norm.mean = mean.data(), norm.rstd = rstd.data();
    const bool measures = training && is_half(save_mean.dtype());  // as for layers
    if (!training) use_running_statistics(norm, running_mean, running_var);
    if (training && !measures) norm.mean = saved_mean, norm.rstd = saved_rstd;
    const Staged totals[] = {{grad_weight, kDtypeOf<T>}, {grad_bias, kDtypeOf<T>}};
    normalize_tensor_backward(norm, measures ? TC_ACTIVE_ISA(normalize_channels<T>) : nullptr,
                              TC_ACTIVE_ISA(normalize_channels_backward<T>), format,
                              in_memory_order(input, format), in_memory_order(grad, format),
                              in_memory_order(grad_input, format), totals[0].template data<T>(),
                              totals[1].template data<T>());
    for (const Staged& total : totals) total.commit();
  });
}

}  // namespace tc::cpu
