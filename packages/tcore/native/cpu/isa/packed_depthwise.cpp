// Depthwise convolution of channels-last images, a line of outputs at a time. Taps that fall on the
// padding are skipped, which changes nothing as the weights are finite.
#include "cpu/isa/convolution_methods.h"
#include "cpu/isa/packed_product.h"
#include "cpu/parallel.h"

namespace tc::cpu::TC_ISA {
namespace {

using V = Vec<float>;
constexpr int L = kLanes<float>;

// A row of the kernel, and the line of the input that it reads.
struct Row {
  int64_t input, weights;
};

// Neighbouring outputs of one line, for all of which the taps [first_tap, last_tap) of each row
// fall inside the input.
struct Stretch {
  const float *x, *w;
  float* y;
  Epilogue epilogue;
  int64_t channels, panel_size, pixel_step, tap_step;
  const Row *rows, *rows_end;
  int64_t first_tap, last_tap;
  int64_t from, to;  // the offsets of the first output's tap 0 in its line, and of that output
};

template <int Pixels, int Vectors, bool Ragged>
TC_INLINE void convolve_tile(const Stretch& s, int64_t channel) {
  const int64_t lanes = Ragged ? s.channels - channel : L, step = s.pixel_step;
  const float* w[Vectors];
  V sums[Pixels][Vectors];
  const auto each = [&](auto visit) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (int n = 0; n < Pixels * Vectors; ++n) {
      visit(sums[n % Pixels][n / Pixels], n % Pixels, n / Pixels);
    }
  };
  each([&](V& sum, int, int j) {
    const uint64_t c = channel + j * L;
    w[j] = s.w + c / kPackedColumns * s.panel_size + c % kPackedColumns;
    sum = load_up_to(s.epilogue.bias + c, lanes);
  });
  for (const Row* row = s.rows; row != s.rows_end; ++row) {
    const float* x = s.x + (row->input + s.from + s.first_tap * s.tap_step + channel);
    for (int64_t tap = s.first_tap; tap < s.last_tap; ++tap, x += s.tap_step) {
      const int64_t at = row->weights + tap * kPackedColumns;
      each([&](V& sum, int i, int j) {
        sum = fma(load(w[j] + at), load_up_to(x + i * step + j * L, lanes), sum);
      });
    }
  }
  const Epilogue e = s.epilogue;
  float* const y = s.y;
  const int64_t to = s.to + channel, channels = s.channels;
  each([&](V& sum, int i, int j) { finish_vector(e, sum, y, to + i * channels + j * L, lanes); });
}

template <int Pixels, int Vectors>
__attribute__((noinline)) void convolve_pixels(const Stretch& s) {
  int64_t c = 0;
  for (; c + Vectors * L <= s.channels; c += Vectors * L)
    convolve_tile<Pixels, Vectors, false>(s, c);
  for (; c < s.channels; c += L) convolve_tile<Pixels, 1, true>(s, c);
}

// Lists the rows of the kernel that fall inside the input, for this line of the output.
Row* find_rows(const Convolution& s, int64_t line, Row* to) {
  const int64_t image = line / s.height.output / s.depth.output;
  const int64_t front = line / s.height.output % s.depth.output * s.depth.stride - s.depth.padding;
  const int64_t top = line % s.height.output * s.height.stride - s.height.padding;
  for (int64_t i = 0; i < s.depth.kernel; ++i) {
    for (int64_t j = 0; j < s.height.kernel; ++j) {
      const int64_t d = front + i * s.depth.dilation, h = top + j * s.height.dilation;
      if (d < 0 || d >= s.depth.input || h < 0 || h >= s.height.input) continue;
      *to++ = {((image * s.depth.input + d) * s.height.input + h) * s.width.input * s.groups,
               (i * s.height.kernel + j) * s.width.kernel * kPackedColumns};
    }
  }
  return to;
}

// The outputs [first, last) of a line.
void convolve_line(Stretch& s, const ConvolutionAxis axis, int64_t line, int64_t first,
                   int64_t last) {
  for (int64_t output = first, count; output < last; output += count) {
    const int64_t left = output * axis.stride - axis.padding;
    const int64_t room = axis.input - 1 - left - (axis.kernel - 1) * axis.dilation;
    const auto fit = [&](int64_t pixels) {
      return left >= 0 && output + pixels <= last && room >= (pixels - 1) * axis.stride;
    };
    s.first_tap = left >= 0 ? 0 : smaller(ceil_div(-left, axis.dilation), axis.kernel);
    s.last_tap = room >= 0 ? axis.kernel : axis.kernel - ceil_div(-room, axis.dilation);
    s.from = left * s.channels, s.to = (line * axis.output + output) * s.channels;
    count = fit(4) ? 4 : fit(2) ? 2 : 1;
    (count == 4   ? convolve_pixels<4, 2>
     : count == 2 ? convolve_pixels<2, 4>
                  : convolve_pixels<1, 4>)(s);
    if (is_left_to_activate(s.epilogue)) {
      activate(s.epilogue, s.y + s.to, count, s.channels, s.channels);
    }
  }
}

}  // namespace

void convolve_depthwise(const PackedConvolution& layer) {
  const Convolution& s = layer.shape;
  const int64_t channels = s.groups, taps = s.taps();
  // Long lines are cut, so that one-dimensional signals are shared among threads too.
  const int64_t span = even_piece(s.width.output, 256, 4), across = ceil_div(s.width.output, span);
  const int64_t tasks = s.images * s.depth.output * s.height.output * across;
  parallel_for(tasks, tasks_per_chunk(2 * span * channels * taps), [&](int64_t begin, int64_t end) {
    const Scratch<Row> rows(taps / s.width.kernel);
    Stretch stretch{};
    stretch.x = layer.x, stretch.w = layer.w, stretch.y = layer.y;
    stretch.epilogue = layer.epilogue, stretch.rows = rows.data();
    stretch.channels = channels, stretch.panel_size = taps * kPackedColumns;
    stretch.pixel_step = s.width.stride * channels, stretch.tap_step = s.width.dilation * channels;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t line = task / across, first = task % across * span;
      stretch.rows_end = find_rows(s, line, rows.data());
      convolve_line(stretch, s.width, line, first, smaller(first + span, s.width.output));
    }
  });
}

}  // namespace tc::cpu::TC_ISA
