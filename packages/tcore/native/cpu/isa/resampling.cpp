// All lanes of a vector share their weights. Along an outer dimension they are neighbours in
// memory. Along an inner one they come from different rows, which are transposed on the way in and
// out.
#include "cpu/resampling.h"

#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kTaskElements = 32 << 10;

template <class T, class S>
TC_INLINE Vec<T> read(const S* from, int64_t count) {
  if constexpr (std::is_same_v<S, T>) {
    return count >= kLanes<T> ? load(from) : load_partial(from, count);
  } else {
    S bytes[kLanes<T>] = {};
    if (count < kLanes<T>) from = static_cast<S*>(__builtin_memcpy(bytes, from, count));
#if defined(__AVX512F__)
    return (Vec<T>)_mm512_maskz_cvtepu8_epi32(-1, _mm_loadu_si128((const __m128i*)from));
#elif defined(__AVX2__)
    return (Vec<T>)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)from));
#else
    return convert<T>(convert<int16_t>(load_lanes<kLanes<T>>(from)));
#endif
  }
}

// Takes a sum, or a vector of sums, from fixed point to the range of a byte.
template <class V>
TC_INLINE V to_byte(V sum, int shift) {
  sum = (sum + (1 << shift >> 1)) >> shift;
  sum = sum < 0 ? V{} : sum;
  return sum > 255 ? V{} + 255 : sum;
}

template <class S, Vector V>
TC_INLINE void write(S* to, V sums, int64_t count, int shift) {
  if constexpr (std::is_same_v<S, Lane<V>>) {
    count >= kLanesOf<V> ? store(to, sums) : store_partial(to, sums, count);
  } else {
    const auto bytes = convert<S>(convert<int16_t>(to_byte(sums, shift)));
    count >= kLanesOf<V> ? __builtin_memcpy(to, &bytes, sizeof bytes)
                         : __builtin_memcpy(to, &bytes, count);
  }
}

// The sum over the taps of output i. It starts from the first product, which keeps a negative zero.
template <class T, class Read>
TC_INLINE auto weighted_sum(const ResamplePass& pass, const T* weights, int64_t i, Read input) {
  int64_t k = pass.bounds[i], j = pass.first[i];
  const int64_t end = pass.bounds[i + 1];
  if (k == end) return decltype(weights[k] * input(j)){};
  auto sum = weights[k] * input(j);
  while (++k < end) sum += weights[k] * input(++j);
  return sum;
}

// The lines [begin, end) of the (outer * outputs) that the result has.
template <class S, class T>
void combine_lines(const ResamplePass pass, const T* weights, const S* from, S* to, int64_t begin,
                   int64_t end) {
  constexpr int kCount = kLanes<T>, kWays = 4;
  const int64_t inner = pass.inner;
  from += begin / pass.outputs * pass.inputs * inner;
  to += begin * inner;
  for (int64_t line = begin, i = begin % pass.outputs; line < end; ++line, to += inner) {
    int64_t c = 0;
    for (; c + kWays * kCount <= inner && pass.bounds[i] < pass.bounds[i + 1];
         c += kWays * kCount) {
      Vec<T> sums[kWays];
      for (Vec<T>& sum : sums) sum = -Vec<T>{};
      const S* source = from + pass.first[i] * inner + c;
      for (int64_t k = pass.bounds[i]; k < pass.bounds[i + 1]; ++k, source += inner) {
#pragma GCC unroll 4
        for (int w = 0; w < kWays; ++w)
          sums[w] += weights[k] * read<T>(source + w * kCount, kCount);
      }
#pragma GCC unroll 4
      for (int w = 0; w < kWays; ++w) write(to + c + w * kCount, sums[w], kCount, pass.shift);
    }
    for (; c < inner; c += kCount) {
      const int64_t at = c + kCount <= inner ? c : inner - kCount;  // The last one overlaps.
      const auto input = [&](int64_t j) { return read<T>(from + j * inner + at, kCount); };
      write(to + at, weighted_sum(pass, weights, i, input), kCount, pass.shift);
    }
    if (++i == pass.outputs) i = 0, from += pass.inputs * inner;
  }
}

template <class S, class T>
void combine_singly(const ResamplePass pass, const T* weights, const S* from, S* to, int64_t begin,
                    int64_t end) {
  const int64_t inner = pass.inner;
  for (int64_t row = 0; row < pass.outer; ++row) {
    for (int64_t c = 0; c < inner; ++c) {
      const S* const source = from + row * pass.inputs * inner + c;
      for (int64_t i = begin; i < end; ++i) {
        T sum = weighted_sum(pass, weights, i, [&](int64_t j) { return source[j * inner]; });
        if constexpr (std::is_integral_v<S>) sum = to_byte(sum, pass.shift);
        to[(row * pass.outputs + i) * inner + c] = static_cast<S>(sum);
      }
    }
  }
}

// Up to a vector's worth of rows. Element x of every row becomes vector x of `columns`.
template <class S, class T>
void combine_columns(const ResamplePass pass, const T* weights, const S* from, S* to, int64_t rows,
                     T* columns) {
  constexpr int kCount = kLanes<T>;
  const int64_t inner = pass.inner, inputs = pass.inputs * inner, outputs = pass.outputs * inner;
  for (int64_t x = 0; x < inputs; x += kCount) {
    Vec<T> block[kCount];
#pragma GCC unroll 16
    for (int r = 0; r < kCount; ++r) {
      block[r] = read<T>(from + (r < rows ? r : 0) * inputs + x, inputs - x);
    }
    transpose(block);
#pragma GCC unroll 16
    for (int r = 0; r < kCount; ++r) store(columns + (x + r) * kCount, block[r]);
  }
  for (int64_t x = 0, i = 0, c = 0; x < outputs; x += kCount) {
    Vec<T> block[kCount];
    for (int r = 0; r < kCount; ++r) {
      const auto input = [&](int64_t j) { return load(columns + (j * inner + c) * kCount); };
      block[r] = i < pass.outputs ? weighted_sum(pass, weights, i, input) : Vec<T>{};
      if (++c == inner) c = 0, ++i;
    }
    transpose(block);
    for (int r = 0; r < rows; ++r) write(to + r * outputs + x, block[r], outputs - x, pass.shift);
  }
}

}  // namespace

template <class S, class T>
void resample_pass(const ResamplePass& pass, const T* weights, const S* from, S* to) {
  constexpr int kCount = kLanes<T>;
  const int64_t taps = pass.bounds[pass.outputs] - pass.bounds[0];
  const int64_t cost = (taps / pass.outputs + 1) * pass.inner;  // of a line
  if (pass.inner >= kCount) {
    parallel_for(pass.outer * pass.outputs, kTaskElements / cost, [&](int64_t begin, int64_t end) {
      combine_lines(pass, weights, from, to, begin, end);
    });
  } else if (pass.outer < 4) {
    parallel_for(pass.outputs, kTaskElements / cost, [&](int64_t begin, int64_t end) {
      combine_singly(pass, weights, from, to, begin, end);
    });
  } else {
    const int64_t inputs = pass.inputs * pass.inner, outputs = pass.outputs * pass.inner;
    const int64_t grain = (kTaskElements / (kCount * (inputs + outputs)) + 1) * kCount;
    parallel_for(pass.outer, grain, [&](int64_t begin, int64_t end) {
      const Scratch<T> columns((inputs + kCount) * kCount);
      for (int64_t row = begin; row < end; row += kCount) {
        combine_columns(pass, weights, from + row * inputs, to + row * outputs,
                        end - row < kCount ? end - row : kCount, columns.data());
      }
    });
  }
}

template void resample_pass(const ResamplePass&, const float*, const float*, float*);
template void resample_pass(const ResamplePass&, const double*, const double*, double*);
template void resample_pass(const ResamplePass&, const int32_t*, const uint8_t*, uint8_t*);

}  // namespace tc::cpu::TC_ISA
