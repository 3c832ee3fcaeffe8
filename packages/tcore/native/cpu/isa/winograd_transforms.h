// The transforms of Winograd's F(4x4, 3x3), on one vector of channels.
//
// A 4 by 4 tile of output is A' [(G w G') * (B' x B)] A, for a 6 by 6 tile of input x and a 3 by 3
// kernel w. The matrices come from evaluating polynomials at 0, +a, -a, +b, -b and infinity. With
// a = 5/8 and b = 3/2 they have under half the rounding error of the usual 1 and 2.
#pragma once

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA::winograd {

using V = Vec<float>;

inline constexpr float a = 0.625f, b = 1.5f, aa = a * a, bb = b * b;

// The reciprocals of the interpolation's denominators at 0, at +-a and at +-b.
inline constexpr float scale_0 = 1 / (aa * bb);
inline constexpr float scale_a = 1 / (2 * aa * (aa - bb)), scale_b = 1 / (2 * bb * (bb - aa));

TC_INLINE V madd(float factor, V x, V sum) { return fma(broadcast(factor), x, sum); }

// B'
struct Input {
  static constexpr int kIn = 6, kOut = 6;
  static TC_INLINE void apply(const V (&x)[6], V (&t)[6]) {
    const V even_a = madd(-bb, x[2], x[4]), odd_a = madd(-bb, x[1], x[3]);
    const V even_b = madd(-aa, x[2], x[4]), odd_b = madd(-aa, x[1], x[3]);
    t[0] = madd(-bb, madd(-aa, x[0], x[2]), even_b);
    t[1] = madd(a, odd_a, even_a);
    t[2] = madd(-a, odd_a, even_a);
    t[3] = madd(b, odd_b, even_b);
    t[4] = madd(-b, odd_b, even_b);
    t[5] = madd(-bb, odd_b, madd(-aa, x[3], x[5]));
  }
};

// G
struct Kernel {
  static constexpr int kIn = 3, kOut = 6;
  static TC_INLINE void apply(const V (&w)[3], V (&t)[6]) {
    const V even_a = madd(aa, w[2], w[0]) * scale_a, even_b = madd(bb, w[2], w[0]) * scale_b;
    t[0] = w[0] * scale_0;
    t[1] = madd(a * scale_a, w[1], even_a);
    t[2] = madd(-a * scale_a, w[1], even_a);
    t[3] = madd(b * scale_b, w[1], even_b);
    t[4] = madd(-b * scale_b, w[1], even_b);
    t[5] = w[2];
  }
};

// A'
struct Output {
  static constexpr int kIn = 6, kOut = 4;
  static TC_INLINE void apply(const V (&t)[6], V (&y)[4]) {
    const V even_a = t[1] + t[2], odd_a = t[1] - t[2], even_b = t[3] + t[4], odd_b = t[3] - t[4];
    y[0] = t[0] + even_a + even_b;
    y[1] = madd(a, odd_a, odd_b * b);
    y[2] = madd(aa, even_a, even_b * bb);
    y[3] = madd(a * aa, odd_a, madd(b * bb, odd_b, t[5]));
  }
};

// A
struct OutputGradient {
  static constexpr int kIn = 4, kOut = 6;
  static TC_INLINE void apply(const V (&y)[4], V (&t)[6]) {
    const V even_a = madd(aa, y[2], y[0]), odd_a = madd(aa, y[3], y[1]);
    const V even_b = madd(bb, y[2], y[0]), odd_b = madd(bb, y[3], y[1]);
    t[0] = y[0];
    t[1] = madd(a, odd_a, even_a);
    t[2] = madd(-a, odd_a, even_a);
    t[3] = madd(b, odd_b, even_b);
    t[4] = madd(-b, odd_b, even_b);
    t[5] = y[3];
  }
};

// G'
struct KernelGradient {
  static constexpr int kIn = 6, kOut = 3;
  static TC_INLINE void apply(const V (&t)[6], V (&w)[3]) {
    const V even_a = (t[1] + t[2]) * scale_a, even_b = (t[3] + t[4]) * scale_b;
    w[0] = madd(scale_0, t[0], even_a + even_b);
    w[1] = madd(a * scale_a, t[1] - t[2], (t[3] - t[4]) * (b * scale_b));
    w[2] = madd(aa, even_a, madd(bb, even_b, t[5]));
  }
};

// B' and A' of F(2x2, 3x3), from the points 0, 1, -1 and infinity. It saves less, but its
// transformed kernels are under half the size.
struct SmallInput {
  static constexpr int kIn = 4, kOut = 4;
  static TC_INLINE void apply(const V (&x)[4], V (&t)[4]) {
    t[0] = x[0] - x[2], t[1] = x[1] + x[2], t[2] = x[2] - x[1], t[3] = x[3] - x[1];
  }
};

struct SmallOutput {
  static constexpr int kIn = 4, kOut = 2;
  static TC_INLINE void apply(const V (&t)[4], V (&y)[2]) {
    y[0] = t[0] + t[1] + t[2], y[1] = t[1] - t[2] + t[3];
  }
};

// M x M', where read(i, j) gives x and write(i, j, value) takes the result.
template <class M, class Read, class Write>
TC_INLINE void transform(const Read& read, const Write& write) {
  V half[M::kOut][M::kIn], in[M::kIn], out[M::kOut];
#pragma GCC unroll 6
  for (int j = 0; j < M::kIn; ++j) {
#pragma GCC unroll 6
    for (int i = 0; i < M::kIn; ++i) in[i] = read(i, j);
    M::apply(in, out);
#pragma GCC unroll 6
    for (int i = 0; i < M::kOut; ++i) half[i][j] = out[i];
  }
#pragma GCC unroll 6
  for (int i = 0; i < M::kOut; ++i) {
    M::apply(half[i], out);
#pragma GCC unroll 6
    for (int j = 0; j < M::kOut; ++j) write(i, j, out[j]);
  }
}

}  // namespace tc::cpu::TC_ISA::winograd
