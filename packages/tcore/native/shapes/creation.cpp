#include "generated/creation.h"

#include "tensor/geometry.h"

namespace tc::shapes {

using MaybeDtype = std::optional<Dtype>;
using MaybeDevice = std::optional<Device>;
using MaybeFormat = std::optional<MemoryFormat>;

Tensor new_plain(IntSpan size, MaybeDtype dtype, MaybeDevice device) {
  return empty(size, dtype.value_or(default_dtype()), device.value_or(Device()));
}

Tensor new_empty(IntSpan size, MaybeDtype dtype, MaybeDevice device, MaybeFormat format) {
  if (!format) return new_plain(size, dtype, device);
  return new_strided(size, strides_in(*format, size), dtype, device);
}

Tensor new_strided(IntSpan size, IntSpan stride, MaybeDtype dtype, MaybeDevice device) {
  return empty_strided(size, stride, dtype.value_or(default_dtype()), device.value_or(Device()));
}

Tensor new_like(const Tensor& input, MaybeDtype dtype, MaybeDevice device, MaybeFormat format) {
  return empty_like(input, dtype.value_or(input.dtype()), device.value_or(input.device()),
                    format.value_or(MemoryFormat::Preserve));
}

Tensor full(IntSpan size, Scalar value, MaybeDtype dtype, MaybeDevice device) {
  const Dtype type = dtype ? *dtype : result_type({value.value()});
  value.check_fits(type);
  return new_plain(size, type, device);
}

Tensor full_like(const Tensor& input, Scalar value, MaybeDtype dtype, MaybeDevice device,
                 MaybeFormat format) {
  value.check_fits(dtype.value_or(input.dtype()));
  return new_like(input, dtype, device, format);
}

Tensor arange(Scalar start, Scalar end, Scalar step, MaybeDtype dtype, MaybeDevice device) {
  const Dtype given = result_type({start.value(), end.value(), step.value(), int_value(0)});
  const Dtype type = dtype.value_or(given);
  check_dtype(is_complex(given) ? given : type, kIntegers | kFloating);
  const double from = start.to<double>(), to = end.to<double>(), by = step.to<double>();
  TC_CHECK(by > 0 || by < 0, "the step must not be ", by);
  TC_CHECK(__builtin_isfinite(from) && __builtin_isfinite(to), "the range from ", from, " to ", to,
           " is not finite");
  TC_CHECK(by > 0 ? to >= from : to <= from, "a step of ", by, " leads away from the end ", to,
           " when the start is ", from);
  double count = __builtin_ceil((to - from) / by);
  if (is_integer(given) || type == Dtype::Int64) {  // exact, even beyond 2^53
    for (const Scalar& value : {start, end, step}) value.check_fits(Dtype::Int64);
    const __int128 stride = step.to<int64_t>();
    TC_CHECK_AS(VALUE, stride != 0, "the step ", by, " is 0 as an integer");
    const __int128 distance = __int128{end.to<int64_t>()} - start.to<int64_t>();
    count = static_cast<double>((distance + stride - (stride > 0 ? 1 : -1)) / stride);
  }
  TC_CHECK(count < 0x1p63, "the range from ", from, " to ", to, " by ", by, " is too long");
  return new_plain({static_cast<int64_t>(count)}, type, device);
}

Tensor linspace(Scalar start, Scalar end, int64_t steps, MaybeDtype dtype, MaybeDevice device) {
  TC_CHECK(steps >= 0, "the number of steps must not be negative, but it is ", steps);
  const Dtype given = result_type({start.value(), end.value(), double_value(0)});
  const Dtype type = dtype.value_or(given);
  TC_CHECK(is_complex(type) || !is_complex(given), "complex ends need a complex dtype, not ", type);
  if (steps > 1) check_dtype(type, kAllDtypes & ~kBool);
  return new_plain({steps}, type, device);
}

Tensor eye(int64_t n, std::optional<int64_t> m, MaybeDtype dtype, MaybeDevice device) {
  return new_plain({n, m.value_or(n)}, dtype, device);
}

}  // namespace tc::shapes
