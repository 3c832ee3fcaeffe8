// The members of a Reducer, over vectors. See cpu/reducer.h for what a Fold provides.
#pragma once

#include "cpu/reducer.h"
#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {

namespace vectorised {

// Integer sums and products wrap, which C++ defines only for unsigned types.
TC_INLINE Vec<int64_t> add(Vec<int64_t> a, Vec<int64_t> b) {
  return bit_cast<int64_t>(bit_cast<uint64_t>(a) + bit_cast<uint64_t>(b));
}
TC_INLINE Vec<int64_t> mul(Vec<int64_t> a, Vec<int64_t> b) {
  return bit_cast<int64_t>(bit_cast<uint64_t>(a) * bit_cast<uint64_t>(b));
}

}  // namespace vectorised

// Reads elements of type In and accumulates them as T.
template <class Fold, class T, class In = T>
struct Folder {
  using V = Vec<T>;
  static constexpr int kWidth = kLanes<T>;
  // Along a line, this many elements are combined before they join the total, which bounds the
  // rounding error of a long sum.
  static constexpr int64_t kRun = 64 * kWidth;

  static TC_INLINE V identity() { return broadcast(Fold::template identity<T>()); }
  static TC_INLINE V read(const In* from, V center) {
    return Fold::map(convert<T>(load_lanes<kWidth>(from)), center);
  }
  static TC_INLINE V read(const In* from, V center, int64_t count) {
    const Vec<In> part = load_partial(from, count);
    return Fold::map(convert<T>(shuffle<kWidth>(part, part, [](int i) { return i; })), center);
  }
  static TC_INLINE V combine(V a, V b, V c, V d) {
    return Fold::combine(Fold::combine(a, b), Fold::combine(c, d));
  }

  static void along(const Block& block, const void* centers, void* totals) {
    const int64_t length = block.length, unrolled = length - length % (4 * kWidth);
    for (int64_t line = 0; line < block.lines; ++line) {
      const In* const x = reinterpret_cast<const In*>(block.data + line * block.step);
      const V center = centers ? broadcast(static_cast<const T*>(centers)[line]) : V{};
      V total = identity();
      int64_t i = 0;
      while (i < unrolled) {
        V run = identity();
        for (const int64_t end = i + kRun < unrolled ? i + kRun : unrolled; i < end;) {
          run = Fold::combine(
              run, combine(read(x + i, center), read(x + i + kWidth, center),
                           read(x + i + 2 * kWidth, center), read(x + i + 3 * kWidth, center)));
          i += 4 * kWidth;
        }
        total = Fold::combine(total, run);
      }
      for (; i + kWidth <= length; i += kWidth) total = Fold::combine(total, read(x + i, center));
      if (i < length) {
        const V rest = read(x + i, center, length - i);
        total = Fold::combine(total, select(first_lanes<T>(length - i), rest, identity()));
      }
      static_cast<T*>(totals)[line] = fold_lanes<kWidth / 2>(total)[0];
    }
  }

  static void across(const Block& block, const void* centers, void* totals) {
    T* const to = static_cast<T*>(totals);
    for (int64_t i = 0; i < block.length; i += kWidth) store(to + i, identity());
    int64_t line = 0;
    for (; line + 4 <= block.lines; line += 4) add_lines<4>(block, line, centers, to);
    for (; line < block.lines; ++line) add_lines<1>(block, line, centers, to);
  }

  static void merge(void* totals, const void* others, int64_t size) {
    T* const a = static_cast<T*>(totals);
    const T* const b = static_cast<const T*>(others);
    int64_t i = 0;
    for (; i + kWidth <= size; i += kWidth) store(a + i, Fold::combine(load(a + i), load(b + i)));
    for (; i < size; ++i) a[i] = Fold::combine(broadcast(a[i]), broadcast(b[i]))[0];
  }

 private:
  // At full width throughout, so that a Fold needs to handle only Vec<T>.
  template <int Distance>
  static TC_INLINE V fold_lanes(V v) {
    v = Fold::combine(v, shuffle<kWidth>(v, v, [](int i) { return i ^ Distance; }));
    if constexpr (Distance > 1) v = fold_lanes<Distance / 2>(v);
    return v;
  }

  template <int Count>
  static TC_INLINE void add_lines(const Block& block, int64_t first, const void* centers, T* to) {
    const char* const data = block.data + first * block.step;
    const int64_t step = block.step, length = block.length;
    const T* const center = static_cast<const T*>(centers);
    const auto add = [&](int64_t i, V middle, auto... count) __attribute__((always_inline)) {
      const auto at = [&](int line) __attribute__((always_inline)) {
        return read(reinterpret_cast<const In*>(data + line * step) + i, middle, count...);
      };
      const V value = Count == 4 ? combine(at(0), at(1), at(2), at(3)) : at(0);
      store(to + i, Fold::combine(load(to + i), value));
    };
    int64_t i = 0;
    for (; i + kWidth <= length; i += kWidth) add(i, center ? load(center + i) : V{});
    if (i < length) add(i, center ? load_partial(center + i, length - i) : V{}, length - i);
  }
};

}  // namespace tc::cpu::TC_ISA
