#include "cpu/statistics.h"

#include "cpu/complex_parts.h"
#include "cpu/copy.h"
#include "cpu/line_slabs.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "cpu/scratch.h"
#include "generated/reductions.h"

namespace tc::cpu {
namespace {

// The real (0) or imaginary (1) parts of a complex tensor. A real tensor is its own part 0.
Tensor part_of(const Tensor& tensor, int part) {
  return is_complex(tensor.dtype()) && tensor.numel() ? complex_part(tensor, part) : tensor;
}

// Two passes in double: the means, then the squared distances from them.
void moments_at_once(const Tensor& input, uint64_t reduced, std::optional<Scalar> correction,
                     bool takes_root, const Tensor& spread, const Tensor& mean) {
  const double count = shapes::reduced_count(input.shape(), reduced);
  const bool reads_double = real_of(input.dtype()) == Dtype::Float64;
  const auto sum_into = [&](const Tensor& sums, const Tensor& values, const Tensor& centers) {
    const Reducer& reducer = TC_ACTIVE_ISA(moment_reducer)(reads_double, bool(centers));
    const Dtype element = reads_double ? Dtype::Float64 : Dtype::Float32;
    reduce({reducer, element, Dtype::Float64}, values, reduced, sums, centers);
    return sums.data<double>();
  };
  const auto doubles = [&] { return empty(mean.shape(), Dtype::Float64); };
  const int64_t size = mean.numel();
  const Tensor centers = doubles(), squares = doubles();
  for (int part = 0; part <= is_complex(input.dtype()); ++part) {
    const Tensor values = part_of(input, part), sums = part ? doubles() : squares;
    double* const center = sum_into(centers, values, {});
    for (int64_t i = 0; i < size; ++i) center[i] /= count;
    copy(part_of(mean, part), centers);
    const double* const sum = sum_into(sums, values, centers);
    for (int64_t i = 0; part && i < size; ++i) squares.data<double>()[i] += sum[i];
  }
  const double freedom = count - correction.value_or(1).to<double>();
  const double divisor = count > 0 && freedom > 0 ? freedom : 0;
  double* const out = squares.data<double>();
  for (int64_t i = 0; i < size; ++i) {
    out[i] = takes_root ? __builtin_sqrt(out[i] / divisor) : out[i] / divisor;
  }
  copy(spread, squares);
}

// Many results are computed a slab at a time, since each needs several doubles.
void moments(const Tensor& input, std::optional<IntSpan> dim, std::optional<Scalar> correction,
             bool takes_root, const Tensor& spread, const Tensor& mean) {
  const uint64_t reduced = shapes::reduced_dims(input.rank(), dim);
  if (mean.numel() <= 1 << 15 || input.numel() == 0) {
    return moments_at_once(input, reduced, correction, takes_root, spread, mean);
  }
  Dims kept = input.shape();
  int64_t cut = 0;
  for (int64_t d = 0; d < input.rank(); ++d) {
    if (reduced >> d & 1) kept[d] = 1;
    if (std::min<int64_t>(kept[d], 32) > std::min<int64_t>(kept[cut], 32)) cut = d;
  }
  const auto visit = [&](const Slab& slab) {
    const auto part = [&](const Tensor& result) {
      return slab.rows_of(result.view(kept, contiguous_strides(kept), result.offset()));
    };
    moments_at_once(slab.rows_of(input), reduced, correction, takes_root, part(spread), part(mean));
  };
  for_each_slab(kept, cut, visit, std::max<int64_t>(mean.numel() / 32, 1 << 13));
}

template <class T>
void extremes_of_lines(const T* source, const shapes::Lines& lines, bool largest, T* best,
                       int64_t* where) {
  const auto find =
      largest ? TC_ACTIVE_ISA(find_extremes<T, true>) : TC_ACTIVE_ISA(find_extremes<T, false>);
  for_each_strip(lines, 256, 1 << 15, [&](int64_t outer, int64_t inner, int64_t width) {
    const int64_t at = outer * lines.inner + inner;
    find(source + outer * lines.length * lines.inner + inner, lines.length, lines.inner, width,
         best + at, where + at);
  });
}

// `values` may be null.
void extremes(const Tensor& input, std::optional<int64_t> dim, bool largest, const Tensor& values,
              const Tensor& indices) {
  const auto lines_of = [&](const Tensor& x) {
    return dim ? shapes::Lines(x.shape(), *dim) : shapes::Lines({x.numel()}, 0);
  };
  // Narrow integers are exact in float32, which has twice the lanes.
  const bool is_narrow = input.itemsize() <= 2 && lines_of(input).length <= INT32_MAX;
  const Dtype dtype = is_narrow                            ? Dtype::Float32
                      : !is_floating(input.dtype())        ? Dtype::Int64
                      : lines_of(input).length > INT32_MAX ? Dtype::Float64
                                                           : input.dtype();
  const auto again = [&](const Tensor& x, const Tensor& v, const Tensor& i) {
    extremes(x, dim, largest, v, i);
  };
  if (dim && input.rank() == 2 && input.stride(0) < input.stride(1) && is_bulky(input, dtype)) {
    const auto turned = [](const Tensor& x) {
      if (!x || x.rank() < 2) return x;
      return x.view({x.size(1), x.size(0)}, {x.stride(1), x.stride(0)}, x.offset());
    };
    return extremes(turned(input), 1 - wrap_dim(*dim, 2), largest, turned(values), turned(indices));
  }
  // Whole rows convert faster than a few columns of each, if a slab holds several.
  const bool takes_rows = dim && wrap_dim(*dim, std::max<int64_t>(input.rank(), 1)) == 0 &&
                          8 * indices.numel() <= most_converted(dtype);
  if (dim && !takes_rows && split_lines(input, dtype, *dim, values, indices, again)) return;
  const Staged best(values ? values : empty(indices.shape(), dtype), dtype),
      where(indices, Dtype::Int64);
  with_type<kFullFloats | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    T* const leaders = best.data<T>();
    int64_t* const positions = where.data<int64_t>();
    // Takes in the part of every line from position `first` on. The earliest extreme or NaN stays.
    const auto take = [&](const Tensor& part, int64_t first) {
      if (first == 0)
        return extremes_of_lines(part.data<T>(), lines_of(part), largest, leaders, positions);
      const Scratch<T> rivals(indices.numel());
      const Scratch<int64_t> places(indices.numel());
      extremes_of_lines(part.data<T>(), lines_of(part), largest, rivals.data(), places.data());
      for (int64_t i = 0; i < indices.numel(); ++i) {
        const T leader = leaders[i], rival = rivals[i];
        if (leader != leader || (largest ? rival <= leader : rival >= leader)) continue;
        leaders[i] = rival, positions[i] = first + places[i];
      }
    };
    if (!dim || !is_bulky(input, dtype)) return for_each_block(input, dtype, take);
    const auto visit = [&](const Slab& slab) {
      take(contiguous(slab.rows_of(input), dtype), slab.start);
    };
    for_each_slab(input.shape(), wrap_dim(*dim, input.rank()), visit, most_converted(dtype));
  });
  best.commit();
  where.commit();
}

}  // namespace

void var_mean(const Tensor& input, std::optional<IntSpan> dim, std::optional<Scalar> correction,
              bool, const Tensor& variance, const Tensor& mean) {
  moments(input, dim, correction, false, variance, mean);
}

void std_mean(const Tensor& input, std::optional<IntSpan> dim, std::optional<Scalar> correction,
              bool, const Tensor& deviation, const Tensor& mean) {
  moments(input, dim, correction, true, deviation, mean);
}

void max_along(const Tensor& input, int64_t dim, bool, const Tensor& values,
               const Tensor& indices) {
  extremes(input, dim, true, values, indices);
}

void min_along(const Tensor& input, int64_t dim, bool, const Tensor& values,
               const Tensor& indices) {
  extremes(input, dim, false, values, indices);
}

void argmax(const Tensor& input, std::optional<int64_t> dim, bool, const Tensor& result) {
  extremes(input, dim, true, {}, result);
}

void argmin(const Tensor& input, std::optional<int64_t> dim, bool, const Tensor& result) {
  extremes(input, dim, false, {}, result);
}

}  // namespace tc::cpu
