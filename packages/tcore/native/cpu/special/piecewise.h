// A smooth function that is slow to compute, as a table of polynomials.
#pragma once

#include <math.h>

namespace tc::cpu::special {

// Interpolates at the Chebyshev points of each piece of [0, kEnd). Where no derivative of the
// function exceeds 2^order, that adds less error than its own rounding does.
class Piecewise {
 public:
  static constexpr int kEnd = 32;

  explicit Piecewise(double (*function)(double)) {
    for (int piece = 0; piece < kEnd * kPerUnit; ++piece) {
      long double nodes[kTerms], differences[kTerms], sum[kTerms] = {};
      for (int i = 0; i < kTerms; ++i) {
        const double x = (piece + 0.5 + cos(M_PI * (i + 0.5) / kTerms) / 2) / kPerUnit;
        nodes[i] = x * kPerUnit - (piece + 0.5L);
        differences[i] = function(x);
      }
      // Newton's divided differences, and then his form multiplied out.
      for (int order = 1; order < kTerms; ++order) {
        for (int i = kTerms - 1; i >= order; --i) {
          differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
        }
      }
      for (int i = kTerms - 1; i >= 0; --i) {
        for (int k = kTerms - 1; k > 0; --k) sum[k] = sum[k - 1] - nodes[i] * sum[k];
        sum[0] = differences[i] - nodes[i] * sum[0];
      }
      for (int k = 0; k < kTerms; ++k) coefficients_[piece][k] = static_cast<double>(sum[k]);
    }
  }

  double operator()(double x) const {
    const int piece = static_cast<int>(x * kPerUnit);
    const double t = x * kPerUnit - (piece + 0.5), square = t * t;
    const double* const c = coefficients_[piece];
    double even = c[kTerms - 2], odd = c[kTerms - 1];
#pragma GCC unroll 4
    for (int k = kTerms - 4; k >= 0; k -= 2) {
      even = even * square + c[k];
      odd = odd * square + c[k + 1];
    }
    return even + odd * t;
  }

 private:
  static constexpr int kPerUnit = 8, kTerms = 10;
  double coefficients_[kEnd * kPerUnit][kTerms];
};

// An even or an odd function, from a table that is made on first use. An odd one is divided by x
// there, which keeps its digits near zero.
template <double (*Function)(int, double), int Order>
double tabulated(double x) {
  static const Piecewise table([](double at) { return Function(Order, at) / (Order ? at : 1); });
  const double size = fabs(x);
  if (!(size > 0x1p-10 && size < Piecewise::kEnd)) return Function(Order, x);
  return Order ? table(size) * x : table(size);
}

}  // namespace tc::cpu::special
