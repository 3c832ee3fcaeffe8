#include "cpu/rows.h"

#include "cpu/cast.h"

namespace tc::cpu {
namespace {

// memcpy, because memory from elsewhere may be unaligned.
template <class T>
T load(const char* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

template <class T, Combine How>
void combine(char* target, const char* source) {
  T value = load<T>(source);
  if constexpr (How != Combine::Replace) {
    using Wide = Widened<T>;
    const Wide a = convert<Wide>(load<T>(target)), b = convert<Wide>(value);
    if constexpr (How == Combine::Maximum || How == Combine::Minimum) {
      // Indexing leaves no branch to mispredict, which a conditional expression would.
      const Wide choices[] = {a, b};
      value = T(choices[(How == Combine::Maximum ? b > a : b < a) | (b != b)]);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = How == Combine::Add ? a || b : a && b;
    } else if constexpr (std::is_integral_v<T>) {
      value = T(How == Combine::Add ? uint64_t(a) + b : uint64_t(a) * b);
    } else {
      value = T(How == Combine::Add ? a + b : a * b);
    }
  }
  std::memcpy(target, &value, sizeof(T));
}

template <class T, Combine How>
void plain(Run target, Run source, int64_t length);

// Casts of whole runs use the processor's instructions for halves.
template <Combine How>
void combine_halves(char* target, char* source, int64_t length, Dtype dtype) {
  constexpr int64_t kCount = 512;
  float a[kCount], b[kCount];
  const Row left = dense_row(a, Dtype::Float32), right = dense_row(b, Dtype::Float32);
  for (int64_t i = 0; i < length; i += kCount) {
    const int64_t count = length - i < kCount ? length - i : kCount;
    const Row place = dense_row(target + 2 * i, dtype);
    cast_row(left, place, count);
    cast_row(right, dense_row(source + 2 * i, dtype), count);
    plain<float, How>({left.data, left.step}, {right.data, right.step}, count);
    cast_row(place, left, count);
  }
}

template <class T, Combine How>
void plain(Run target, Run source, int64_t length) {
  constexpr int64_t size = sizeof(T);
  if (How == Combine::Replace && target.step == size && source.step == -size) {
    int64_t i = 0;
    for (; size == 1 && i + 8 <= length; i += 8) {
      const uint64_t reversed = __builtin_bswap64(load<uint64_t>(source.data - i - 7));
      std::memcpy(target.data + i, &reversed, 8);
    }
    for (; i < length; ++i) {
      combine<T, How>(target.data + i * size, source.data - i * size);
    }
  } else if (target.step != size || source.step != size) {
    for (int64_t i = 0; i < length; ++i) {
      combine<T, How>(target.data + i * target.step, source.data + i * source.step);
    }
  } else if constexpr (How == Combine::Replace) {
    std::memcpy(target.data, source.data, length * size);
  } else if (kIsHalf<T> && length >= 16) {
    combine_halves<How>(target.data, source.data, length, kDtypeOf<T>);
  } else {
    // Private copies of a fixed size, which nothing can alias, let the compiler use vectors.
    constexpr int64_t kBytes = 64, kCount = kBytes / size;
    for (; length >= kCount; length -= kCount, target.data += kBytes, source.data += kBytes) {
      char others[kBytes];
      std::memcpy(others, source.data, kBytes);
#pragma GCC unroll 16
      for (int64_t i = 0; i < kCount; ++i)
        combine<T, How>(target.data + i * size, others + i * size);
    }
    for (int64_t i = 0; i < length; ++i) {
      combine<T, How>(target.data + i * size, source.data + i * size);
    }
  }
}

template <class T, Combine How, bool Gathers>
void displaced(Run target, Run source, Run offsets, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    const int64_t offset = load<int64_t>(offsets.data + i * offsets.step);
    combine<T, How>(target.data + i * target.step + (Gathers ? 0 : offset),
                    source.data + i * source.step + (Gathers ? offset : 0));
  }
}

// `pick` within one contiguous line, where constant steps halve the instructions.
template <class T>
int64_t pick_adjacent(char* target, const char* source, const char* indices, uint64_t size,
                      int64_t length) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < length; ++i) {
    const uint64_t index = load<int64_t>(indices + i * 8);
    if (index >= size) [[unlikely]]
      return i;
    combine<T, Combine::Replace>(target + i * sizeof(T), source + index * sizeof(T));
  }
  return length;
}

template <class T>
int64_t pick(Run target, Run source, Run indices, int64_t size, int64_t step, int64_t length) {
  if (target.step == sizeof(T) && source.step == 0 && indices.step == 8 && step == sizeof(T)) {
    return pick_adjacent<T>(target.data, source.data, indices.data, size, length);
  }
  for (int64_t i = 0; i < length; ++i) {
    const int64_t index = load<int64_t>(indices.data + i * indices.step);
    if (uint64_t(index) >= uint64_t(size)) [[unlikely]]
      return i;
    combine<T, Combine::Replace>(target.data + i * target.step,
                                 source.data + i * source.step + index * step);
  }
  return length;
}

template <class T, Combine How>
Rows rows_of() {
  Rows rows{plain<T, How>, displaced<T, How, false>, nullptr, nullptr};
  if constexpr (How == Combine::Replace) {
    rows.gather = displaced<T, How, true>;
    rows.pick = pick<T>;
  }
  return rows;
}

}  // namespace

Rows rows_for(Dtype dtype, Combine how) {
  if (how == Combine::Maximum || how == Combine::Minimum) {
    return with_type<kAllDtypes & ~kComplex & ~kHalves>(dtype, [&]<class T>() {
      return how == Combine::Maximum ? rows_of<T, Combine::Maximum>()
                                     : rows_of<T, Combine::Minimum>();
    });
  }
  if (how != Combine::Replace) {
    return with_type(dtype, [&]<class T>() {
      return how == Combine::Add ? rows_of<T, Combine::Add>() : rows_of<T, Combine::Multiply>();
    });
  }
  switch (itemsize(dtype)) {
    case 1:
      return rows_of<uint8_t, Combine::Replace>();
    case 2:
      return rows_of<uint16_t, Combine::Replace>();
    case 4:
      return rows_of<uint32_t, Combine::Replace>();
    case 8:
      return rows_of<uint64_t, Combine::Replace>();
    default:
      return rows_of<Complex<double>, Combine::Replace>();
  }
}

}  // namespace tc::cpu
