// Bessel functions of order 0 and 1. POSIX has J and Y; the modified ones, I and K, are here.
#include <math.h>

#include <array>

#include "cpu/special/functions.h"
#include "cpu/special/piecewise.h"

namespace tc::cpu::special {
namespace {

constexpr double kAsymptoticI = 20, kIntegralK = 2;

// 1 / (k! (k + order)!), for as many k as matter when |x| <= 2.
constexpr int kShortSeries = 13;
constexpr auto kSeriesI = [] {
  std::array<std::array<double, kShortSeries>, 2> table{{{1}, {1}}};
  for (int order = 0; order < 2; ++order) {
    for (int k = 1; k < kShortSeries; ++k) table[order][k] = table[order][k - 1] / k / (k + order);
  }
  return table;
}();

// I(x), as the sum of (x / 2)^(2k + order) / (k! (k + order)!).
double i_by_series(int order, double x) {
  const double quarter = x * x / 4;
  double sum = 1;
  if (quarter <= 1) {
    // A fixed length leaves no branch to mispredict, and the two halves run side by side.
    double even = 0, odd = 0;
#pragma GCC unroll 6
    for (int k = kShortSeries - 1; k > 0; k -= 2) {
      even = (even + kSeriesI[order][k]) * (quarter * quarter);
      odd = odd * (quarter * quarter) + kSeriesI[order][k - 1];
    }
    sum += even + odd * quarter;
  } else {
    for (double k = 1, term = 1; term > sum * kNegligible; ++k) {
      sum += term *= quarter / (k * (k + order));
    }
  }
  return order ? sum * x / 2 : sum;
}

// e^-|x| I(x) by Hankel's expansion, whose terms become negligible before they start to grow.
double scaled_i_far_out(int order, double x) {
  const double size = fabs(x);
  double sum = 1;
  for (double k = 1, term = 1; fabs(term) > kNegligible; ++k) {
    sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
  }
  return (order && x < 0 ? -sum : sum) / (sqrt(2 * kPi) * sqrt(size));
}

double modified_i(int order, double x) {
  if (fabs(x) < kAsymptoticI) return i_by_series(order, x);
  const double half = exp(fabs(x) / 2);  // e^|x| overflows a little sooner than the result
  return half * scaled_i_far_out(order, x) * half;
}

double scaled_i(int order, double x) {
  if (fabs(x) < kAsymptoticI) return i_by_series(order, x) * exp(-fabs(x));
  return scaled_i_far_out(order, x);
}

// The terms of I(x), each weighted by log(x / 2) - (psi(k + 1) + psi(k + order + 1)) / 2.
double k_by_series(int order, double x) {
  if (x == 0) return kInfinity;
  double weight = log(x) - log(2.0) + kEulerGamma - order / 2., sum = weight;
  for (double k = 1, term = 1; term > kNegligible; ++k) {
    const double inverse = 1 / (k * (k + order));
    term *= x * x / 4 * inverse;
    weight -= (k + order / 2.) * inverse;
    sum += term * weight;
  }
  return order ? 1 / x + sum * x / 2 : -sum;
}

// e^x K(x) is the integral over all u of e^(-u^2) (1 + u^2 / x)^order / sqrt(2x + u^2). With poles
// at least 2 from the real line, the trapezoid rule's error is about e^(4 - 4 pi / step).
double scaled_k_by_integral(int order, double x) {
  constexpr double kStep = 0.28125;
  const double first = exp(-kStep * kStep), inverse = 1 / x;
  double sum = 0.5, weight = 1, ratio = first;
  for (int k = 1; k <= 22; ++k, ratio *= first * first) {
    const double stretch = (k * kStep) * (k * kStep) * inverse;
    weight *= ratio;
    sum += weight * (1 + order * stretch) / sqrt(1 + stretch / 2);
  }
  return sum * kStep * sqrt(2.0) / sqrt(x);
}

double modified_k(int order, double x) {
  return x > kIntegralK ? scaled_k_by_integral(order, x) * exp(-x)
         : x >= 0       ? k_by_series(order, x)
                        : kNan;
}

double scaled_k(int order, double x) {
  return x > kIntegralK ? scaled_k_by_integral(order, x) : modified_k(order, x) * exp(x);
}

double first_kind(int order, double x) { return order ? j1(x) : j0(x); }

}  // namespace

double bessel_j0(double x) { return tabulated<first_kind, 0>(x); }
double bessel_j1(double x) { return tabulated<first_kind, 1>(x); }
double bessel_y0(double x) { return y0(x); }
double bessel_y1(double x) { return y1(x); }
double i0(double x) { return modified_i(0, x); }
double i1(double x) { return modified_i(1, x); }
double i0e(double x) { return tabulated<scaled_i, 0>(x); }
double i1e(double x) { return tabulated<scaled_i, 1>(x); }
double modified_bessel_k0(double x) { return modified_k(0, x); }
double modified_bessel_k1(double x) { return modified_k(1, x); }
double scaled_modified_bessel_k0(double x) { return scaled_k(0, x); }
double scaled_modified_bessel_k1(double x) { return scaled_k(1, x); }

}  // namespace tc::cpu::special
