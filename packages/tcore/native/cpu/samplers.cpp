// Gamma, Poisson and binomial draws, one after another from the generator.
#include "generated/samplers.h"

#include "cpu/drawing.h"
#include "cpu/in_doubles.h"
#include "cpu/special/draws.h"

namespace tc::cpu {
namespace {

double smallest_normal(Dtype dtype) {
  if (dtype == Dtype::Float16) return 0x1p-14;
  return dtype == Dtype::Float64 ? __DBL_MIN__ : __FLT_MIN__;
}

}  // namespace

void standard_gamma(const Tensor& input, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const double least = smallest_normal(result.dtype());  // so that the logarithm is finite
  const auto draw = [&](double shape) {
    const double value = special::draw_gamma(*generator, shape);
    return value < least ? least : value;
  };
  map_in_doubles(0, result.numel(), draw, result, input);
}

void poisson(const Tensor& input, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const auto draw = [&](double rate) {
    TC_CHECK(rate >= 0, "every rate must be 0 or more, but one is ", rate);
    return special::draw_poisson(*generator, rate);
  };
  map_in_doubles(0, result.numel(), draw, result, input);
}

void binomial(const Tensor& count, const Tensor& prob, Generator* given, const Tensor& result) {
  const Drawing generator(given);
  const auto draw = [&](double n, double p) { return special::draw_binomial(*generator, n, p); };
  map_in_doubles(0, result.numel(), draw, result, count, prob);
}

}  // namespace tc::cpu
