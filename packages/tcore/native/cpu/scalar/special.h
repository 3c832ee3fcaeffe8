// The special functions of pointwise expressions, on one float: in float64, then rounded once.
#pragma once

#include "cpu/scalar/real.h"
#include "cpu/special/functions.h"

namespace tc::cpu::scalar {

#define TC_WIDENED(name)                 \
  template <Floating T>                  \
  T name(T x, auto... more) {            \
    return T(special::name(x, more...)); \
  }
// clang-format off
TC_WIDENED(lgamma) TC_WIDENED(digamma) TC_WIDENED(polygamma) TC_WIDENED(zeta)
TC_WIDENED(igamma) TC_WIDENED(igammac) TC_WIDENED(erfcx) TC_WIDENED(log_ndtr) TC_WIDENED(airy_ai)
TC_WIDENED(bessel_j0) TC_WIDENED(bessel_j1) TC_WIDENED(bessel_y0) TC_WIDENED(bessel_y1)
TC_WIDENED(i0) TC_WIDENED(i1) TC_WIDENED(i0e) TC_WIDENED(i1e)
TC_WIDENED(modified_bessel_k0) TC_WIDENED(scaled_modified_bessel_k0)
TC_WIDENED(modified_bessel_k1) TC_WIDENED(scaled_modified_bessel_k1)
TC_WIDENED(chebyshev_polynomial_t) TC_WIDENED(chebyshev_polynomial_u)
TC_WIDENED(chebyshev_polynomial_v) TC_WIDENED(chebyshev_polynomial_w)
TC_WIDENED(hermite_polynomial_h) TC_WIDENED(hermite_polynomial_he)
TC_WIDENED(laguerre_polynomial_l) TC_WIDENED(legendre_polynomial_p)
#undef TC_WIDENED

template <Floating T>
T xlog1py(T x, T y) {
  return x == 0 && !isnan(y) ? 0 : x * log1p(y);
}
// clang-format on

}  // namespace tc::cpu::scalar
