// Reading and writing through N tensors of indices.
//
// A layout steps through the tensor that is not indexed, the one that is, and then each index.
#pragma once

#include "places.h"
#include "threads.cuh"

namespace tc {

using SixteenBytes = Pack<int64_t, 2>;

// No wrapping brings it into range, so a table of offsets can itself serve as an index.
constexpr int64_t kNowhere = lowest<int64_t>();

template <int N>
int64_t place_of(const Array<Lookup, N>& lookups, const Array<int64_t, N + 2>& offsets) {
  int64_t place = offsets[1];
#pragma unroll
  for (int k = 0; k < N; ++k) {
    const Lookup& lookup = lookups[k];
    const int64_t at = offsets[k + 2];
    if (lookup.kind == Lookup::kUnused) break;
    if (lookup.kind == Lookup::kMask) {
      if (!lookup.data[at]) return kNowhere;
      continue;
    }
    int64_t index = lookup.kind == Lookup::kInt64
                        ? reinterpret_cast<const int64_t*>(lookup.data)[at]
                        : reinterpret_cast<const int32_t*>(lookup.data)[at];
    if (lookup.wraps && index < 0 && index >= -lookup.size) index += lookup.size;
    if (!in_range(index, lookup.size)) return kNowhere;
    place += index * lookup.step;
  }
  return place;
}

// A bad index reads as zero.
template <class T, int N>
__global__ void move_places(T* other, T* indexed, const __grid_constant__ Layout<N + 2> layout,
                            Array<Lookup, N> lookups, bool reads) {
  for (const int64_t i : each(layout.count)) {
    const auto offsets = offsets_of(layout, i);
    const int64_t place = place_of(lookups, offsets);
    if (reads) {
      T value{};
      if (place != kNowhere) value = indexed[place];
      other[offsets[0]] = value;
    } else if (place != kNowhere) {
      indexed[place] = other[offsets[0]];
    }
  }
}

template <int N>
__global__ void locate_places(int64_t* table, int64_t first,
                              const __grid_constant__ Layout<N + 2> layout,
                              Array<Lookup, N> lookups) {
  for (const int64_t i : each(layout.count)) {
    const auto offsets = offsets_of(layout, i);
    const int64_t place = place_of(lookups, offsets);
    table[offsets[0]] = place == kNowhere ? place : first + place;
  }
}

template <class T>
T value_for(const Update& update, const T* values, int64_t at) {
  if (!values) return to<T>(update.number);
  if (!update.scales) return values[at];
  return to<T>(math::mul(widen(values[at]), widen(to<T>(update.number))));
}

template <class V>
V combined(Combine how, V old, V value) {
  if constexpr (!kIsComplex<V>) {
    if (how == Combine::kMaximum) return math::maximum(old, value);
    if (how == Combine::kMinimum) return math::minimum(old, value);
  }
  if (how == Combine::kReplace) return value;
  return how == Combine::kAdd ? math::add(old, value) : math::mul(old, value);
}

template <class T>
void add_to_place(T* place, T value) {
  atomic_add(place, value);
}

// Where indices repeat, the GPU's own addition of halves spares a loop of failed exchanges.
#ifdef __CUDA_ARCH__
inline void add_to_place(Half* place, Half value) {
  asm volatile("red.add.noftz.f16 [%0], %1;" : : "l"(place), "h"(value.bits) : "memory");
}
#if __CUDA_ARCH__ >= 900
inline void add_to_place(BFloat16* place, BFloat16 value) {
  asm volatile("red.add.noftz.bf16 [%0], %1;" : : "l"(place), "h"(value.bits) : "memory");
}
#endif
#endif

// Complex products have no atomic form, and go through update_in_order.
template <class T, int N>
__global__ void update_places(const T* values, T* indexed,
                              const __grid_constant__ Layout<N + 2> layout,
                              Array<Lookup, N> lookups, Update update) {
  for (const int64_t i : each(layout.count)) {
    const auto offsets = offsets_of(layout, i);
    const int64_t place = place_of(lookups, offsets);
    if (place == kNowhere) continue;
    const T value = value_for(update, values, offsets[0]);
    if (update.how == Combine::kReplace) {
      indexed[place] = value;
    } else if (update.how == Combine::kAdd) {
      add_to_place(indexed + place, value);
    } else if constexpr (!kIsComplex<T>) {
      atomic_update(indexed + place,
                    [&](T old) { return to<T>(combined(update.how, widen(old), widen(value))); });
    }
  }
}

// `places` are sorted, and `order` says which value goes to each. A thread takes a run of equals.
template <class T>
__global__ void update_in_order(const T* values, T* indexed, const int64_t* places,
                                const int64_t* order, int64_t count, Update update) {
  for (const int64_t first : each(count)) {
    const int64_t place = places[first];
    if (place == kNowhere || (first > 0 && places[first - 1] == place)) continue;
    Wide<T> total = widen(indexed[place]);
    for (int64_t i = first; i < count && places[i] == place; ++i)
      total = combined(update.how, total, widen(value_for(update, values, order[i])));
    indexed[place] = to<T>(total);
  }
}

}  // namespace tc
