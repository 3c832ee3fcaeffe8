// The one kernel that runs every scan.
//
// A Scanner<In, Out> has a type State and the static functions load(operands, at, position),
// combine(earlier, later), which must be associative, and store(operands, at, state).
#pragma once

#include "scan.h"
#include "threads.cuh"

namespace tc {

template <class T>
using Precise = std::conditional_t<kIsComplex<Wide<T>>, Complex<double>,
                                   std::conditional_t<std::is_integral_v<T>, int64_t, double>>;

template <class In, class Out, class Total>
struct Running {
  using State = Total;
  static State load(const ScanOperands& operands, int64_t at, int64_t) {
    return to<State>(to<Out>(static_cast<const In*>(operands.input)[at]));
  }
  static void store(const ScanOperands& operands, int64_t at, State state) {
    static_cast<Out*>(operands.result)[at] = to<Out>(state);
  }
};

template <class In, class Out>
struct RunningSum : Running<In, Out, Wide<Out>> {
  static Wide<Out> combine(Wide<Out> a, Wide<Out> b) { return math::add(a, b); }
};

// In double, because the product of a stretch can overflow where no running product does.
template <class In, class Out>
struct RunningProduct : Running<In, Out, Precise<Out>> {
  static Precise<Out> combine(Precise<Out> a, Precise<Out> b) { return math::mul(a, b); }
};

// A complex result takes its branch from the term with the larger real part.
template <class In, class Out>
struct RunningLogSumExp : Running<In, Out, Wide<Out>> {
  using T = Wide<Out>;
  static T combine(T a, T b) {
    if constexpr (kIsComplex<T>) {
      const T low = b.re < a.re ? b : a, high = b.re < a.re ? a : b;
      if (low.re == lowest<double>()) return high;
      if (low.re == highest<double>()) return math::log(math::exp(low) + math::exp(high));
      return high + math::log1p(math::exp(low - high));
    } else {
      return math::logaddexp(a, b);
    }
  }
};

// Ties go to the later element, and only another NaN replaces a NaN.
template <class T, bool Largest>
struct RunningExtreme {
  struct State {
    Wide<T> value;
    int64_t position;
  };
  static State load(const ScanOperands& operands, int64_t at, int64_t position) {
    return {widen(static_cast<const T*>(operands.input)[at]), position};
  }
  static State combine(State a, State b) {
    return b.value != b.value || (Largest ? b.value >= a.value : b.value <= a.value) ? b : a;
  }
  static void store(const ScanOperands& operands, int64_t at, State state) {
    static_cast<T*>(operands.result)[at] = to<T>(state.value);
    operands.positions[at] = state.position;
  }
};

template <class In, class>
struct RunningMaximum : RunningExtreme<In, true> {};
template <class In, class>
struct RunningMinimum : RunningExtreme<In, false> {};

// Composes the maps y -> factor * y + term.
template <class T, class>
struct Recurrence {
  struct State {
    Precise<T> factor, term;
  };
  static State load(const ScanOperands& operands, int64_t at, int64_t position) {
    const T* const factors = static_cast<const T*>(operands.factors);
    const int64_t link = operands.backwards && position > 0 ? operands.inner : 0;
    return {to<Precise<T>>(factors[at + link]),
            to<Precise<T>>(static_cast<const T*>(operands.input)[at])};
  }
  static State combine(State a, State b) {
    return {a.factor * b.factor, a.term * b.factor + b.term};
  }
  static void store(const ScanOperands& operands, int64_t at, State state) {
    static_cast<T*>(operands.result)[at] = to<T>(state.term);
  }
};

// No identity is needed: what lies past the end of a line reaches no result.
template <template <class, class> class Scanner, class In, class Out>
__global__ void __launch_bounds__(kThreads) scan(ScanOperands operands, ScanPass pass) {
  using S = Scanner<In, Out>;
  using State = typename S::State;
  const bool of_totals = pass.stage == ScanPass::kScanTotals;
  const int64_t group = (int64_t(blockIdx.x) * kThreads + threadIdx.x) / pass.lanes;
  const int lane = threadIdx.x % pass.lanes, last_lane = threadIdx.x % kWarp | (pass.lanes - 1);
  const int64_t line = group % pass.lines, part = group / pass.lines;
  const int64_t length = of_totals ? pass.parts : operands.length;
  State* const totals = static_cast<State*>(pass.totals) + line * pass.parts;
  const int64_t step = operands.backwards ? -operands.inner : operands.inner;
  const int64_t start =
      (line / operands.inner * length + (operands.backwards ? length - 1 : 0)) * operands.inner +
      line % operands.inner;

  const bool present = part * pass.part < length;
  bool carries = present && pass.stage == ScanPass::kFinish && part > 0;
  State carry = carries ? totals[part - 1] : State{};
  for (int64_t done = 0; done < pass.part; done += kScanRounds * pass.lanes) {
    const int64_t first = part * pass.part + done + lane;
    State states[kScanRounds] = {};
#pragma unroll
    for (int j = 0; j < kScanRounds; ++j) {
      const int64_t i = first + j * pass.lanes;
      if (i < length) states[j] = of_totals ? totals[i] : S::load(operands, start + i * step, i);
    }
    for (int distance = 1; distance < pass.lanes; distance *= 2) {
#pragma unroll
      for (State& state : states) {
        const State below = from_lane_below(state, distance);
        if (lane >= distance) state = S::combine(below, state);
      }
    }
#pragma unroll
    for (int j = 0; j < kScanRounds; ++j) {
      const State state = carries ? S::combine(carry, states[j]) : states[j];
      carry = pass.lanes > 1 ? from_lane(state, last_lane) : state;
      carries = true;
      const int64_t i = first + j * pass.lanes;
      if (i < length && of_totals) totals[i] = state;
      if (i < length && pass.stage == ScanPass::kFinish)
        S::store(operands, start + i * step, state);
    }
  }
  if (present && pass.stage == ScanPass::kFindTotals && lane == 0) totals[part] = carry;
}

}  // namespace tc
