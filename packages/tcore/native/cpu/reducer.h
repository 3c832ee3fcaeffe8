// One reduction for one element type, as the shared loop in reduce.cpp sees it.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace tc::cpu {

// A block of `lines` runs of `length` contiguous elements, each run `step` bytes after the last.
struct Block {
  const char* data;
  int64_t lines, step, length;
};

// `totals` and `centers` hold one accumulator for each result. Centers may be null: they are for
// folds that measure each element against a value of its own result, as the variance does.
struct Reducer {
  // A total for each line. A line of no elements gives the identity.
  void (*along)(const Block& block, const void* centers, void* totals);
  // A total for each position in the lines. It may write up to 64 bytes past the last total.
  void (*across)(const Block& block, const void* centers, void* totals);
  // Combines `others` into `totals`, element by element.
  void (*merge)(void* totals, const void* others, int64_t size);
};

template <class Folder>
constexpr Reducer kReducer = {Folder::along, Folder::across, Folder::merge};

// For totals of uint8, int64, float32, float64, complex64 and complex128; null where there is none.
constexpr int kAccumulators = 6;
using Reducers = Reducer[kAccumulators];

template <class T>
constexpr T kHighest =
    std::is_floating_point_v<T> ? T(__builtin_inf()) : std::numeric_limits<T>::max();
template <class T>
constexpr T kLowest =
    std::is_floating_point_v<T> ? T(-__builtin_inf()) : std::numeric_limits<T>::min();

// Builds a Reducer over plain values from a Fold, which has the static members identity<T>(),
// map(input, center) and combine(a, b). cpu/simd/fold.h does the same over vectors.
template <class Fold, class T>
struct ScalarFolder {
  static constexpr int kRun = 64;  // the most elements that are combined in sequence

  static T fold(const char* data, int64_t count, int64_t step, T center) {
    if (count > kRun) {
      const int64_t half = count / 2;
      // As an argument it could be evaluated last, and reading backwards defeats the prefetcher.
      const T first = fold(data, half, step, center);
      return Fold::combine(first, fold(data + half * step, count - half, step, center));
    }
    const auto at = [&](int64_t i) {
      return Fold::map(*reinterpret_cast<const T*>(data + i * step), center);
    };
    T total = count ? at(0) : Fold::template identity<T>();
    int64_t i = 1;
    // In fours, so that only every fourth step waits for the total.
    for (; i + 4 <= count; i += 4) {
      total = Fold::combine(total, Fold::combine(Fold::combine(at(i), at(i + 1)),
                                                 Fold::combine(at(i + 2), at(i + 3))));
    }
    for (; i < count; ++i) total = Fold::combine(total, at(i));
    return total;
  }
  static T center(const void* centers, int64_t i) {
    return centers ? static_cast<const T*>(centers)[i] : T(0);
  }
  static void along(const Block& b, const void* centers, void* totals) {
    for (int64_t i = 0; i < b.lines; ++i) {
      static_cast<T*>(totals)[i] =
          fold(b.data + i * b.step, b.length, sizeof(T), center(centers, i));
    }
  }
  static void across(const Block& b, const void* centers, void* totals) {
    for (int64_t i = 0; i < b.length; ++i) {
      static_cast<T*>(totals)[i] =
          fold(b.data + i * sizeof(T), b.lines, b.step, center(centers, i));
    }
  }
  static void merge(void* totals, const void* others, int64_t size) {
    T* const to = static_cast<T*>(totals);
    for (int64_t i = 0; i < size; ++i)
      to[i] = Fold::combine(to[i], static_cast<const T*>(others)[i]);
  }
};

}  // namespace tc::cpu
