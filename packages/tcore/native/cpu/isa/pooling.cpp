// A vector holds either neighbouring channels, when they come last, or neighbouring windows of one
// line. What a window computes (Maximum, Mean) is separate from the order of the visits.
#include "cpu/pooling.h"

#include <limits>

#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kTaskElements = 32 << 10;

template <class T>
using Position = Lane<Mask<Vec<T>>>;
template <class T>
using Positions = Vec<Position<T>>;

// One line of the output of one plane.
struct Line {
  int64_t index;
  int64_t input, output;  // the elements that come before its plane, and before itself
  const int64_t *starts, *starts_end;
  int64_t room;  // the elements from its start on that this thread has yet to write
};

// Keeps the first of equal values and the last NaN.
template <class T>
struct Maximum {
  static constexpr T kPadding = std::numeric_limits<T>::has_infinity
                                    ? -std::numeric_limits<T>::infinity()
                                    : std::numeric_limits<T>::lowest();

  template <class V, class P>
  struct State {
    TC_INLINE explicit State(P first) : best(kPadding - V{}), where(first) {}
    TC_INLINE void add(V value, P position) {
      const auto wins = (value > best) | (value != value);
      best = wins ? value : best;
      where = wins ? position : where;
    }
    V best;
    P where;
  };

  TC_INLINE void finish(const State<T, int64_t>& state, const Line&, int64_t, int64_t to) const {
    output[to] = state.best;
    if (indices) indices[to] = state.where;
  }
  template <bool AcrossColumns>
  TC_INLINE void finish(const State<Vec<T>, Positions<T>>& state, const Line&, int64_t, int64_t to,
                        int64_t count) const {
    constexpr int kWide = kLanes<int64_t>;
    count == kLanes<T> ? store(output + to, state.best)
                       : store_partial(output + to, state.best, count);
    if (!indices) return;
    if (count < kLanes<T>) {
      const Positions<T> where = state.where;
      for (int64_t i = 0; i < count; ++i) indices[to + i] = where[i];
    } else if constexpr (kWide == kLanes<T>) {
      store(indices + to, convert<int64_t>(state.where));
    } else {
      const auto where = state.where;
      store(indices + to, convert<int64_t>(shuffle<kWide>(where, where, [](int i) { return i; })));
      store(indices + to + kWide,
            convert<int64_t>(shuffle<kWide>(where, where, [](int i) { return i + kWide; })));
    }
  }

  T* output;
  int64_t* indices;
};

template <class T>
struct Mean {
  static constexpr T kPadding = 0;

  template <class V, class P>
  struct State {
    TC_INLINE explicit State(P) {}
    TC_INLINE void add(V value, P) {
      if constexpr (std::is_integral_v<V>) {
        __builtin_add_overflow(sum, value, &sum);
      } else {
        sum += value;
      }
    }
    V sum{};
  };

  TC_INLINE void finish(const State<T, int64_t>& state, const Line& line, int64_t x,
                        int64_t to) const {
    const T divisor = divisors.of_line[line.index] * divisors.of_column[x];
    // The lowest integer over -1 would trap.
    output[to] = static_cast<T>(
        static_cast<std::conditional_t<std::is_integral_v<T>, __int128, T>>(state.sum) / divisor);
  }
  template <bool AcrossColumns>
  TC_INLINE void finish(const State<Vec<T>, Positions<T>>& state, const Line& line, int64_t x,
                        int64_t to, int64_t count) const {
    const Vec<T> columns =
        AcrossColumns ? load(divisors.of_column + x) : broadcast(divisors.of_column[x]);
    const Vec<T> mean = state.sum / (columns * divisors.of_line[line.index]);
    count == kLanes<T> ? store(output + to, mean) : store_partial(output + to, mean, count);
  }

  T* output;
  PoolDivisors<T> divisors;
};

template <class Visit>
TC_INLINE void each_position(const PoolPlan& plan, const Line& line, int64_t x, Visit visit) {
  const auto [begin, end] = plan.columns[x];
  for (const int64_t* start = line.starts; start != line.starts_end; ++start) {
    for (int64_t p = *start + begin; p < *start + end; p += plan.dilation) visit(p);
  }
}

TC_INLINE int64_t first_position(const PoolPlan& plan, const Line& line, int64_t x) {
  const auto [begin, end] = plan.columns[x];
  return line.starts != line.starts_end && begin < end ? *line.starts + begin : -1;
}

// The windows [begin, end) of a line, with no vectors.
template <class T, class Op>
[[gnu::noinline]] void pool_singly(const PoolPlan plan, const T* input, const Op op, Line line,
                                   int64_t begin, int64_t end) {
  for (int64_t x = begin; x < end; ++x) {
    for (int64_t c = 0; c < plan.inner; ++c) {
      const T* const from = input + line.input + c;
      typename Op::template State<T, int64_t> state(first_position(plan, line, x));
      each_position(plan, line, x, [&](int64_t p) { state.add(from[p * plan.inner], p); });
      op.finish(state, line, x, line.output + x * plan.inner + c);
    }
  }
}

template <class T, class Op>
TC_INLINE void pool_across_channels(const PoolPlan& plan, const T* input, const Op& op,
                                    const Line& line) {
  using State = typename Op::template State<Vec<T>, Positions<T>>;
  constexpr int kWays = 4;  // vectors that share one visit to the window
  const auto everywhere = [](int64_t p) { return broadcast(static_cast<Position<T>>(p)); };
  for (int64_t x = 0; x < plan.output_width; ++x) {
    const Positions<T> first = everywhere(first_position(plan, line, x));
    const int64_t to = line.output + x * plan.inner;
    int64_t c = 0;
    for (; c + kWays * kLanes<T> <= plan.inner; c += kWays * kLanes<T>) {
      State states[kWays] = {State(first), State(first), State(first), State(first)};
      each_position(plan, line, x, [&](int64_t p) {
        const T* const from = input + line.input + p * plan.inner + c;
#pragma GCC unroll 4
        for (int i = 0; i < kWays; ++i) states[i].add(load(from + i * kLanes<T>), everywhere(p));
      });
#pragma GCC unroll 4
      for (int i = 0; i < kWays; ++i) {
        op.template finish<false>(states[i], line, x, to + c + i * kLanes<T>, kLanes<T>);
      }
    }
    sweep<T>(c, plan.inner, [&](auto at) {
      State state(first);
      each_position(plan, line, x, [&](int64_t p) {
        state.add(at.load(input + line.input + p * plan.inner), everywhere(p));
      });
      op.template finish<false>(state, line, x, to + at.offset, at.count);
    });
  }
}

// Loads run past the ends of a line, and stores past its end into what is written next, so that
// short lines need no partial vectors. `Halves` is for windows of two columns that tile the line.
template <int Stride, bool Halves, class T, class Op>
TC_INLINE void pool_across_columns(const PoolPlan& plan, const T* input, const Op& op,
                                   const Line& line) {
  using P = Position<T>;
  constexpr int kCount = kLanes<T>;
  const int64_t span = Halves ? 0 : (plan.kernel - 1) * plan.dilation;
  const int64_t elements = plan.planes * plan.input_positions;
  for (int64_t x = 0; x < plan.output_width; x += kCount) {
    const int64_t left = x * Stride - (Halves ? 0 : plan.padding);
    if (line.starts == line.starts_end || line.input + line.starts[0] + left < 0 ||
        line.input + line.starts_end[-1] + left + span + Stride * kCount > elements) [[unlikely]] {
      pool_singly(plan, input, op, line, x,
                  x + kCount < plan.output_width ? x + kCount : plan.output_width);
      continue;
    }
    const Positions<T> lefts = lane_indices<P>() * Stride + static_cast<P>(left);
    typename Op::template State<Vec<T>, Positions<T>> state(
        (Halves ? lefts : max(lefts, Positions<T>{})) + static_cast<P>(line.starts[0]));
    for (const int64_t* start = line.starts; start != line.starts_end; ++start) {
      const T* const from = input + line.input + *start + left;
      const Positions<T> positions = lefts + static_cast<P>(*start);
      const auto every_other = [&](int64_t k, auto pick) __attribute__((always_inline)) {
        return shuffle<kCount>(load(from + k), load(from + k + kCount), pick);
      };
      constexpr auto even = [](int i) { return 2 * i; };
      if constexpr (Halves) {
        state.add(every_other(0, even), positions);
        state.add(every_other(0, [](int i) { return 2 * i + 1; }), positions + 1);
      } else {
        for (int64_t k = 0; k <= span; k += plan.dilation) {
          const Positions<T> columns = lefts + static_cast<P>(k);
          const auto inside = (columns >= 0) & (columns < static_cast<P>(plan.input_width));
          const Vec<T> values = Stride == 1 ? load(from + k) : every_other(k, even);
          state.add(select(inside, values, broadcast(Op::kPadding)), positions + static_cast<P>(k));
        }
      }
    }
    const int64_t count = line.room - x < kCount ? line.room - x : kCount;
    op.template finish<true>(state, line, x, line.output + x, count);
  }
}

// For any windows: adds up the lines with vectors, which leaves one short sum for each window.
template <class T>
TC_INLINE void average_summed_lines(const PoolPlan& plan, const T* input, const Mean<T>& op,
                                    const Line& line, T* sums) {
  sweep<T>(plan.input_width, [&](auto at) {
    Vec<T> sum{};
    for (const int64_t* start = line.starts; start != line.starts_end; ++start) {
      sum += at.load(input + line.input + *start);
    }
    store(sums + at.offset, sum);
  });
  for (int64_t x = 0; x < plan.output_width; ++x) {
    auto [i, end] = plan.columns[x];
    Vec<T> wide{};
    for (; i + kLanes<T> <= end; i += kLanes<T>) wide += load(sums + i);
    typename Mean<T>::template State<T, int64_t> state(0);
    if (i > plan.columns[x].begin) state.sum = reduce_sum(wide);
    for (; i < end; ++i) state.sum += sums[i];
    op.finish(state, line, x, line.output + x);
  }
}

TC_INLINE bool halves_lines(const PoolPlan& plan) {
  return plan.kernel == 2 && plan.stride == 2 && plan.padding == 0 && plan.dilation == 1 &&
         2 * plan.output_width <= plan.input_width;
}

// Visits the output lines numbered [begin, end) over all planes, in order.
template <class Visit>
TC_INLINE void each_line(const PoolPlan& plan, int64_t begin, int64_t end, Visit visit) {
  const int64_t length = plan.output_width * plan.inner, plane = plan.input_positions * plan.inner;
  int64_t index = begin % plan.output_lines, input = begin / plan.output_lines * plane;
  for (int64_t i = begin; i < end; ++i) {
    visit(Line{index, input, i * length, plan.line_starts + plan.first_line[index],
               plan.line_starts + plan.first_line[index + 1], (end - i) * length});
    if (++index == plan.output_lines) index = 0, input += plane;
  }
}

// The output lines numbered [begin, end). The arguments are copies, which no store can alias.
template <class T, class Op>
void pool_lines(const PoolPlan plan, const T* input, const Op op, int64_t begin, int64_t end) {
  const auto run = [&](auto method) {
    each_line(plan, begin, end, [&](const Line& line) { method(plan, input, op, line); });
  };
  if constexpr (std::is_floating_point_v<T>) {
    if (plan.inner > 1) return run([](auto&... all) { pool_across_channels(all...); });
    if (halves_lines(plan)) return run([](auto&... all) { pool_across_columns<2, true>(all...); });
    // With both padding and dilation, a window's first column is not simply the first one inside.
    if (plan.output_width > 1 && plan.kernel * plan.dilation <= 1024 &&
        (plan.padding == 0 || plan.dilation == 1)) {
      if (plan.stride == 1) return run([](auto&... all) { pool_across_columns<1, false>(all...); });
      if (plan.stride == 2) return run([](auto&... all) { pool_across_columns<2, false>(all...); });
    }
    if constexpr (std::is_same_v<Op, Mean<T>>) {
      const Scratch<T> sums(plan.input_width + kLanes<T>);
      return run([&](auto&... all) { average_summed_lines(all..., sums.data()); });
    }
  }
  run([&](auto&... all) { pool_singly(all..., 0, plan.output_width); });
}

template <class T, class Op>
void pool(const PoolPlan& plan, const T* input, const Op& op) {
  const int64_t cost = (plan.input_positions / plan.output_lines + plan.output_width) * plan.inner;
  parallel_for(plan.planes * plan.output_lines, kTaskElements / cost,
               [&](int64_t begin, int64_t end) { pool_lines(plan, input, op, begin, end); });
}

// Gives each column of one input line its shares of a line of `grad`. `shares` has two vectors to
// spare.
template <class T>
TC_INLINE void spread_line(const PoolPlan& plan, const T* grad, T divisor, const T* of_column,
                           T* shares) {
  constexpr int kCount = kLanes<T>;
  if (plan.inner == 1 && halves_lines(plan)) {
    sweep<T>(plan.output_width, [=](auto at) {
      const Vec<T> share = at.keep(at.load(grad) / (load(of_column + at.offset) * divisor));
      T* const to = shares + 2 * at.offset;
      store(to, shuffle<kCount>(share, share, [](int i) { return i / 2; }));
      store(to + kCount, shuffle<kCount>(share, share, [](int i) { return (i + kLanes<T>) / 2; }));
    });
    return;
  }
  __builtin_memset(shares, 0, plan.input_width * plan.inner * sizeof(T));
  for (int64_t x = 0; x < plan.output_width; ++x) {
    const auto [begin, end] = plan.columns[x];
    const T count = divisor * of_column[x];
    if (plan.inner == 1) {
      const T share = grad[x] / count;
      for (int64_t i = begin; i < end; ++i) shares[i] += share;
      continue;
    }
    sweep<T>(plan.inner, [&, begin = begin, end = end](auto at) {
      const Vec<T> share = at.load(grad + x * plan.inner) / count;
      for (int64_t i = begin; i < end; ++i) {
        at.store(shares + i * plan.inner, at.load(shares + i * plan.inner) + share);
      }
    });
  }
}

}  // namespace

template <class T>
void pool_maxima(const PoolPlan& plan, const T* input, T* output, int64_t* indices) {
  pool(plan, input, Maximum<T>{output, indices});
}

template <class T>
void pool_means(const PoolPlan& plan, PoolDivisors<T> divisors, const T* input, T* output) {
  pool(plan, input, Mean<T>{output, divisors});
}

template <class T>
void pool_means_backward(const PoolPlan& shared_plan, PoolDivisors<T> divisors, const T* grad,
                         T* grad_input) {
  const int64_t plane = shared_plan.input_positions * shared_plan.inner;
  parallel_for(shared_plan.planes, kTaskElements / plane, [&](int64_t begin, int64_t end) {
    const PoolPlan plan = shared_plan;
    const int64_t length = plan.input_width * plan.inner;
    const Scratch<T> shares(length + 2 * kLanes<T>);
    __builtin_memset(shares.data(), 0, length * sizeof(T));
    __builtin_memset(grad_input + begin * plane, 0, (end - begin) * plane * sizeof(T));
    each_line(plan, begin * plan.output_lines, end * plan.output_lines, [&](const Line& line) {
      spread_line(plan, grad + line.output, divisors.of_line[line.index], divisors.of_column,
                  shares.data());
      for (const int64_t* start = line.starts; start != line.starts_end; ++start) {
        T* const to = grad_input + line.input + *start * plan.inner;
        sweep<T>(length, [=, from = shares.data()](auto at) {
          at.store(to, at.load(to) + load(from + at.offset));
        });
      }
    });
  });
}

template void pool_maxima(const PoolPlan&, const float*, float*, int64_t*);
template void pool_maxima(const PoolPlan&, const double*, double*, int64_t*);
template void pool_maxima(const PoolPlan&, const int64_t*, int64_t*, int64_t*);
template void pool_means(const PoolPlan&, PoolDivisors<float>, const float*, float*);
template void pool_means(const PoolPlan&, PoolDivisors<double>, const double*, double*);
template void pool_means(const PoolPlan&, PoolDivisors<int64_t>, const int64_t*, int64_t*);
template void pool_means_backward(const PoolPlan&, PoolDivisors<float>, const float*, float*);
template void pool_means_backward(const PoolPlan&, PoolDivisors<double>, const double*, double*);

}  // namespace tc::cpu::TC_ISA
