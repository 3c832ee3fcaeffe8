// Softmax and its logarithm along the middle dimension of contiguous (outer, length, inner).
#pragma once

#include "teams.cuh"

namespace tc {

// The sum of exp(x) over a line is exp(largest) * sum.
template <class V>
struct Exponentials {
  V largest, sum;
};

// In one pass: the sum is rescaled whenever the largest grows. That starts finite, so that -inf
// adds zero, and passes over NaN, which the sum spreads.
template <class T, int N, bool kAcross>
__forceinline__ Exponentials<Wide<T>> sum_exponentials(const Team<kAcross>& team,
                                                       const Share<T, N>& share) {
  using V = Wide<T>;
  const auto larger = [](V a, V b) { return b > a ? b : a; };
  V largest = sizeof(V) == 4 ? V(-0x1.fffffep127) : V(-0x1.fffffffffffffp1023), sum = 0;
  share.for_each([&](int64_t, const auto& x) {
    const V before = largest;
    for (int j = 0; j < N; ++j) largest = larger(largest, widen(x[0][j]));
    sum *= math::exp(before - largest);
    for (int j = 0; j < N; ++j) sum += math::exp(widen(x[0][j]) - largest);
  });
  const V overall = team.reduce(largest, larger);
  return {overall, team.reduce(sum * math::exp(largest - overall), Plus())};
}

template <bool kAcross>
int64_t start_of_line(int64_t line, int64_t length, int64_t inner) {
  return kAcross ? line / inner * length * inner + line % inner : line * length;
}

template <class T, class Result, int N, bool kAcross>
__global__ void __launch_bounds__(1024) softmax(Result* result, const T* input, Teams teams,
                                                int64_t length, int64_t inner, bool is_log) {
  using V = Wide<T>;
  const Team<kAcross> team(teams);
  const int64_t start = start_of_line<kAcross>(team.line, length, inner),
                step = kAcross ? inner : 1;
  const Share<T, N> share(team, {{input + start}}, length, step);
  const Exponentials<V> total = sum_exponentials(team, share);
  const V factor = is_log ? math::log(total.sum) : 1 / total.sum;
  share.for_each([&](int64_t at, const auto& x) {
    Pack<Result, N> y;
    for (int j = 0; j < N; ++j) {
      const V shifted = widen(x[0][j]) - total.largest;
      y[j] = to<Result>(is_log ? shifted - factor : math::exp(shifted) * factor);
    }
    store_pack(result + start + at * step, y);
  });
}

// y * (g - sum(g * y)), or for the logarithm g - exp(y) * sum(g).
template <class T, class Result, int N, bool kAcross>
__global__ void __launch_bounds__(512)
    softmax_backward(Result* result, const T* grad, const T* output, Teams teams, int64_t length,
                     int64_t inner, bool is_log) {
  using V = Wide<T>;
  const Team<kAcross> team(teams);
  const int64_t start = start_of_line<kAcross>(team.line, length, inner),
                step = kAcross ? inner : 1;
  const Share<T, N, 2> share(team, {{grad + start, output + start}}, length, step);
  V sum = 0;
  share.for_each([&](int64_t, const auto& in) {
    for (int j = 0; j < N; ++j) sum += widen(in[0][j]) * (is_log ? V(1) : widen(in[1][j]));
  });
  sum = team.reduce(sum, Plus());
  share.for_each([&](int64_t at, const auto& in) {
    Pack<Result, N> out;
    for (int j = 0; j < N; ++j) {
      const V g = widen(in[0][j]), y = widen(in[1][j]);
      out[j] = to<Result>(is_log ? g - math::exp(y) * sum : y * (g - sum));
    }
    store_pack(result + start + at * step, out);
  });
}

}  // namespace tc
