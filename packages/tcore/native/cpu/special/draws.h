// Draws by rejection, from a source with uniform<double>() and normal(). Each takes its numbers in
// the order that its paper does, which on the CPU gives PyTorch's values for a seed.
#pragma once

#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
template <class Source>
double draw_gamma(Source& source, double shape) {
  if (!(shape >= 0)) return kNan;
  if (shape == 0 || shape == kInfinity) return shape;
  double factor = 1;
  if (shape < 1) {
    factor = pow(1 - source.template uniform<double>(), 1 / shape);
    shape += 1;
  }
  const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  while (true) {
    const double x = source.normal(), root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root, u = 1 - source.template uniform<double>(), square = x * x;
    if (u < 1 - 0.0331 * square * square || log(u) < square / 2 + d * (1 - v + log(v))) {
      return factor * d * v;
    }
  }
}

// Transformed rejection with a squeeze (Hörmann, 1993), which serves both kinds of count.
struct Hat {
  double a, b, centre, squeeze, height, largest;

  template <class Source, class LogMass>
  double draw(Source& source, LogMass log_mass) const {
    while (true) {
      const double u = source.template uniform<double>() - 0.5,
                   v = source.template uniform<double>();
      const double margin = 0.5 - fabs(u), k = floor((2 * a / margin + b) * u + centre);
      if (k < 0 || k > largest) continue;
      if (margin >= 0.07 && v <= squeeze) return k;
      if (log(v * height / (a / (margin * margin) + b)) <= log_mass(k)) return k;
    }
  }
};

inline double log_factorial(double k) { return lgamma(k + 1); }

// The rate must be 0 or more.
template <class Source>
double draw_poisson(Source& source, double rate) {
  if (rate == 0 || rate == kInfinity) return rate;
  if (rate < 10) {  // count the arrivals within one unit of time
    const double limit = exp(-rate);
    double count = 0;
    for (double product = 1; (product *= source.template uniform<double>()) > limit;) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * sqrt(rate);
  const Hat hat{.a = -0.059 + 0.02483 * b,
                .b = b,
                .centre = rate + 0.43,
                .squeeze = 0.9277 - 3.6224 / (b - 2),
                .height = 1.1239 + 1.1328 / (b - 3.4),
                .largest = kInfinity};
  return hat.draw(source, [&](double k) { return k * log(rate) - rate - log_factorial(k); });
}

// For 0 < p <= 1/2.
template <class Source>
double draw_rare_successes(Source& source, double n, double p) {
  if (n * p < 10) {  // count the geometric waits between successes that fit in n trials
    const double log_failure = log1p(-p);
    for (double count = 0, trials = 0;; ++count) {
      trials += ceil(log(source.template uniform<double>()) / log_failure);
      if (trials > n) return count;
    }
  }
  const double spread = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * spread;
  const Hat hat{.a = -0.0873 + 0.0248 * b + 0.01 * p,
                .b = b,
                .centre = n * p + 0.5,
                .squeeze = 0.92 - 4.2 / b,
                .height = (2.83 + 5.1 / b) * spread,
                .largest = n};
  const double mode = floor((n + 1) * p);
  return hat.draw(source, [&](double k) {
    return log_factorial(mode) - log_factorial(k) + log_factorial(n - mode) - log_factorial(n - k) +
           (k - mode) * log(p / (1 - p));
  });
}

template <class Source>
double draw_binomial(Source& source, double n, double p) {
  if (n <= 0 || p <= 0) return 0;
  if (p >= 1) return n;
  if (!isfinite(n + p)) return n + p;
  const double rare = draw_rare_successes(source, n, p > 0.5 ? 1 - p : p);
  return p > 0.5 ? n - rare : rare;
}

}  // namespace tc::cpu::special
