// The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function.
#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {
namespace {

// The Bernoulli numbers B2, B4, ..., B20.
constexpr int kCorrections = 10;
constexpr double kBernoulli[kCorrections] = {1. / 6,       -1. / 30,      1. / 42, -1. / 30,
                                             5. / 66,      -691. / 2730,  7. / 6,  -3617. / 510,
                                             43867. / 798, -174611. / 330};

double inverse_power(double base, double s) { return s == 2 ? 1 / (base * base) : pow(base, -s); }

// Terms are added one by one until the Euler-Maclaurin formula is exact for the rest.
double zeta_of_positive(double s, double q) {
  double sum = 0, term = inverse_power(q, s);
  while (q < s + 9 && term > sum * kNegligible) {
    sum += term;
    term = inverse_power(++q, s);
  }
  if (q < s + 9 || q == kInfinity || s == kInfinity) return sum;
  const double step = 1 / (q * q);
  double corrections = 0.5, factor = s / (2 * q);
#pragma GCC unroll 10
  for (int k = 1; k <= kCorrections; ++k) {
    corrections += kBernoulli[k - 1] * factor;
    factor *= (s + 2 * k - 1) * step * (s + 2 * k) * (1. / ((2 * k + 1) * (2 * k + 2)));
  }
  // Far out the term underflows before its integral does.
  const double integral = (term < 0x1p-1000 ? pow(q, 1 - s) : term * q) / (s - 1);
  return sum + integral + (term == 0 ? 0 : term * corrections);
}

// zeta(2, x) with no branch: ten terms, added in pairs to halve the divisions, and then the
// asymptotic series.
double trigamma_of_moderate(double x) {
  double passed = 0, series = 0;
#pragma GCC unroll 5
  for (int k = 8; k >= 0; k -= 2) {
    const double a = (x + k) * (x + k), b = (x + (k + 1)) * (x + (k + 1));
    passed += (a + b) / (a * b);
  }
  const double inverse = 1 / (x + 10), step = inverse * inverse;
#pragma GCC unroll 8
  for (int k = 7; k >= 0; --k) series = (series + kBernoulli[k]) * step;
  return passed + inverse * (1 + inverse / 2 + series);
}

// The reflection: psi'(x) + psi'(1 - x) = (pi / sin(pi x))^2.
double trigamma(double x) {
  if (!(fabs(x) > 1e-50 && fabs(x) < 1e50)) return zeta(2, x);
  if (x > 0) return trigamma_of_moderate(x);
  const double ratio = kPi / sin(kPi * (x - rint(x)));
  return ratio * ratio - trigamma_of_moderate(1 - x);
}

}  // namespace

// The plain function of the C library writes a global, on which threads would race.
double lgamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

// psi(x) = psi(x + 1) - 1 / x leads up to the asymptotic series; psi(1 - x) - psi(x) = pi cot(pi
// x).
double digamma(double x) {
  if (x == 0) return -1 / x;
  if (x < 0) return x == floor(x) ? kNan : digamma(1 - x) - kPi / tan(kPi * (x - rint(x)));
  double passed = 0, series = 0;
  for (; x < 10; ++x) passed += 1 / x;
  const double step = 1 / (x * x);
#pragma GCC unroll 8
  for (int k = 8; k > 0; --k) series = (series + kBernoulli[k - 1] / (2 * k)) * step;
  return log(x) - 0.5 / x - series - passed;
}

double polygamma(double order, double x) {
  if (order == 0) return digamma(x);
  if (order == 1) return trigamma(x);
  return (fmod(order, 2) == 1 ? 1 : -1) * tgamma(order + 1) * zeta(order + 1, x);
}

// The sum of (q + k)^-s over k >= 0. The terms with a negative base are a difference of two sums.
double zeta(double s, double q) {
  if (s <= 1) return s == 1 ? kInfinity : kNan;
  if (q <= 0 && q == floor(q)) return kInfinity;
  if (isnan(s) || isnan(q)) return kNan;
  if (q > 0) return zeta_of_positive(s, q);
  if (s != floor(s)) return kNan;
  const double negative_side = zeta_of_positive(s, ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, q - floor(q)) + (fmod(s, 2) == 1 ? -negative_side : negative_side);
}

}  // namespace tc::cpu::special
