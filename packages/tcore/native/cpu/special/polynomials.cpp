// The classical orthogonal polynomials, by their three-term recurrences.
#include <math.h>

#include "cpu/special/functions.h"
#include "tensor/error.h"

namespace tc::cpu::special {
namespace {

// A recurrence takes a step for each degree, so it needs a bound to end in good time.
constexpr double kMostSteps = 0x1p24;
// From this degree up, a Chebyshev polynomial is quicker in closed form.
constexpr double kClosedFormDegree = 32;

bool is_degree(double degree) { return degree > -1 && degree < kInfinity; }

// `next(k, p[k], p[k - 1])` gives p[k + 1]. An overflow soon turns into NaN, which ends the loop.
template <class Next>
double recur(double degree, double linear, Next next) {
  if (!is_degree(degree)) return 0;
  if (degree < 1) return 1;
  double previous = 1, current = linear;
  for (double k = 1; k + 1 <= degree && !isnan(current); ++k) {
    TC_CHECK(k < kMostSteps, "the degree ", degree, " is too large; it can be at most 2**24");
    const double following = next(k, current, previous);
    previous = current, current = following;
  }
  return current;
}

// With x = cos t, the solution that starts 1, `linear` is cos(n t) + (linear - x) sin(n t) / sin t.
// A negative x is mirrored, so that t is small, and so accurate, near both ends.
double chebyshev(double x, double degree, double linear) {
  if (degree < kClosedFormDegree || !is_degree(degree) || !(fabs(x) <= 1)) {
    return recur(degree, linear, [x](double, double p, double q) { return 2 * x * p - q; });
  }
  const double n = trunc(degree), t = acos(fabs(x)), excess = x < 0 ? x - linear : linear - x;
  const double value = cos(n * t) + excess * (t == 0 ? n : sin(n * t) / sin(t));
  return x < 0 && fmod(n, 2) == 1 ? -value : value;
}

}  // namespace

double chebyshev_polynomial_t(double x, double degree) { return chebyshev(x, degree, x); }
double chebyshev_polynomial_u(double x, double degree) { return chebyshev(x, degree, 2 * x); }
double chebyshev_polynomial_v(double x, double degree) { return chebyshev(x, degree, 2 * x - 1); }
double chebyshev_polynomial_w(double x, double degree) { return chebyshev(x, degree, 2 * x + 1); }

double hermite_polynomial_h(double x, double degree) {
  return recur(degree, 2 * x, [x](double k, double p, double q) { return 2 * (x * p - k * q); });
}

double hermite_polynomial_he(double x, double degree) {
  return recur(degree, x, [x](double k, double p, double q) { return x * p - k * q; });
}

double laguerre_polynomial_l(double x, double degree) {
  return recur(degree, 1 - x, [x](double k, double p, double q) {
    return ((2 * k + 1 - x) * p - k * q) / (k + 1);
  });
}

double legendre_polynomial_p(double x, double degree) {
  return recur(degree, x, [x](double k, double p, double q) {
    return ((2 * k + 1) * x * p - k * q) / (k + 1);
  });
}

}  // namespace tc::cpu::special
