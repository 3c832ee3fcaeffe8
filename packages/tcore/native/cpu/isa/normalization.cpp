// With d = x - mean and n values to a statistic, the forward pass is y = d * rstd * weight + bias,
// and the backward pass, for g = grad * weight, is
//
//   grad_x = rstd * (g - sum(g) / n - d * rstd^2 * sum(g * d) / n).
//
// So the statistics and every gradient come from one reduction: sum(a) together with sum(a * b).
#include "cpu/normalization.h"

#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kTaskElements = 16 << 10;

template <class V>
struct Terms {
  V a, b;
};
template <class V>
Terms(V, V) -> Terms<V>;

struct Sums {
  double a = 0, ab = 0;
};

// Equally spaced runs of adjacent values: one channel of a batch, or a single row.
struct Runs {
  int64_t length, count = 1, stride = 0;
};

// terms(at) gives the Terms of one stretch. Sums move on to doubles before they grow long.
template <class T, class GetTerms>
TC_INLINE Sums sum_runs(Runs runs, GetTerms terms) {
  constexpr int kWays = 4;
  constexpr int64_t kStep = kWays * kLanes<T>, kLongest = 32 * kStep;
  Sums sums;
  Vec<T> a[kWays] = {}, ab[kWays] = {};
  int64_t pending = 0;
  const auto add = [&](int way, auto at) __attribute__((always_inline)) {
    const Terms t = terms(at);
    a[way] += at.keep(t.a);
    ab[way] = fma(at.keep(t.a), at.keep(t.b), ab[way]);
  };
  const auto flush = [&]() __attribute__((always_inline)) {
    sums.a += reduce_sum((a[0] + a[1]) + (a[2] + a[3]));
    sums.ab += reduce_sum((ab[0] + ab[1]) + (ab[2] + ab[3]));
    a[0] = a[1] = a[2] = a[3] = ab[0] = ab[1] = ab[2] = ab[3] = Vec<T>{};
    pending = 0;
  };
  for (int64_t run = 0; run < runs.count; ++run) {
    int64_t i = run * runs.stride;
    const int64_t end = i + runs.length;
    for (; i + kStep <= end; i += kStep) {
#pragma GCC unroll 4
      for (int way = 0; way < kWays; ++way) add(way, Stretch<T, true>{i + way * kLanes<T>});
      if ((pending += kStep) > kLongest) flush();
    }
    sweep<T>(i, end, [&](auto at) __attribute__((always_inline)) { add(0, at); });
    if (i < end && (pending += kStep) > kLongest) flush();
  }
  flush();
  return sums;
}

template <class T, class Body>
TC_INLINE void sweep_runs(Runs runs, Body body) {
  for (int64_t run = 0; run < runs.count; ++run) {
    sweep<T>(run * runs.stride, run * runs.stride + runs.length, body);
  }
}

// Sums down each column. terms_of(row) gives that row's function from a stretch to its Terms.
template <class T, class TermsOf>
void sum_columns(int64_t rows, int64_t columns, Sums* sums, TermsOf terms_of) {
  const int64_t fit = kTaskElements / columns, grain = fit < 32 ? 32 : fit > 256 ? 256 : fit;
  const int64_t chunks = (rows + grain - 1) / grain, pitch = (columns + 15) / 16 * 16;
  const Scratch<T> partial(chunks * 2 * pitch);
  parallel_for(rows, grain, [&](int64_t begin, int64_t end) {
    T *const a = &partial[begin / grain * 2 * pitch], *const ab = a + pitch;
    __builtin_memset(a, 0, 2 * pitch * sizeof(T));
    for (int64_t row = begin; row < end; ++row) {
      const auto terms = terms_of(row);
      sweep<T>(columns, [=](auto at) {
        const Terms t = terms(at);
        store(a + at.offset, load(a + at.offset) + t.a);
        store(ab + at.offset, fma(t.a, t.b, load(ab + at.offset)));
      });
    }
  });
  parallel_for(columns, kTaskElements / chunks + 16, [&](int64_t begin, int64_t end) {
    for (int64_t c = begin; c < end; ++c) sums[c] = {};
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      const T* const a = &partial[chunk * 2 * pitch];
      for (int64_t c = begin; c < end; ++c) sums[c].a += a[c], sums[c].ab += a[pitch + c];
    }
  });
}

// The mean and the variance from the sums of x - shift and of its square. One pass with no shift
// serves most data. Where that would cancel, a second one is centred on the first one's mean.
struct Moments {
  Moments(Sums sums, int64_t count, double shift) {
    const double share = 1.0 / count, offset = sums.a * share;
    mean = shift + offset;
    variance = sums.ab * share - offset * offset;
    is_accurate = offset * offset <= variance && variance < __builtin_inf();
    if (variance < 0) variance = 0;
  }

  template <class T>
  void save(const Normalization<T>& norm, int64_t index) const {
    norm.mean[index] = static_cast<T>(mean);
    norm.rstd[index] = static_cast<T>(1 / __builtin_sqrt(variance + norm.eps));
    if (norm.variance) norm.variance[index] = variance;
  }

  double mean, variance;
  bool is_accurate;
};

template <class T>
TC_INLINE Moments moments_of(const T* x, Runs runs) {
  T shift = 0;
  for (bool last = false;; last = true) {
    const Sums sums = sum_runs<T>(runs, [=](auto at) {
      const Vec<T> d = at.load(x) - shift;
      return Terms{d, d};
    });
    const Moments moments(sums, runs.length * runs.count, shift);
    if (last || moments.is_accurate) return moments;
    shift = static_cast<T>(moments.mean);
  }
}

template <class T>
T reciprocal_rms(const T* x, int64_t width, double eps) {
  const Sums sums = sum_runs<T>({width}, [=](auto at) { return Terms{at.load(x), at.load(x)}; });
  return static_cast<T>(1 / __builtin_sqrt(sums.ab / width + eps));
}

template <class T>
TC_INLINE T mean_of(const Normalization<T>& norm, int64_t row) {
  return norm.centered ? norm.mean[row] : 0;
}

template <class T>
void measure_columns(const Normalization<T>& norm) {
  const Scratch<Sums> sums(norm.channels);
  T* const shift = norm.mean;
  __builtin_memset(shift, 0, norm.channels * sizeof(T));
  for (int pass = 0; pass < 2; ++pass) {
    sum_columns<T>(norm.outer, norm.channels, sums.data(), [&](int64_t row) {
      return [=, x = norm.input + row * norm.channels](auto at) {
        const Vec<T> d = at.load(x) - at.load(shift);
        return Terms{d, d};
      };
    });
    bool is_accurate = true;
    for (int64_t c = 0; c < norm.channels; ++c) {
      const Moments moments(sums[c], norm.outer, shift[c]);
      moments.save(norm, c);
      is_accurate &= moments.is_accurate;
    }
    if (is_accurate) return;
  }
}

// grad_x = scale * (g - center - d * slope)
template <class T>
struct Projection {
  Projection(Sums sums, int64_t count, double rstd)
      : center(static_cast<T>(sums.a / count)),
        slope(static_cast<T>(sums.ab * rstd * rstd / count)) {}
  T center, slope;
};

template <class T>
TC_INLINE T scale_of(const Normalization<T>& norm, int64_t channel) {
  return norm.weight ? norm.rstd[channel] * norm.weight[channel] : norm.rstd[channel];
}

template <class Row>
TC_INLINE void each_row(int64_t rows, int64_t length, const Row& row) {
  parallel_for(rows, kTaskElements / (length + 16), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) row(i);
  });
}

template <class T>
void normalize_columns(const Normalization<T>& norm) {
  if (norm.training) measure_columns(norm);
  if (!norm.output) return;
  const Scratch<T> scales(norm.channels);
  for (int64_t c = 0; c < norm.channels; ++c) scales[c] = scale_of(norm, c);
  each_row(norm.outer, norm.channels, [&](int64_t row) {
    const T *x = norm.input + row * norm.channels, *mean = norm.mean, *bias = norm.bias;
    sweep<T>(norm.channels,
             [=, y = norm.output + row * norm.channels, scale = scales.data()](auto at) {
               const Vec<T> d = at.load(x) - at.load(mean);
               at.store(y, fma(d, at.load(scale), bias ? at.load(bias) : Vec<T>{}));
             });
  });
}

template <class T>
void normalize_columns_backward(const Normalization<T>& norm,
                                const NormalizationGradients<T>& grads) {
  const int64_t channels = norm.channels;
  const T* const mean = norm.mean;
  const Scratch<Sums> sums(channels);
  sum_columns<T>(norm.outer, channels, sums.data(), [&](int64_t row) {
    return [=, x = norm.input + row * channels, g = grads.output + row * channels](auto at) {
      return Terms{at.load(g), at.load(x) - at.load(mean)};
    };
  });
  const Scratch<T> factors(3 * channels);
  T *const scale = factors.data(), *const center = scale + channels,
           *const slope = center + channels;
  for (int64_t c = 0; c < channels; ++c) {
    const Projection<T> projection(sums[c], norm.outer, norm.rstd[c]);
    scale[c] = scale_of(norm, c), center[c] = projection.center, slope[c] = projection.slope;
    if (grads.weight) grads.weight[c] = static_cast<T>(sums[c].ab * norm.rstd[c]);
    if (grads.bias) grads.bias[c] = static_cast<T>(sums[c].a);
  }
  if (!grads.input) return;
  each_row(norm.outer, channels, [&](int64_t row) {
    const T *x = norm.input + row * channels, *g = grads.output + row * channels;
    sweep<T>(channels,
             [=, result = grads.input + row * channels, training = norm.training](auto at) {
               Vec<T> kept = at.load(g);
               if (training)
                 kept -= fma(at.load(x) - at.load(mean), at.load(slope), at.load(center));
               at.store(result, kept * at.load(scale));
             });
  });
}

template <class T>
TC_INLINE T weight_of(const Normalization<T>& norm, int64_t channel) {
  return norm.weight ? norm.weight[channel] : 1;
}

// One sample with its channels last is a batch of rows, whose columns are then pooled by group.
template <class T>
void normalize_groups_of_columns(const Normalization<T>& norm, int64_t sample) {
  const int64_t channels = norm.channels, size = channels / norm.groups;
  const int64_t start = sample * channels * norm.inner;
  const Scratch<T> mean(channels), rstd(channels);
  const Scratch<double> variance(channels);
  Normalization<T> columns = norm;
  columns.outer = norm.inner, columns.inner = 1, columns.input += start;
  columns.mean = mean.data(), columns.rstd = rstd.data(), columns.variance = variance.data();
  measure_columns(columns);
  for (int64_t first = 0, row = sample * norm.groups; first < channels; first += size, ++row) {
    Sums sums;
    for (int64_t c = first; c < first + size; ++c) {
      const double d = static_cast<double>(mean[c]) - mean[first];
      sums.a += d, sums.ab += d * d + variance[c];
    }
    Moments(sums, size, mean[first]).save(norm, row);
    for (int64_t c = first; c < first + size; ++c) {
      mean[c] = norm.mean[row], rstd[c] = norm.rstd[row];
    }
  }
  if (!norm.output) return;
  columns.output += start, columns.training = false;
  normalize_columns(columns);
}

// `sums` holds each channel's sums of grad and of grad * d, for the sample that `row` is in.
template <class T>
Projection<T> project_group(const Normalization<T>& norm, int64_t row, const Sums* sums) {
  const int64_t size = norm.channels / norm.groups, first = row % norm.groups * size;
  Sums total;
  for (int64_t c = first; c < first + size; ++c) {
    total.a += sums[c].a * weight_of(norm, c), total.ab += sums[c].ab * weight_of(norm, c);
  }
  return {total, size * norm.inner, norm.rstd[row]};
}

template <class T>
void groups_of_columns_backward(const Normalization<T>& norm,
                                const NormalizationGradients<T>& grads, int64_t sample,
                                Sums* sums) {
  const int64_t channels = norm.channels, size = channels / norm.groups;
  const int64_t start = sample * channels * norm.inner;
  const Scratch<T> factors(4 * channels);
  T *const mean = factors.data(), *const scale = mean + channels, *const center = scale + channels,
           *const slope = center + channels;
  for (int64_t c = 0; c < channels; ++c) mean[c] = norm.mean[sample * norm.groups + c / size];
  sum_columns<T>(norm.inner, channels, sums, [&](int64_t row) {
    const int64_t offset = start + row * channels;
    return [=, x = norm.input + offset, g = grads.output + offset](auto at) {
      return Terms{at.load(g), at.load(x) - at.load(mean)};
    };
  });
  if (!grads.input) return;
  for (int64_t first = 0, row = sample * norm.groups; first < channels; first += size, ++row) {
    const Projection<T> projection = project_group(norm, row, sums);
    const T rstd = norm.rstd[row];
    for (int64_t c = first; c < first + size; ++c) {
      scale[c] = weight_of(norm, c) * rstd;
      center[c] = projection.center * rstd, slope[c] = projection.slope * rstd;
    }
  }
  each_row(norm.inner, channels, [&](int64_t row) {
    const int64_t offset = start + row * channels;
    const T *x = norm.input + offset, *g = grads.output + offset;
    sweep<T>(channels, [=, result = grads.input + offset](auto at) {
      const Vec<T> removed = fma(at.load(x) - at.load(mean), at.load(slope), at.load(center));
      at.store(result, at.load(g) * at.load(scale) - removed);
    });
  });
}

template <class T>
void group_of_planes_backward(const Normalization<T>& norm, const NormalizationGradients<T>& grads,
                              int64_t row, Sums* sums) {
  const int64_t size = norm.channels / norm.groups, first = row % norm.groups * size;
  const int64_t inner = norm.inner, start = row / norm.groups * norm.channels * inner;
  const T mean = norm.mean[row], rstd = norm.rstd[row];
  for (int64_t c = first; c < first + size; ++c) {
    const T *x = norm.input + start + c * inner, *g = grads.output + start + c * inner;
    const auto terms = [=](auto at) { return Terms{at.load(g), at.load(x) - mean}; };
    sums[c] = inner == 1 ? Sums{*g, *g * (*x - mean)} : sum_runs<T>({inner}, terms);
  }
  if (!grads.input) return;
  const Projection<T> projection = project_group(norm, row, sums);
  for (int64_t c = first; c < first + size; ++c) {
    const T *x = norm.input + start + c * inner, *g = grads.output + start + c * inner;
    T* const result = grads.input + start + c * inner;
    const auto gradient = [=, weight = weight_of(norm, c)](auto grad, auto value) {
      return (grad * weight - projection.center - (value - mean) * projection.slope) * rstd;
    };
    if (inner == 1) {
      *result = gradient(*g, *x);
    } else {
      sweep<T>(inner, [=](auto at) { at.store(result, gradient(at.load(g), at.load(x))); });
    }
  }
}

}  // namespace

template <class T>
void normalize_groups(const Normalization<T>& norm) {
  if (norm.channels_last) {
    for (int64_t n = 0; n < norm.outer; ++n) normalize_groups_of_columns(norm, n);
    return;
  }
  const int64_t size = norm.channels / norm.groups, inner = norm.inner;
  each_row(norm.outer * norm.groups, size * inner, [&](int64_t row) {
    const T* x = norm.input + row * size * inner;
    moments_of(x, {size * inner}).save(norm, row);
    if (!norm.output) return;
    T* y = norm.output + row * size * inner;
    const int64_t first = row % norm.groups * size;
    const T mean = norm.mean[row], rstd = norm.rstd[row];
    for (int64_t c = first; c < first + size; ++c, x += inner, y += inner) {
      const T scale = weight_of(norm, c) * rstd, bias = norm.bias ? norm.bias[c] : 0;
      if (inner == 1) {
        *y = (*x - mean) * scale + bias;
      } else {
        sweep<T>(inner, [=](auto at) {
          at.store(y, fma(at.load(x) - mean, broadcast(scale), broadcast(bias)));
        });
      }
    }
  });
}

template <class T>
void normalize_groups_backward(const Normalization<T>& norm,
                               const NormalizationGradients<T>& grads) {
  const int64_t channels = norm.channels, size = channels / norm.groups;
  const Scratch<Sums> sums(norm.outer * channels);
  if (norm.channels_last) {
    for (int64_t n = 0; n < norm.outer; ++n) {
      groups_of_columns_backward(norm, grads, n, &sums[n * channels]);
    }
  } else {
    each_row(norm.outer * norm.groups, size * norm.inner, [&](int64_t row) {
      group_of_planes_backward(norm, grads, row, &sums[row / norm.groups * channels]);
    });
  }
  if (!grads.weight && !grads.bias) return;
  each_row(channels, norm.outer, [&](int64_t c) {
    const T* const rstd = norm.rstd + c / size;
    Sums total;
    for (int64_t n = 0; n < norm.outer; ++n) {
      const Sums& own = sums[n * channels + c];
      total.a += own.a, total.ab += own.ab * rstd[n * norm.groups];
    }
    if (grads.weight) grads.weight[c] = static_cast<T>(total.ab);
    if (grads.bias) grads.bias[c] = static_cast<T>(total.a);
  });
}

template <class T>
void normalize_layers(const Normalization<T>& norm) {
  const int64_t width = norm.channels;
  // Rows are measured a few at a time, so that the square roots overlap with other work.
  const int64_t group = width < 2048 ? 2048 / width : 1;
  each_row((norm.outer + group - 1) / group, group * width, [&](int64_t index) {
    const int64_t begin = index * group,
                  end = begin + group < norm.outer ? begin + group : norm.outer;
    for (int64_t row = begin; row < end; ++row) {
      if (norm.centered) {
        moments_of(norm.input + row * width, {width}).save(norm, row);
      } else {
        norm.rstd[row] = reciprocal_rms(norm.input + row * width, width, norm.eps);
      }
    }
    if (!norm.output) return;
    for (int64_t row = begin; row < end; ++row) {
      const T *x = norm.input + row * width, *weight = norm.weight, *bias = norm.bias;
      const T mean = mean_of(norm, row), rstd = norm.rstd[row];
      sweep<T>(width, [=, y = norm.output + row * width](auto at) {
        Vec<T> v = (at.load(x) - mean) * rstd;
        if (weight) v *= at.load(weight);
        at.store(y, bias ? v + at.load(bias) : v);
      });
    }
  });
}

template <class T>
void normalize_layers_backward(const Normalization<T>& norm,
                               const NormalizationGradients<T>& grads) {
  const int64_t width = norm.channels;
  const auto input_gradient = [&](int64_t row) {
    const T *x = norm.input + row * width, *grad = grads.output + row * width;
    const T mean = mean_of(norm, row), rstd = norm.rstd[row];
    const auto terms = [=, weight = norm.weight](auto at) {
      return Terms{weight ? at.load(grad) * at.load(weight) : at.load(grad), at.load(x) - mean};
    };
    Projection<T> projection(sum_runs<T>({width}, terms), width, rstd);
    if (!norm.centered) projection.center = 0;
    sweep<T>(width, [=, result = grads.input + row * width](auto at) {
      const auto [g, d] = terms(at);
      at.store(result, (g - projection.center - d * projection.slope) * rstd);
    });
  };
  if (!grads.weight && !grads.bias) {
    if (grads.input) each_row(norm.outer, width, input_gradient);
    return;
  }
  const Scratch<Sums> sums(width);
  sum_columns<T>(norm.outer, width, sums.data(), [&](int64_t row) {
    if (grads.input) input_gradient(row);  // while the row is in the cache
    const T *x = norm.input + row * width, *grad = grads.output + row * width;
    return [=, mean = mean_of(norm, row), rstd = norm.rstd[row]](auto at) {
      return Terms{at.load(grad), (at.load(x) - mean) * rstd};
    };
  });
  for (int64_t c = 0; c < width; ++c) {
    if (grads.weight) grads.weight[c] = static_cast<T>(sums[c].ab);
    if (grads.bias) grads.bias[c] = static_cast<T>(sums[c].a);
  }
}

template <class T>
void normalize_channels(const Normalization<T>& norm) {
  if (norm.inner == 1) return normalize_columns(norm);
  const auto apply = [&](int64_t plane, int64_t c, Runs runs) {
    const Vec<T> mean = broadcast(norm.mean[c]), scale = broadcast(scale_of(norm, c));
    const Vec<T> bias = broadcast(norm.bias ? norm.bias[c] : T{0});
    const T* const x = norm.input + plane * norm.inner;
    sweep_runs<T>(runs, [=, y = norm.output + plane * norm.inner](auto at) {
      at.store(y, fma(at.load(x) - mean, scale, bias));
    });
  };
  if (!norm.training) {
    return each_row(norm.outer * norm.channels, norm.inner,
                    [&](int64_t plane) { apply(plane, plane % norm.channels, {norm.inner}); });
  }
  // One channel at a time, so that the second pass over it finds it in the cache.
  const Runs runs{norm.inner, norm.outer, norm.channels * norm.inner};
  each_row(norm.channels, norm.outer * norm.inner, [&](int64_t c) {
    moments_of(norm.input + c * norm.inner, runs).save(norm, c);
    if (norm.output) apply(c, c, runs);
  });
}

template <class T>
void normalize_channels_backward(const Normalization<T>& norm,
                                 const NormalizationGradients<T>& grads) {
  if (norm.inner == 1) return normalize_columns_backward(norm, grads);
  const Runs runs{norm.inner, norm.outer, norm.channels * norm.inner};
  each_row(norm.channels, norm.outer * norm.inner, [&](int64_t c) {
    const T *x = norm.input + c * norm.inner, *grad = grads.output + c * norm.inner;
    const auto terms = [=, mean = norm.mean[c]](auto at) {
      return Terms{at.load(grad), at.load(x) - mean};
    };
    const bool training = norm.training;
    const Sums sums = training || grads.weight || grads.bias ? sum_runs<T>(runs, terms) : Sums{};
    if (grads.weight) grads.weight[c] = static_cast<T>(sums.ab * norm.rstd[c]);
    if (grads.bias) grads.bias[c] = static_cast<T>(sums.a);
    if (!grads.input) return;
    const Projection<T> projection(sums, norm.outer * norm.inner, norm.rstd[c]);
    const T scale = scale_of(norm, c);
    sweep_runs<T>(runs, [=, result = grads.input + c * norm.inner](auto at) {
      const auto [g, d] = terms(at);
      at.store(result, (training ? g - projection.center - d * projection.slope : g) * scale);
    });
  });
}

#define TC_INSTANTIATE(T)                                                    \
  template void normalize_layers(const Normalization<T>&);                   \
  template void normalize_channels(const Normalization<T>&);                 \
  template void normalize_groups(const Normalization<T>&);                   \
  template void normalize_groups_backward(const Normalization<T>&,           \
                                          const NormalizationGradients<T>&); \
  template void normalize_layers_backward(const Normalization<T>&,           \
                                          const NormalizationGradients<T>&); \
  template void normalize_channels_backward(const Normalization<T>&,         \
                                            const NormalizationGradients<T>&);
TC_INSTANTIATE(float)
TC_INSTANTIATE(double)

}  // namespace tc::cpu::TC_ISA
