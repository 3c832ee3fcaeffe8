// Draws by rejection. Each takes its numbers from the generator in the order that its paper does,
// which gives PyTorch's values for a seed.
#include "generated/samplers.h"

#include <cmath>

#include "cpu/drawing.h"
#include "cpu/in_doubles.h"
#include "cpu/special/functions.h"

namespace tc::cpu {
namespace {

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
double draw_gamma(Generator& generator, double shape) {
  if (!(shape >= 0)) return special::kNan;
  if (shape == 0 || std::isinf(shape)) return shape;
  double factor = 1;
  if (shape < 1) {
    factor = std::pow(1 - generator.uniform<double>(), 1 / shape);
    shape += 1;
  }
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = generator.normal(), root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root, u = 1 - generator.uniform<double>(), square = x * x;
    if (u < 1 - 0.0331 * square * square || std::log(u) < square / 2 + d * (1 - v + std::log(v))) {
      return factor * d * v;
    }
  }
}

// Transformed rejection with a squeeze (Hörmann, 1993), which serves both kinds of count.
struct Hat {
  double a, b, centre, squeeze, height, largest;

  template <class LogMass>
  double draw(Generator& generator, LogMass log_mass) const {
    while (true) {
      const double u = generator.uniform<double>() - 0.5, v = generator.uniform<double>();
      const double margin = 0.5 - std::fabs(u), k = std::floor((2 * a / margin + b) * u + centre);
      if (k < 0 || k > largest) continue;
      if (margin >= 0.07 && v <= squeeze) return k;
      if (std::log(v * height / (a / (margin * margin) + b)) <= log_mass(k)) return k;
    }
  }
};

double log_factorial(double k) { return special::lgamma(k + 1); }

double draw_poisson(Generator& generator, double rate) {
  TC_CHECK(rate >= 0, "every rate must be 0 or more, but one is ", rate);
  if (rate == 0 || std::isinf(rate)) return rate;
  if (rate < 10) {  // count the arrivals within one unit of time
    const double limit = std::exp(-rate);
    double count = 0;
    for (double product = 1; (product *= generator.uniform<double>()) > limit;) ++count;
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const Hat hat{.a = -0.059 + 0.02483 * b,
                .b = b,
                .centre = rate + 0.43,
                .squeeze = 0.9277 - 3.6224 / (b - 2),
                .height = 1.1239 + 1.1328 / (b - 3.4),
                .largest = special::kInfinity};
  return hat.draw(generator,
                  [&](double k) { return k * std::log(rate) - rate - log_factorial(k); });
}

double draw_binomial(Generator& generator, double n, double p) {
  if (n <= 0 || p <= 0) return 0;
  if (p >= 1) return n;
  if (!std::isfinite(n + p)) return n + p;
  if (p > 0.5) return n - draw_binomial(generator, n, 1 - p);
  if (n * p < 10) {  // count the geometric waits between successes that fit in n trials
    const double log_failure = std::log1p(-p);
    for (double count = 0, trials = 0;; ++count) {
      trials += std::ceil(std::log(generator.uniform<double>()) / log_failure);
      if (trials > n) return count;
    }
  }
  const double spread = std::sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * spread;
  const Hat hat{.a = -0.0873 + 0.0248 * b + 0.01 * p,
                .b = b,
                .centre = n * p + 0.5,
                .squeeze = 0.92 - 4.2 / b,
                .height = (2.83 + 5.1 / b) * spread,
                .largest = n};
  const double mode = std::floor((n + 1) * p);
  return hat.draw(generator, [&](double k) {
    return log_factorial(mode) - log_factorial(k) + log_factorial(n - mode) - log_factorial(n - k) +
           (k - mode) * std::log(p / (1 - p));
  });
}

double smallest_normal(Dtype dtype) {
  if (dtype == Dtype::Float16) return 0x1p-14;
  return dtype == Dtype::Float64 ? __DBL_MIN__ : __FLT_MIN__;
}

}  // namespace

void standard_gamma(const Tensor& input, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const double least = smallest_normal(result.dtype());  // so that the logarithm is finite
  const auto draw = [&](double shape) {
    const double value = draw_gamma(*generator, shape);
    return value < least ? least : value;
  };
  map_in_doubles(0, result.numel(), draw, result, input);
}

void poisson(const Tensor& input, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const auto draw = [&](double rate) { return draw_poisson(*generator, rate); };
  map_in_doubles(0, result.numel(), draw, result, input);
}

void binomial(const Tensor& count, const Tensor& prob, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const auto draw = [&](double n, double p) { return draw_binomial(*generator, n, p); };
  map_in_doubles(0, result.numel(), draw, result, count, prob);
}

}  // namespace tc::cpu
