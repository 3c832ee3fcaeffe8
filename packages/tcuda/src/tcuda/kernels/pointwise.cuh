// The one kernel that runs every pointwise expression.
//
// A Functor has kParameters; kRounds, to round numbers; and apply(x, p, options), over arrays of
// its operands and parameters in the compute type. An operand's type is Number if it is no tensor.
#pragma once

#include "math.cuh"

namespace tc {

// It computes in the operand's own type, so that a cast rounds once.
struct Identity {
  static constexpr int kParameters = 0;
  static constexpr bool kRounds = false;
  template <class V>
  static V apply(const V* x, const V*, PointwiseOptions) {
    return x[0];
  }
};

// Arithmetic on halves keeps a number's precision. A comparison rounds it as the elements are
// rounded, so that a float16 made from 0.1 equals 0.1.
template <class V, class Common, bool Rounds, class In>
V promoted(In value) {
  if constexpr (Rounds || std::is_integral_v<In>) {
    return to<V>(to<Common>(value));
  } else {
    return to<V>(value);
  }
}

// Reads Width neighbours of an operand, which has only one element for them all if it `repeats`.
template <class V, class Common, bool Rounds, int Width, class In>
void read_operand(V* values, int stride, const void* data, int64_t offset, bool repeats,
                  const Number& number) {
  if constexpr (std::is_same_v<In, Number>) {
    for (int j = 0; j < Width; ++j) values[j * stride] = promoted<V, Common, Rounds>(number);
  } else {
    const In* const from = static_cast<const In*>(data) + offset;
    Pack<In, Width> pack;
    if (Width == 1 || repeats) {
      const In element = *from;
      for (int j = 0; j < Width; ++j) pack[j] = element;
    } else {
      pack = load_pack<Width>(from);
    }
    for (int j = 0; j < Width; ++j) values[j * stride] = promoted<V, Common, Rounds>(pack[j]);
  }
}

// The first `packs` groups of Width elements are aligned, and contiguous or repeated, everywhere.
template <class Functor, class Common, int Width, class Out, class... In>
__global__ void __launch_bounds__(kThreads)
    pointwise(const __grid_constant__ Layout<1 + sizeof...(In)> layout,
              Array<void*, 1 + sizeof...(In)> data,
              Array<Number, sizeof...(In) + Functor::kParameters> numbers, PointwiseOptions options,
              int64_t packs) {
  using V = std::conditional_t<std::is_same_v<Functor, Identity>, Common, Wide<Common>>;
  constexpr int kOperands = sizeof...(In);
  V p[Functor::kParameters + 1];
  for (int k = 0; k < Functor::kParameters; ++k) {
    p[k] = promoted<V, Common, Functor::kRounds>(numbers[kOperands + k]);
  }
  const auto compute = [&]<int Count>(int64_t index) {
    const auto offsets = offsets_of(layout, index);
    V x[Count * kOperands];
    int k = 0;
    ((read_operand<V, Common, Functor::kRounds, Count, In>(
          x + k, kOperands, data[k + 1], offsets[k + 1], layout.steps[0][k + 1] == 0, numbers[k]),
      ++k),
     ...);
    Pack<Out, Count> results;
#pragma unroll
    for (int j = 0; j < Count; ++j)
      results[j] = to<Out>(Functor::apply(x + j * kOperands, p, options));
    store_pack(static_cast<Out*>(data[0]) + offsets[0], results);
  };
  for (const int64_t i : each(packs)) compute.template operator()<Width>(i * Width);
  for (const int64_t i : each(layout.count, packs * Width)) compute.template operator()<1>(i);
}

}  // namespace tc
