#include "cpu/statistics.h"

#include "cpu/copy.h"
#include "cpu/half_slabs.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "generated/reductions.h"

namespace tc::cpu {
namespace {

// The real (0) or imaginary (1) parts of a complex tensor. A real tensor is its own part 0.
Tensor part_of(const Tensor& tensor, int part) {
  if (!is_complex(tensor.dtype()) || tensor.numel() == 0) return tensor;
  Dims strides(tensor.strides());
  for (int64_t d = 0; d < tensor.rank(); ++d) strides[d] = tensor.size(d) > 1 ? 2 * strides[d] : 0;
  return tensor_over(Ref<Storage>(tensor.storage()), real_of(tensor.dtype()), tensor.shape(),
                     strides, 2 * tensor.offset() + part);
}

// Two passes in double: the means, then the squared distances from them.
void moments(const Tensor& input, std::optional<IntSpan> dim, std::optional<Scalar> correction,
             bool takes_root, const Tensor& spread, const Tensor& mean) {
  const uint64_t reduced = shapes::reduced_dims(input.rank(), dim);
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

// The position of the first extreme, or of the first NaN, in contiguous halves.
int64_t extreme_of_halves(const Tensor& input, bool largest) {
  const auto find = largest ? TC_ACTIVE_ISA(find_extremes<float, true>)
                            : TC_ACTIVE_ISA(find_extremes<float, false>);
  const Tensor flat = input.view({input.numel()}, {1}, input.offset());
  float best = 0;
  int64_t position = -1;
  const auto body = [&](const Slab& slab) {
    if (best != best) return;
    const Tensor part = contiguous(slab.rows_of(flat), Dtype::Float32);
    float value;
    int64_t at;
    find(part.data<float>(), slab.length, 1, 1, &value, &at);
    if (position < 0 || !(largest ? value <= best : value >= best))
      best = value, position = slab.start + at;
  };
  for_each_slab(flat.shape(), 0, body, kWidenedElements);
  return position;
}

// `values` may be null.
void extremes(const Tensor& input, std::optional<int64_t> dim, bool largest, const Tensor& values,
              const Tensor& indices) {
  const auto again = [&](const Tensor& x, const Tensor& v, const Tensor& i) {
    extremes(x, dim, largest, v, i);
  };
  if (dim && split_half_lines(input, *dim, values, indices, again)) return;
  const shapes::Lines lines =
      dim ? shapes::Lines(input.shape(), *dim) : shapes::Lines({input.numel()}, 0);
  if (!values && is_half(input.dtype()) && lines.length > kWidenedElements &&
      lines.length == input.numel() && input.is_contiguous()) {
    *indices.data<int64_t>() = extreme_of_halves(input, largest);
    return;
  }
  const Dtype dtype = !is_floating(input.dtype()) ? Dtype::Int64
                      : lines.length > INT32_MAX  ? Dtype::Float64
                                                  : widened(input.dtype());
  const Tensor source = contiguous(input, dtype);
  const Staged best(values ? values : empty(indices.shape(), dtype), dtype),
      where(indices, Dtype::Int64);
  with_type<kFullFloats | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    const auto find =
        largest ? TC_ACTIVE_ISA(find_extremes<T, true>) : TC_ACTIVE_ISA(find_extremes<T, false>);
    for_each_strip(lines, 256, 1 << 15, [&](int64_t outer, int64_t inner, int64_t width) {
      const int64_t at = outer * lines.inner + inner;
      find(source.data<T>() + outer * lines.length * lines.inner + inner, lines.length, lines.inner,
           width, best.data<T>() + at, where.data<int64_t>() + at);
    });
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
