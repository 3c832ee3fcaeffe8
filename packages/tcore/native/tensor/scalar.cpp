#include "tensor/scalar.h"

#include <cfloat>
#include <limits>

#include "tensor/float8.h"

namespace tc {
namespace {

template <class T>
bool within_floating_range(double value) {
  const double largest = std::is_same_v<T, Half>       ? 65504.0
                         : std::is_same_v<T, BFloat16> ? 0x1.fep127
                         : std::is_same_v<T, float>    ? FLT_MAX
                                                       : DBL_MAX;
  return !__builtin_isfinite(value) || __builtin_fabs(value) <= largest;
}

// with_type, for the limited dtypes too, other than complex32.
template <class Body>
decltype(auto) with_stored_type(Dtype dtype, Body&& body) {
  if (!is_limited(dtype)) return with_type(dtype, body);
  if (dtype == Dtype::UInt16) return body.template operator()<uint16_t>();
  if (dtype == Dtype::UInt32) return body.template operator()<uint32_t>();
  if (dtype == Dtype::UInt64) return body.template operator()<uint64_t>();
  if (dtype == Dtype::Float8E4M3) return body.template operator()<Float8E4M3>();
  return body.template operator()<Float8E5M2>();
}

template <class T>
constexpr bool kIsFloat8 = std::is_same_v<T, Float8E4M3> || std::is_same_v<T, Float8E5M2>;

}  // namespace

Scalar Scalar::load(const void* element, Dtype dtype) {
  if (dtype == Dtype::Bool) return Scalar(*static_cast<const uint8_t*>(element) != 0);
  if (dtype == Dtype::Complex32) {
    const Half* const parts = static_cast<const Half*>(element);
    return Complex<double>(parts[0], parts[1]);
  }
  return with_stored_type(dtype, [&]<class T>() {
    const T value = *static_cast<const T*>(element);
    if constexpr (kIsComplex<T>) {
      return Scalar(convert<Complex<double>>(value));
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      return from_unsigned(value);
    } else if constexpr (std::is_integral_v<T>) {
      return Scalar(static_cast<int64_t>(value));
    } else {
      return Scalar(convert<double>(value));
    }
  });
}

void Scalar::store(void* element, Dtype dtype) const {
  if (dtype == Dtype::Complex32) {
    const auto [re, im] = to<Complex<float>>();
    static_cast<Half*>(element)[0] = Half(re);
    static_cast<Half*>(element)[1] = Half(im);
    return;
  }
  with_stored_type(dtype, [&]<class T>() {
    *static_cast<T*>(element) = T(to<std::conditional_t<kIsFloat8<T>, float, T>>());
  });
}

void Scalar::check_fits(Dtype dtype) const {
  const auto [re, im] = to<Complex<double>>();
  const bool fits = with_stored_type(
      dtype == Dtype::Complex32 ? Dtype::Complex64 : dtype, [&, re = re, im = im]<class T>() {
        if constexpr (std::is_same_v<T, bool>) {
          return true;
        } else if constexpr (kIsComplex<T>) {
          if (dtype == Dtype::Complex32)
            return within_floating_range<Half>(re) && within_floating_range<Half>(im);
          using Part = typename T::Part;
          return within_floating_range<Part>(re) && within_floating_range<Part>(im);
        } else if constexpr (std::is_same_v<T, uint64_t>) {
          return is_integer() || (im == 0 && re >= 0 && re < 0x1p64);
        } else if constexpr (std::is_integral_v<T>) {
          if (exceeds_int64_) return false;
          constexpr int64_t low = std::numeric_limits<T>::min(),
                            high = std::numeric_limits<T>::max();
          // A negative integer wraps into an unsigned dtype.
          if (is_integer()) return integer_ >= (low == 0 ? -high : low) && integer_ <= high;
          return im == 0 && re >= static_cast<double>(low) && re <= static_cast<double>(high);
        } else {
          return im == 0 && within_floating_range<T>(re);
        }
      });
  TC_CHECK(fits, "the value ", value(), " cannot be converted to ", dtype, " without overflow");
}

}  // namespace tc
