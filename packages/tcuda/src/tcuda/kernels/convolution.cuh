// Convolutions without cuDNN: the patches that turn one into a product, and depthwise ones.
#pragma once

#include "convolution.h"
#include "threads.cuh"

namespace tc {

// Patches are a contiguous (image, position in y, group, tap, channel in the group).
inline int64_t taps_of(const Convolution& c) {
  return c.axes[0].taps * c.axes[1].taps * c.axes[2].taps;
}

// An index into (image, depth, height, width, channel), and where its channel is in a patch.
struct Place {
  int64_t image, at[3], channel, in_patch;

  Place(const Convolution& c, int64_t index, int64_t ConvolutionAxis::* size) {
    channel = index % c.x_channels;
    image = index / c.x_channels;
#pragma unroll
    for (int d = 2; d >= 0; --d) {
      at[d] = image % (c.axes[d].*size);
      image /= c.axes[d].*size;
    }
    const int64_t width = c.x_channels / c.groups;
    in_patch = channel / width * width * taps_of(c) + channel % width;
  }
};

// `count` is that of the positions in y times the channels of x.
template <class T>
__global__ void gather_patches(T* patches, const T* x, ImageStrides strides,
                               const __grid_constant__ Convolution c, int64_t count) {
  for (const int64_t index : each(count)) {
    const Place place(c, index, &ConvolutionAxis::y);
    const T* const plane = x + place.image * strides.image + place.channel * strides.channel;
    T* target = patches + (index - place.channel) * taps_of(c) + place.in_patch;
    const int64_t step = c.x_channels / c.groups;
    // Negative in the padding.
    const auto source = [&](int d, int64_t tap) {
      const ConvolutionAxis& axis = c.axes[d];
      const int64_t at = place.at[d] * axis.stride - axis.padding + tap * axis.dilation;
      return at < 0 || at >= axis.x ? -1 : at * strides.axes[d];
    };
    for (int64_t i = 0; i < c.axes[0].taps; ++i) {
      for (int64_t j = 0; j < c.axes[1].taps; ++j) {
        for (int64_t k = 0; k < c.axes[2].taps; ++k, target += step) {
          const int64_t depth = source(0, i), row = source(1, j), column = source(2, k);
          *target = (depth | row | column) < 0 ? T{} : plane[depth + row + column];
        }
      }
    }
  }
}

// The adjoint, plus a bias. Each of the `count` elements of x collects its own terms, so the order
// of the sum is fixed.
template <class T>
__global__ void sum_patches(T* x, ImageStrides strides, const T* patches, const T* bias,
                            const __grid_constant__ Convolution c, int64_t count) {
  for (const int64_t index : each(count)) {
    const Place place(c, index, &ConvolutionAxis::x);
    // The position in y that reads this element with that tap, or a negative number.
    const auto reader = [&](int d, int64_t tap) {
      const ConvolutionAxis& axis = c.axes[d];
      int64_t at = place.at[d] + axis.padding - tap * axis.dilation;
      if (axis.stride > 1) at = at % axis.stride ? -1 : at / axis.stride;
      return at < axis.y ? at : -1;
    };
    const int64_t step = c.x_channels / c.groups, patch = c.x_channels * taps_of(c);
    Wide<T> total = bias ? widen(bias[place.channel]) : Wide<T>(0);
    for (int64_t i = 0, tap = 0; i < c.axes[0].taps; ++i) {
      for (int64_t j = 0; j < c.axes[1].taps; ++j) {
        for (int64_t k = 0; k < c.axes[2].taps; ++k, ++tap) {
          const int64_t depth = reader(0, i), row = reader(1, j), column = reader(2, k);
          if ((depth | row | column) < 0) continue;
          const int64_t position =
              ((place.image * c.axes[0].y + depth) * c.axes[1].y + row) * c.axes[2].y + column;
          total += widen(patches[position * patch + place.in_patch + tap * step]);
        }
      }
    }
    int64_t offset = place.image * strides.image + place.channel * strides.channel;
    for (int d = 0; d < 3; ++d) offset += place.at[d] * strides.axes[d];
    x[offset] = to<T>(total);
  }
}

template <class T>
__global__ void conjugate_in_place(T* values, int64_t count) {
  for (const int64_t i : each(count)) values[i].im = -values[i].im;
}

// The rest is for dense, aligned tensors whose offsets fit 31 bits.

// A channel lasts for `run` elements.
template <class T>
__global__ void add_channel_bias(T* values, const T* bias, int64_t count, Divisor run,
                                 Divisor channels) {
  constexpr int kWidth = 16 / sizeof(T);
  const auto shifted = [&](T value, uint32_t index) {
    const uint32_t plane = quotient(index, run);
    return to<T>(widen(value) +
                 widen(bias[plane - quotient(plane, channels) * uint32_t(channels.size)]));
  };
  for (const int64_t i : each(count / kWidth)) {
    Pack<T, kWidth> pack = load_pack<kWidth>(values + i * kWidth);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) pack[j] = shifted(pack[j], i * kWidth + j);
    store_pack(values + i * kWidth, pack);
  }
  for (const int64_t i : each(count, count / kWidth * kWidth)) values[i] = shifted(values[i], i);
}

// Computes y from x, or with `Adjoint` x from y, for contiguous images with one channel of x in
// each group. `Taps` is the side of a square kernel, or zero for any kernel.
template <class T, bool Adjoint, int Taps>
__global__ void depthwise(T* __restrict__ result, const T* __restrict__ input,
                          const T* __restrict__ weight, const T* bias,
                          const __grid_constant__ Convolution c,
                          const __grid_constant__ DepthwiseDivisors by, int64_t count) {
  const ConvolutionAxis &down = c.axes[1], &across = c.axes[2];
  const int row_taps = Taps ? Taps : down.taps, column_taps = Taps ? Taps : across.taps;
  const int rows = Adjoint ? down.x : down.y, columns = by.columns.size;
  const int input_rows = Adjoint ? down.y : down.x, input_columns = Adjoint ? across.y : across.x;
  const int multiplier = by.multiplier.size;
  // Where the input is read for a position and a tap, which may be outside it.
  const auto source = [](const ConvolutionAxis& axis, const Divisor& stride, int at, int tap) {
    const int shift = tap * int(axis.dilation) - int(axis.padding);
    if (!Adjoint) return at * int(axis.stride) + shift;
    const int found = quotient(at - shift, stride);
    return at >= shift && found * int(axis.stride) == at - shift ? found : -1;
  };
  for (const int64_t index : each(count)) {
    const int strip = quotient(index, by.columns), column = int(index) - strip * columns;
    const int plane = quotient(strip, by.strips);
    const int top = (strip - plane * int(by.strips.size)) * kDepthwiseRows;
    const int channel = plane - quotient(plane, by.channels) * int(by.channels.size);
    Wide<T> totals[kDepthwiseRows];
    for (Wide<T>& total : totals) total = bias ? widen(bias[channel]) : 0;
    for (int copy = 0; copy < (Adjoint ? multiplier : 1); ++copy) {
      const int from = Adjoint ? plane * multiplier + copy : quotient(plane, by.multiplier);
      const T* const image = input + from * input_rows * input_columns;
      const T* const filter =
          weight + (Adjoint ? channel * multiplier + copy : channel) * row_taps * column_taps;
#pragma unroll
      for (int i = 0; i < row_taps; ++i) {
#pragma unroll
        for (int j = 0; j < column_taps; ++j) {
          const int x = source(across, by.column_stride, column, j);
          const Wide<T> factor = widen(filter[i * column_taps + j]);
#pragma unroll
          for (int r = 0; r < kDepthwiseRows; ++r) {
            const int y = source(down, by.row_stride, top + r, i);
            if (unsigned(x) < unsigned(input_columns) && unsigned(y) < unsigned(input_rows)) {
              totals[r] += factor * widen(image[y * input_columns + x]);
            }
          }
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kDepthwiseRows; ++r) {
      if (top + r < rows) result[(plane * rows + top + r) * columns + column] = to<T>(totals[r]);
    }
  }
}

// A block for each element of the weight. The divisors are the sizes of y.
template <class T>
__global__ void depthwise_weight(T* weight, const T* x, const T* y,
                                 const __grid_constant__ Convolution c, Divisor rows,
                                 Divisor columns) {
  const ConvolutionAxis &down = c.axes[1], &across = c.axes[2];
  const int row_taps = down.taps, column_taps = across.taps;
  const int channel = blockIdx.x / (row_taps * column_taps);
  const int x_channel = channel / int(c.y_channels / c.x_channels);
  const int row_shift = blockIdx.x / column_taps % row_taps * down.dilation - down.padding;
  const int column_shift = blockIdx.x % column_taps * across.dilation - across.padding;
  const int x_rows = down.x, x_columns = across.x, y_rows = down.y, y_columns = across.y;
  const unsigned count = c.images * y_rows * y_columns;
  Wide<T> total = 0;
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < count; index += blockDim.x) {
    const int line = quotient(index, columns), column = index - line * y_columns;
    const int image = quotient(line, rows), row = line - image * y_rows;
    const int i = row * int(down.stride) + row_shift;
    const int j = column * int(across.stride) + column_shift;
    if (unsigned(i) >= unsigned(x_rows) || unsigned(j) >= unsigned(x_columns)) continue;
    total += widen(y[((image * int(c.y_channels) + channel) * y_rows + row) * y_columns + column]) *
             widen(x[((image * int(c.x_channels) + x_channel) * x_rows + i) * x_columns + j]);
  }
  total = block_reduce(total, Plus{});
  if (threadIdx.x == 0) weight[blockIdx.x] = to<T>(total);
}

}  // namespace tc
