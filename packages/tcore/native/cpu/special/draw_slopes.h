// How a gamma or beta draw x moves with its parameter a while its quantile stays fixed:
// dx/da = -(dF/da) / density (Figurnov, Mohamed and Mnih, 2018).
//
// F is the density times a continued fraction, so the density cancels and nothing underflows.
#pragma once

#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {

// A value with its derivative in a.
struct Dual {
  Dual(double value, double slope = 0) : value(value), slope(slope) {}
  double value, slope;
};
inline Dual operator+(Dual x, Dual y) { return {x.value + y.value, x.slope + y.slope}; }
inline Dual operator-(Dual x, Dual y) { return {x.value - y.value, x.slope - y.slope}; }
inline Dual operator*(Dual x, Dual y) {
  return {x.value * y.value, x.slope * y.value + x.value * y.slope};
}
inline Dual operator/(Dual x, Dual y) {
  const double quotient = x.value / y.value;
  return {quotient, (x.slope - quotient * y.slope) / y.value};
}

struct Term {
  Dual numerator, denominator;
};

// 1 / (first + n1 / (d1 + n2 / (d2 + ...))) by Lentz's method; term(k) gives nk and dk.
template <class Terms>
Dual continued_fraction(Dual first, Terms term) {
  const auto off_zero = [](Dual x) { return fabs(x.value) < 1e-100 ? x + 1e-100 : x; };
  Dual total = first, upper = first, lower = 0;
  for (int k = 1, settled = 0; k < 50000 && settled < 2; ++k) {
    const Term t = term(k);
    upper = off_zero(t.denominator + t.numerator / upper);
    lower = 1 / off_zero(t.denominator + t.numerator * lower);
    const Dual change = upper * lower;
    total = total * change;
    const bool moves = fabs(change.value - 1) > 1e-14 ||
                       fabs(change.slope) > 1e-12 * fabs(total.slope / total.value);
    settled = moves ? 0 : settled + 1;
  }
  return 1 / total;
}

// The derivative of factor * fraction, over factor, given that of the factor's logarithm.
inline double weighted(Dual fraction, double log_slope) {
  return fraction.value * log_slope + fraction.slope;
}

// For large parameters the quantile depends only on how far x is from the mean, in relative
// entropy. Keeping that fixed gives this function of x / mean.
inline double limit_slope(double ratio) {
  return ratio == 1 ? 1 : ratio * log(ratio) / (ratio - 1);
}

inline double gamma_slope(double shape, double x) {
  if (!(shape > 0 && x >= 0 && isfinite(shape + x))) return kNan;
  if (x == 0) return 0;
  if (shape > 1e5) return limit_slope((x + 1.0 / 3) / shape);  // with the skew's first term
  const Dual a(shape, 1);
  if (x < shape + 1) {  // F = density * x / a * the sum of x^k / ((a + 1) ... (a + k))
    Dual sum = 1, term = 1;
    for (int k = 1; term.value > 1e-17 * sum.value; ++k) sum = sum + (term = term * x / (a + k));
    return -x / shape * weighted(sum, log(x) - digamma(shape + 1));
  }
  // 1 - F = density * x * Legendre's fraction
  const Dual tail =
      continued_fraction(x + 1 - a, [&](double k) { return Term{k * (a - k), x + 2 * k + 1 - a}; });
  return x * weighted(tail, log(x) - digamma(shape));
}

// I_x(a, b) = density * x (1 - x) / a * this (DLMF 8.17.22).
inline Dual beta_fraction(Dual a, Dual b, double x) {
  return continued_fraction(1, [&](int k) {
    const double m = k / 2;
    const Dual top = k % 2 ? 0 - (a + m) * (a + b + m) : m * (b - m);
    return Term{top * x / ((a + (k - 1)) * (a + k)), 1};
  });
}

// dx/da / (1 - x) for x ~ Beta(a, total - a), as Jankowiak and Obermeyer (2018) need it.
inline double beta_slope(double x, double a, double total) {
  const double b = total - a;
  if (!(a > 0 && b >= 0 && x >= 0 && x <= 1 && isfinite(total))) return kNan;
  if (x == 0 || b == 0) return 0;
  if (a > 1e7 && b > 1e7) return limit_slope(x * total / a) / total;
  const double shared = log(x) + digamma(total);
  if (x < (a + 1) / (total + 2)) {
    return -x / a * weighted(beta_fraction({a, 1}, b, x), shared - digamma(a + 1));
  }
  return x / b * weighted(beta_fraction(b, {a, 1}, 1 - x), shared - digamma(a));
}

}  // namespace tc::cpu::special
