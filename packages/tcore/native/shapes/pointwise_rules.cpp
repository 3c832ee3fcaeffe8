// The `rule` of pointwise entries: checks beyond broadcasting and the set of dtypes.
#include "generated/pointwise_rules.h"

#include "tensor/scalar.h"

namespace tc::shapes::rules {
namespace {

Dtype dtype_of(const TcValue& value) {
  return value.tag == TC_TENSOR ? Dtype(value.tensor->dtype) : result_type({value});
}

void check_same_dtype(const char* names, const TcValue& a, const TcValue& b) {
  TC_CHECK(dtype_of(a) == dtype_of(b), names, " must have one dtype, but they are ", dtype_of(a),
           " and ", dtype_of(b));
}

void check_number_fits(const TcValue& value, Dtype dtype) {
  if (is_number(value)) Scalar(value).check_fits(dtype);
}

bool is_negative(const TcValue& number) { return Scalar(number).to<double>() < 0; }

}  // namespace

Dtype add(const TcValue* arguments, Dtype common) {
  const TcValue& alpha = arguments[2];
  if (alpha.tag == TC_INT) return common;
  const bool allowed = alpha.tag == TC_BOOLEAN  ? common == Dtype::Bool
                       : alpha.tag == TC_DOUBLE ? is_inexact(common)
                                                : is_complex(common);
  TC_CHECK(allowed, "alpha must be an integer or of the result's kind, but it is ", alpha,
           " and the result is ", common);
  return common;
}

Dtype subtract(const TcValue* arguments, Dtype common) {
  TC_CHECK(dtype_of(arguments[0]) != Dtype::Bool && dtype_of(arguments[1]) != Dtype::Bool,
           "a bool cannot be in a subtraction; use ~ to invert a mask, or ^ to compare two");
  return add(arguments, common);
}

Dtype negate(const TcValue*, Dtype common) {
  TC_CHECK(common != Dtype::Bool, "a bool tensor has no negative; use ~ to invert a mask");
  return common;
}

Dtype rounded_division(const TcValue* arguments, Dtype common) {
  if (arguments[2].tag == TC_NONE) return is_inexact(common) ? common : default_dtype();
  check_dtype(common, kIntegers | kFloating);
  return common;
}

Dtype softshrink(const TcValue* arguments, Dtype common) {
  const double lambd = Scalar(arguments[1]).to<double>();
  TC_CHECK(lambd >= 0 && lambd < __builtin_inf(), "lambd is ", lambd,
           ", but it must be finite and not negative");
  if (is_inexact(common)) check_number_fits(arguments[1], common);
  return common;
}

Dtype addcdiv(const TcValue* arguments, Dtype common) {
  TC_CHECK(is_inexact(dtype_of(arguments[1])) || is_inexact(dtype_of(arguments[2])),
           "tensor1 and tensor2 are both integers (", dtype_of(arguments[1]), " and ",
           dtype_of(arguments[2]),
           "); cast one to a floating dtype, or use div with a rounding_mode");
  return common;
}

Dtype power_of_number(const TcValue* arguments, Dtype common) {
  TC_CHECK(is_inexact(common) || !is_negative(arguments[1]), "an integer tensor cannot be raised ",
           "to the negative integer power ", arguments[1], "; use a floating exponent");
  return common;
}

Dtype square(const TcValue*, Dtype common) { return common == Dtype::Bool ? Dtype::Int64 : common; }

Dtype lerp(const TcValue* arguments, Dtype common) {
  check_same_dtype("input and end", arguments[0], arguments[1]);
  const TcValue& weight = arguments[2];
  if (weight.tag == TC_TENSOR && weight.tensor->rank > 0) {
    check_same_dtype("input and weight", arguments[0], weight);
  }
  return is_number(weight) && weight.tag != TC_COMPLEX ? dtype_of(arguments[0]) : common;
}

Dtype clamp(const TcValue* arguments, Dtype common) {
  TC_CHECK(arguments[1].tag != TC_NONE || arguments[2].tag != TC_NONE,
           "at least one of min and max must be given");
  check_number_fits(arguments[1], widened(common));
  check_number_fits(arguments[2], widened(common));
  return common;
}

Dtype limit(const TcValue* arguments, Dtype common) {
  check_number_fits(arguments[1], widened(common));
  return common;
}

Dtype hardtanh(const TcValue* arguments, Dtype common) {
  TC_CHECK(common != Dtype::UInt8 || !(is_negative(arguments[1]) || is_negative(arguments[2])),
           "the limits ", arguments[1], " and ", arguments[2], " must not be negative for uint8");
  return common;
}

Dtype where(const TcValue* arguments, Dtype common) {
  const Dtype condition = dtype_of(arguments[0]);
  TC_CHECK(condition == Dtype::Bool || condition == Dtype::UInt8,
           "the condition must be a bool tensor, not ", condition);
  if (condition == Dtype::UInt8) warn({"a uint8 condition is deprecated; use a bool tensor"});
  for (const int i : {1, 2})
    check_number_fits(arguments[i], is_inexact(common) ? widened(common) : common);
  return common;
}

Dtype masked_fill(const TcValue* arguments, Dtype common) {
  TC_CHECK(dtype_of(arguments[1]) == Dtype::Bool, "the mask must be a bool tensor, not ",
           dtype_of(arguments[1]));
  const TcValue& value = arguments[2];
  TC_CHECK(value.tag != TC_TENSOR || value.tensor->rank == 0,
           "the value must have no dimensions, but it has ", value.tensor->rank);
  TC_CHECK(is_complex(common) || !is_complex(dtype_of(value)), "a complex value cannot fill a ",
           common, " tensor");
  check_number_fits(value, common);
  return common;
}

Dtype isclose(const TcValue* arguments, Dtype common) {
  check_same_dtype("input and other", arguments[0], arguments[1]);
  TC_CHECK(!is_negative(arguments[2]) && !is_negative(arguments[3]),
           "rtol and atol must not be negative, but they are ", arguments[2], " and ",
           arguments[3]);
  return is_inexact(common) ? common : Dtype::Float64;
}

Dtype complex(const TcValue* arguments, Dtype common) {
  check_same_dtype("the two parts", arguments[0], arguments[1]);
  check_dtype(common, kFullFloats | set_of(Dtype::Float16));
  return complex_of(common);
}

Dtype real_only(const TcValue*, Dtype common) {
  TC_CHECK(!is_complex(common), "the input must be real, not ", common);
  return common;
}

Dtype heaviside(const TcValue* arguments, Dtype common) {
  check_same_dtype("input and values", arguments[0], arguments[1]);
  return real_only(arguments, common);
}

Dtype float_power(const TcValue*, Dtype common) { return promote_types(common, Dtype::Float64); }

Dtype polygamma(const TcValue* arguments, Dtype common) {
  TC_CHECK(!is_negative(arguments[0]), "n must not be negative, but it is ", arguments[0]);
  return common;
}

Dtype angle(const TcValue*, Dtype common) { return is_inexact(common) ? common : default_dtype(); }

}  // namespace tc::shapes::rules
