// Winograd's method on channels-last images, with kernels that are already transformed. Tiles are
// numbered through all the images, and a block of them is the rows of each point's product.
#include "cpu/isa/packed_product.h"
#include "cpu/isa/winograd_transforms.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"

namespace tc::cpu::TC_ISA {
namespace {

using namespace winograd;

constexpr int L = kLanes<float>;
constexpr int64_t kFilters = 64;
constexpr int64_t kFewTiles = 24;
constexpr int64_t kManyTiles = 48;

template <class In, class Out>
class Tiles {
  static constexpr int kSide = In::kIn, kStep = Out::kOut, kPoints = kSide * kSide;

 public:
  Tiles(const PackedConvolution& layer, bool* spoiled)
      : layer_(layer),
        s_(layer.shape),
        spoiled_(spoiled),
        down_(ceil_div(s_.height.output, kStep)),
        across_(ceil_div(s_.width.output, kStep)),
        stride_(round_up(s_.channels, L)) {}

  void run() const {
    const int64_t count = s_.images * down_ * across_, threads = num_threads();
    // More rows for each pass over the kernels, where those do not stay in the cache.
    const int64_t most = s_.channels > 64 ? kManyTiles : kFewTiles;
    const int64_t groups = ceil_div(s_.filters, kFilters);
    const int64_t fair = ceil_div(count, ceil_div(threads, groups));  // so that no thread is idle
    const int64_t rows = fair == count && count <= most * 3 / 2
                             ? count
                             : even_piece(count, smaller(most, fair), kTileRows);
    const int64_t blocks = ceil_div(count, rows), point_stride = spread_stride(rows * stride_);
    const Scratch<int64_t> steps(s_.channels), row_offsets(rows);
    for (int64_t i = 0; i < s_.channels; ++i) steps[i] = i;
    for (int64_t i = 0; i < rows; ++i) row_offsets[i] = i * stride_;
    const auto produce_from = [&](const float* points, int64_t first, int64_t filter) {
      produce({.rows = smaller(count - first, rows),
               .columns = round_up(smaller(s_.filters - filter, kFilters), L),
               .depth = s_.channels,
               .a = points,
               .row_offsets = row_offsets.data(),
               .depth_offsets = steps.data(),
               .panel_stride = kPoints * s_.channels * kPackedColumns,
               .c_stride = kFilters},
              point_stride, first, filter);
    };
    if (blocks >= 4 * threads || threads == 1) {
      return parallel_for(count, rows, [&](int64_t first, int64_t last) {
        const Scratch<float> points(kPoints * point_stride);
        for (int64_t tile = first; tile < last; ++tile) {
          read_tile(tile, &points[(tile - first) * stride_], point_stride);
        }
        for (int64_t f = 0; f < s_.filters; f += kFilters) produce_from(points.data(), first, f);
      });
    }
    // Too few blocks to share out, so threads take different filters of the same tiles.
    const Scratch<float> points(blocks * kPoints * point_stride);
    const auto block_of = [&](int64_t tile) {
      return &points[tile / rows * kPoints * point_stride];
    };
    parallel_for(count, 512 / s_.channels, [&](int64_t first, int64_t last) {
      for (int64_t tile = first; tile < last; ++tile) {
        read_tile(tile, block_of(tile) + tile % rows * stride_, point_stride);
      }
    });
    parallel_for(blocks * groups, 1, [&](int64_t task, int64_t) {
      const int64_t first = task / groups * rows;
      produce_from(block_of(first), first, task % groups * kFilters);
    });
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };
  Corner corner_of(int64_t tile) const {
    const int64_t band = tile / across_;
    return {band / down_, band % down_ * kStep, tile % across_ * kStep};
  }

  __attribute__((noinline)) void read_tile(int64_t tile, float* to, int64_t point_stride) const {
    const auto [image, top, left] = corner_of(tile);
    const int64_t y = top - s_.height.padding, x = left - s_.width.padding;
    const int64_t height = s_.height.input, width = s_.width.input, channels = s_.channels;
    const int64_t line = width * channels, corner = (image * height + y) * line + x * channels;
    const bool inside = y >= 0 && y + kSide <= height && x >= 0 && x + kSide <= width;
    const float* const data = layer_.x;
    for (int64_t c = 0; c < channels; c += L) {
      const auto write = [&](int i, int j, V v) {
        store(to + (kSide * i + j) * point_stride + c, v);
      };
      const auto at = [&](int i, int j) { return data + (corner + i * line + j * channels + c); };
      const auto exists = [&](int i, int j) {
        return uint64_t(y + i) < uint64_t(height) && uint64_t(x + j) < uint64_t(width);
      };
      if (c + L > channels) [[unlikely]] {
        V pixels[kPoints];
#pragma GCC unroll 1
        for (int n = 0; n < kPoints; ++n) {
          const int i = n / kSide, j = n % kSide;
          pixels[n] = exists(i, j) ? load_partial(at(i, j), channels - c) : V{};
        }
        transform<In>([&](int i, int j) { return pixels[kSide * i + j]; }, write);
      } else if (inside) {
        transform<In>([&](int i, int j) { return load(at(i, j)); }, write);
      } else {
        transform<In>([&](int i, int j) { return exists(i, j) ? load(at(i, j)) : V{}; }, write);
      }
    }
  }

  // The outputs of one block of tiles, for up to kFilters filters.
  void produce(PackedProduct p, int64_t point_stride, int64_t first, int64_t filter) const {
    const int64_t sum_stride = spread_stride(p.rows * kFilters);
    const int64_t point_size = s_.channels * kPackedColumns;
    const Scratch<float> sums(kPoints * sum_stride);
    const auto kernels = [&](int64_t f) {
      return layer_.transformed + (f < s_.filters ? f / kPackedColumns * p.panel_stride : 0);
    };
    p.b = kernels(filter), p.c = sums.data();
    for (int point = 0; point < kPoints; ++point) {
      p.next_b = point + 1 < kPoints ? p.b + point_size : kernels(filter + kFilters);
      multiply_packed(p);
      p.a += point_stride, p.b = p.next_b, p.c += sum_stride;
    }
    for (int64_t row = 0; row < p.rows; ++row) {
      write_tile(first + row, &sums[row * kFilters], sum_stride, filter);
    }
  }

  __attribute__((noinline)) void write_tile(int64_t tile, const float* sums, int64_t sum_stride,
                                            int64_t filter) const {
    const auto [image, y, x] = corner_of(tile);
    const int64_t filters = s_.filters, line = s_.width.output * filters;
    const int64_t rows = smaller(s_.height.output - y, kStep);
    const int64_t columns = smaller(s_.width.output - x, kStep);
    const int64_t corner = (image * s_.height.output + y) * line + x * filters + filter;
    const int64_t width = smaller(filters - filter, kFilters);
    const Epilogue e = advanced(layer_.epilogue, filter, corner);
    float* const to = layer_.y + corner;
    V zeros{};
    for (int64_t f = 0; f < width; f += L) {
      const V bias = e.bias ? load_up_to(e.bias + f, width - f) : V{};
      V results[kStep][kStep], total{};
      transform<Out>([&](int i, int j) { return load(sums + (kSide * i + j) * sum_stride + f); },
                     [&](int i, int j, V v) { total += v, results[i][j] = v + bias; });
      zeros = madd(0, total, zeros);
      for (int64_t i = 0; i < rows; ++i) {
        if (columns == kStep && f + L <= width) {
#pragma GCC unroll 4
          for (int j = 0; j < kStep; ++j) {
            finish_vector(e, results[i][j], to, i * line + j * filters + f, L);
          }
          continue;
        }
#pragma GCC unroll 1
        for (int64_t j = 0; j < columns; ++j) {
          finish_vector(e, results[i][j], to, i * line + j * filters + f, width - f);
        }
      }
    }
    if (any(zeros != 0)) __atomic_store_n(spoiled_ + image, true, __ATOMIC_RELAXED);
    for (int64_t i = 0; is_left_to_activate(e) && i < rows; ++i) {
      activate(e, to + i * line, columns, width, filters);
    }
  }

  const PackedConvolution& layer_;
  const Convolution& s_;
  bool* const spoiled_;
  const int64_t down_, across_, stride_;
};

}  // namespace

void convolve_by_winograd(const PackedConvolution& layer, bool* spoiled) {
  if (layer.points == 16) return Tiles<SmallInput, SmallOutput>(layer, spoiled).run();
  Tiles<Input, Output>(layer, spoiled).run();
}

}  // namespace tc::cpu::TC_ISA
