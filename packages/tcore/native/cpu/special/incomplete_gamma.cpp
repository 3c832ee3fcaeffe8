// The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x).
//
// The smaller of the two is computed directly, so that both tails keep their digits.
#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {
namespace {

struct Tails {
  double lower, upper;
};

Tails from_lower(double lower) { return {lower, 1 - lower}; }
Tails from_upper(double upper) { return {1 - upper, upper}; }

// m - log(1 + m) for m = x / a - 1. Near zero, log(1 + m) = 2 atanh(m / (2 + m)).
double deviance(double a, double x) {
  const double m = (x - a) / a;
  if (fabs(m) > 0.25) return m - log(x / a);
  const double t = m / (2 + m);
  double series = 0;
  for (int k = 21; k >= 3; k -= 2) series = (series + 1. / k) * t * t;
  return t * (m - 2 * series);
}

// x^a e^-x / Gamma(a + 1). For a large `a` the three would cancel, so Stirling's series is used.
double leading_term(double a, double x) {
  if (a < 30) return exp(a * log(x) - x - lgamma(a + 1));
  const double r = 1 / (a * a);
  const double stirling = (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r / 1680))) / a;
  return exp(-a * deviance(a, x) - stirling) / sqrt(2 * kPi * a);
}

double lower_by_series(double a, double x) {
  double sum = 1;
  for (double k = 1, term = 1; term > sum * kNegligible; ++k) sum += term *= x / (a + k);
  return sum * leading_term(a, x);
}

// Legendre's continued fraction, by Lentz's method. No denominator vanishes for x >= a + 1.
double upper_by_fraction(double a, double x) {
  double below = 1 / (x - a + 1), above = kInfinity, fraction = below;
  for (double k = 1, change = 0; fabs(change - 1) > 0x1p-51 && k < 1000; ++k) {
    const double numerator = k * (a - k), denominator = x - a + 1 + 2 * k;
    below = 1 / (denominator + numerator * below);
    above = denominator + numerator / above;
    fraction *= change = above * below;
  }
  return fraction * a * leading_term(a, x);
}

// For a tiny `a`, where P is almost 1: the Taylor series of P in x, with its 1 taken out exactly.
double upper_for_tiny_shape(double a, double x) {
  constexpr double kZeta2 = kPi * kPi / 6, kZeta3 = 1.2020569031595942;
  constexpr double kZeta4 = kZeta2 * kZeta2 * 0.4;
  const double log_factorial =
      a * (-kEulerGamma + a * (kZeta2 / 2 - a * (kZeta3 / 3 - a * kZeta4 / 4)));
  const double logarithm = a * log(x) - log_factorial;
  double sum = 0;
  for (double k = 1, power = 1; k < 20; ++k) sum += (power *= -x / k) / (a + k);
  return -expm1(logarithm) - a * exp(logarithm) * sum;
}

// Two terms of Temme's uniform expansion, where the others would take about sqrt(a) steps.
Tails for_huge_shape(double a, double x) {
  const double m = (x - a) / a, eta = copysign(sqrt(2 * deviance(a, x)), m);
  double first = 1 / m - 1 / eta;
  double second = 1 / (eta * eta * eta) - (1 / (m * m) + 1 / m + 1. / 12) / m;
  if (fabs(eta) < 0.01) {
    first = -1. / 3 + eta * (1. / 12 + eta * (-2. / 135 + eta * (1. / 864 + eta / 2835)));
    second = -1. / 540 + eta * (-1. / 288 + eta / 378);
  }
  const double z = eta * sqrt(a / 2), rest = exp(-z * z) / sqrt(2 * kPi * a) * (first + second / a);
  return {erfc(-z) / 2 - rest, erfc(z) / 2 + rest};
}

Tails tails(double a, double x) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || a == kInfinity))) return {kNan, kNan};
  if (a == 0 || x == kInfinity) return from_lower(1);
  if (x == 0 || a == kInfinity) return from_lower(0);
  if (a > 1e5) return for_huge_shape(a, x);
  if (x >= a + 1) return from_upper(upper_by_fraction(a, x));
  return a < 1e-3 ? from_upper(upper_for_tiny_shape(a, x)) : from_lower(lower_by_series(a, x));
}

}  // namespace

double igamma(double a, double x) { return tails(a, x).lower; }
double igammac(double a, double x) { return tails(a, x).upper; }

}  // namespace tc::cpu::special
