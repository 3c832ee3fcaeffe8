// Relatives of the error function: its scaled complement, its inverse and the normal distribution.
#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {
namespace {

constexpr double kHalfRootPi = 0.886226925452758, kRootTwo = 1.4142135623730951;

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

double log_ndtr(double x) {
  if (x < 0) return log(erfcx(-x / kRootTwo) / 2) - x / 2 * x;
  return log1p(-erfc(x / kRootTwo) / 2);
}

// Halley's method on log(erfc), which cannot underflow, from erfc(x) ~ exp(-x^2) / (x sqrt(pi)).
double tiny_erfcinv(double y) {
  if (y == 0) return kInfinity;
  const double target = log(y);
  double x = sqrt(-target - log(-kPi * target) / 2);
  for (int round = 0; round < 2; ++round) {
    const double scaled = erfcx(x), slope = 1 / (kHalfRootPi * scaled);
    const double step = (log(scaled) - x * x - target) / slope;
    x += step / (1 + step * (slope / 2 - x));
  }
  return x;
}

}  // namespace tc::cpu::special
