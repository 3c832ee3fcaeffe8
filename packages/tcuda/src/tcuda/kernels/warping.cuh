// Sampling contiguous images or volumes at the points of a grid. A thread works out the taps of one
// point, `Taps` along each dimension: 1 is nearest, 2 linear and 4 cubic.
#pragma once

#include "threads.cuh"

namespace tc {

// The images are (batch, channels, positions), the grid is (batch, points, rank), and the samples
// are (batch, channels, points).
struct WarpPlan {
  enum Padding : int64_t { kZeros, kBorder, kReflection } padding;
  int64_t align_corners;
  int64_t batch, channels, positions, points;
  int64_t shared;    // the channels that one thread takes
  int64_t sizes[3];  // in the order of a point's coordinates: width first
};

// Brings a position in pixels into the image, and applies the chain rule to `slope`.
template <class V>
V bring_inside(const WarpPlan& plan, V size, V x, V& slope) {
  if (plan.padding == WarpPlan::kZeros) return x;
  const V low = plan.align_corners ? 0 : -0.5, period = 2 * (plan.align_corners ? size - 1 : size);
  if (plan.padding == WarpPlan::kReflection && period > 0) {
    const V distance = math::abs(x - low);
    const V phase = distance - math::floor(distance / period) * period;
    const bool returning = phase > period - phase;
    if ((x < low) != returning) slope = -slope;
    x = (returning ? period - phase : phase) + low;
  }
  if (x > 0 && x < size - 1) return x;
  slope = 0;
  return x > 0 ? size - 1 : 0;
}

template <class V, int Taps>
struct AxisTaps {
  V weight[Taps], slope[Taps];  // the slope is the weight's derivative in the grid's coordinate
  int64_t offset[Taps];         // -1 outside the image

  void locate(const WarpPlan& plan, int64_t pixels, int64_t step, V coordinate) {
    const V size = V(pixels), half = (plan.align_corners ? size - 1 : size) / 2;
    V rate = half, x = (coordinate + 1) * half - V(plan.align_corners ? 0 : 0.5);
    if (Taps != 4) x = bring_inside(plan, size, x, rate);
    V left = math::floor(x);
    const V t = x - left;
    if constexpr (Taps == 1) {
      left = math::round(x);
      weight[0] = 1, slope[0] = 0;
    } else if constexpr (Taps == 2) {
      weight[0] = 1 - t, slope[0] = -rate;
      weight[1] = t, slope[1] = rate;
    } else {
      constexpr V a = -0.75;  // Keys' cubic convolution kernel
      left -= 1;
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        const V near = side ? 1 - t : t, far = near + 1, outward = side ? -rate : rate;
        weight[1 + side] = ((a + 2) * near - (a + 3)) * near * near + 1;
        slope[1 + side] = (3 * (a + 2) * near - 2 * (a + 3)) * near * outward;
        weight[3 * side] = ((a * far - 5 * a) * far + 8 * a) * far - 4 * a;
        slope[3 * side] = ((3 * a * far - 10 * a) * far + 8 * a) * outward;
      }
    }
#pragma unroll
    for (int k = 0; k < Taps; ++k) {
      V at = left + V(k);
      if (Taps == 4) at = bring_inside(plan, size, at, rate);
      // The second bound is in integers, since a float may not hold the size exactly.
      offset[k] = at > -1 && at < size ? math::minimum(int64_t(at), pixels - 1) * step : -1;
    }
  }
};

template <class T, int Rank, int Taps>
class PointTaps {
 public:
  using V = Wide<T>;
  static constexpr int kCount = Rank == 2 ? Taps * Taps : Taps * Taps * Taps;

  PointTaps(const WarpPlan& plan, const T* grid, int64_t thread) {
    const int64_t groups = (plan.channels + plan.shared - 1) / plan.shared;
    const int64_t group = thread / plan.points, image = group / groups;
    point = thread - group * plan.points;
    coordinates = (image * plan.points + point) * Rank;
    first_plane = image * plan.channels + (group - image * groups) * plan.shared;
    end_plane = math::minimum(first_plane + plan.shared, (image + 1) * plan.channels);
    int64_t step = 1;
#pragma unroll
    for (int d = 0; d < Rank; step *= plan.sizes[d++]) {
      axes_[d].locate(plan, plan.sizes[d], step, widen(grid[coordinates + d]));
    }
  }

  // In a plane, or -1 outside it.
  int64_t position(int tap) const {
    int64_t sum = 0, signs = 0;
#pragma unroll
    for (int d = 0; d < Rank; ++d, tap /= Taps) {
      sum += axes_[d].offset[tap % Taps], signs |= axes_[d].offset[tap % Taps];
    }
    return signs < 0 ? -1 : sum;
  }
  V read(const T* plane, int tap) const {
    return position(tap) < 0 ? 0 : widen(plane[position(tap)]);
  }
  // Or its derivative in one coordinate.
  V weight(int tap, int derived = -1) const {
    V product = 1;
#pragma unroll
    for (int d = 0; d < Rank; ++d, tap /= Taps) {
      product *= d == derived ? axes_[d].slope[tap % Taps] : axes_[d].weight[tap % Taps];
    }
    return product;
  }

  int64_t point, coordinates, first_plane, end_plane;

 private:
  AxisTaps<V, Taps> axes_[Rank];
};

template <class T, int Rank, int Taps>
__global__ void warp(const T* __restrict__ input, const T* __restrict__ grid,
                     T* __restrict__ output, int64_t count, const __grid_constant__ WarpPlan plan) {
  for (const int64_t i : each(count)) {
    const PointTaps<T, Rank, Taps> taps(plan, grid, i);
    for (int64_t plane = taps.first_plane; plane < taps.end_plane; ++plane) {
      Wide<T> sum = -0.0f;
#pragma unroll
      for (int tap = 0; tap < taps.kCount; ++tap) {
        sum += taps.weight(tap) * taps.read(input + plane * plan.positions, tap);
      }
      output[plane * plan.points + taps.point] = to<T>(sum);
    }
  }
}

// Either result may be null. `for_input` starts as zeros; `for_grid` needs all channels `shared`.
template <class T, int Rank, int Taps>
__global__ void warp_backward(const T* __restrict__ grad, const T* __restrict__ input,
                              const T* __restrict__ grid, Wide<T>* for_input, T* for_grid,
                              int64_t count, const __grid_constant__ WarpPlan plan) {
  using V = Wide<T>;
  for (const int64_t i : each(count)) {
    const PointTaps<T, Rank, Taps> taps(plan, grid, i);
    V sums[Rank] = {};
    for (int64_t plane = taps.first_plane; plane < taps.end_plane; ++plane) {
      const V g = widen(grad[plane * plan.points + taps.point]);
      V slopes[Rank] = {};
#pragma unroll
      for (int tap = 0; tap < taps.kCount; ++tap) {
        if (for_input && taps.position(tap) >= 0) {
          atomic_add(for_input + plane * plan.positions + taps.position(tap), g * taps.weight(tap));
        }
        if (!for_grid || Taps == 1) continue;
        const V value = taps.read(input + plane * plan.positions, tap);
#pragma unroll
        for (int d = 0; d < Rank; ++d) slopes[d] += taps.weight(tap, d) * value;
      }
      for (int d = 0; Taps > 1 && d < Rank; ++d) sums[d] += slopes[d] * g;
    }
    if (!for_grid) continue;
    for (int d = 0; d < Rank; ++d) for_grid[taps.coordinates + d] = to<T>(sums[d]);
  }
}

}  // namespace tc
