// Relatives of the error function: its scaled complement, its inverse and the normal distribution.
#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {
namespace {

constexpr double kHalfRootPi = 0.886226925452758, kRootTwo = 1.4142135623730951;

// Winitzki's estimate of erfinv(y), good to 0.4%, from log(1 - y^2).
double estimate(double logarithm) {
  constexpr double kShape = 0.147;
  const double middle = 2 / (kPi * kShape) + logarithm / 2;
  return sqrt(sqrt(middle * middle - logarithm / kShape) - middle);
}

// Halley's method on erf, for y from 0 to 0.9.
double invert_middle(double y) {
  double x = y < 0.01 ? y * kHalfRootPi : estimate(log(1 - y * y));
  for (int round = 0; round < 2; ++round) {
    const double step = (erf(x) - y) * kHalfRootPi * exp(x * x);
    x -= step / (1 + x * step);
  }
  return x;
}

// Halley's method on log(erfc), which is nearly a parabola and cannot underflow.
double invert_tail(double complement) {
  if (complement == 0) return kInfinity;
  const double target = log(complement);
  double x = estimate(target + log(2 - complement));
  for (int round = 0; round < 2; ++round) {
    const double scaled = erfcx(x), slope = 1 / (kHalfRootPi * scaled);
    const double step = (log(scaled) - x * x - target) / slope;
    x += step / (1 + step * (slope / 2 - x));
  }
  return x;
}

}  // namespace

// exp would magnify the rounding of x^2, so that is put back. Far out erfc underflows, and the
// asymptotic series takes over.
double erfcx(double x) {
  if (x < -27) return kInfinity;
  const double square = x * x;
  if (x < 25) return exp(square) * (1 + fma(x, x, -square)) * erfc(x);
  double series = 1;
  for (int k = 13; k > 0; k -= 2) series = 1 - series * k * (0.5 / square);
  return series * (0.5 / kHalfRootPi) / x;
}

double erfinv(double y) {
  const double size = fabs(y);
  return copysign(size < 0.9 ? invert_middle(size) : invert_tail(1 - size), y);
}

double log_ndtr(double x) {
  if (x < 0) return log(erfcx(-x / kRootTwo) / 2) - x / 2 * x;
  return log1p(-erfc(x / kRootTwo) / 2);
}

double ndtri(double p) { return kRootTwo * (p < 0.25 ? -invert_tail(2 * p) : erfinv(2 * p - 1)); }

}  // namespace tc::cpu::special
