// 3 by 3 convolution as 36 matrix products, one for each point of a transformed tile.
//
// Tiles are handled in bands: rows of tiles, numbered through all the images. Channels are handled
// a panel at a time, interleaved so that the transforms work on whole vectors.
#include "cpu/isa/convolution_methods.h"
#include "cpu/isa/packing.h"
#include "cpu/isa/winograd_transforms.h"
#include "cpu/parallel.h"

namespace tc::cpu::TC_ISA {
namespace {

using namespace winograd;

constexpr int kPoints = 36, L = kLanes<float>, P = kPanel<float>;
// Channels are summed this many at a time on every path, so a sample's bits ignore the batch.
constexpr int64_t kSlice = 256;

// One group of a tensor. Its first tile starts `top` rows above and `left` columns before it.
template <class T>
struct Images {
  T* data;
  int64_t image_stride, channels, height, width, top, left;

  T* at(int64_t image, int64_t channel, int64_t row) const {
    return data + image * image_stride + (channel * height + row) * width;
  }
};

template <class T>
Images<T> input_side(const Convolution& s, T* data, int64_t group, int64_t top, int64_t left) {
  const int64_t size = s.channels * s.inputs();
  return {
      data + group * size, s.groups * size, s.channels, s.height.input, s.width.input, top, left};
}

template <class T>
Images<T> output_side(const Convolution& s, T* data, int64_t group, int64_t top, int64_t left) {
  const int64_t size = s.filters * s.outputs();
  return {
      data + group * size, s.groups * size, s.filters, s.height.output, s.width.output, top, left};
}

struct Tiling {
  int64_t down, across, bands;

  Tiling(int64_t images, int64_t height, int64_t width)
      : down(ceil_div(height, 4)), across(ceil_div(width, 4)), bands(images * down) {}
};

// 36 matrices with a row for each tile or channel.
struct Points {
  float* data;
  int64_t row_stride, point_stride;

  static int64_t size(int64_t rows, int64_t stride) {
    return kPoints * spread_stride(rows * stride);
  }
  Points(float* data, int64_t rows, int64_t stride)
      : data(data), row_stride(stride), point_stride(spread_stride(rows * stride)) {}
  float* at(int64_t point, int64_t row = 0) const {
    return data + point * point_stride + row * row_stride;
  }
};

// Sets the flag, from any thread, if `zeros`, a sum of results times zero, shows an infinity or a
// NaN.
void watch(V zeros, bool& spoiled) {
  if (any(zeros != 0)) __atomic_store_n(&spoiled, true, __ATOMIC_RELAXED);
}

// Transforms one panel of channels in the bands [begin, end), into `to` from (row, column) on.
template <class M>
void transform_tiles(const Images<const float>& in, const Tiling& tiling, int64_t begin,
                     int64_t end, int64_t channel, const Points& to, int64_t row, int64_t column) {
  const int64_t lanes = smaller(in.channels - channel, P), line = in.width * P;
  const int64_t stride = to.point_stride;
  const Scratch<float> pixels((4 * smaller(end - begin, tiling.down) + 2) * line);
  for_each_segment(
      begin, end, tiling.down, [&](int64_t image, int64_t start, int64_t count, int64_t done) {
        const int64_t first = larger(4 * start - in.top, 0);
        const int64_t last = smaller(4 * (start + count - 1) + M::kIn - in.top, in.height);
        if (first < last) {
          pack_panels({in.at(image, channel, first), 1, in.height * in.width},
                      (last - first) * in.width, lanes, pixels.data());
        }
        float* target = to.at(0, row + done * tiling.across) + column;
        for (int64_t y = 4 * start - in.top; y < 4 * (start + count) - in.top; y += 4) {
          for (int64_t x = -in.left; x < 4 * tiling.across - in.left;
               x += 4, target += to.row_stride) {
            const int64_t corner = (y - first) * line + x * P;
            const bool inside =
                y >= 0 && y + M::kIn <= in.height && x >= 0 && x + M::kIn <= in.width;
            for (int64_t lane = 0; lane < lanes; lane += L) {
              const float* source = pixels.data() + lane;
              const auto write = [&](int i, int j, V v) {
                store(target + (6 * i + j) * stride + lane, v);
              };
              const auto read = [&](int i, int j) {
                return load(source + (corner + i * line + j * P));
              };
              const auto read_or_zero = [&](int i, int j) {
                const bool exists =
                    uint64_t(y + i) < uint64_t(in.height) && uint64_t(x + j) < uint64_t(in.width);
                return exists ? read(i, j) : V{};
              };
              inside ? transform<M>(read, write) : transform<M>(read_or_zero, write);
            }
          }
        }
      });
}

// One group's convolution from `in` to `out`. The input gradient is the convolution of dy with the
// kernels flipped and their channels and filters exchanged.
struct Pass {
  Images<const float> in;
  Images<float> out;
  const float *weights, *bias;
  bool flipped;
  Tiling tiling;
  bool* spoiled;

  // The channels from `begin` to `end` of one panel of filters.
  void transform_kernels(int64_t filter, int64_t begin, int64_t end, const Points& to) const {
    constexpr int64_t kStep = 16;
    const int64_t lanes = smaller(out.channels - filter, P), stride = to.point_stride;
    const int64_t step = flipped ? 1 : kStep, tap_step = flipped ? -P : P;
    alignas(kVectorBytes) float taps[kStep * 9 * P];
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = smaller(end - first, step);
      if (flipped) {
        pack_panels({weights + (first * out.channels + filter) * 9, 1, 9}, 9, lanes, taps);
      } else {
        pack_panels({weights + (filter * in.channels + first) * 9, 1, in.channels * 9}, count * 9,
                    lanes, taps);
      }
      for (int64_t c = 0; c < count; ++c) {
        for (int64_t lane = 0; lane < lanes; lane += L) {
          const float* source = taps + (c * 9 + (flipped ? 8 : 0)) * P + lane;
          float* target = to.at(0, first - begin + c) + lane;
          transform<Kernel>([&](int i, int j) { return load(source + (3 * i + j) * tap_step); },
                            [&](int i, int j, V v) { store(target + (6 * i + j) * stride, v); });
        }
      }
    }
  }

  // Adds to `sums` the slice that starts at `channel`, whose kernels start at `kernel_row`.
  void multiply(const Points& tiles, int64_t row, int64_t rows, const Points& kernels,
                int64_t kernel_row, int64_t filter, int64_t channel, const Points& sums) const {
    Block<float> block{.rows = rows,
                       .columns = round_up(smaller(out.channels - filter, P), L),
                       .depth = smaller(in.channels - channel, kSlice),
                       .a_row_stride = tiles.row_stride,
                       .c_row_stride = P,
                       .beta = channel == 0 ? 0.f : 1.f};
    for (int point = 0; point < kPoints; ++point) {
      block.a = tiles.at(point, row) + channel;
      block.b = kernels.at(point, kernel_row);
      block.c = sums.at(point);
      multiply_block(block);
    }
  }

  // One panel of filters for tiles that make one piece. Each transformed kernel is then used only
  // once, so a slice of them is all that needs room.
  void produce_in_slices(const Points& tiles, int64_t filter) const {
    const int64_t rows = tiling.bands * tiling.across;
    const Scratch<float> room(Points::size(rows, P)), slice(Points::size(kSlice, P));
    const Points sums(room.data(), rows, P), kernels(slice.data(), kSlice, P);
    for (int64_t channel = 0; channel < in.channels; channel += kSlice) {
      transform_kernels(filter, channel, smaller(channel + kSlice, in.channels), kernels);
      multiply(tiles, 0, rows, kernels, 0, filter, channel, sums);
    }
    write_out(sums, filter, 0, tiling.bands);
  }

  // Computes one panel of filters in the bands [begin, end), whose tiles start at `row` of `tiles`.
  void produce(const Points& tiles, int64_t row, const Points& kernels, int64_t filter,
               int64_t begin, int64_t end) const {
    const int64_t rows = (end - begin) * tiling.across;
    const Scratch<float> room(Points::size(rows, P));
    const Points sums(room.data(), rows, P);
    for (int64_t channel = 0; channel < in.channels; channel += kSlice) {
      multiply(tiles, row, rows, kernels, channel, filter, channel, sums);
    }
    write_out(sums, filter, begin, end);
  }

  void write_out(const Points& sums, int64_t filter, int64_t begin, int64_t end) const {
    const int64_t lanes = smaller(out.channels - filter, P);
    // Each band's tiles are written from right to left and its lines from top to bottom, so that
    // what hangs over the right edge of the image is overwritten by the next line.
    const int64_t line = out.width * P, stride = sums.point_stride;
    const Scratch<float> pixels(4 * smaller(end - begin, tiling.down) * line + 4 * P);
    for_each_segment(
        begin, end, tiling.down, [&](int64_t image, int64_t start, int64_t count, int64_t done) {
          V zeros{};
          for (int64_t band = 0; band < count; ++band) {
            for (int64_t x = tiling.across - 1; x >= 0; --x) {
              for (int64_t lane = 0; lane < lanes; lane += L) {
                const float* source = sums.at(0, (done + band) * tiling.across + x) + lane;
                float* target = &pixels[4 * (band * line + x * P) + lane];
                const V shift =
                    bias ? load_partial(bias + filter + lane, smaller(lanes - lane, L)) : V{};
                V total{};
                transform<Output>([&](int i, int j) { return load(source + (6 * i + j) * stride); },
                                  [&](int i, int j, V v) {
                                    total += v;
                                    store(target + i * line + j * P, v + shift);
                                  });
                zeros = madd(0, total, zeros);
              }
            }
          }
          const int64_t lines = smaller(4 * count, out.height - 4 * start);
          unpack_transposed(pixels.data(), P, lines * out.width, lanes,
                            out.at(image, filter, 4 * start), out.height * out.width);
          watch(zeros, spoiled[image]);
        });
  }

  // About 36 tiles, and if possible a whole number of the micro-kernel's rows.
  int64_t bands_per_block() const {
    const int64_t least = ceil_div(in.channels > 64 ? 36 : 24, tiling.across);
    for (int64_t bands = least; bands * tiling.across <= 72; ++bands) {
      if (bands * tiling.across % kTileRows == 0) return bands;
    }
    return least;
  }

  // Whichever is smaller of the tiles and the kernels is transformed first and kept whole. The
  // other is transformed a piece at a time, and used while it is in the cache.
  void run() const {
    const int64_t stride = round_up(in.channels, L), step = bands_per_block();
    const int64_t panels = ceil_div(out.channels, P), panel_size = Points::size(in.channels, P);
    const int64_t count = tiling.bands * tiling.across;
    if (count <= out.channels) {
      const Scratch<float> room(Points::size(count, stride));
      const Points tiles(room.data(), count, stride);
      parallel_for(in.channels, P, [&](int64_t channel, int64_t) {
        transform_tiles<Input>(in, tiling, 0, tiling.bands, channel, tiles, 0, channel);
      });
      parallel_for(out.channels, P, [&](int64_t filter, int64_t) {
        if (tiling.bands <= 2 * step && in.channels > kSlice)
          return produce_in_slices(tiles, filter);
        const Scratch<float> panel(panel_size);
        const Points kernels(panel.data(), in.channels, P);
        transform_kernels(filter, 0, in.channels, kernels);
        const int64_t piece = even_piece(tiling.bands, 2 * step);
        for (int64_t band = 0; band < tiling.bands; band += piece) {
          produce(tiles, band * tiling.across, kernels, filter, band,
                  smaller(band + piece, tiling.bands));
        }
      });
      return;
    }
    const Scratch<float> all_kernels(panels * panel_size);
    const auto kernels = [&](int64_t filter) {
      return Points(&all_kernels[filter / P * panel_size], in.channels, P);
    };
    parallel_for(out.channels, P, [&](int64_t filter, int64_t) {
      transform_kernels(filter, 0, in.channels, kernels(filter));
    });
    parallel_for(tiling.bands, step, [&](int64_t begin, int64_t end) {
      const Scratch<float> room(Points::size(step * tiling.across, stride));
      const Points tiles(room.data(), step * tiling.across, stride);
      for (int64_t channel = 0; channel < in.channels; channel += P) {
        transform_tiles<Input>(in, tiling, begin, end, channel, tiles, 0, channel);
      }
      for (int64_t filter = 0; filter < out.channels; filter += P) {
        produce(tiles, 0, kernels(filter), filter, begin, end);
      }
    });
  }
};

// dw = G' [sum over tiles of (B' x B) * (A dy A')] G, for one group.
struct WeightGradient {
  Images<const float> x, dy;
  Tiling tiling;
  bool& spoiled;

  // The sum over the bands [begin, end), for a block of channels and filters, into the whole `dw`.
  void sum_block(int64_t begin, int64_t end, int64_t channel, int64_t channels, int64_t filter,
                 int64_t filters, float* dw) const {
    const int64_t step = even_piece(end - begin, ceil_div(64, tiling.across));
    const int64_t rows = step * tiling.across, stride = spread_stride(channels);
    const int64_t panel_size = Points::size(channels, P);
    const bool one_step = step == end - begin;
    const Scratch<float> tile_room(Points::size(rows, stride)),
        gradient_room(Points::size(rows, P));
    const Scratch<float> sum_room((one_step ? 1 : ceil_div(filters, P)) * panel_size);
    const Points tiles(tile_room.data(), rows, stride), gradients(gradient_room.data(), rows, P);
    for (int64_t first = begin; first < end; first += step) {
      const int64_t last = smaller(first + step, end);
      for (int64_t c = 0; c < channels; c += P) {
        transform_tiles<Input>(x, tiling, first, last, channel + c, tiles, 0, c);
      }
      for (int64_t f = 0; f < filters; f += P) {
        const int64_t lanes = smaller(filters - f, P);
        const Points sums(&sum_room[one_step ? 0 : f / P * panel_size], channels, P);
        transform_tiles<OutputGradient>(dy, tiling, first, last, filter + f, gradients, 0, 0);
        Block<float> block{.rows = channels,
                           .columns = round_up(lanes, L),
                           .depth = (last - first) * tiling.across,
                           .a_row_stride = 1,
                           .a_depth_stride = stride,
                           .c_row_stride = P,
                           .beta = float(first > begin)};
        for (int point = 0; point < kPoints; ++point) {
          block.a = tiles.at(point);
          block.b = gradients.at(point);
          block.c = sums.at(point);
          multiply_block(block);
        }
        if (last == end)
          write(sums, channels, lanes, dw + ((filter + f) * x.channels + channel) * 9);
      }
    }
  }

  void write(const Points& sums, int64_t channels, int64_t lanes, float* dw) const {
    const Scratch<float> taps(channels * 9 * P);
    const int64_t stride = sums.point_stride;
    V zeros{};
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t lane = 0; lane < lanes; lane += L) {
        const float* source = sums.at(0, c) + lane;
        V total{};
        transform<KernelGradient>([&](int i, int j) { return load(source + (6 * i + j) * stride); },
                                  [&](int i, int j, V v) {
                                    total += v;
                                    store(&taps[(9 * c + 3 * i + j) * P + lane], v);
                                  });
        zeros = madd(0, total, zeros);
      }
    }
    unpack_transposed(taps.data(), P, channels * 9, lanes, dw, x.channels * 9);
    watch(zeros, spoiled);
  }

  void run(float* dw) const {
    const int64_t channels = even_piece(x.channels, 128, P),
                  filters = even_piece(dy.channels, 128, P);
    const int64_t across = ceil_div(x.channels, channels);
    const int64_t blocks = across * ceil_div(dy.channels, filters),
                  size = x.channels * dy.channels * 9;
    // With too few blocks to share out, the bands are cut into parts that are added afterwards.
    int64_t cuts = 1;
    while (cuts * blocks < 32 && tiling.bands * tiling.across >= 2 * cuts * 96) cuts *= 2;
    const int64_t span = ceil_div(tiling.bands, cuts), parts = ceil_div(tiling.bands, span);
    const Scratch<float> partial(parts > 1 ? parts * size : 0);
    parallel_for(parts * blocks, 1, [&](int64_t task, int64_t) {
      const int64_t part = task / blocks;
      const int64_t channel = task % across * channels, filter = task % blocks / across * filters;
      sum_block(part * span, smaller((part + 1) * span, tiling.bands), channel,
                smaller(x.channels - channel, channels), filter,
                smaller(dy.channels - filter, filters), parts > 1 ? &partial[part * size] : dw);
    });
    if (parts == 1) return;
    parallel_for(size, 2048, [&](int64_t begin, int64_t end) {
      add_parts(&partial[begin], end - begin, parts, size);
      __builtin_memcpy(dw + begin, &partial[begin], (end - begin) * sizeof(float));
    });
  }
};

}  // namespace

bool Winograd::suits(const Convolution& s) {
  const auto fits = [](const ConvolutionAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.padding <= 2 &&
           axis.output >= 4 && axis.input >= 4;
  };
  const bool flat = s.depth.input == 1 && s.depth.kernel == 1 && s.depth.padding == 0;
  // With fewer channels or outputs, the transforms cost what the products save.
  return flat && fits(s.height) && fits(s.width) && s.outputs() >= 36 && s.channels >= 16 &&
         s.filters >= 16;
}

void Winograd::forward(const Convolution& s, const float* x, const float* w, const float* bias,
                       float* y, bool* spoiled) {
  for (int64_t g = 0; g < s.groups; ++g) {
    Pass{input_side(s, x, g, s.height.padding, s.width.padding),
         output_side(s, y, g, 0, 0),
         w + g * s.filters * s.channels * 9,
         bias ? bias + g * s.filters : nullptr,
         false,
         Tiling(s.images, s.height.output, s.width.output),
         spoiled}
        .run();
  }
}

void Winograd::input_gradient(const Convolution& s, const float* dy, const float* w,
                              const float* bias, float* dx, bool* spoiled) {
  for (int64_t g = 0; g < s.groups; ++g) {
    Pass{output_side(s, dy, g, 2 - s.height.padding, 2 - s.width.padding),
         input_side(s, dx, g, 0, 0),
         w + g * s.filters * s.channels * 9,
         bias ? bias + g * s.channels : nullptr,
         true,
         Tiling(s.images, s.height.input, s.width.input),
         spoiled}
        .run();
  }
}

bool Winograd::weight_gradient(const Convolution& s, const float* x, const float* dy, float* dw) {
  bool spoiled = false;
  for (int64_t g = 0; g < s.groups; ++g) {
    WeightGradient{input_side(s, x, g, s.height.padding, s.width.padding),
                   output_side(s, dy, g, 0, 0), Tiling(s.images, s.height.output, s.width.output),
                   spoiled}
        .run(dw + g * s.filters * s.channels * 9);
  }
  return !spoiled;
}

}  // namespace tc::cpu::TC_ISA
