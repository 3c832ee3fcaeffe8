// The forward and backward recursions of CTC in logarithms, with vectors along the states.
#include "cpu/ctc.h"

#include "cpu/scratch.h"
#include "cpu/simd/math.h"
#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {
namespace {

template <class T>
constexpr T kNever = -static_cast<T>(__builtin_inf());

// A value for each state, with -inf on both sides as far as a shifted vector reads.
template <class T>
class States {
 public:
  explicit States(int64_t count) : values_(count + kLanes<T> + 4) {
    for (int64_t i = 0; i < count + kLanes<T> + 4; ++i) values_[i] = kNever<T>;
  }
  T* data() const { return values_.data() + 2; }

 private:
  Scratch<T> values_;
};

// to[s] = log(exp(from[s]) + exp(from[s + side]) + exp(from[s + 2 * side] + skips[s]))
template <class T>
__attribute__((noinline)) void transition(const T* from, const T* skips, int64_t side,
                                          int64_t states, T* to) {
  for (int64_t s = 0; s < states; s += kLanes<T>) {
    const Vec<T> a = load(from + s), b = load(from + s + side);
    const Vec<T> c = load(from + s + 2 * side) + load(skips + s), largest = max(max(a, b), c);
    const Vec<T> shift = select(largest == kNever<T>, Vec<T>{}, largest);
    store(to + s, shift + log(exp_nonpositive(a - shift) + exp_nonpositive(b - shift) +
                              exp_nonpositive(c - shift)));
  }
}

// skips[s] is 0 if state s can follow s - 2, which it can if their labels differ.
template <class T>
void allow_skips(const Alignment<T>& a, T* skips) {
  for (int64_t s = 3; s < a.states; s += 2) {
    if (a.labels[s] != a.labels[s - 2]) skips[s] = 0;
  }
}

template <class T>
void emit(const Alignment<T>& a, int64_t step, const T* from, T* to) {
  const T* const log_probs = a.log_probs + step * a.step_stride;
  for (int64_t s = 0; s < a.states; ++s) to[s] = from[s] + log_probs[a.labels[s]];
}

}  // namespace

template <class T>
T align(const Alignment<T>& a) {
  const States<T> skips(a.states), alpha(a.states), arriving(a.states);
  allow_skips(a, skips.data());
  alpha.data()[0] = 0;  // as if a blank came first
  for (int64_t t = 0; t < a.steps; ++t) {
    transition(alpha.data(), skips.data(), -1, a.states, arriving.data());
    emit(a, t, arriving.data(), alpha.data());
    __builtin_memcpy(a.log_alpha + t * a.alpha_stride, alpha.data(), a.states * sizeof(T));
  }
  // A path ends in one of the last two states, and those are the two that lead to the last.
  transition(alpha.data(), skips.data(), -1, a.states, arriving.data());
  return -arriving.data()[a.states - 1];
}

template <class T>
void align_backward(const Alignment<T>& a, T loss, T grad, T* result) {
  const States<T> skips(a.states), beta(a.states), leaving(a.states);
  allow_skips(a, skips.data());
  beta.data()[a.states - 1] = 0;
  for (int64_t t = a.steps - 1; t >= 0; --t) {
    transition(beta.data(), skips.data() + 2, 1, a.states, leaving.data());
    emit(a, t, leaving.data(), beta.data());
    // Each state's share of the paths at this step.
    T* const shares = leaving.data();
    const T* const log_alpha = a.log_alpha + t * a.alpha_stride;
    sweep<T>(a.states, [=](auto at) {
      at.store(shares, exp(at.load(log_alpha) + at.load(shares) + loss) * grad);
    });
    T* const to = result + t * a.step_stride;
    sweep<T>(a.classes, [=, from = a.log_probs + t * a.step_stride](auto at) {
      at.store(to, exp(at.load(from)) * grad);
    });
    T blanks = shares[0];
    for (int64_t s = 1; s < a.states; s += 2) to[a.labels[s]] -= shares[s], blanks += shares[s + 1];
    to[a.labels[0]] -= blanks;
  }
}

template float align(const Alignment<float>&);
template double align(const Alignment<double>&);
template void align_backward(const Alignment<float>&, float, float, float*);
template void align_backward(const Alignment<double>&, double, double, double*);

}  // namespace tc::cpu::TC_ISA
