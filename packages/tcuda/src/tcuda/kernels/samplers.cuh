// Gamma, Poisson and binomial draws and their derivatives, by tcore's own routines in float64.
// Each `layout` steps through the operands in the order of the contiguous result.
#pragma once

#include "philox.cuh"

// clang-format off
#include "cpu/special/draw_slopes.h"
#include "cpu/special/draws.h"
#include "cpu/special/gamma.cpp"
// clang-format on

namespace tc {

// The numbers of one element, a round of the generator for each.
class ElementDraws {
 public:
  ElementDraws(const PhiloxState& state, int64_t position) : philox_(state), position_(position) {}

  template <class V>
  V uniform() {
    return open_unit_draw<V>(philox_(position_, round_++), 0);
  }
  // By Box and Muller's method.
  double normal() {
    const RandomBits bits = philox_(position_, round_++);
    return sqrt(-2 * log(open_unit_draw<double>(bits, 0))) *
           cos(2 * cpu::special::kPi * unit_draw<double>(bits, 1));
  }

 private:
  Philox philox_;
  int64_t position_;
  uint64_t round_ = 0;
};

// No draw is below `least`, so that its logarithm is finite.
template <class T>
__global__ void gamma_draws(T* result, const __grid_constant__ Layout<1> layout, const T* shapes,
                            PhiloxState state, double least) {
  for (const int64_t i : each(layout.count)) {
    ElementDraws draws(state, i);
    const double value = cpu::special::draw_gamma(draws, widen(shapes[offsets_of(layout, i)[0]]));
    result[i] = to<T>(value < least ? least : value);
  }
}

template <class T>
__global__ void poisson_draws(T* result, const __grid_constant__ Layout<1> layout, const T* rates,
                              PhiloxState state) {
  for (const int64_t i : each(layout.count)) {
    ElementDraws draws(state, i);
    const double rate = widen(rates[offsets_of(layout, i)[0]]);
    if (!(rate >= 0)) report(Fault::kValue);
    result[i] = to<T>(rate >= 0 ? cpu::special::draw_poisson(draws, rate) : __builtin_nan(""));
  }
}

template <class T>
__global__ void binomial_draws(T* result, const __grid_constant__ Layout<2> layout, const T* counts,
                               const T* chances, PhiloxState state) {
  for (const int64_t i : each(layout.count)) {
    ElementDraws draws(state, i);
    const auto at = offsets_of(layout, i);
    result[i] =
        to<T>(cpu::special::draw_binomial(draws, widen(counts[at[0]]), widen(chances[at[1]])));
  }
}

template <class T>
__global__ void gamma_slopes(T* result, const __grid_constant__ Layout<2> layout, const T* shapes,
                             const T* draws) {
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    result[i] = to<T>(cpu::special::gamma_slope(widen(shapes[at[0]]), widen(draws[at[1]])));
  }
}

template <class T>
__global__ void beta_slopes(T* result, const __grid_constant__ Layout<3> layout, const T* draws,
                            const T* shapes, const T* totals) {
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    result[i] = to<T>(
        cpu::special::beta_slope(widen(draws[at[0]]), widen(shapes[at[1]]), widen(totals[at[2]])));
  }
}

}  // namespace tc
