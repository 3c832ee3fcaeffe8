#include "cpu/piecewise_normalization.h"

#include <vector>

#include "cpu/copy.h"
#include "cpu/pieces.h"
#include "cpu/rows.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

using Norm = Normalization<float>;
using Floats = std::vector<float>;

// Chan, Golub and LeVeque's update of a mean and a variance by those of more values.
struct Moments {
  void add(double more, double their_mean, double their_variance) {
    const double shift = their_mean - mean, share = more / (count + more);
    variance += (their_variance - variance) * share + shift * shift * share * (1 - share);
    mean += shift * share;
    count += more;
  }
  void save(const Norm& norm, int64_t index) const {
    if (norm.centered) norm.mean[index] = mean;
    norm.rstd[index] = 1 / __builtin_sqrt(variance + (norm.centered ? 0 : mean * mean) + norm.eps);
    if (norm.variance) norm.variance[index] = variance;
  }

  double count = 0, mean = 0, variance = 0;
};

float* data_of(const Tensor& tensor) { return tensor ? tensor.data<float>() : nullptr; }

// Calls body(a batch normalisation of the piece, its first channel, the pieces of the others).
template <class Body>
void for_each_batch(MemoryFormat format, const Tensor& input, const Tensor& grad,
                    const Tensor& result, const Body& body) {
  const int64_t dim = format == MemoryFormat::Contiguous ? 1 : input.rank() - 1;
  const auto visit = [&](const auto& pieces, IntSpan start) {
    const Tensor x = contiguous(pieces[0], Dtype::Float32),
                 g = contiguous(pieces[1], Dtype::Float32);
    const Staged out(pieces[2], Dtype::Float32);
    const Norm piece{.outer = count_elements(x.shape().first(dim)),
                     .channels = x.size(dim),
                     .inner = count_elements(x.shape().from(dim + 1)),
                     .input = x.data<float>(),
                     .output = out.data<float>(),
                     .training = false};
    body(piece, start[dim], data_of(g));
    out.commit();
  };
  for_each_piece(std::array{input, grad, result}, input.rank(), piece_size(input.numel()), visit);
}

// Each channel's copy of its group's statistics.
struct ChannelStatistics {
  explicit ChannelStatistics(const Norm& norm) : mean(norm.channels), rstd(norm.channels) {
    const int64_t size = norm.channels / norm.groups;
    for (int64_t c = 0; c < norm.channels; ++c) {
      mean[c] = norm.mean[c / size], rstd[c] = norm.rstd[c / size];
    }
  }
  Norm of(Norm piece, int64_t first, const float* weight, const float* bias) {
    piece.mean = &mean[first], piece.rstd = &rstd[first];
    piece.weight = weight ? weight + first : nullptr, piece.bias = bias ? bias + first : nullptr;
    return piece;
  }

  Floats mean, rstd;
};

void measure_groups(const Norm& norm, MemoryFormat format, const Tensor& input) {
  std::vector<Moments> groups(norm.groups);
  const int64_t size = norm.channels / norm.groups;
  for_each_batch(format, input, {}, {}, [&](Norm piece, int64_t first, float*) {
    const Scratch<float> mean(piece.channels), rstd(piece.channels);
    const Scratch<double> variance(piece.channels);
    piece.training = true;
    piece.mean = mean.data(), piece.rstd = rstd.data(), piece.variance = variance.data();
    TC_ACTIVE_ISA(normalize_channels(piece));
    for (int64_t c = 0; c < piece.channels; ++c) {
      groups[(first + c) / size].add(piece.outer * piece.inner, mean[c], variance[c]);
    }
  });
  for (int64_t i = 0; i < norm.groups; ++i) groups[i].save(norm, i);
}

// Calls body(first, count, x, a, b, out) on float32 pieces of tensors of one shape.
template <class Body>
void for_each_run(const std::array<Tensor, 4>& tensors, const Body& body) {
  int64_t first = 0;
  const auto visit = [&](const auto& pieces, IntSpan) {
    const Tensor x = contiguous(pieces[0], Dtype::Float32),
                 a = contiguous(pieces[1], Dtype::Float32),
                 b = contiguous(pieces[2], Dtype::Float32);
    const Staged out(pieces[3], Dtype::Float32);
    body(first, x.numel(), data_of(x), data_of(a), data_of(b), out.data<float>());
    out.commit();
    first += x.numel();
  };
  for_each_piece(tensors, tensors[0].rank(), piece_size(tensors[0].numel()), visit);
}

}  // namespace

void normalize_channels_in_pieces(const Norm& norm, MemoryFormat format, const Tensor& input,
                                  const Tensor& output) {
  if (norm.training) measure_groups(norm, format, input);
  if (!output) return;
  ChannelStatistics statistics(norm);
  for_each_batch(format, input, {}, output, [&](const Norm& piece, int64_t first, float*) {
    TC_ACTIVE_ISA(normalize_channels(statistics.of(piece, first, norm.weight, norm.bias)));
  });
}

void normalize_channels_in_pieces_backward(const Norm& norm, MemoryFormat format,
                                           const Tensor& input, const Tensor& grad,
                                           const Tensor& grad_input, float* grad_weight,
                                           float* grad_bias) {
  const int64_t channels = norm.channels, size = channels / norm.groups;
  ChannelStatistics statistics(norm);
  std::vector<double> products(channels), sums(channels);
  for_each_batch(format, input, grad, {}, [&](const Norm& piece, int64_t first, float* g) {
    const Scratch<float> product(piece.channels), sum(piece.channels);
    const NormalizationGradients<float> gradients{g, nullptr, product.data(), sum.data()};
    TC_ACTIVE_ISA(
        normalize_channels_backward(statistics.of(piece, first, nullptr, nullptr), gradients));
    for (int64_t c = 0; c < piece.channels; ++c) {
      products[first + c] += product[c], sums[first + c] += sum[c];
    }
  });
  if (grad_weight) std::copy(products.begin(), products.end(), grad_weight);
  if (grad_bias) std::copy(sums.begin(), sums.end(), grad_bias);
  if (!grad_input) return;

  // The gradient is grad * rstd * weight + (the normalised input * slope + center).
  Floats slope(channels), center(channels), zeros(channels);
  for (int64_t group = 0; norm.training && group < norm.groups; ++group) {
    double product = 0, sum = 0;
    for (int64_t c = group * size; c < (group + 1) * size; ++c) {
      const double weight = norm.weight ? norm.weight[c] : 1;
      product += weight * products[c], sum += weight * sums[c];
    }
    const double scale = -double(norm.rstd[group]) * norm.groups / input.numel();
    std::fill_n(&slope[group * size], size, scale * product);
    std::fill_n(&center[group * size], size, scale * sum);
  }
  for_each_batch(format, input, grad, grad_input, [&](const Norm& piece, int64_t first, float* g) {
    Norm direct = statistics.of(piece, first, norm.weight, nullptr);
    direct.input = g, direct.mean = zeros.data();
    TC_ACTIVE_ISA(normalize_channels(direct));
    if (!norm.training) return;
    const int64_t count = piece.outer * piece.channels * piece.inner;
    const Scratch<float> rest(count);
    Norm through_statistics = statistics.of(piece, first, slope.data(), center.data());
    through_statistics.output = rest.data();
    TC_ACTIVE_ISA(normalize_channels(through_statistics));
    const auto run = [](float* data) { return Run{reinterpret_cast<char*>(data), sizeof(float)}; };
    rows_for(Dtype::Float32, Combine::Add).plain(run(piece.output), run(rest.data()), count);
  });
}

void normalize_row_in_pieces(const Norm& norm, const Tensor& input, const Tensor& weight,
                             const Tensor& bias, const Tensor& output) {
  Moments moments;
  for_each_run({input}, [&](int64_t, int64_t count, const float* x, auto...) {
    float mean, rstd;
    double variance;
    const Norm piece{.outer = 1,
                     .channels = count,
                     .input = x,
                     .mean = &mean,
                     .rstd = &rstd,
                     .variance = &variance};
    TC_ACTIVE_ISA(normalize_layers(piece));
    moments.add(count, mean, variance);
  });
  moments.save(norm, 0);
  if (!output) return;
  for_each_run(
      {input, weight, bias, output},
      [mean = norm.centered ? *norm.mean : 0, rstd = *norm.rstd](
          int64_t, int64_t count, const float* x, const float* w, const float* b, float* y) {
        for (int64_t i = 0; i < count; ++i) {
          const float scaled = (x[i] - mean) * rstd * (w ? w[i] : 1);
          y[i] = b ? scaled + b[i] : scaled;
        }
      });
}

void normalize_row_in_pieces_backward(const Norm& norm, const Tensor& input, const Tensor& weight,
                                      const Tensor& grad, const Tensor& grad_input,
                                      float* grad_weight, float* grad_bias) {
  const float mean = norm.centered ? *norm.mean : 0, rstd = *norm.rstd;
  double product = 0, sum = 0;
  for_each_run({input, weight, grad}, [&](int64_t first, int64_t count, const float* x,
                                          const float* w, const float* g, float*) {
    for (int64_t i = 0; i < count; ++i) {
      const float standard = (x[i] - mean) * rstd, weighted = w ? g[i] * w[i] : g[i];
      product += weighted * standard, sum += weighted;
      if (grad_weight) grad_weight[first + i] += g[i] * standard;
      if (grad_bias) grad_bias[first + i] += g[i];
    }
  });
  if (!grad_input) return;
  const float slope = product * rstd / input.numel(),
              center = norm.centered ? sum / input.numel() : 0;
  for_each_run({input, weight, grad, grad_input}, [=](int64_t, int64_t count, const float* x,
                                                      const float* w, const float* g, float* out) {
    for (int64_t i = 0; i < count; ++i) {
      out[i] = ((w ? g[i] * w[i] : g[i]) - center - (x[i] - mean) * slope) * rstd;
    }
  });
}

}  // namespace tc::cpu
