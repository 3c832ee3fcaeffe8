// The kernel that runs a chain of pointwise ops, whose values pass from op to op in registers.
//
// A Program, which ops/chain.cpp writes, has run<Width>(data, layouts, numbers, at). It computes
// the Width elements from `at`, counted in the results' order in memory.
#pragma once

#include "special.cuh"

namespace tc {

template <class T, int Width>
Pack<T, Width> read_flat(const void* data, int64_t at) {
  return load_pack<Width>(static_cast<const T*>(data) + at);
}

template <class T, int Width>
Array<T, Width> read_single(const void* data) {
  Array<T, Width> values;
  for (int j = 0; j < Width; ++j) values[j] = *static_cast<const T*>(data);
  return values;
}

template <class T, int Width>
Array<T, Width> read_strided(const void* data, const Layout<1>& layout, int64_t at) {
  Array<T, Width> values;
  const bool in_one_row = layout.sizes[0].size % Width == 0;
  const int64_t first = offsets_of(layout, at)[0];
#pragma unroll
  for (int j = 0; j < Width; ++j) {
    const int64_t offset =
        in_one_row ? first + j * layout.steps[0][0] : offsets_of(layout, at + j)[0];
    values[j] = static_cast<const T*>(data)[offset];
  }
  return values;
}

template <class T, int Width>
void write_flat(void* data, int64_t at, const Pack<T, Width>& values) {
  store_pack(static_cast<T*>(data) + at, values);
}

inline Number element_of(const Number& number, int) { return number; }

template <class T, int Width>
T element_of(const Array<T, Width>& values, int j) {
  return values[j];
}

// The result is rounded to its dtype, as if it had been stored.
template <class Functor, class Common, class Out, int Width, class... In>
Pack<Out, Width> apply_step(PointwiseOptions options, const Number* parameters,
                            const In&... operands) {
  using V = Wide<Common>;
  V p[Functor::kParameters + 1];
  for (int k = 0; k < Functor::kParameters; ++k) {
    p[k] = promoted<V, Common, Functor::kRounds>(parameters[k]);
  }
  Pack<Out, Width> results;
#pragma unroll
  for (int j = 0; j < Width; ++j) {
    const V x[] = {promoted<V, Common, Functor::kRounds>(element_of(operands, j))...};
    results[j] = to<Out>(Functor::apply(x, p, options));
  }
  return results;
}

// The first `packs` groups of Width elements are aligned in every tensor that is not strided.
template <class Program, int Width, int Tensors, int Layouts, int Numbers>
__global__ void __launch_bounds__(kThreads)
    chain(const __grid_constant__ Array<void*, Tensors> data,
          const __grid_constant__ Array<Layout<1>, Layouts> layouts,
          const __grid_constant__ Array<Number, Numbers> numbers, int64_t count, int64_t packs) {
  for (const int64_t i : each(packs)) {
    Program::template run<Width>(data.items, layouts.items, numbers.items, i * Width);
  }
  for (const int64_t i : each(count, packs * Width)) {
    Program::template run<1>(data.items, layouts.items, numbers.items, i);
  }
}

}  // namespace tc
