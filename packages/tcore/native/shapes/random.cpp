#include "shapes/random.h"

#include "generated/random.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

constexpr DtypeSet kReal = kBool | kIntegers | kFloating;

// The bits of a dtype's magnitude, or of its significand.
int digits(Dtype dtype) {
  constexpr int8_t table[] = {1, 8, 7, 15, 31, 63, 11, 8, 24, 53};
  return table[static_cast<int>(dtype)];
}

int64_t largest_consecutive_integer(Dtype dtype) {
  return static_cast<int64_t>((uint64_t{1} << digits(dtype)) - !is_floating(dtype));
}

double largest_finite(Dtype dtype) {
  switch (real_of(dtype)) {
    case Dtype::Float16:
      return 65504;
    case Dtype::BFloat16:
      return 0x1.fep127;
    case Dtype::Float32:
      return __FLT_MAX__;
    default:
      return __DBL_MAX__;
  }
}

bool holds(Dtype dtype, int64_t value) {
  if (is_floating(dtype)) return __builtin_fabs(value) <= largest_finite(dtype);
  const int64_t largest = largest_consecutive_integer(dtype);
  const bool is_signed = dtype != Dtype::Bool && dtype != Dtype::UInt8;
  return value <= largest && value >= (is_signed ? -largest - 1 : 0);
}

__int128 rounded(Dtype dtype, int64_t value) {
  return with_type<kFloating>(
      dtype, [&]<class T>() { return static_cast<__int128>(convert<double>(convert<T>(value))); });
}

// The gap between the values of a floating dtype near `value`, where that is 1 or more.
int64_t spacing(Dtype dtype, int64_t value) {
  const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
  const int excess = 64 - __builtin_clzll(magnitude | 1) - digits(dtype);
  return int64_t{1} << (excess > 0 ? excess : 0);
}

void check_target(const Tensor& input, DtypeSet dtypes) {
  check_dtype(input.dtype(), dtypes);
  check_writable(input);
}

}  // namespace

IntegerRange integer_range(Dtype dtype, int64_t from, std::optional<int64_t> to) {
  if (!to && from == INT64_MIN) {
    check_dtype(dtype, set_of(Dtype::Int64) | kFullFloats | set_of(Dtype::BFloat16));
    return {0, 0};
  }
  TC_CHECK(!to || from < *to, "the range from ", from, " up to ", *to, " is empty");
  const int64_t last = to ? *to - 1 : largest_consecutive_integer(dtype);
  TC_CHECK(from <= last && holds(dtype, from) && holds(dtype, last), "the integers from ", from,
           " to ", last, " do not fit in ", dtype);
  __int128 first = from, end = __int128{last} + 1;
  if (is_floating(dtype)) {
    const __int128 low = rounded(dtype, from + 1), high = rounded(dtype, last);
    if (low < from) first = low + spacing(dtype, from + 1);
    if (high > last) end = high - spacing(dtype, last);
    TC_CHECK(first < end, dtype, " is too coarse for the integers from ", from, " to ", last);
  }
  return {static_cast<int64_t>(first), static_cast<uint64_t>(end - first)};
}

void uniform(const Tensor& input, double from, double to, Generator*) {
  check_target(input, kFloating | kComplex);
  const double limit = largest_finite(input.dtype());
  TC_CHECK(from <= to, "the range must run upwards, but it is from ", from, " to ", to);
  TC_CHECK(from >= -limit && to <= limit && to - from <= limit, "the range from ", from, " to ", to,
           " does not fit in ", input.dtype());
}

void normal(const Tensor& input, double, double std, Generator*) {
  TC_CHECK(std >= 0, "std must be 0 or more, but it is ", std);
  check_target(input, kFloating | kComplex);
}

void exponential(const Tensor& input, double rate, Generator*) {
  TC_CHECK(rate > 0, "lambd must be positive, but it is ", rate);
  TC_CHECK(is_floating(input.dtype()), "the tensor must be floating, not ", input.dtype());
  check_writable(input);
}

void random_between(const Tensor& input, int64_t from, std::optional<int64_t> to, Generator*) {
  check_target(input, kReal);
  integer_range(input.dtype(), from, to);
}

void random_any(const Tensor& input, Generator*) { check_target(input, kReal); }

void bernoulli(const Tensor& input, double p, Generator*) {
  TC_CHECK(p >= 0 && p <= 1, "p must be in [0, 1], but it is ", p);
  check_target(input, kReal);
}

void bernoulli_each(const Tensor& input, const Tensor& p, Generator*) {
  check_target(input, kReal);
  check_dtype(p.dtype(), kFloating);
  broadcast_strides(p, input.shape());
}

Tensor randperm(int64_t n, Generator*, std::optional<Dtype> dtype, std::optional<Device> device) {
  const Dtype type = dtype.value_or(Dtype::Int64);
  check_dtype(type, kIntegers | kFloating);
  TC_CHECK(n >= 0, "n must not be negative, but it is ", n);
  TC_CHECK(n - 1 <= largest_consecutive_integer(type), type, " cannot hold every integer below ",
           n);
  return empty({n}, type, device.value_or(Device()));
}

Tensor multinomial(const Tensor& input, int64_t samples, bool replacement, Generator*) {
  TC_CHECK(input.rank() == 1 || input.rank() == 2,
           "the weights must be a vector or a matrix, but their shape is ", input.shape());
  TC_CHECK(is_floating(input.dtype()), "the weights must be floating, not ", input.dtype());
  TC_CHECK(samples > 0, "num_samples must be positive, but it is ", samples);
  const int64_t categories = input.size(-1);
  TC_CHECK(categories > 0, "there are no categories in weights of shape ", input.shape());
  TC_CHECK(replacement || samples <= categories, "cannot draw ", samples, " of ", categories,
           " categories without replacement");
  Dims shape(input.shape());
  shape.back() = samples;
  return empty(shape, Dtype::Int64, input.device());
}

}  // namespace tc::shapes
