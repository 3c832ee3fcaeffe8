// The logarithm, sine and cosine here are Cephes's single-precision approximations (Moshier, 1989),
// and not those of simd/math.h: seeded normals equal PyTorch's only with these coefficients and
// with exactly these roundings.
#include "cpu/box_muller.h"

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {
namespace {

using Floats = Vec<float>;
using Ints = Vec<int32_t>;

// a * b + c with one rounding, even where the processor has no such instruction.
TC_INLINE Floats fused(Floats a, Floats b, Floats c) {
#if defined(__FMA__) || (defined(__aarch64__) && TC_VECTOR_BYTES == 16)
  return fma(a, b, c);
#else
  return convert<float>(convert<double>(a) * convert<double>(b) + convert<double>(c));
#endif
}

template <class... Rest>
TC_INLINE Floats horner(Floats x, float highest, Rest... rest) {
  Floats sum = broadcast(highest);
  ((sum = fused(sum, x, broadcast(rest))), ...);
  return sum;
}

// For normal positive numbers. With v = 2^e (1 + x) and 1 + x in [sqrt(1/2), sqrt(2)), the result
// is e log 2 + log(1 + x), and log 2 is added in two parts.
TC_INLINE Floats logarithm(Floats v) {
  const Ints bits = bit_cast<int32_t>(v);
  const Floats mantissa = bit_cast<float>((bits & 0x7fffff) | 0x3f000000);
  const Ints small = mantissa < 0.707106781186547524f;
  const Floats e = convert<float>((bits >> 23) - 126 + small);
  const Floats x = (mantissa - 1.0f) + select(small, mantissa, Floats{});
  const Floats square = x * x;
  const Floats series = horner(x, 7.0376836292e-2f, -1.1514610310e-1f, 1.1676998740e-1f,
                               -1.2420140846e-1f, 1.4249322787e-1f, -1.6668057665e-1f,
                               2.0000714765e-1f, -2.4999993993e-1f, 3.3333331174e-1f);
  const Floats tail = fused(series * x, square, e * -2.12194440e-4f) - square * 0.5f;
  return fused(e, broadcast(0.693359375f), x + tail);
}

// For angles in [0, 2 pi]. The nearest multiple of pi / 2 is subtracted in three parts.
TC_INLINE void cosine_and_sine(Floats x, Floats& cosine, Floats& sine) {
  const Ints eighths = (convert<int32_t>(x * 1.27323954473516f) + 1) & ~1;
  const Floats multiple = convert<float>(eighths);
  x = fused(multiple, broadcast(-0.78515625f), x);
  x = fused(multiple, broadcast(-2.4187564849853515625e-4f), x);
  x = fused(multiple, broadcast(-3.77489497744594108e-8f), x);
  const Floats z = x * x;
  const Floats even =
      horner(z, 2.443315711809948e-5f, -1.388731625493765e-3f, 4.166664568298827e-2f);
  const Floats odd = horner(z, -1.9515295891e-4f, 8.3321608736e-3f, -1.6666654611e-1f);
  const Floats c = fused(even * z, z, z * -0.5f) + 1.0f, s = fused(odd * z, x, x);
  const Ints turned = (eighths & 2) != 0, opposite = (eighths & 4) != 0;
  cosine = select(turned, -s, c);
  sine = select(turned, c, s);
  cosine = select(opposite, -cosine, cosine);
  sine = select(opposite, -sine, sine);
}

}  // namespace

void box_muller(float* a, float* b, int64_t count, float mean, float std) {
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    const int64_t lanes = count - i < kLanes<float> ? count - i : kLanes<float>;
    const Floats radius = sqrt(-2.0f * logarithm(1.0f - load_partial(a + i, lanes)));
    Floats cosine, sine;
    cosine_and_sine(6.283185307179586f * load_partial(b + i, lanes), cosine, sine);
    store_partial(a + i, fused(radius * cosine, broadcast(std), broadcast(mean)), lanes);
    store_partial(b + i, fused(radius * sine, broadcast(std), broadcast(mean)), lanes);
  }
}

}  // namespace tc::cpu::TC_ISA
