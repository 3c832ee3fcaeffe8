#include "tensor/scalar.h"

#include <cfloat>
#include <limits>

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

}  // namespace

Scalar Scalar::load(const void* element, Dtype dtype) {
  if (dtype == Dtype::Bool) return Scalar(*static_cast<const uint8_t*>(element) != 0);
  return with_type(dtype, [&]<class T>() {
    const T value = *static_cast<const T*>(element);
    if constexpr (kIsComplex<T>) {
      return Scalar(convert<Complex<double>>(value));
    } else if constexpr (std::is_integral_v<T>) {
      return Scalar(static_cast<int64_t>(value));
    } else {
      return Scalar(convert<double>(value));
    }
  });
}

void Scalar::store(void* element, Dtype dtype) const {
  with_type(dtype, [&]<class T>() { *static_cast<T*>(element) = to<T>(); });
}

void Scalar::check_fits(Dtype dtype) const {
  const auto [re, im] = to<Complex<double>>();
  const bool fits = with_type(dtype, [&, re = re, im = im]<class T>() {
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (kIsComplex<T>) {
      using Part = typename T::Part;
      return within_floating_range<Part>(re) && within_floating_range<Part>(im);
    } else if constexpr (std::is_integral_v<T>) {
      constexpr int64_t low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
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
