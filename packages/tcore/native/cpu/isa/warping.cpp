// A vector holds neighbouring points of the grid. The taps of a block of points are worked out once
// and serve every channel. Only the moves to and from the image are done an element at a time.
#include "cpu/warping.h"

#include "cpu/parallel.h"
#include "cpu/simd/pointwise.h"
#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {
namespace {

using vectorised::floor;
using vectorised::round;

constexpr int64_t kTaskElements = 32 << 10;
constexpr int kBlock = 128, kMostTaps = 16;

template <class T>
using Position = Lane<Mask<Vec<T>>>;

// Brings a position in pixels into the image, and applies the chain rule to `slope`.
template <class T>
TC_INLINE Vec<T> bring_inside(const WarpPlan& plan, T size, Vec<T> x, Vec<T>& slope) {
  if (plan.padding == WarpPlan::Zeros) return x;
  const T low = plan.align_corners ? 0 : -0.5, period = 2 * (plan.align_corners ? size - 1 : size);
  if (plan.padding == WarpPlan::Reflection && period > 0) {
    const Vec<T> distance = abs(x - low), phase = distance - floor(distance / period) * period;
    const auto returning = phase > period - phase;
    slope = (x < low) ^ returning ? -slope : slope;
    x = (returning ? period - phase : phase) + low;
  }
  slope = (x > 0) & (x < size - 1) ? slope : Vec<T>{};
  return min(max(x, Vec<T>{}), broadcast(size - 1));
}

// The one, two or four pixels that a vector of points takes along one dimension.
template <class T>
struct AxisTaps {
  int count;
  Vec<T> weight[4], slope[4];  // the slope is the weight's derivative in the grid's coordinate
  Mask<Vec<T>> index[4], inside[4];

  [[gnu::noinline]] void locate(const WarpPlan& plan, int64_t pixels, const T* coordinates) {
    using V = Vec<T>;
    const T size = static_cast<T>(pixels), half = (plan.align_corners ? size - 1 : size) / 2;
    V rate = broadcast(half), x = (load(coordinates) + 1) * half - T(plan.align_corners ? 0 : 0.5);
    if (plan.mode != WarpPlan::Cubic) x = bring_inside(plan, size, x, rate);
    V left = floor(x);
    const V t = x - left;
    if (plan.mode == WarpPlan::Nearest) {
      count = 1, left = round(x);
      weight[0] = broadcast(T{1}), slope[0] = V{};
    } else if (plan.mode == WarpPlan::Linear) {
      count = 2;
      weight[0] = 1 - t, slope[0] = -rate;
      weight[1] = t, slope[1] = rate;
    } else {
      constexpr T a = -0.75;  // Keys' cubic convolution kernel
      count = 4, left -= 1;
      for (int side = 0; side < 2; ++side) {
        const V near = side ? 1 - t : t, far = near + 1, outward = side ? -rate : rate;
        weight[1 + side] = ((a + 2) * near - (a + 3)) * near * near + 1;
        slope[1 + side] = (3 * (a + 2) * near - 2 * (a + 3)) * near * outward;
        weight[3 * side] = ((a * far - 5 * a) * far + 8 * a) * far - 4 * a;
        slope[3 * side] = ((3 * a * far - 10 * a) * far + 8 * a) * outward;
      }
    }
    for (int k = 0; k < count; ++k) {
      V at = left + static_cast<T>(k);
      if (plan.mode == WarpPlan::Cubic) at = bring_inside(plan, size, at, rate);
      inside[k] = (at > -1) & (at < size);
      // The second bound is in integers, since a float may not hold the size exactly.
      index[k] = min(convert<Position<T>>(min(max(at, V{}), broadcast(size))),
                     broadcast(static_cast<Position<T>>(pixels - 1)));
    }
  }
};

// The taps of up to kBlock points. A tap outside the image has the position of a pixel inside it.
template <class T>
struct Block {
  int count, taps;
  alignas(64) Position<T> position[kMostTaps][kBlock], inside[kMostTaps][kBlock];
  alignas(64) T weight[kMostTaps][kBlock], values[kMostTaps][kBlock] = {};

  // `slopes` may be null, or else gets the derivatives of the weights in each coordinate.
  [[gnu::noinline]] void locate(const WarpPlan& plan, const T* grid, int64_t remaining,
                                T (*slopes)[kMostTaps][kBlock] = nullptr) {
    count = remaining < kBlock ? static_cast<int>(remaining) : kBlock;
    const int rank = plan.rank == 2 ? 2 : 3;
    alignas(64) T coordinates[3][kBlock] = {};
    for (int d = 0; d < rank; ++d) {
      for (int i = 0; i < count; ++i) coordinates[d][i] = grid[i * rank + d];
    }
    for (int i = 0; i < count; i += kLanes<T>) {
      AxisTaps<T> axes[3];
      for (int d = 0; d < rank; ++d) axes[d].locate(plan, plan.sizes[d], coordinates[d] + i);
      const int bits = axes[0].count / 2;
      taps = 1 << bits * rank;
      for (int tap = 0; tap < taps; ++tap) {
        const auto pick = [&](int d) { return tap >> bits * d & (axes[0].count - 1); };
        Mask<Vec<T>> at{}, within = ~at;
        Vec<T> product = broadcast(T{1});
        for (int d = rank - 1; d >= 0; --d) {
          at = at * static_cast<Position<T>>(plan.sizes[d]) + axes[d].index[pick(d)];
          within &= axes[d].inside[pick(d)];
          product *= axes[d].weight[pick(d)];
        }
        store(position[tap] + i, at), store(inside[tap] + i, within);
        store(weight[tap] + i, product);
        for (int d = 0; slopes && d < rank; ++d) {
          product = axes[d].slope[pick(d)];
          for (int e = 0; e < rank; ++e) product *= e == d ? Vec<T>{} + 1 : axes[e].weight[pick(e)];
          store(slopes[d][tap] + i, product);
        }
      }
    }
  }

  [[gnu::noinline]] void gather(const T* image) {
    for (int tap = 0, n = count; tap < taps; ++tap) {
#pragma GCC unroll 4
      for (int i = 0; i < n; ++i) values[tap][i] = image[position[tap][i]];
    }
  }

  // Point by point, since the same tap of neighbouring points often falls on one pixel.
  template <int Taps>
  TC_INLINE void scatter(T* image) const {
    for (int first = 0; first < taps; first += Taps) {
      for (int i = 0, n = count; i < n; ++i) {
#pragma GCC unroll 4
        for (int k = 0; k < Taps; ++k) image[position[first + k][i]] += values[first + k][i];
      }
    }
  }

  TC_INLINE Vec<T> if_inside(int tap, int64_t i, Vec<T> v) const {
    return load(inside[tap] + i) != 0 ? v : Vec<T>{};
  }
  TC_INLINE Vec<T> gathered(int tap, int64_t i) const {
    return if_inside(tap, i, load(values[tap] + i));
  }
};

// Calls visit(block, image of the batch, first point) for every block, in parallel.
template <class T, class Visit>
TC_INLINE void each_block(const WarpPlan& plan, Visit visit) {
  const int64_t blocks = (plan.points + kBlock - 1) / kBlock;
  const int64_t grain = kTaskElements / (kBlock * (plan.channels + 4)) + 1;
  parallel_for(plan.batch * blocks, grain, [&](int64_t begin, int64_t end) {
    Block<T> block;
    for (int64_t i = begin; i < end; ++i) visit(block, i / blocks, i % blocks * kBlock);
  });
}

}  // namespace

template <class T>
void warp(const WarpPlan& plan, const T* grid, const T* input, T* output) {
  each_block<T>(plan, [&](Block<T>& block, int64_t n, int64_t first) {
    block.locate(plan, grid + (n * plan.points + first) * plan.rank, plan.points - first);
    for (int64_t plane = n * plan.channels; plane < (n + 1) * plan.channels; ++plane) {
      block.gather(input + plane * plan.positions);
      sweep<T>(block.count, [&](auto at) {
        Vec<T> sum = -Vec<T>{};
        for (int tap = 0; tap < block.taps; ++tap) {
          sum += load(block.weight[tap] + at.offset) * block.gathered(tap, at.offset);
        }
        at.store(output + plane * plan.points + first, sum);
      });
    }
  });
}

// One thread has all the points of a plane, so the order of each sum is fixed.
template <class T>
void warp_input_backward(const WarpPlan& plan, const T* grid, const T* grad, T* grad_input) {
  constexpr int64_t kShared = 16;  // channels that share the work of locating
  const int64_t groups = (plan.channels + kShared - 1) / kShared;
  const int64_t grain = kTaskElements / (kShared * plan.points + plan.positions);
  parallel_for(plan.batch * groups, grain, [&](int64_t begin, int64_t end) {
    Block<T> block;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t n = task / groups, c = task % groups * kShared, start = n * plan.channels + c;
      const int64_t planes = plan.channels - c < kShared ? plan.channels - c : kShared;
      __builtin_memset(grad_input + start * plan.positions, 0, planes * plan.positions * sizeof(T));
      for (int64_t first = 0; first < plan.points; first += kBlock) {
        block.locate(plan, grid + (n * plan.points + first) * plan.rank, plan.points - first);
        for (int64_t plane = start; plane < start + planes; ++plane) {
          sweep<T>(block.count, [&](auto at) {
            const Vec<T> g = at.load(grad + plane * plan.points + first);
            for (int tap = 0; tap < block.taps; ++tap) {
              const Vec<T> share = g * load(block.weight[tap] + at.offset);
              store(block.values[tap] + at.offset, block.if_inside(tap, at.offset, share));
            }
          });
          T* const image = grad_input + plane * plan.positions;
          block.taps == 1 ? block.template scatter<1>(image) : block.template scatter<4>(image);
        }
      }
    }
  });
}

template <class T>
void warp_grid_backward(const WarpPlan& plan, const T* grid, const T* input, const T* grad,
                        T* grad_grid) {
  each_block<T>(plan, [&](Block<T>& block, int64_t n, int64_t first) {
    const int64_t start = (n * plan.points + first) * plan.rank;
    alignas(64) T slopes[3][kMostTaps][kBlock], sums[3][kBlock] = {};
    block.locate(plan, grid + start, plan.points - first, slopes);
    const int64_t channels = plan.mode == WarpPlan::Nearest ? 0 : plan.channels;
    for (int64_t c = 0, plane = n * plan.channels; c < channels; ++c, ++plane) {
      block.gather(input + plane * plan.positions);
      sweep<T>(block.count, [&](auto at) {
        const Vec<T> g = at.load(grad + plane * plan.points + first);
        for (int d = 0; d < plan.rank; ++d) {
          Vec<T> slope{};
          for (int tap = 0; tap < block.taps; ++tap) {
            slope += load(slopes[d][tap] + at.offset) * block.gathered(tap, at.offset);
          }
          store(sums[d] + at.offset, load(sums[d] + at.offset) + slope * g);
        }
      });
    }
    for (int d = 0; d < plan.rank; ++d) {
      for (int i = 0; i < block.count; ++i) grad_grid[start + i * plan.rank + d] = sums[d][i];
    }
  });
}

#define TC_INSTANTIATE(T)                                                     \
  template void warp(const WarpPlan&, const T*, const T*, T*);                \
  template void warp_input_backward(const WarpPlan&, const T*, const T*, T*); \
  template void warp_grid_backward(const WarpPlan&, const T*, const T*, const T*, T*);
TC_INSTANTIATE(float)
TC_INSTANTIATE(double)

}  // namespace tc::cpu::TC_ISA
