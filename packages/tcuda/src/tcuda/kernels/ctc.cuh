// The CTC loss, in logarithms. The states are a target's labels with a blank before, between and
// after them. Scores are (steps, batch, classes), and what is kept of the states is
// (batch, steps, width). Everything is contiguous.
#pragma once

#include "threads.cuh"

namespace tc {

struct Sample {
  int64_t steps, length, first_target;
};

struct CtcSizes {
  int64_t steps, batch, classes, width, blank;
};

template <class T>
T log_sum(T a, T b, T c) {
  const T largest = math::maximum(math::maximum(a, b), c);
  const T shift = largest == lowest<T>() ? 0 : largest;
  return shift + math::log(math::exp(a - shift) + math::exp(b - shift) + math::exp(c - shift));
}

struct States {
  const int64_t* targets;
  int64_t count, blank, classes;

  States(const CtcSizes& sizes, const Sample& sample, const int64_t* all)
      : targets(all + sample.first_target),
        count(2 * sample.length + 1),
        blank(sizes.blank),
        classes(sizes.classes) {}

  // A bad label is reported, and read as a blank.
  int64_t label(int64_t s) const {
    if (s % 2 == 0) return blank;
    if (uint64_t(targets[s / 2]) < uint64_t(classes)) return targets[s / 2];
    report(Fault::kClass, targets[s / 2], classes);
    return blank;
  }

  // The total of value(state) over s, its neighbour on that side and, if its label differs, the
  // next.
  template <class Value>
  auto joined(int64_t s, int side, Value value) const {
    using T = decltype(value(s));
    const int64_t near = s + side, far = near + side;
    const bool skips = s % 2 && far >= 0 && far < count && targets[s / 2] != targets[far / 2];
    return log_sum(value(s), near >= 0 && near < count ? value(near) : lowest<T>(),
                   skips ? value(far) : lowest<T>());
  }
};

// A block for each sample.
template <class T>
__global__ void align(CtcSizes sizes, const Sample* samples, const int64_t* targets,
                      const T* scores, T* log_alpha, T* losses) {
  const Sample sample = samples[blockIdx.x];
  const States states(sizes, sample, targets);
  scores += blockIdx.x * sizes.classes;
  log_alpha += blockIdx.x * sizes.steps * sizes.width;
  int64_t t = 0;
  const auto before = [&](int64_t s) -> T {  // as if a blank came first
    return t ? log_alpha[(t - 1) * sizes.width + s] : s ? lowest<T>() : 0;
  };
  for (; t < sample.steps; ++t, scores += sizes.batch * sizes.classes) {
    for (const int64_t s : each_in_block(states.count))
      log_alpha[t * sizes.width + s] = scores[states.label(s)] + states.joined(s, -1, before);
    __syncthreads();
  }
  // A path ends in one of the last two states, and those are the two that lead to the last.
  if (threadIdx.x == 0) losses[blockIdx.x] = -states.joined(states.count - 1, -1, before);
}

// A block for each sample. `log_beta` leaves out the score of its own step. `links` chains the
// states of each label: an odd state has the next one, or 0, and the state before it has whether it
// is the first.
template <class T>
__global__ void align_from_end(CtcSizes sizes, const Sample* samples, const int64_t* targets,
                               const T* scores, T* log_beta, int64_t* links) {
  const Sample sample = samples[blockIdx.x];
  const States states(sizes, sample, targets);
  scores += blockIdx.x * sizes.classes;
  log_beta += blockIdx.x * sizes.steps * sizes.width;
  links += blockIdx.x * sizes.width;
  for (const int64_t i : each_in_block(sample.length)) {
    const int64_t label = states.label(2 * i + 1);
    int64_t earlier = i - 1, later = i + 1;
    while (earlier >= 0 && states.label(2 * earlier + 1) != label) --earlier;
    while (later < sample.length && states.label(2 * later + 1) != label) ++later;
    links[2 * i] = earlier < 0;
    links[2 * i + 1] = later < sample.length ? 2 * later + 1 : 0;
  }
  for (int64_t t = sample.steps; t > 0; --t) {
    const auto after = [&](int64_t s) -> T {
      if (t == sample.steps) return s == states.count - 1 ? 0 : lowest<T>();
      return log_beta[t * sizes.width + s] +
             scores[t * sizes.batch * sizes.classes + states.label(s)];
    };
    for (const int64_t s : each_in_block(states.count))
      log_beta[(t - 1) * sizes.width + s] = states.joined(s, 1, after);
    __syncthreads();
  }
}

// A block for each step of each sample.
template <class T>
__global__ void ctc_gradient(CtcSizes sizes, const Sample* samples, const int64_t* targets,
                             const T* scores, const T* log_alpha, const T* log_beta,
                             const int64_t* links, const T* losses, const T* grads,
                             bool zero_infinity, T* result) {
  const int64_t t = blockIdx.x / sizes.batch, i = blockIdx.x % sizes.batch;
  const States states(sizes, samples[i], targets);
  const T loss = losses[i], grad = grads[i];
  scores += blockIdx.x * sizes.classes, result += blockIdx.x * sizes.classes;
  links += i * sizes.width;
  if (t >= samples[i].steps || loss == highest<T>()) {
    const T value = t < samples[i].steps && !zero_infinity ? T(__builtin_nan("")) : 0;
    for (const int64_t c : each_in_block(sizes.classes)) result[c] = value;
    return;
  }
  for (const int64_t c : each_in_block(sizes.classes)) result[c] = math::exp(scores[c]) * grad;
  __syncthreads();
  // Of the paths at this step, the part that is in a state.
  const auto share = [&, row = (i * sizes.steps + t) * sizes.width](int64_t s) {
    return math::exp(log_alpha[row + s] + log_beta[row + s] + loss) * grad;
  };
  T blanks = 0;
  for (const int64_t s : each_in_block(states.count)) {
    if (states.label(s) == sizes.blank) {
      blanks += share(s);
    } else if (links[s - 1]) {
      for (int64_t same = s; same; same = links[same]) result[states.label(s)] -= share(same);
    }
  }
  blanks = block_reduce(blanks, Plus{});
  if (threadIdx.x == 0) result[sizes.blank] -= blanks;
}

}  // namespace tc
