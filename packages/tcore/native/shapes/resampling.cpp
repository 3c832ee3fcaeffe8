#include "shapes/resampling.h"

#include "generated/resampling.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

bool is_nearest(Filter filter) { return filter <= Filter::NearestExact; }
bool is_smooth(Filter filter) { return filter >= Filter::SmoothLinear; }

// The integer below `x`, within [low, high].
int64_t floor_within(double x, int64_t low, int64_t high) {
  return x >= high ? high : x > low ? static_cast<int64_t>(__builtin_floor(x)) : low;
}

// Keys' cubic convolution kernel (1981), at the distance x.
template <class T>
T cubic(T x, T a) {
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

double sinc(double x) {
  x *= 3.14159265358979323846;
  return x == 0 ? 1 : __builtin_sin(x) / x;
}

template <class T>
T smooth_weight(Filter filter, T x) {
  x = x < 0 ? -x : x;
  if (filter == Filter::SmoothLinear) return x < 1 ? 1 - x : 0;
  if (filter == Filter::SmoothCubic) return cubic<T>(x, -0.5);
  return x < 3 ? static_cast<T>(sinc(x) * sinc(x / 3.0)) : 0;
}

// Works out one row of the matrix at a time.
template <class T>
class Rows {
 public:
  explicit Rows(const ResampledAxis& axis) : axis_(axis), last_(axis.input - 1) {
    if (axis.align_corners) {
      step_ = axis.output > 1 ? static_cast<T>(last_) / static_cast<T>(axis.output - 1) : 0;
    } else {
      step_ = axis.scale > 0 ? static_cast<T>(1 / axis.scale)
                             : static_cast<T>(axis.input) / static_cast<T>(axis.output);
    }
    const int radius = axis.filter == Filter::SmoothLinear  ? 1
                       : axis.filter == Filter::SmoothCubic ? 2
                                                            : 3;
    support_ = radius * (step_ > 1 ? step_ : 1);
  }

  int64_t widest() const {
    if (is_smooth(axis_.filter)) return floor_within(2.0 * support_ + 3, 1, axis_.input);
    return is_nearest(axis_.filter) ? 1 : axis_.filter == Filter::Linear ? 2 : 4;
  }

  // Writes the weights of output i and its first input, and returns the number of weights.
  int64_t fill(int64_t i, int64_t& first, T* weights) const {
    if (is_smooth(axis_.filter)) return fill_smooth(i, first, weights);
    if (!is_nearest(axis_.filter)) return fill_interpolating(i, first, weights);
    // Rounding to single precision puts a position that is all but whole on its integer.
    const double at = axis_.filter == Filter::Nearest ? i : i + 0.5;
    first = floor_within(static_cast<float>(at * step_), 0, last_);
    weights[0] = 1;
    return 1;
  }

 private:
  int64_t fill_interpolating(int64_t i, int64_t& first, T* weights) const {
    const T at = static_cast<T>(axis_.align_corners ? double{step_} * i : step_ * (i + 0.5) - 0.5);
    const bool is_cubic = axis_.filter == Filter::Cubic;
    const int64_t left = floor_within(at, is_cubic ? -1 : 0, last_);
    const T offset = at - static_cast<T>(left), t = offset > 1 ? 1 : offset > 0 ? offset : 0;
    const int64_t from = left - is_cubic, to = left + 1 + is_cubic;
    first = from < 0 ? 0 : from;
    const int64_t count = (to < last_ ? to : last_) - first + 1;
    for (int64_t k = 0; k < count; ++k) weights[k] = 0;
    for (int64_t j = from; j <= to; ++j) {
      const T distance = j <= left ? t + static_cast<T>(left - j) : static_cast<T>(j - left) - t;
      const T weight = is_cubic ? cubic<T>(distance, -0.75) : j == left ? 1 - t : t;
      weights[(j < 0 ? 0 : j > last_ ? last_ : j) - first] += weight;  // The edges repeat.
    }
    return count;
  }

  int64_t fill_smooth(int64_t i, int64_t& first, T* weights) const {
    const T centre = static_cast<T>(step_ * (i + 0.5)), squeeze = step_ > 1 ? 1 / step_ : 1;
    first = floor_within(centre - support_ + 0.5, 0, axis_.input);
    const int64_t end = floor_within(centre + support_ + 0.5, first, axis_.input);
    const int64_t count = end - first < widest() ? end - first : widest();
    T total = 0;
    for (int64_t k = 0; k < count; ++k) {
      const T distance = static_cast<T>((static_cast<T>(first + k) - centre + 0.5) * squeeze);
      total += weights[k] = smooth_weight(axis_.filter, distance);
    }
    for (int64_t k = 0; k < count && total != 0; ++k) weights[k] /= total;
    return count;
  }

  ResampledAxis axis_;
  int64_t last_;
  T step_, support_;  // in inputs: between two outputs, and from a centre to its filter's end
};

Taps new_taps(int64_t rows, int64_t weights, Dtype dtype) {
  const Taps taps{empty({rows}, Dtype::Int64), empty({rows + 1}, Dtype::Int64),
                  empty({weights}, dtype)};
  taps.bounds.data<int64_t>()[0] = 0;
  return taps;
}

template <class T>
Taps floating_taps(const ResampledAxis& axis) {
  const Rows<T> rows(axis);
  const Taps taps =
      new_taps(axis.output, count_elements({axis.output, rows.widest()}), kDtypeOf<T>);
  int64_t *const first = taps.first.data<int64_t>(), *const bounds = taps.bounds.data<int64_t>();
  T* const weights = taps.weights.data<T>();
  for (int64_t i = 0; i < axis.output; ++i) {
    bounds[i + 1] = bounds[i] + rows.fill(i, first[i], weights + bounds[i]);
  }
  return taps;
}

// As many fraction bits as let the largest weight fit in 16, but at most 22, so that sums fit
// in 32.
template <class T>
Taps fixed_point(Taps taps) {
  const int64_t count = taps.bounds.data<int64_t>()[taps.first.numel()];
  const T* const exact = taps.weights.data<T>();
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = exact[i] > largest ? exact[i] : largest;
  while (taps.shift < 22 && 0.5 + largest * (2 << taps.shift) < 1 << 15) ++taps.shift;
  const Tensor rounded = empty({count}, Dtype::Int32);
  for (int64_t i = 0; i < count; ++i) {
    rounded.data<int32_t>()[i] =
        static_cast<int32_t>(double{exact[i]} * (1 << taps.shift) + (exact[i] < 0 ? -0.5 : 0.5));
  }
  taps.weights = rounded;
  return taps;
}

void check_sizes(IntSpan from, IntSpan to, Span<double> scales) {
  TC_CHECK(from.size() > 2 && from.size() == to.size() && from.first(2) == to.first(2),
           "cannot resize ", from, " to ", to,
           ": they need the same batch and channels, and equally many dimensions after those");
  TC_CHECK(scales.empty() || scales.size() == to.size() - 2, "got ", scales.size(), " scales for ",
           to.size() - 2, " dimensions");
  for (int64_t dim = 1; dim < from.size(); ++dim) {
    TC_CHECK(from[dim] > 0 && to[dim] > 0, "cannot resize ", from, " to ", to,
             ": every size but the batch must be positive");
  }
  for (const double scale : scales) {
    TC_CHECK(scale <= 0 || (scale > 1e-18 && scale < 1e18), "the scale ", scale,
             " must be between 1e-18 and 1e18");
  }
}

}  // namespace

Filter filter_named(std::string_view name) {
  constexpr std::string_view kNames[] = {"nearest",   "nearest-exact", "linear",    "cubic",
                                         "linear-aa", "cubic-aa",      "lanczos-aa"};
  for (int i = 0; i < 7; ++i) {
    if (name == kNames[i]) return static_cast<Filter>(i);
  }
  TC_FAIL(NOT_IMPLEMENTED, "the filter '", name, "' is none of nearest, nearest-exact, linear, ",
          "cubic, linear-aa, cubic-aa and lanczos-aa");
}

bool is_identity(const ResampledAxis& axis, Dtype dtype) {
  if (axis.input != axis.output) return false;
  const bool stretches = !axis.align_corners && axis.scale > 0 && axis.scale != 1;
  return !stretches || axis.filter != Filter::Cubic || dtype == Dtype::UInt8;
}

Taps taps_of(const ResampledAxis& axis, Dtype dtype) {
  if (dtype == Dtype::Float32) return floating_taps<float>(axis);
  if (dtype == Dtype::Float64) return floating_taps<double>(axis);
  if (is_nearest(axis.filter)) return fixed_point<float>(floating_taps<float>(axis));
  return fixed_point<double>(floating_taps<double>(axis));
}

Taps transposed(const Taps& taps, int64_t inputs) {
  const int64_t outputs = taps.first.numel();
  const int64_t *const first = taps.first.data<int64_t>(), *const at = taps.bounds.data<int64_t>();
  const Taps result = new_taps(inputs, at[outputs], taps.weights.dtype());
  int64_t *const starts = result.first.data<int64_t>(), *const to = result.bounds.data<int64_t>();
  const auto reaches = [&](int64_t i, int64_t j) { return j < first[i] + at[i + 1] - at[i]; };
  with_type<kFullFloats>(taps.weights.dtype(), [&]<class T>() {
    const T* const weights = taps.weights.data<T>();
    T* const written = result.weights.data<T>();
    // Both ends of the rows only move forward, so the rows that take an input are neighbours.
    for (int64_t j = 0, begin = 0, count = 0; j < inputs; to[++j] = count) {
      while (begin < outputs && !reaches(begin, j)) ++begin;
      starts[j] = begin;
      for (int64_t i = begin; i < outputs && first[i] <= j && reaches(i, j); ++i) {
        written[count++] = weights[at[i] + j - first[i]];
      }
    }
  });
  return result;
}

Tensor resample(const Tensor& input, IntSpan shape, std::string_view name, bool,
                Span<double> scales) {
  check_sizes(input.shape(), shape, scales);
  const bool takes_bytes = is_nearest(filter_named(name)) || input.rank() == 4;
  check_dtype(input.dtype(), kFloating | (takes_bytes ? set_of(Dtype::UInt8) : 0));
  return empty(shape, input.dtype(), input.device(), input.suggested_format());
}

Tensor resample_backward(const Tensor& grad, IntSpan shape, std::string_view name, bool,
                         Span<double> scales) {
  check_sizes(grad.shape(), shape, scales);
  filter_named(name);
  check_dtype(grad.dtype(), kFloating);
  return empty(shape, grad.dtype(), grad.device(), grad.suggested_format());
}

}  // namespace tc::shapes
