// Special functions in float64, out of line: one copy serves every dtype and instruction set.
#pragma once

namespace tc::cpu::special {

inline constexpr double kPi = 3.141592653589793, kEulerGamma = 0.5772156649015329;
inline constexpr double kInfinity = __builtin_inf(), kNan = __builtin_nan("");
// A term this far below its sum cannot change it.
inline constexpr double kNegligible = 0x1p-55;

// gamma.cpp
double lgamma(double x);
double digamma(double x);
double polygamma(double order, double x);
double zeta(double s, double q);

// incomplete_gamma.cpp
double igamma(double a, double x);
double igammac(double a, double x);

// gaussian.cpp
double erfcx(double x);
double log_ndtr(double x);
double tiny_erfcinv(double y);  // the inverse of erfc, for y below 1e-30

// bessel.cpp
double bessel_j0(double x);
double bessel_j1(double x);
double bessel_y0(double x);
double bessel_y1(double x);
double i0(double x);
double i1(double x);
double i0e(double x);
double i1e(double x);
double modified_bessel_k0(double x);
double modified_bessel_k1(double x);
double scaled_modified_bessel_k0(double x);
double scaled_modified_bessel_k1(double x);

// airy.cpp
double airy_ai(double x);

// polynomials.cpp. The degree is truncated, and a negative one gives zero.
double chebyshev_polynomial_t(double x, double degree);
double chebyshev_polynomial_u(double x, double degree);
double chebyshev_polynomial_v(double x, double degree);
double chebyshev_polynomial_w(double x, double degree);
double hermite_polynomial_h(double x, double degree);
double hermite_polynomial_he(double x, double degree);
double laguerre_polynomial_l(double x, double degree);
double legendre_polynomial_p(double x, double degree);

}  // namespace tc::cpu::special
