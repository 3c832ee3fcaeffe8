#include "cpu/cast.h"

#include <utility>

#include "cpu/isa/copy_loops.h"
#include "tensor/float8.h"

namespace tc::cpu {
namespace {

constexpr int64_t kBufferElements = 512;

template <class Word>
void repeat_word(char* to, const char* from, int64_t count) {
  constexpr int64_t kSize = sizeof(Word), kGroup = 16 / kSize;
  Word word;
  std::memcpy(&word, from, kSize);
  if (count >= 256 && word == 0) return void(std::memset(to, 0, count * kSize));
  Word group[kGroup];
  for (Word& item : group) item = word;
  int64_t i = 0;
#pragma GCC unroll 4
  for (; i + kGroup <= count; i += kGroup) std::memcpy(to + i * kSize, group, 16);
  for (; i < count; ++i) std::memcpy(to + i * kSize, &word, kSize);
}

template <class Word>
void move_words(Row to, int64_t to_pitch, Row from, int64_t from_pitch, int64_t count,
                int64_t rows) {
  constexpr int64_t kSize = sizeof(Word);
  for (; rows > 0; --rows, to.data += to_pitch, from.data += from_pitch) {
    if (to.step == kSize && from.step == kSize) {
      std::memcpy(to.data, from.data, count * kSize);
    } else if (to.step == kSize && from.step == 0) {
      repeat_word<Word>(to.data, from.data, count);
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(to.data + i * to.step, from.data + i * from.step, kSize);
      }
    }
  }
}

void move_rows(Row to, int64_t to_pitch, Row from, int64_t from_pitch, int64_t count,
               int64_t rows) {
  static constexpr decltype(&move_rows) kBySize[] = {move_words<uint8_t>, move_words<uint16_t>,
                                                     move_words<uint32_t>, move_words<uint64_t>,
                                                     move_words<__uint128_t>};
  kBySize[__builtin_ctzll(itemsize(to.dtype))](to, to_pitch, from, from_pitch, count, rows);
}

void move_row(Row to, Row from, int64_t count) { move_rows(to, 0, from, 0, count, 1); }

Row real_parts(Row row) { return {row.data, row.step, real_of(row.dtype)}; }

Row imaginary_parts(Row row) {
  return {row.data + itemsize(row.dtype) / 2, row.step, real_of(row.dtype)};
}

// Between dense rows of T and of Complex<T>, either way. Groups of four let the compiler vectorise.
template <class To, class From>
void convert_dense(char* to, const char* from, int64_t count) {
  To* __restrict const target = reinterpret_cast<To*>(to);
  const From* __restrict const source = reinterpret_cast<const From*>(from);
  const int64_t grouped = count & -4;
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < grouped; ++i) target[i] = convert<To>(source[i]);
  for (int64_t i = grouped; i < count; ++i) target[i] = convert<To>(source[i]);
}

void cast_complex(Row to, Row from, int64_t count) {
  if (real_of(to.dtype) == real_of(from.dtype) && !is_half(real_of(to.dtype)) &&
      to.step == itemsize(to.dtype) && from.step == itemsize(from.dtype)) {
    return with_type<kFullFloats>(real_of(to.dtype), [&]<class T>() {
      const auto loop =
          is_complex(to.dtype) ? convert_dense<Complex<T>, T> : convert_dense<T, Complex<T>>;
      loop(to.data, from.data, count);
    });
  }
  if (to.dtype == Dtype::Bool) {
    for (int64_t i = 0; i < count; ++i) {
      const char* const element = from.data + i * from.step;
      if (from.dtype == Dtype::Complex32) {
        const Half* const parts = reinterpret_cast<const Half*>(element);
        to.data[i * to.step] = parts[0] != 0 || parts[1] != 0;
        continue;
      }
      to.data[i * to.step] =
          from.dtype == Dtype::Complex64
              ? convert<bool>(*reinterpret_cast<const Complex<float>*>(element))
              : convert<bool>(*reinterpret_cast<const Complex<double>*>(element));
    }
    return;
  }
  cast_row(real_parts(to), real_parts(from), count);
  if (!is_complex(to.dtype)) return;
  char zero[8] = {};
  cast_row(imaginary_parts(to),
           is_complex(from.dtype) ? imaginary_parts(from) : Row{zero, 0, real_of(to.dtype)}, count);
}

template <class To, class From>
void cast_limited(void* to, const void* from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const From value = static_cast<const From*>(from)[i];
    static_cast<To*>(to)[i] = convert<To>(value);
  }
}

template <class Hub, class Limited>
CastLoop limited_loop(bool to_hub) {
  return to_hub ? cast_limited<Hub, Limited> : cast_limited<Limited, Hub>;
}

// The dtype through which a limited one is cast to and from `other`, and the loop between the two.
std::pair<Dtype, CastLoop> hub_of(Dtype limited, Dtype other, bool to_hub) {
  if (limited == Dtype::Float8E4M3)
    return {Dtype::Float32, limited_loop<float, Float8E4M3>(to_hub)};
  if (limited == Dtype::Float8E5M2)
    return {Dtype::Float32, limited_loop<float, Float8E5M2>(to_hub)};
  if (limited == Dtype::UInt16) return {Dtype::Int64, limited_loop<int64_t, uint16_t>(to_hub)};
  if (limited == Dtype::UInt32) return {Dtype::Int64, limited_loop<int64_t, uint32_t>(to_hub)};
  if (other == Dtype::Float64) return {other, limited_loop<double, uint64_t>(to_hub)};
  if (is_floating(other)) return {Dtype::Float32, limited_loop<float, uint64_t>(to_hub)};
  return {Dtype::Int64, limited_loop<int64_t, uint64_t>(to_hub)};
}

// Pairs with no loop of their own pass through a dtype that changes no result.
void cast_dense(char* to, Dtype to_dtype, const char* from, Dtype from_dtype, int64_t count) {
  alignas(64) char between[kBufferElements * 8];
  if (is_limited(from_dtype)) {
    const auto [hub, loop] = hub_of(from_dtype, to_dtype, true);
    loop(hub == to_dtype ? to : between, from, count);
    if (hub != to_dtype) cast_dense(to, to_dtype, between, hub, count);
    return;
  }
  if (is_limited(to_dtype)) {
    const auto [hub, loop] = hub_of(to_dtype, from_dtype, false);
    if (hub != from_dtype) cast_dense(between, hub, from, from_dtype, count);
    return loop(to, hub == from_dtype ? from : between, count);
  }
  const auto find = TC_ACTIVE_ISA(find_cast_loop);
  if (const CastLoop loop = find(to_dtype, from_dtype)) return loop(to, from, count);
  const Dtype hub = is_half(to_dtype) || is_half(from_dtype) ? Dtype::Float32 : Dtype::Int64;
  find(hub, from_dtype)(between, from, count);
  find(to_dtype, hub)(to, between, count);
}

}  // namespace

void cast_row(Row to, Row from, int64_t count) {
  if (to.dtype == from.dtype) return move_row(to, from, count);
  if (from.step == 0 && count > 1) {
    alignas(16) char element[16];
    cast_row(dense_row(element, to.dtype), from, 1);
    return move_row(to, {element, 0, to.dtype}, count);
  }
  if (is_complex(to.dtype) || is_complex(from.dtype)) return cast_complex(to, from, count);
  const bool gathers = from.step != itemsize(from.dtype), scatters = to.step != itemsize(to.dtype);
  alignas(64) char gathered[kBufferElements * 8], to_scatter[kBufferElements * 8];
  for (int64_t length; count > 0; count -= length) {
    length = count < kBufferElements ? count : kBufferElements;
    if (gathers) move_row(dense_row(gathered, from.dtype), from, length);
    cast_dense(scatters ? to_scatter : to.data, to.dtype, gathers ? gathered : from.data,
               from.dtype, length);
    if (scatters) move_row(to, dense_row(to_scatter, to.dtype), length);
    to.data += length * to.step;
    from.data += length * from.step;
  }
}

void cast_rows(Row to, int64_t to_pitch, Row from, int64_t from_pitch, int64_t count,
               int64_t rows) {
  if (to.dtype == from.dtype) return move_rows(to, to_pitch, from, from_pitch, count, rows);
  for (; rows > 0; --rows, to.data += to_pitch, from.data += from_pitch) cast_row(to, from, count);
}

}  // namespace tc::cpu
