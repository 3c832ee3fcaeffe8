// Layer, RMS, batch and group normalisation on contiguous memory.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// The input is (outer, channels, inner), and `weight` and `bias` have a value for each channel.
// Batch normalisation keeps statistics for each channel. Layer normalisation has inner = 1 and
// keeps them for each outer row. Any pointer but `input`, `mean` and `rstd` may be null.
template <class T>
struct Normalization {
  int64_t outer = 0, channels = 0, inner = 1;
  double eps = 0;
  const T* input = nullptr;
  const T* weight = nullptr;
  const T* bias = nullptr;
  T* mean = nullptr;
  T* rstd = nullptr;  // 1 / sqrt(variance + eps)
  T* output = nullptr;
  // For batch normalisation: whether the statistics are the input's own, or given.
  bool training = true;
  double* variance = nullptr;
  // For layer normalisation: if false, it is RMS normalisation, and `mean` is not used.
  bool centered = true;
  // Group normalisation keeps statistics for each outer row and group of adjacent channels. With
  // `channels_last`, its input is (outer, inner, channels).
  int64_t groups = 1;
  bool channels_last = false;
};

// All but `output` are results, and may be null.
template <class T>
struct NormalizationGradients {
  const T* output;
  T *input, *weight, *bias;
};

TC_DECLARE_PER_ISA(
    template <class T> void normalize_layers(const Normalization<T>&);
    template <class T> void normalize_groups(const Normalization<T>&); template <class T>
    void normalize_groups_backward(const Normalization<T>&, const NormalizationGradients<T>&);
    template <class T> void normalize_channels(const Normalization<T>&); template <class T>
    void normalize_layers_backward(const Normalization<T>&, const NormalizationGradients<T>&);
    template <class T>
    void normalize_channels_backward(const Normalization<T>&, const NormalizationGradients<T>&);)

}  // namespace tc::cpu
