// Airy's function Ai, the solution of y'' = x y that decays to the right.
#include <math.h>

#include "cpu/special/functions.h"

namespace tc::cpu::special {
namespace {

constexpr int kKnotsPerUnit = 4, kReach = 10, kMiddle = kReach * kKnotsPerUnit;

struct Point {
  double value, slope;
};

// From x to x + h by Taylor's series, in which the equation gives k (k - 1) c[k] = x c[k - 2] +
// c[k - 3]. The terms here are c[k] h^k.
template <int Terms>
constexpr Point advance(Point from, double x, double h) {
  double oldest = 0, older = from.value, last = from.slope * h;
  double value = older + last, slope = last;
#pragma GCC unroll 24
  for (int k = 2; k < Terms; ++k) {
    const double term = (x * older + h * oldest) * (h * h * (1. / (k * (k - 1))));
    value += term;
    slope += k * term;
    oldest = older, older = last, last = term;
  }
  return {value, slope / h};
}

// Going left, any solution soon becomes a multiple of Ai, which Ai(0) then fixes.
struct Knots {
  constexpr Knots() : at() {
    Point point{1, -4};
    for (int i = 16 * kKnotsPerUnit; i > -kMiddle; --i) {
      point = advance<24>(point, double(i) / kKnotsPerUnit, -1. / kKnotsPerUnit);
      if (i - 1 <= kMiddle) at[kMiddle + i - 1] = point;
    }
    const double scale = 0.3550280538878172 / at[kMiddle].value;  // 1 / (3^(2/3) Gamma(2/3))
    for (Point& knot : at) knot = {knot.value * scale, knot.slope * scale};
  }

  Point at[2 * kMiddle + 1];
};
constexpr Knots kKnots;

// The asymptotic series, with its terms gathered by their index modulo 4 for the signs.
double far_out(double x) {
  const double root = sqrt(fabs(x)), phase = 2 * fabs(x) * root / 3;
  double sums[4] = {1}, term = 1;
  for (int k = 1; term > kNegligible; ++k) {
    sums[k % 4] += term *= (6 * k - 5) * (6 * k - 1) / (72 * k * phase);
  }
  const double scale = 1 / sqrt(kPi * root);
  if (x > 0) return exp(-phase) * scale / 2 * (sums[0] - sums[1] + sums[2] - sums[3]);
  const double angle = phase - kPi / 4;
  return scale * (cos(angle) * (sums[0] - sums[2]) + sin(angle) * (sums[1] - sums[3]));
}

}  // namespace

double airy_ai(double x) {
  if (!isfinite(x)) return kNan;
  if (fabs(x) > kReach) return far_out(x);
  const int nearest = int(x * kKnotsPerUnit + kMiddle + 0.5);
  const double knot = double(nearest - kMiddle) / kKnotsPerUnit;
  return advance<16>(kKnots.at[nearest], knot, x - knot).value;
}

}  // namespace tc::cpu::special
