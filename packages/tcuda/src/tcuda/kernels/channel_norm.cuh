// Batch and group normalisation in either memory format. Each direction sums over parts of each
// channel, joins the parts in a fixed order, and then maps the elements.
#pragma once

#include "channel_norm.h"
#include "teams.cuh"

namespace tc {

// A thread's share of a part of one channel, in packs of N. If channels are innermost (kAcross),
// a pack has one value of each of N channels.
template <int N, bool kAcross>
struct ChannelShare : Team<kAcross> {
  static constexpr int kChannels = kAcross ? N : 1;

  explicit ChannelShare(const ChannelSplit& split)
      : Team<kAcross>(split.teams),
        shape(split.shape),
        parts(split.parts),
        first(this->has_line ? this->line * kChannels : 0),
        channel(first % shape.channels) {}

  // Of its k-th channel.
  int64_t group(int k) const { return (first + k) / shape.group_size; }
  int64_t partial(int k) const { return (first + k) * parts + blockIdx.y; }

  // visit(offset, position along `outer`)
  template <class Visit>
  __forceinline__ void for_each(Visit visit) const {
    const int64_t start = ((first - channel) * shape.outer + channel) * shape.inner;
    const int64_t run = shape.inner_packs.size, count = this->has_line ? shape.outer * run : 0;
    const int64_t pitch = shape.channels * shape.inner, stride = parts * this->lanes;
#pragma unroll 4
    for (int64_t i = blockIdx.y * this->lanes + this->lane; i < count; i += stride) {
      const int64_t outer = kAcross               ? i
                            : count <= 0x7fffffff ? quotient(i, shape.inner_packs)
                                                  : i / run;
      visit(start + outer * pitch + (kAcross ? 0 : (i - outer * run) * N), outer);
    }
  }

  ChannelShape shape;
  int64_t parts, first, channel;  // `first` counts the channels of earlier samples too
};

template <class V>
V rstd_of(const GroupStatistics& statistics, int64_t group) {
  const V spread = read<V>(statistics.spread, group);
  return statistics.is_variance ? 1 / math::sqrt(spread + V(statistics.eps)) : spread;
}

template <class V>
struct GroupMoments {
  V count, mean, squares;  // the last around the mean
};

// The update of Chan, Golub and LeVeque.
struct JoinMoments {
  template <class V>
  GroupMoments<V> operator()(GroupMoments<V> a, GroupMoments<V> b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const V count = a.count + b.count, gap = b.mean - a.mean, share = b.count / count;
    return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
};

// Each thread sums around the first value that it meets, so that a large mean cancels nothing.
template <class T, int N, bool kAcross>
__global__ void channel_moments(GroupMoments<Wide<T>>* partials, const T* input,
                                ChannelSplit split) {
  using V = Wide<T>;
  const ChannelShare<N, kAcross> share(split);
  constexpr int M = ChannelShare<N, kAcross>::kChannels;
  V origins[M] = {}, sums[M] = {}, squares[M] = {};
  int64_t seen = 0;
  share.for_each([&](int64_t at, int64_t) {
    const Pack<T, N> x = load_pack<N>(input + at);
    for (int k = 0; k < M; ++k) origins[k] = seen ? origins[k] : widen(x[k]);
    for (int j = 0; j < N; ++j) {
      const V gap = widen(x[j]) - origins[j % M];
      sums[j % M] += gap, squares[j % M] += gap * gap;
    }
    seen += N / M;
  });
#pragma unroll
  for (int k = 0; k < M; ++k) {
    const V gap = seen ? sums[k] / V(seen) : 0;
    const GroupMoments<V> own{V(seen), origins[k] + gap, squares[k] - sums[k] * gap};
    const GroupMoments<V> total = share.reduce(own, JoinMoments());
    if (share.leads()) partials[share.partial(k)] = total;
  }
}

// A team for each group joins its `count` partials.
template <class V>
__global__ void join_channel_moments(GroupStatistics statistics, RunningStatistics running,
                                     const GroupMoments<V>* partials, Teams teams, int64_t count) {
  const Team<> team(teams);
  const int64_t group = team.line;
  GroupMoments<V> total{};
  for (const int64_t i : team.each(count))
    total = JoinMoments()(total, partials[group * count + i]);
  total = team.reduce(total, JoinMoments());
  if (!team.leads()) return;
  write(statistics.mean, group, total.mean);
  write(statistics.spread, group, 1 / math::sqrt(total.squares / total.count + V(statistics.eps)));
  const auto blend = [&](const AnyFloats& values, double value) {
    const double old = read<double>(values, group);
    write(values, group, running.momentum * value + (1 - running.momentum) * old);
  };
  blend(running.mean, total.mean);
  blend(running.variance, total.squares / (total.count - 1));
}

template <class T, int N, bool kAcross>
__global__ void normalize_channels(T* __restrict__ output, const T* __restrict__ input,
                                   GroupStatistics statistics, AnyFloats weight, AnyFloats bias,
                                   ChannelSplit split) {
  using V = Wide<T>;
  const ChannelShare<N, kAcross> share(split);
  constexpr int M = ChannelShare<N, kAcross>::kChannels;
  V means[M], scales[M], shifts[M];
#pragma unroll
  for (int k = 0; k < M; ++k) {
    means[k] = read<V>(statistics.mean, share.group(k));
    scales[k] = rstd_of<V>(statistics, share.group(k)) * read<V>(weight, share.channel + k, 1);
    shifts[k] = read<V>(bias, share.channel + k);
  }
  share.for_each([&](int64_t at, int64_t) {
    Pack<T, N> x = load_pack<N>(input + at);
    for (int j = 0; j < N; ++j)
      x[j] = to<T>((widen(x[j]) - means[j % M]) * scales[j % M] + shifts[j % M]);
    store_whole(output + at, x);
  });
}

// The sums of grad and of grad * z, where z is the normalised input. With kByRow, the statistics
// are those of layer normalisation: of type Wide<T>, for each position along `outer`.
template <class T, int N, bool kAcross, bool kByRow>
__global__ void channel_gradient_sums(SumPair<Wide<T>>* partials, const T* grad, const T* input,
                                      GroupStatistics statistics, ChannelSplit split) {
  using V = Wide<T>;
  const ChannelShare<N, kAcross> share(split);
  constexpr int M = ChannelShare<N, kAcross>::kChannels;
  const V* const row_means = static_cast<const V*>(statistics.mean.data);
  const V* const row_rstds = static_cast<const V*>(statistics.spread.data);
  V means[M], rstds[M];
  SumPair<V> sums[M] = {};
#pragma unroll
  for (int k = 0; k < M; ++k) {
    means[k] = kByRow ? 0 : read<V>(statistics.mean, share.group(k));
    rstds[k] = kByRow ? 0 : rstd_of<V>(statistics, share.group(k));
  }
  share.for_each([&](int64_t at, int64_t row) {
    const Pack<T, N> g = load_pack<N>(grad + at), x = load_pack<N>(input + at);
    for (int j = 0; j < N; ++j) {
      const V mean = kByRow && row_means ? row_means[row] : means[j % M];
      const V z = (widen(x[j]) - mean) * (kByRow ? row_rstds[row] : rstds[j % M]);
      sums[j % M] = PlusPairs()(sums[j % M], {widen(g[j]), widen(g[j]) * z});
    }
  });
#pragma unroll
  for (int k = 0; k < M; ++k) {
    const SumPair<V> total = share.reduce(sums[k], PlusPairs());
    if (share.leads()) partials[share.partial(k)] = total;
  }
}

// A team for each channel joins its partials into the gradients of its parameters. Any further
// teams are for the groups, and write the means of weight * grad and of that times z.
template <class V>
__global__ void join_channel_gradients(AnyFloats grad_weight, AnyFloats grad_bias,
                                       SumPair<V>* group_means, const SumPair<V>* partials,
                                       AnyFloats weight, Teams teams, ChannelSplit split) {
  const Team<> team(teams);
  const ChannelShape& shape = split.shape;
  const int64_t group = team.line - shape.channels, parts = split.parts;
  SumPair<V> total{};
  for (const int64_t i : team.each((group < 0 ? shape.samples : shape.group_size) * parts)) {
    const int64_t line =
        group < 0 ? i / parts * shape.channels + team.line : group * shape.group_size + i / parts;
    const V factor = group < 0 ? 1 : read<V>(weight, line % shape.channels, 1);
    const SumPair<V> part = partials[line * parts + i % parts];
    total = PlusPairs()(total, {factor * part.first, factor * part.second});
  }
  total = team.reduce(total, PlusPairs());
  if (!team.leads()) return;
  if (group < 0) {
    write(grad_bias, team.line, total.first), write(grad_weight, team.line, total.second);
  } else {
    const V count = shape.outer * shape.inner * shape.group_size;
    group_means[group] = {total.first / count, total.second / count};
  }
}

// rstd * (weight * grad - first mean - z * second mean). Fixed statistics have no such means.
template <class T, int N, bool kAcross>
__global__ void normalize_channels_backward(T* __restrict__ result, const T* __restrict__ grad,
                                            const T* __restrict__ input, GroupStatistics statistics,
                                            AnyFloats weight, const SumPair<Wide<T>>* group_means,
                                            ChannelSplit split) {
  using V = Wide<T>;
  const ChannelShare<N, kAcross> share(split);
  constexpr int M = ChannelShare<N, kAcross>::kChannels;
  V means[M], rstds[M], weights[M];
  SumPair<V> terms[M] = {};
#pragma unroll
  for (int k = 0; k < M; ++k) {
    means[k] = read<V>(statistics.mean, share.group(k));
    rstds[k] = rstd_of<V>(statistics, share.group(k));
    weights[k] = read<V>(weight, share.channel + k, 1);
    if (group_means) terms[k] = group_means[share.group(k)];
  }
  share.for_each([&](int64_t at, int64_t) {
    Pack<T, N> g = load_pack<N>(grad + at), x{};
    if (group_means) x = load_pack<N>(input + at);
    for (int j = 0; j < N; ++j) {
      const int k = j % M;
      const V z = (widen(x[j]) - means[k]) * rstds[k];
      const V through_statistics = group_means ? terms[k].first + z * terms[k].second : 0;
      g[j] = to<T>(rstds[k] * (weights[k] * widen(g[j]) - through_statistics));
    }
    store_whole(result + at, g);
  });
}

}  // namespace tc
