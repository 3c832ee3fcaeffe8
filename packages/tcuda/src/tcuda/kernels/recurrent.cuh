// One step of a recurrent layer. A Fused kernel takes the product with the recurrent weights too.
#pragma once

#include "recurrent.h"
#include "threads.cuh"

namespace tc {

constexpr int gate_count(int cell) {
  return cell == Recurrence::kLstm ? 4 : cell == Recurrence::kGru ? 3 : 1;
}

template <class T>
T logistic(T x) {
  return 1 / (1 + math::exp(-x));
}

// The hidden unit and the sequence of this thread, which may lie beyond the last. In a fused kernel
// a warp has one unit, and only its first lanes have a sequence.
template <bool Fused>
struct Place {
  int64_t unit, first, sequence;

  explicit Place(int64_t hidden) {
    const int64_t thread = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if constexpr (Fused) {
      const int lane = threadIdx.x % kWarp;
      unit = thread / kWarp;
      first = blockIdx.y * kWarpSequences;
      sequence = lane < kWarpSequences ? first + lane : highest<int64_t>();
    } else {
      unit = thread % hidden;
      first = sequence = thread / hidden;
    }
  }
};

// Lane s gets the dot products of row_of(s) with Count rows of weights, a stride apart.
template <int Count, class T, class RowOf>
Array<T, Count> warp_dots(const T* weights, int64_t stride, int length, RowOf row_of) {
  const int lane = threadIdx.x % kWarp;
  const T* rows[kWarpSequences];
#pragma unroll
  for (int s = 0; s < kWarpSequences; ++s) rows[s] = row_of(s);
  T sums[kWarpSequences][Count] = {};
#pragma unroll 8
  for (int k = lane; k < length; k += kWarp) {
#pragma unroll
    for (int i = 0; i < kWarpSequences * Count; ++i)
      sums[i / Count][i % Count] += rows[i / Count][k] * weights[i % Count * stride + k];
  }
  // Each exchange also halves the sequences that a lane sums.
  static_assert(kWarpSequences == 4);
  const auto fold = [lane](T low, T high, int bit) {
    return (lane & bit ? high : low) + from_lane_xor(lane & bit ? low : high, bit);
  };
  Array<T, Count> own;
#pragma unroll
  for (int g = 0; g < Count; ++g) {
    const T low = fold(sums[0][g], sums[1][g], 1), high = fold(sums[2][g], sums[3][g], 1);
    own[g] = fold(low, high, 2);
#pragma unroll
    for (int bit = 4; bit < kWarp; bit *= 2) own[g] += from_lane_xor(own[g], bit);
  }
  return own;
}

// A sequence starts from h0 and c0 unless the last step had it. Unless Fused, the product is in the
// saved gates.
template <class T, int Cell, bool Fused>
__global__ void recur(Recurrence r, RecurrentStep step, const T* input, const T* bias, const T* h0,
                      const T* c0, T* output) {
  constexpr int kGates = gate_count(Cell);
  const int64_t n = r.hidden;
  const Place<Fused> place(n);
  const int64_t j = place.unit, s = place.sequence;
  if (j >= n) return;
  const auto state_of = [&](int64_t i) -> const T* {
    return i < step.last_sequences ? output + (step.last_start + i) * r.state : h0 + i * r.state;
  };
  // These reads are under way during the product.
  const bool works = s < step.sequences;
  T given[kGates], biases[kGates], h_before = 0, c_before = 0;
  T* const cells = static_cast<T*>(r.c);
  if (works) {
#pragma unroll
    for (int g = 0; g < kGates; ++g) {
      given[g] = input[(step.start + s) * r.gates + g * n + j];
      biases[g] = bias ? bias[g * n + j] : 0;
    }
    if (!r.projects()) h_before = state_of(s)[j];
    if (Cell == Recurrence::kLstm) c_before = (s < step.last_sequences ? cells : c0)[s * n + j];
  }
  Array<T, kGates> recalled;
  if constexpr (Fused) {
    recalled = warp_dots<kGates>(static_cast<const T*>(r.weights) + j * n, n * n, n, [&](int i) {
      return state_of(math::minimum(place.first + i, step.sequences - 1));
    });
  }
  if (!works) return;
  T* const x = static_cast<T*>(r.saved) + (step.start + s) * r.end + j;
#pragma unroll
  for (int g = 0; g < kGates; ++g) recalled[g] = (Fused ? recalled[g] : x[g * n]) + biases[g];

  const auto gate = [&](int g) { return given[g] + recalled[g]; };
  T h;
  if constexpr (Cell == Recurrence::kLstm) {
    const T i = logistic(gate(0)), f = logistic(gate(1)), g = math::tanh(gate(2));
    const T o = logistic(gate(3)), c = f * c_before + i * g;
    x[0] = i, x[n] = f, x[2 * n] = g, x[3 * n] = o, x[r.memory] = c_before;
    cells[s * n + j] = c;
    h = o * math::tanh(c);
  } else if constexpr (Cell == Recurrence::kGru) {
    const T reset = logistic(gate(0)), keep = logistic(gate(1));
    const T fresh = math::tanh(reset * recalled[2] + given[2]);
    x[0] = reset, x[n] = keep, x[2 * n] = fresh, x[r.memory] = recalled[2];
    h = keep * (h_before - fresh) + fresh;
  } else {
    x[0] = h = Cell == Recurrence::kTanh ? math::tanh(gate(0)) : gate(0) < 0 ? 0 : gate(0);
  }
  if (r.projects()) {
    x[r.unprojected] = h;
    for (int64_t k = 0; j + k < r.state; k += n) x[r.previous + k] = state_of(s)[j + k];
  } else {
    x[r.previous] = h_before;
    output[(step.start + s) * n + j] = static_cast<T*>(r.h)[s * n + j] = h;
  }
}

// Takes the gates of the last step (the later one) back to r.h, unless a product has, and then this
// step's h back to its gates. Only a GRU tells the input's share of those from the state's.
// `grad_output` starts at the step's first row. With a projection it is the whole gradient of the
// unprojected h.
template <class T, int Cell, bool Fused>
__global__ void recur_backward(Recurrence r, RecurrentStep step, const T* grad_output,
                               T* input_gates, T* hidden_gates) {
  constexpr int kGates = gate_count(Cell);
  const int64_t n = r.hidden;
  const Place<Fused> place(n);
  const int64_t j = place.unit, s = place.sequence;
  if (j >= n) return;
  T *const states = static_cast<T*>(r.h), *const cells = static_cast<T*>(r.c);
  const bool works = s < step.sequences, was_later = Fused && s < step.last_sequences;
  T x[kGates], memory = 0, h_before = 0, dh = 0, dc = 0, passed = 0;
  if (works) {
    const T* const saved = static_cast<const T*>(r.saved) + (step.start + s) * r.end + j;
#pragma unroll
    for (int g = 0; g < kGates; ++g) x[g] = saved[g * n];
    if (kGates > 1) memory = saved[r.memory];
    if (Cell == Recurrence::kGru) h_before = saved[r.previous];
    if (Cell == Recurrence::kLstm) dc = cells[s * n + j];
    dh = grad_output[s * n + j];
  }
  // A GRU leaves in r.h what passes straight to the earlier h.
  if (was_later ? Cell == Recurrence::kGru : works && !r.projects()) passed = states[s * n + j];
  if (Fused && place.first < step.last_sequences) {
    const T product =
        warp_dots<1>(static_cast<const T*>(r.weights) + j * r.gates, 0, r.gates, [&](int i) {
          const int64_t sequence = math::minimum(place.first + i, step.last_sequences - 1);
          return hidden_gates + (step.last_start + sequence) * r.gates;
        })[0];
    if (was_later) passed += product;
  }
  if (!works) {
    if (was_later) states[s * n + j] = passed;
    return;
  }

  dh += passed;
  const int64_t at = (step.start + s) * r.gates + j;
  T* const to = input_gates + at;
  if constexpr (Cell == Recurrence::kLstm) {
    const T i = x[0], f = x[1], g = x[2], o = x[3], shown = math::tanh(f * memory + i * g);
    dc += dh * o * (1 - shown * shown);
    to[0] = dc * g * i * (1 - i);
    to[n] = dc * memory * f * (1 - f);
    to[2 * n] = dc * i * (1 - g * g);
    to[3 * n] = dh * shown * o * (1 - o);
    cells[s * n + j] = dc * f;
  } else if constexpr (Cell == Recurrence::kGru) {
    const T reset = x[0], keep = x[1], fresh = x[2],
            d_fresh = dh * (1 - keep) * (1 - fresh * fresh);
    to[0] = hidden_gates[at] = d_fresh * memory * reset * (1 - reset);
    to[n] = hidden_gates[at + n] = dh * (h_before - fresh) * keep * (1 - keep);
    to[2 * n] = d_fresh;
    hidden_gates[at + 2 * n] = d_fresh * reset;
    states[s * n + j] = dh * keep;
  } else {
    to[0] = Cell == Recurrence::kTanh ? dh * (1 - x[0] * x[0]) : x[0] <= 0 ? 0 : dh;
  }
}

template <class T>
__global__ void add_state(T* totals, const T* state, int64_t count) {
  for (const int64_t i : each(count)) totals[i] += state[i];
}

}  // namespace tc
