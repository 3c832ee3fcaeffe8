// Filling a tensor from a distribution.
#include "generated/random.h"

#include "cpu/box_muller.h"
#include "cpu/cast.h"
#include "cpu/complex_parts.h"
#include "cpu/copy.h"
#include "cpu/drawing.h"
#include "shapes/random.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

constexpr DtypeSet kReal = kBool | kIntegers | kFloating;

// a * b + c with one rounding. The product of two floats is exact in a double.
float fused(float a, float b, float c) { return static_cast<float>(double{a} * b + c); }
double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

void box_muller(float* a, float* b, int64_t count, float mean, float std) {
  TC_ACTIVE_ISA(box_muller)(a, b, count, mean, std);
}

void box_muller(double* a, double* b, int64_t count, double mean, double std) {
  for (int64_t i = 0; i < count; ++i) {
    const double radius = __builtin_sqrt(-2 * __builtin_log(1 - a[i]));
    const double angle = 6.283185307179586 * b[i];
    a[i] = fused(radius * __builtin_cos(angle), std, mean);
    b[i] = fused(radius * __builtin_sin(angle), std, mean);
  }
}

// Normals are made in blocks of 16, where element i is paired with element i + 8.
constexpr int64_t kBlock = 16, kPairs = kBlock / 2;

template <class T>
void normal_blocks(T* out, int64_t blocks, double mean, double std, Generator& generator) {
  using Wide = Widened<T>;
  constexpr int64_t kBatch = 32;
  Wide halves[2][kBatch * kPairs];
  const auto each_pair_half = [&](int64_t count, auto visit) {
    for (int64_t run = 0; run < 2 * count; ++run) {
      Wide* const values = halves[run % 2] + run / 2 * kPairs;
      for (int64_t i = 0; i < kPairs; ++i) visit(values[i]);
    }
  };
  for (; blocks > 0; blocks -= kBatch) {
    const int64_t count = blocks < kBatch ? blocks : kBatch;
    each_pair_half(count, [&](Wide& value) { value = generator.uniform<Wide>(); });
    box_muller(halves[0], halves[1], count * kPairs, Wide(mean), Wide(std));
    each_pair_half(count, [&](Wide value) { *out++ = convert<T>(value); });
  }
}

void fill_with_integers(const Tensor& target, shapes::IntegerRange range, bool wide,
                        Generator* given) {
  const Drawing generator(given);
  with_type<kReal>(target.dtype(), [&]<class T>() {
    fill_with<T>(target, [&] {
      uint64_t bits = wide ? generator->next64() : generator->next32();
      if (range.count) bits %= range.count;
      return static_cast<int64_t>(bits + range.first);
    });
  });
}

}  // namespace

void uniform(const Tensor& input, double from, double to, Generator* given) {
  if (input.numel() == 0) return;
  const Tensor target = as_real(input);
  const Drawing generator(given);
  with_type<kFloating>(target.dtype(), [&]<class T>() {
    using Wide = Widened<T>;
    const Wide low = from, width = Wide(to) - low;
    const T first = convert<T>(from), end = convert<T>(to);
    fill_with<T>(target, [&] {
      const T value = convert<T>(fused(generator->uniform<Wide>(), width, low));
      return Wide(value) == Wide(end) ? first : value;  // rounding must not reach the open end
    });
  });
}

void normal(const Tensor& input, double mean, double std, Generator* given) {
  if (input.numel() == 0) return;
  const Tensor target = as_real(input);
  if (is_complex(input.dtype())) std /= __builtin_sqrt(2.0);  // half the variance for each part
  const int64_t count = target.numel();
  const Drawing generator(given);
  with_type<kFloating>(target.dtype(), [&]<class T>() {
    if (count < kBlock || !target.is_contiguous()) {
      return fill_with<T>(target, [&] { return fused(generator->normal(), std, mean); });
    }
    normal_blocks(target.data<T>(), count / kBlock, mean, std, *generator);
    if (count % kBlock == 0) return;
    // A ragged end gets a whole new block. PyTorch has by then drawn for it once, except in halves.
    for (int64_t i = 0; !kIsHalf<T> && i < count % kBlock; ++i) generator->uniform<Widened<T>>();
    normal_blocks(target.data<T>() + count - kBlock, 1, mean, std, *generator);
  });
}

void exponential(const Tensor& input, double rate, Generator* given) {
  const Drawing generator(given);
  with_type<kFloating>(input.dtype(), [&]<class T>() {
    fill_with<T>(input, [&] { return -1 / rate * __builtin_log1p(-generator->uniform<double>()); });
  });
}

void random_between(const Tensor& input, int64_t from, std::optional<int64_t> to,
                    Generator* given) {
  const shapes::IntegerRange range = shapes::integer_range(input.dtype(), from, to);
  // A remainder of 32 bits would favour the low end of a long range.
  fill_with_integers(input, range, range.count == 0 || range.count >= 1 << 28, given);
}

void random_any(const Tensor& input, Generator* given) {
  fill_with_integers(input, shapes::integer_range(input.dtype(), 0, {}), input.itemsize() == 8,
                     given);
}

void bernoulli(const Tensor& input, double p, Generator* given) {
  const Drawing generator(given);
  with_type<kReal>(input.dtype(), [&]<class T>() {
    const T outcomes[] = {convert<T>(0), convert<T>(1)};  // a branch would be mispredicted
    fill_with<T>(input, [&] { return outcomes[generator->uniform<double>() < p]; });
  });
}

void bernoulli_each(const Tensor& input, const Tensor& p, Generator* given) {
  if (input.numel() == 0) return;
  Tensor chances = p;
  if (overlap(input, p) != Overlap::None) copy(chances = empty(p.shape(), p.dtype()), p);
  with_type<kFloating>(p.dtype(), [&]<class T>() {
    using Wide = std::conditional_t<sizeof(T) == 8, double, float>;
    const auto chance_at = [](const char* place) {
      return convert<Wide>(*reinterpret_cast<const T*>(place));
    };
    Walk(p.shape()).add(chances).in_memory_order().merge().run(
        [&](char* const* data, const int64_t* steps, int64_t length) {
          for (int64_t i = 0; i < length; ++i) {
            const Wide chance = chance_at(data[0] + i * steps[0]);
            TC_CHECK(chance >= 0 && chance <= 1, "every probability must be in [0, 1], but one is ",
                     double{chance});
          }
        });
    const Drawing generator(given);
    Walk(input.shape())
        .add(input)
        .add(chances)
        .in_memory_order()
        .merge()
        .run([&](char* const* data, const int64_t* steps, int64_t length) {
          constexpr int64_t kBatch = 512;
          bool outcomes[kBatch];
          for (int64_t first = 0; first < length; first += kBatch) {
            const int64_t count = length - first < kBatch ? length - first : kBatch;
            for (int64_t i = 0; i < count; ++i) {
              outcomes[i] =
                  generator->uniform<Wide>() < chance_at(data[1] + (first + i) * steps[1]);
            }
            cast_row({data[0] + first * steps[0], steps[0], input.dtype()},
                     dense_row(outcomes, Dtype::Bool), count);
          }
        });
  });
}

}  // namespace tc::cpu
