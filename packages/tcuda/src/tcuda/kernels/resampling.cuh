// Resizing: one kernel writes the taps of each dimension, as tcore's shapes/resampling.cpp defines
// them, and another forms the weighted sums.
#pragma once

#include "math.cuh"

namespace tc {

enum class Filter : int64_t {
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  SmoothLinear,
  SmoothCubic,
  SmoothLanczos
};

// `count` neighbours, from `first` on.
struct TapRun {
  int64_t first, count;
};

// Output i takes the inputs of takes[i], with the weights from weights[i * widest] on.
template <class W>
struct ResampledAxis {
  int64_t input, output, widest;
  int64_t source_step;
  Filter filter;
  int64_t align_corners;
  double scale;  // outputs per input, or 0 for the ratio of the sizes
  TapRun* takes;
  TapRun* gives;  // for a gradient: the outputs that take each input
  W* weights;
};

// The integer below `x`, within [low, high].
inline int64_t floor_within(double x, int64_t low, int64_t high) {
  return x >= high ? high : x > low ? int64_t(math::floor(x)) : low;
}

// Keys' cubic convolution kernel (1981), at the distance x.
template <class W>
W keys_cubic(W x, W a) {
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

template <class W>
class TapRows {
 public:
  explicit TapRows(const ResampledAxis<W>& axis) : axis_(axis), last_(axis.input - 1) {
    if (axis.align_corners) {
      step_ = axis.output > 1 ? W(last_) / W(axis.output - 1) : 0;
    } else {
      step_ = axis.scale > 0 ? W(1 / axis.scale) : W(axis.input) / W(axis.output);
    }
  }

  // Out of line, so that every caller gets the same rounding.
  __noinline__ TapRun run(int64_t i) const {
    if (axis_.filter <= Filter::NearestExact) {
      // Rounding to single precision puts a position that is all but whole on its integer.
      const double at = axis_.filter == Filter::Nearest ? i : i + 0.5;
      return {floor_within(float(at * step_), 0, last_), 1};
    }
    if (axis_.filter <= Filter::Cubic) {
      const int64_t left = left_of(position(i)), first = clamped(left - is_cubic());
      return {first, clamped(left + 1 + is_cubic()) - first + 1};
    }
    const W support = W(int(axis_.filter) - int(Filter::Cubic)) * (step_ > 1 ? step_ : 1);
    const int64_t first = floor_within(centre(i) - support + 0.5, 0, axis_.input);
    const int64_t end = floor_within(centre(i) + support + 0.5, first, axis_.input);
    return {first, math::minimum(end - first, axis_.widest)};
  }

  // Zeros follow those of the run.
  void weigh(int64_t i, TapRun run, W* weights) const {
    for (int64_t k = 0; k < axis_.widest; ++k) weights[k] = 0;
    if (axis_.filter <= Filter::NearestExact) {
      weights[0] = 1;
    } else if (axis_.filter <= Filter::Cubic) {
      const W at = position(i);
      const int64_t left = left_of(at);
      const W offset = at - W(left), t = offset > 1 ? 1 : offset > 0 ? offset : 0;
      for (int64_t j = left - is_cubic(); j <= left + 1 + is_cubic(); ++j) {
        const W distance = j <= left ? t + W(left - j) : W(j - left) - t;
        const W weight = is_cubic() ? keys_cubic<W>(distance, -0.75) : j == left ? 1 - t : t;
        weights[clamped(j) - run.first] += weight;  // The edges repeat.
      }
    } else {
      const W squeeze = step_ > 1 ? 1 / step_ : 1;
      W total = 0;
      for (int64_t k = 0; k < run.count; ++k) {
        total += weights[k] = smooth(math::abs(W((W(run.first + k) - centre(i) + 0.5) * squeeze)));
      }
      for (int64_t k = 0; k < run.count && total != 0; ++k) weights[k] /= total;
    }
  }

  // Both ends of the runs only move forward, so the outputs that take an input are neighbours.
  TapRun takers(int64_t input) const {
    const int64_t first = leading([=](TapRun run) { return run.first + run.count <= input; });
    return {first, leading([=](TapRun run) { return run.first <= input; }) - first};
  }

 private:
  bool is_cubic() const { return axis_.filter == Filter::Cubic; }
  int64_t clamped(int64_t j) const { return j < 0 ? 0 : j > last_ ? last_ : j; }
  int64_t left_of(W at) const { return floor_within(at, is_cubic() ? -1 : 0, last_); }
  W centre(int64_t i) const { return W(step_ * (i + 0.5)); }
  __noinline__ W position(int64_t i) const {
    return W(axis_.align_corners ? double(step_) * i : step_ * (i + 0.5) - 0.5);
  }

  W smooth(W x) const {
    if (axis_.filter == Filter::SmoothLinear) return x < 1 ? 1 - x : 0;
    if (axis_.filter == Filter::SmoothCubic) return keys_cubic<W>(x, -0.5);
    const auto sinc = [](double angle) { return angle == 0 ? 1 : math::sin(angle) / angle; };
    constexpr double kPi = 3.141592653589793;
    return x < 3 ? W(sinc(x * kPi) * sinc(x / 3.0 * kPi)) : 0;
  }

  // How many outputs come before the first whose run fails the test.
  template <class Test>
  int64_t leading(Test test) const {
    int64_t low = 0;
    for (int64_t high = axis_.output; low < high;) {
      const int64_t middle = (low + high) / 2;
      test(run(middle)) ? low = middle + 1 : high = middle;
    }
    return low;
  }

  ResampledAxis<W> axis_;
  int64_t last_;
  W step_;  // the inputs between two outputs
};

// Blocks along y take the axes.
template <class W>
__global__ void resampling_taps(const __grid_constant__ Array<ResampledAxis<W>, 3> axes) {
  const ResampledAxis<W>& axis = axes[blockIdx.y];
  const TapRows<W> rows(axis);
  for (const int64_t i : each(axis.output)) {
    const TapRun run = rows.run(i);
    axis.takes[i] = run;
    rows.weigh(i, run, axis.weights + i * axis.widest);
  }
  for (const int64_t j : each(axis.gives ? axis.input : 0)) axis.gives[j] = rows.takers(j);
}

// Calls visit(offset in the source, weight) for the taps of the axes from `Axis` on.
template <int Axis, int Rank, bool Transposed, class W, class Visit>
void each_tap(const Array<ResampledAxis<W>, 3>& axes, const int64_t* at, int64_t offset, W weight,
              Visit visit) {
  if constexpr (Axis == Rank) {
    visit(offset, weight);
  } else {
    const ResampledAxis<W>& axis = axes[Axis];
    const int64_t i = at[Axis];
    const TapRun run = (Transposed ? axis.gives : axis.takes)[i];
#pragma unroll 1
    for (int64_t j = run.first; j < run.first + run.count; ++j) {
      const W factor = Transposed ? axis.weights[j * axis.widest + i - axis.takes[j].first]
                                  : axis.weights[i * axis.widest + j - run.first];
      each_tap<Axis + 1, Rank, Transposed>(axes, at, offset + j * axis.source_step, weight * factor,
                                           visit);
    }
  }
}

template <class T>
using TapWeight = std::conditional_t<std::is_same_v<T, double>, double, float>;

// A thread takes this many channels, which share its taps.
constexpr int kResampledChannels = 4;

// `layout` gives offsets in the source and the result, a channel, and a position along each axis.
template <class In, class Out, int Rank, bool Transposed>
__global__ void resample(const In* __restrict__ source, Out* __restrict__ result,
                         const __grid_constant__ Layout<3 + Rank> layout,
                         const __grid_constant__ Array<ResampledAxis<TapWeight<In>>, 3> axes,
                         int64_t channels, int64_t source_step, int64_t result_step) {
  using W = TapWeight<In>;
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    const int present = math::minimum<int64_t>(channels - at[2], kResampledChannels);
    W sums[kResampledChannels];
    for (W& sum : sums) sum = Transposed ? 0.0f : -0.0f;  // which keeps a negative zero
    each_tap<0, Rank, Transposed>(axes, &at[3], at[0], W(1), [&](int64_t offset, W weight) {
#pragma unroll
      for (int c = 0; c < kResampledChannels; ++c) {
        if (c < present) sums[c] += weight * to<W>(source[offset + c * source_step]);
      }
    });
#pragma unroll
    for (int c = 0; c < kResampledChannels; ++c) {
      if (c < present) result[at[1] + c * result_step] = to<Out>(sums[c]);
    }
  }
}

// One axis in fixed point, with as many fraction bits as let the `largest` weight fit in 16, but at
// most 22. `layout` gives offsets in the source and the result, and a position along the axis.
__global__ void resample_bytes(const uint8_t* source, uint8_t* result,
                               const __grid_constant__ Layout<3> layout,
                               const __grid_constant__ Array<ResampledAxis<double>, 3> axes,
                               const double* largest) {
  int shift = 0;
  while (shift < 22 && 0.5 + *largest * (2 << shift) < 1 << 15) ++shift;
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    int sum = 1 << shift >> 1;
    each_tap<0, 1, false>(axes, &at[2], at[0], double(1 << shift), [&](int64_t offset, double w) {
      sum += int(w + (w < 0 ? -0.5 : 0.5)) * source[offset];
    });
    result[at[1]] = math::minimum(math::maximum(sum >> shift, 0), 255);
  }
}

}  // namespace tc
