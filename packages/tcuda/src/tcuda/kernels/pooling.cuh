// Pooling. A thread has one position and `Width` neighbouring channels. It visits the inputs in its
// window or, for a gradient, the windows around its input, so that the order of each sum is fixed.
#pragma once

#include "pooling.h"
#include "reduce.cuh"

namespace tc {

struct Interval {
  int begin, end;
};
using Box = Array<Interval, 3>;
using Point = Array<int, 3>;

struct PoolPlace {
  int64_t plane;
  int64_t channel;  // the first of its pack
  Point at;
};

template <int Rank, int Width>
PoolPlace place_of(const PoolPlan& plan, int64_t index) {
  PoolPlace place{};
  const auto split = [&](auto rest, auto divide) {
    const auto take = [&](const Divisor& size) {
      const auto whole = rest;
      rest = divide(whole, size);
      return whole - rest * decltype(rest)(size.size);
    };
    if (plan.inner > 1) place.channel = int64_t(take(plan.packs)) * Width;
#pragma unroll
    for (int d = 2; d >= 3 - Rank; --d) place.at[d] = take(plan.sizes[d]);
    place.plane = rest;
  };
  if (plan.count <= 0x7fffffff) {
    split(uint32_t(index), [](uint32_t x, const Divisor& by) { return quotient(x, by); });
  } else {
    split(index, [](int64_t x, const Divisor& by) { return x / by.size; });
  }
  return place;
}

// Of `to` equal parts of a length, those that meet part i of `from`.
inline Interval overlapping(int64_t i, int from, int to) {
  return {int(i * to / from), int(((i + 1) * to + from - 1) / from)};
}

// With the padding in it, but not what overhangs the padding.
inline Interval padded_window(const PoolAxis& axis, int output) {
  if (axis.span == 0) return overlapping(output, axis.output, axis.input);
  const int begin = output * int(axis.stride.size) - axis.padding;
  return {begin, math::minimum(begin + axis.span, axis.input + axis.padding)};
}

inline Interval window(const PoolAxis& axis, int output) {
  auto [begin, end] = padded_window(axis, output);
  if (begin < 0) {
    begin = axis.dilation == 1 ? 0 : axis.dilation - 1 - (-begin - 1) % axis.dilation;
  }
  return {begin, math::minimum(end, axis.input)};
}

// The outputs whose windows span an input.
inline Interval windows_around(const PoolAxis& axis, int input) {
  if (axis.span == 0) return overlapping(input, axis.input, axis.output);
  const int padded = input + axis.padding;
  return {padded < axis.span ? 0 : int(quotient(padded - axis.span, axis.stride)) + 1,
          math::minimum(int(quotient(padded, axis.stride)) + 1, axis.output)};
}

template <int Rank, auto Along>
Box box_of(const PoolPlan& plan, const Point& at) {
  Box box{{{0, 1}, {0, 1}, {0, 1}}};
#pragma unroll
  for (int d = 3 - Rank; d < 3; ++d) box[d] = Along(plan.axes[d], at[d]);
  return box;
}

inline int input_position(const PoolPlan& plan, int z, int y, int x) {
  return (z * plan.axes[1].input + y) * plan.axes[2].input + x;
}

// -1 if dilation leaves the window with only padding.
inline int first_position(const PoolPlan& plan, const Box& box) {
  for (int d = 0; d < 3; ++d) {
    if (box[d].begin >= box[d].end) return -1;
  }
  return input_position(plan, box[0].begin, box[1].begin, box[2].begin);
}

template <class V, int Rank>
V mean_divisor(const PoolPlan& plan, const Point& output) {
  if (plan.divisor) return V(plan.divisor);
  V count = 1;
#pragma unroll
  for (int d = 3 - Rank; d < 3; ++d) {
    const auto [begin, end] = plan.counts_padding ? padded_window(plan.axes[d], output[d])
                                                  : window(plan.axes[d], output[d]);
    count *= V(end - begin);
  }
  return count;
}

// Keeps the first of equal values and the last NaN.
template <class V>
struct WindowMaximum {
  V best;
  int where;

  static WindowMaximum start(int first) { return {lowest<V>(), first}; }
  void add(V value, int position) {
    if (value > best || value != value) best = value, where = position;
  }
  static WindowMaximum join(WindowMaximum a, WindowMaximum b) {
    WindowMaximum earlier = a.where < b.where ? a : b;
    const WindowMaximum later = a.where < b.where ? b : a;
    earlier.add(later.best, later.where);
    return earlier;
  }
  V finish(V) const { return best; }
  int64_t index() const { return where; }
};

template <class V>
struct WindowMean {
  V sum;

  static WindowMean start(int) { return {V(0)}; }
  void add(V value, int) { sum = math::add(sum, value); }
  static WindowMean join(WindowMean a, WindowMean b) { return {math::add(a.sum, b.sum)}; }
  V finish(V divisor) const {
    if constexpr (std::is_integral_v<V>) {
      if (divisor == -1) return V(0 - uint64_t(sum));  // the lowest integer would overflow
    }
    return sum / divisor;
  }
  int64_t index() const { return -1; }
};

// `indices` may be null.
template <template <class> class Window, class T, int Rank, int Width>
__global__ void pool(const T* __restrict__ input, T* __restrict__ output,
                     int64_t* __restrict__ indices, const __grid_constant__ PoolPlan plan) {
  using V = Wide<T>;
  for (const int64_t i : each(plan.count)) {
    const PoolPlace place = place_of<Rank, Width>(plan, i);
    const Box box = box_of<Rank, window>(plan, place.at);
    const T* const plane = input + place.plane * plan.inputs * plan.inner + place.channel;
    Window<V> states[Width];
    for (auto& state : states) state = Window<V>::start(first_position(plan, box));
    for (int z = box[0].begin; z < box[0].end; z += Rank < 3 ? 1 : plan.axes[0].dilation) {
      for (int y = box[1].begin; y < box[1].end; y += plan.axes[1].dilation) {
        for (int x = box[2].begin; x < box[2].end; x += plan.axes[2].dilation) {
          const int position = input_position(plan, z, y, x);
          const auto pack = load_pack<Width>(plane + position * plan.inner);
          for (int j = 0; j < Width; ++j) states[j].add(widen(pack[j]), position);
        }
      }
    }
    const V divisor = mean_divisor<V, Rank>(plan, place.at);
    Pack<T, Width> values;
    Pack<int64_t, Width> positions;
    for (int j = 0; j < Width; ++j) {
      values[j] = to<T>(states[j].finish(divisor));
      positions[j] = states[j].index();
    }
    store_pack(output + i * Width, values);
    if (indices) store_pack(indices + i * Width, positions);
  }
}

// A warp for each window, when those are few and large. There is no dilation.
template <template <class> class Window, class T>
__global__ void pool_by_warps(const T* __restrict__ input, T* __restrict__ output,
                              int64_t* __restrict__ indices,
                              const __grid_constant__ PoolPlan plan) {
  using V = Wide<T>;
  for (const int64_t thread : each(plan.count * kWarp)) {
    const int64_t i = thread / kWarp;
    const PoolPlace place = place_of<3, 1>(plan, i);
    const Box box = box_of<3, window>(plan, place.at);
    const T* const plane = input + place.plane * plan.inputs * plan.inner + place.channel;
    const int first = first_position(plan, box);
    const unsigned width = box[2].end - box[2].begin, height = box[1].end - box[1].begin;
    const unsigned count = width * height * (box[0].end - box[0].begin);
    auto state = Window<V>::start(first);
    for (unsigned k = thread % kWarp; k < count; k += kWarp) {
      const unsigned line = k / width;
      const int position = first + input_position(plan, line / height, line % height, k % width);
      state.add(widen(plane[position * plan.inner]), position);
    }
    state = warp_reduce(state, [](auto a, auto b) { return Window<V>::join(a, b); });
    if (thread % kWarp) continue;
    output[i] = to<T>(state.finish(mean_divisor<V, 3>(plan, place.at)));
    if (indices) indices[i] = state.index();
  }
}

// The reducer for one window over a whole plane. Its parameter is the divisor.
template <class In, class Out>
struct PlaneMean : Sum<In, Out> {
  static void finish(Wide<Out> total, int64_t index, const ReduceOutput& output) {
    static_cast<Out*>(output.result)[index] = to<Out>(total / Wide<Out>(output.parameter));
  }
};

// The gradient of maxima, from their `indices`, or else of means.
template <class T, bool OfMaxima, int Rank, int Width>
__global__ void pool_backward(const T* __restrict__ grad, const int64_t* __restrict__ indices,
                              T* __restrict__ result, const __grid_constant__ PoolPlan plan) {
  using V = Wide<T>;
  for (const int64_t i : each(plan.count)) {
    const PoolPlace place = place_of<Rank, Width>(plan, i);
    const Box box = box_of<Rank, windows_around>(plan, place.at);
    const int64_t plane = place.plane * plan.outputs * plan.inner + place.channel;
    const int position = input_position(plan, place.at[0], place.at[1], place.at[2]);
    V sums[Width] = {};
    for (int z = box[0].begin; z < box[0].end; ++z) {
#pragma unroll 1
      for (int y = box[1].begin; y < box[1].end; ++y) {
#pragma unroll 1
        for (int x = box[2].begin; x < box[2].end; ++x) {
          const int output = (z * plan.axes[1].output + y) * plan.axes[2].output + x;
          const int64_t offset = plane + output * plan.inner;
          const auto shares = load_pack<Width>(grad + offset);
          if constexpr (OfMaxima) {
            const auto chosen = load_pack<Width>(indices + offset);
            for (int j = 0; j < Width; ++j) sums[j] += chosen[j] == position ? widen(shares[j]) : 0;
          } else {
            const V divisor = mean_divisor<V, Rank>(plan, {z, y, x});
            for (int j = 0; j < Width; ++j) sums[j] += widen(shares[j]) / divisor;
          }
        }
      }
    }
    Pack<T, Width> values;
    for (int j = 0; j < Width; ++j) values[j] = to<T>(sums[j]);
    store_pack(result + i * Width, values);
  }
}

// The gradient of maxima whose windows are not known, added to zeros.
template <class T>
__global__ void scatter_maxima(const T* grad, const int64_t* indices, Wide<T>* result,
                               const __grid_constant__ PoolPlan plan) {
  for (const int64_t i : each(plan.count)) {
    const int64_t position = indices[i];
    if (position == -1 || !in_range(position, plan.inputs)) continue;
    const PoolPlace place = place_of<3, 1>(plan, i);
    atomic_add(result + (place.plane * plan.inputs + position) * plan.inner + place.channel,
               widen(grad[i]));
  }
}

}  // namespace tc
