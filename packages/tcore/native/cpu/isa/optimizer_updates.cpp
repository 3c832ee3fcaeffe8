#include "cpu/optimizer_updates.h"

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {
namespace {

using enum UpdateArrays::Role;

// One register's worth of each array; the last may be partly filled.
template <class T, bool Whole>
struct Lanes {
  const UpdateArrays& arrays;
  int64_t start, count;

  TC_INLINE bool has(int role) const { return arrays.data[role]; }
  TC_INLINE T* at(int role) const { return static_cast<T*>(arrays.data[role]) + start; }
  TC_INLINE Vec<T> get(int role) const {
    return Whole ? load(at(role)) : load_partial(at(role), count);
  }
  TC_INLINE void set(int role, Vec<T> value) const {
    Whole ? store(at(role), value) : store_partial(at(role), value, count);
  }
};

// `arrays` is a copy, so that the compiler knows that no store changes its pointers.
template <class T, class Body>
TC_INLINE void each_register(const UpdateArrays arrays, int64_t begin, int64_t end, Body body) {
  for (; end - begin >= kLanes<T>; begin += kLanes<T>) body(Lanes<T, true>{arrays, begin, 0});
  if (begin < end) body(Lanes<T, false>{arrays, begin, end - begin});
}

template <class T>
void apply(const SgdRule& rule, const UpdateArrays& arrays, int64_t begin, int64_t end) {
  const Vec<T> sign = broadcast<T>(rule.sign), rate = broadcast<T>(-rule.lr);
  const Vec<T> momentum = broadcast<T>(rule.momentum), intake = broadcast<T>(1 - rule.dampening);
  const Vec<T> decay = broadcast<T>(rule.weight_decay);
  const bool decays = rule.weight_decay != 0, nesterov = rule.nesterov, fresh = rule.fresh;
  each_register<T>(arrays, begin, end, [&](auto lanes) __attribute__((always_inline)) {
    const Vec<T> param = lanes.get(kParam);
    Vec<T> grad = sign * lanes.get(kGrad);
    if (decays) grad = fma(decay, param, grad);
    if (lanes.has(kMean)) {
      const Vec<T> buffer = fresh ? grad : fma(intake, grad, momentum * lanes.get(kMean));
      lanes.set(kMean, buffer);
      grad = nesterov ? fma(momentum, buffer, grad) : buffer;
    }
    lanes.set(kParam, fma(rate, grad, param));
  });
}

template <class T>
void apply(const AdamRule& rule, const UpdateArrays& arrays, int64_t begin, int64_t end) {
  const Vec<T> sign = broadcast<T>(rule.sign), rate = broadcast<T>(-rule.step_size);
  const Vec<T> beta1 = broadcast<T>(rule.beta1), intake1 = broadcast<T>(1 - rule.beta1);
  const Vec<T> beta2 = broadcast<T>(rule.beta2), intake2 = broadcast<T>(1 - rule.beta2);
  const Vec<T> eps = broadcast<T>(rule.eps), root_scale = broadcast<T>(rule.root_scale);
  const Vec<T> decay = broadcast<T>(rule.weight_decay), shrink = broadcast<T>(rule.shrink);
  const bool decays = rule.weight_decay != 0;
  each_register<T>(arrays, begin, end, [&](auto lanes) __attribute__((always_inline)) {
    const Vec<T> param = lanes.get(kParam);
    Vec<T> grad = sign * lanes.get(kGrad);
    if (decays) grad = fma(decay, param, grad);
    const Vec<T> mean = fma(intake1, grad, beta1 * lanes.get(kMean));
    Vec<T> square = fma(intake2 * grad, grad, beta2 * lanes.get(kSquare));
    lanes.set(kMean, mean);
    lanes.set(kSquare, square);
    if (lanes.has(kPeak)) {
      square = max(lanes.get(kPeak), square);
      lanes.set(kPeak, square);
    }
    lanes.set(kParam, fma(rate, mean / fma(sqrt(square), root_scale, eps), shrink * param));
  });
}

}  // namespace

void update(const SgdRule& rule, const UpdateArrays& arrays, int64_t begin, int64_t end) {
  arrays.is_double ? apply<double>(rule, arrays, begin, end)
                   : apply<float>(rule, arrays, begin, end);
}

void update(const AdamRule& rule, const UpdateArrays& arrays, int64_t begin, int64_t end) {
  arrays.is_double ? apply<double>(rule, arrays, begin, end)
                   : apply<float>(rule, arrays, begin, end);
}

}  // namespace tc::cpu::TC_ISA
