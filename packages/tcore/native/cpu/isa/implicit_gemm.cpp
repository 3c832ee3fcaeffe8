// Convolution as matrix products, without an im2col buffer.
//
// With X[position, (channel, tap)] = x[position's offset + (channel, tap)'s offset], the forward
// pass is y' = X w' and the weight gradient is dw' = X' dy'. The micro-kernel reads X straight from
// the image through those two tables. Its vectors run along the filters, so neither the stride, the
// size of the image nor the number of input channels leaves lanes idle.
#include "cpu/isa/convolution_methods.h"
#include "cpu/isa/packing.h"
#include "cpu/parallel.h"

namespace tc::cpu::TC_ISA {
namespace {

bool is_pointwise(const Convolution& s) {
  const auto plain = [](const ConvolutionAxis& axis) {
    return axis.kernel == 1 && axis.padding == 0 && axis.input == axis.output;
  };
  return plain(s.depth) && plain(s.height) && plain(s.width);
}

// out[image] = weights in[image] + bias, for each group, where `weights` is rows by depth.
template <class T>
void multiply_images(const Convolution& s, int64_t rows, int64_t depth, GemmInput weights,
                     const T* in, const T* bias, T* out) {
  const int64_t n = s.outputs();
  for (int64_t g = 0; g < s.groups; ++g) {
    gemm(Gemm<T>{.m = rows,
                 .n = n,
                 .k = depth,
                 .a = weights,
                 .b = {in + g * depth * n, n, 1, s.groups * depth * n},
                 .c = {out + g * rows * n, n, 1, s.groups * rows * n},
                 .row_bias = bias ? bias + g * rows : nullptr,
                 .batches = s.images});
    weights.data = static_cast<const T*>(weights.data) + rows * depth;
  }
}

// The matrix X of each group. Positions are numbered through all the images.
template <class T>
class Patches {
 public:
  Patches(const Convolution& s, const T* x)
      : shape_(s),
        plane_(s),
        tap_offsets_(s.channels * s.taps()),
        padded_(plane_.size == s.inputs() ? 0 : s.images * s.groups * s.channels * plane_.size),
        data_(plane_.size == s.inputs() ? x : padded_.data()) {
    for (int64_t c = 0, i = 0; c < s.channels; ++c) {
      for (int64_t t = 0; t < s.taps(); ++t)
        tap_offsets_[i++] = c * plane_.size + plane_.tap_offsets[t];
    }
    if (data_ == x) return;
    const int64_t planes = s.images * s.groups * s.channels;
    parallel_for(planes, (16 << 10) / plane_.size, [&](int64_t begin, int64_t end) {
      __builtin_memset(&padded_[begin * plane_.size], 0, (end - begin) * plane_.size * sizeof(T));
      for (int64_t p = begin; p < end; ++p) {
        plane_.for_each_line([&](int64_t from, int64_t to) {
          __builtin_memcpy(&padded_[p * plane_.size + to], x + p * s.inputs() + from,
                           s.width.input * sizeof(T));
        });
      }
    });
  }

  const T* group(int64_t g) const { return data_ + g * shape_.channels * plane_.size; }
  const int64_t* tap_offsets() const { return tap_offsets_.data(); }

  void position_offsets(int64_t begin, int64_t end, int64_t* offsets) const {
    const int64_t image_size = shape_.groups * shape_.channels * plane_.size;
    for_each_segment(begin, end, shape_.outputs(),
                     [&](int64_t image, int64_t start, int64_t count, int64_t done) {
                       for (int64_t i = 0; i < count; ++i) {
                         offsets[done + i] = image * image_size + plane_.output_offsets[start + i];
                       }
                     });
  }

 private:
  const Convolution& shape_;
  const PaddedPlane plane_;
  const Scratch<int64_t> tap_offsets_;
  const Scratch<T> padded_;
  const T* const data_;
};

// The outputs [first, last) along an axis for which one tap falls inside the input, at
// output * stride + shift.
struct Reach {
  int64_t shift, first, last;

  Reach(const ConvolutionAxis& axis, int64_t tap)
      : shift(tap * axis.dilation - axis.padding),
        first(ceil_div(larger(-shift, 0), axis.stride)),
        last(ceil_div(larger(axis.input - shift, 0), axis.stride)) {}
  bool has(int64_t output) const { return output >= first && output < last; }
};

// col2im: adds columns[(channel, tap), position - begin] to the element of dx that the tap read.
template <class T>
void scatter_columns(const Convolution& s, const T* columns, int64_t stride, int64_t channels,
                     int64_t begin, int64_t end, T* dx) {
  const int64_t taps = s.taps(), inputs = s.inputs(), step = s.width.stride;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t tap_line = tap / s.width.kernel;
    const Reach depth(s.depth, tap_line / s.height.kernel);
    const Reach height(s.height, tap_line % s.height.kernel), width(s.width, tap % s.width.kernel);
    for_each_segment(begin, end, s.width.output,
                     [&](int64_t line, int64_t start, int64_t count, int64_t done) {
                       const int64_t d = line / s.height.output, h = line % s.height.output;
                       const int64_t first = larger(start, width.first);
                       const int64_t length = smaller(start + count, width.last) - first;
                       if (!depth.has(d) || !height.has(h) || length <= 0) return;
                       const int64_t row = (d * s.depth.stride + depth.shift) * s.height.input +
                                           h * s.height.stride + height.shift;
                       T* __restrict to = dx + row * s.width.input + first * step + width.shift;
                       const T* __restrict from = columns + tap * stride + done + first - start;
                       for (int64_t c = 0; c < channels; ++c, to += inputs, from += taps * stride) {
                         int64_t i = 0;
                         for (; step == 1 && i + kLanes<T> <= length; i += kLanes<T>) {
                           store(to + i, load(to + i) + load(from + i));
                         }
                         for (; i < length; ++i) to[i * step] += from[i];
                       }
                     });
  }
}

}  // namespace

template <class T>
void ImplicitGemm<T>::forward(const Convolution& s, const T* x, const T* w, const T* bias, T* y) {
  const int64_t outputs = s.outputs(), positions = s.images * outputs;
  const int64_t depth = s.channels * s.taps();
  if (is_pointwise(s) && outputs >= 4 * kLanes<T>) {
    return multiply_images(s, s.filters, s.channels, {w, s.channels, 1}, x, bias, y);
  }
  const Patches<T> patches(s, x);

  const int64_t panels = ceil_div(s.filters, kPanel<T>), panel_size = depth * kPanel<T>;
  constexpr int64_t kMostRows = 192;
  // With one block of rows each weight is read once, and is packed just before that.
  const bool packs_late = positions <= kMostRows;
  const int64_t early_panels = packs_late ? 0 : s.groups * panels;
  const Scratch<T> weights(early_panels * panel_size);
  parallel_for(early_panels, (16 << 10) / panel_size, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = i % panels * kPanel<T>;
      pack_panels({w + (i / panels * s.filters + first) * depth, 1, depth}, depth,
                  smaller(s.filters - first, kPanel<T>), &weights[i * panel_size]);
    }
  });

  const int64_t rows = even_piece(positions, kMostRows, 4 * kTileRows);
  const int64_t columns = even_piece(s.filters, positions > 4 * kMostRows ? 128 : 64, kPanel<T>);
  const int64_t across = ceil_div(s.filters, columns), step = even_piece(depth, kBlockDepth);
  const int64_t tasks = ceil_div(positions, rows) * s.groups * across;
  parallel_for(
      tasks, tasks_per_chunk(rows * columns * (depth + 8)), [&](int64_t begin, int64_t end) {
        const Scratch<T> sums(rows * columns), late(packs_late ? step * columns : 0);
        int64_t offsets[kMostRows];
        for (int64_t task = begin; task < end; ++task) {
          const int64_t g = task / across % s.groups, column = task % across * columns;
          const int64_t first = task / across / s.groups * rows,
                        last = smaller(first + rows, positions);
          const int64_t filter = g * s.filters + column,
                        filters = smaller(s.filters - column, columns);
          patches.position_offsets(first, last, offsets);
          for (int64_t k = 0; k < depth; k += step) {
            const int64_t terms = smaller(depth - k, step);
            if (packs_late)
              pack_panels({w + filter * depth + k, 1, depth}, terms, filters, late.data());
            multiply_block<T>(
                {.rows = last - first,
                 .columns = filters,
                 .depth = terms,
                 .a = patches.group(g),
                 .a_row_offsets = offsets,
                 .a_depth_offsets = patches.tap_offsets() + k,
                 .b = packs_late
                          ? late.data()
                          : &weights[g * panels * panel_size + column * depth + k * kPanel<T>],
                 .b_panel_stride = packs_late ? terms * kPanel<T> : panel_size,
                 .c = sums.data(),
                 .c_row_stride = columns,
                 .beta = T(k > 0),
                 .column_bias = bias && k == 0 ? bias + filter : nullptr});
          }
          for_each_segment(
              first, last, outputs, [&](int64_t image, int64_t start, int64_t count, int64_t done) {
                T* to = y + (image * s.groups * s.filters + filter) * outputs + start;
                unpack_transposed(&sums[done * columns], columns, count, filters, to, outputs);
              });
        }
      });
}

// Small pieces of dX' = w' dy, each added into dx while it is in the cache. No stride wastes work.
template <class T>
void ImplicitGemm<T>::input_gradient(const Convolution& s, const T* dy, const T* w, const T* bias,
                                     T* dx) {
  const int64_t inputs = s.inputs(), outputs = s.outputs(), taps = s.taps();
  if (is_pointwise(s) && outputs >= 4 * kLanes<T>) {
    return multiply_images(s, s.channels, s.filters, {w, 1, s.channels}, dy, bias, dx);
  }
  const int64_t channels = even_piece(s.channels, larger(288 / taps, 1));
  const int64_t across = ceil_div(s.channels, channels), rows = channels * taps;
  const int64_t stride = round_up(s.filters, kLanes<T>);
  const Scratch<T> weights(s.groups * across * rows * stride);
  parallel_for(s.groups * across, (16 << 10) / (rows * stride), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = i % across * channels;
      const T* from = w + (i / across * s.filters * s.channels + first) * taps;
      pack_rows({from, 1, s.channels * taps}, smaller(s.channels - first, channels) * taps,
                s.filters, &weights[i * rows * stride], stride);
    }
  });

  const int64_t step = even_piece(outputs, larger((32 << 10) / rows, 64), kPanel<T>);
  const int64_t grain = tasks_per_chunk(rows * outputs * (s.filters + 16));
  parallel_for(s.images * s.groups * across, grain, [&](int64_t begin, int64_t end) {
    const Scratch<T> columns(rows * step);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t image_group = task / across, first = task % across * channels;
      const int64_t count = smaller(s.channels - first, channels);
      T* const planes = dx + (image_group * s.channels + first) * inputs;
      for (int64_t c = 0; c < count; ++c) {
        const T start = bias ? bias[image_group % s.groups * s.channels + first + c] : 0;
        for (int64_t i = 0; i < inputs; ++i) planes[c * inputs + i] = start;
      }
      for (int64_t o = 0; o < outputs; o += step) {
        const int64_t last = smaller(o + step, outputs);
        gemm_serial(Gemm<T>{.m = count * taps,
                            .n = last - o,
                            .k = s.filters,
                            .a = {&weights[task % (s.groups * across) * rows * stride], stride, 1},
                            .b = {dy + image_group * s.filters * outputs + o, outputs, 1},
                            .c = {columns.data(), step, 1}});
        scatter_columns(s, columns.data(), step, count, o, last, planes);
      }
    }
  });
}

template <class T>
void ImplicitGemm<T>::weight_gradient(const Convolution& s, const T* x, const T* dy, T* dw) {
  const Patches<T> patches(s, x);
  const int64_t outputs = s.outputs(), positions = s.images * outputs, size = s.channels * s.taps();
  const int64_t rows = even_piece(size, 576, kTileRows), down = ceil_div(size, rows);
  const int64_t columns =
      even_piece(s.filters, 64, smaller(round_up(s.filters, kLanes<T>), kPanel<T>));
  const int64_t across = ceil_div(s.filters, columns), blocks = s.groups * across * down;

  // Where dw has too few blocks to share out, the positions are cut into parts that are added
  // later.
  constexpr int64_t kStep = 256;
  const int64_t span = even_piece(positions, larger(ceil_div(positions * blocks, 32), 2 * kStep));
  const int64_t parts = ceil_div(positions, span), block_size = rows * columns;
  const Scratch<T> partial(parts > 1 ? blocks * parts * block_size : 0);

  const auto locate = [&](int64_t block) {
    struct {
      int64_t group, filter, filters, row, rows;
    } at;
    const int64_t column = block / down % across * columns;
    at.group = block / down / across;
    at.filter = at.group * s.filters + column;
    at.filters = smaller(s.filters - column, columns);
    at.row = block % down * rows;
    at.rows = smaller(size - at.row, rows);
    return at;
  };
  const auto write = [&](int64_t block, const T* sums) {
    const auto at = locate(block);
    unpack_transposed(sums, columns, at.rows, at.filters, dw + at.filter * size + at.row, size);
  };

  parallel_for(parts * blocks, tasks_per_chunk(block_size * span), [&](int64_t begin, int64_t end) {
    const Scratch<T> packed(kStep * round_up(columns, kPanel<T>)),
        whole(parts > 1 ? 0 : block_size);
    int64_t offsets[kStep];
    for (int64_t task = begin; task < end; ++task) {
      const int64_t block = task % blocks, part = task / blocks;
      const auto at = locate(block);
      T* const sums = parts > 1 ? &partial[(block * parts + part) * block_size] : whole.data();
      const int64_t stop = smaller((part + 1) * span, positions), step = even_piece(span, kStep);
      for (int64_t first = part * span; first < stop; first += step) {
        const int64_t last = smaller(first + step, stop);
        patches.position_offsets(first, last, offsets);
        for_each_segment(
            first, last, outputs, [&](int64_t image, int64_t start, int64_t count, int64_t done) {
              for (int64_t j = 0; j < at.filters; j += kPanel<T>) {
                const T* from =
                    dy + (image * s.groups * s.filters + at.filter + j) * outputs + start;
                pack_panels({from, 1, outputs}, count, smaller(at.filters - j, kPanel<T>),
                            &packed[j * kStep + done * kPanel<T>]);
              }
            });
        multiply_block<T>({.rows = at.rows,
                           .columns = round_up(at.filters, kLanes<T>),
                           .depth = last - first,
                           .a = patches.group(at.group),
                           .a_row_offsets = patches.tap_offsets() + at.row,
                           .a_depth_offsets = offsets,
                           .b = packed.data(),
                           .b_panel_stride = kStep * kPanel<T>,
                           .c = sums,
                           .c_row_stride = columns,
                           .beta = T(first > part * span)});
      }
      if (parts == 1) write(block, sums);
    }
  });
  if (parts == 1) return;
  parallel_for(blocks, (16 << 10) / (parts * block_size), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      T* const sums = &partial[block * parts * block_size];
      add_parts(sums, locate(block).rows * columns, parts, block_size);
      write(block, sums);
    }
  });
}

template struct ImplicitGemm<float>;
template struct ImplicitGemm<double>;

}  // namespace tc::cpu::TC_ISA
