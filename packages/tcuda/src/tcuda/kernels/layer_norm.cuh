// Layer normalisation of contiguous rows, and RMS normalisation, which is the same with no mean.
// P is the type of the weight and the bias, either of which may be null.
#pragma once

#include "teams.cuh"

namespace tc {

// The variance is taken around the mean, in a second pass. With no output this only writes the
// statistics.
template <class T, class P, int N>
__global__ void __launch_bounds__(1024)
    layer_norm(T* output, AnyFloats means, AnyFloats rstds, const T* input, const P* weight,
               const P* bias, Teams teams, int64_t width, double eps) {
  using V = Wide<T>;
  const Team<> team(teams);
  const Share<T, N> share(team, {{input + team.line * width}}, width);
  V mean = 0, squares = 0;
  if (means.data) {
    share.for_each([&](int64_t, const auto& x) {
      for (int j = 0; j < N; ++j) mean += widen(x[0][j]);
    });
    mean = team.reduce(mean, Plus()) / V(width);
  }
  share.for_each([&](int64_t, const auto& x) {
    for (int j = 0; j < N; ++j) squares += (widen(x[0][j]) - mean) * (widen(x[0][j]) - mean);
  });
  const V rstd = 1 / math::sqrt(team.reduce(squares, Plus()) / V(width) + V(eps));
  if (team.leads()) write(means, team.line, mean), write(rstds, team.line, rstd);
  if (!output) return;
  share.for_each([&](int64_t at, const auto& x) {
    Pack<P, N> w{}, b{};
    if (weight) w = load_pack<N>(weight + at);
    if (bias) b = load_pack<N>(bias + at);
    Pack<T, N> y;
    for (int j = 0; j < N; ++j)
      y[j] = to<T>((widen(x[0][j]) - mean) * rstd * (weight ? widen(w[j]) : 1) + widen(b[j]));
    store_pack(output + team.line * width + at, y);
  });
}

// With g = grad * weight and z the normalised input: rstd * (g - mean(g) - z * mean(g * z)).
template <class T, class P, int N>
__global__ void __launch_bounds__(512)
    layer_norm_backward(T* result, const T* grad, const T* input, const Wide<T>* means,
                        const Wide<T>* rstds, const P* weight, Teams teams, int64_t width) {
  using V = Wide<T>;
  const Team<> team(teams);
  const int64_t start = team.line * width;
  const Share<T, N, 2> share(team, {{grad + start, input + start}}, width);
  const V mean = means && team.has_line ? means[team.line] : 0;
  const V rstd = team.has_line ? rstds[team.line] : 0;
  const auto for_terms = [&](int64_t at, const auto& in, auto visit) {
    Pack<P, N> w{};
    if (weight) w = load_pack<N>(weight + at);
#pragma unroll
    for (int j = 0; j < N; ++j)
      visit(j, widen(in[0][j]) * (weight ? widen(w[j]) : 1), (widen(in[1][j]) - mean) * rstd);
  };
  SumPair<V> sums{};
  share.for_each([&](int64_t at, const auto& in) {
    for_terms(at, in, [&](int, V g, V z) { sums = PlusPairs()(sums, {g, g * z}); });
  });
  sums = team.reduce(sums, PlusPairs());
  const V shift = means ? sums.first / V(width) : 0, slope = sums.second / V(width);
  share.for_each([&](int64_t at, const auto& in) {
    Pack<T, N> out;
    for_terms(at, in, [&](int j, V g, V z) { out[j] = to<T>(rstd * (g - shift - z * slope)); });
    store_pack(result + start + at, out);
  });
}

}  // namespace tc
