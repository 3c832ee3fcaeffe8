// Drawing indices: permutations and weighted samples.
#include <algorithm>

#include "cpu/copy.h"
#include "cpu/drawing.h"
#include "generated/random.h"

namespace tc::cpu {
namespace {

// The weights of one distribution, as float or double.
template <class S>
struct Weights {
  Weights(const Tensor& all, int64_t row)
      : data(all.data<S>() + row * all.stride(0)), step(all.stride(-1)) {}
  Widened<S> operator[](int64_t i) const { return convert<Widened<S>>(data[i * step]); }

  const S* data;
  int64_t step;
};

void check_weights(const Tensor& weights) {
  const int64_t categories = weights.size(-1);
  with_type<kFloating>(weights.dtype(), [&]<class T>() {
    for (int64_t start = 0; start < weights.numel(); start += categories) {
      const Weights<T> row(weights, start / categories);
      bool any = false;
      for (int64_t i = 0; i < categories; ++i) {
        const auto weight = row[i];
        TC_CHECK(weight >= 0 && __builtin_isfinite(weight),
                 "the weights must be finite and not negative, but one is ", double{weight});
        any |= weight > 0;
      }
      TC_CHECK(any, "the weights in row ", start / categories, " are all zero");
    }
  });
}

// Inverts each row's cumulative distribution.
template <class S>
void sample_with_replacement(const Tensor& weights, const Tensor& result, Generator* given) {
  using T = Widened<S>;
  const int64_t categories = weights.size(-1), samples = result.size(-1);
  const Tensor sums = empty({categories}, kDtypeOf<T>);
  T* const cumulative = sums.data<T>();
  int64_t* out = result.data<int64_t>();
  const Drawing generator(given);
  for (int64_t start = 0; start < weights.numel(); start += categories) {
    const Weights<S> row(weights, start / categories);
    T total = 0;
    for (int64_t i = 0; i < categories; ++i) cumulative[i] = total += row[i];
    TC_CHECK(__builtin_isfinite(total), "the sum of the weights overflows ", sums.dtype());
    for (int64_t i = 0; i < categories; ++i) cumulative[i] /= total;
    for (int64_t i = 0; i < samples; ++i) {
      const double point = generator->uniform<double>();
      *out++ = std::lower_bound(cumulative, cumulative + categories - 1, point) - cumulative;
    }
  }
}

// A race: each category arrives after an exponential time whose rate is its weight, and the first
// to arrive are taken. Those are the ones with the largest weight / Exp(1).
void sample_without_replacement(const Tensor& input, const Tensor& result, Generator* given) {
  const Tensor drawn = empty_like(input, input.dtype(), Device());
  exponential(drawn, 1, given);
  const int64_t categories = input.size(-1), samples = result.size(-1);
  const Tensor speeds = empty({categories}, Dtype::Float64);
  const Tensor indices = empty({categories}, Dtype::Int64);
  double* const speed = speeds.data<double>();
  int64_t* const order = indices.data<int64_t>();
  int64_t* out = result.data<int64_t>();
  for (int64_t start = 0; start < input.numel(); start += categories) {
    with_type<kFloating>(input.dtype(), [&]<class T>() {
      const Weights<T> row(input, start / categories), time(drawn, start / categories);
      for (int64_t i = 0; i < categories; ++i) {
        // A time can round to zero, and 0 / 0 has no place in an order.
        speed[i] = row[i] > 0 ? convert<double>(convert<T>(row[i] / time[i])) : -1;
        order[i] = i;
      }
    });
    std::partial_sort(order, order + samples, order + categories, [&](int64_t a, int64_t b) {
      return speed[a] > speed[b] || (speed[a] == speed[b] && a < b);
    });
    out = std::copy_n(order, samples, out);
  }
}

}  // namespace

// The Fisher-Yates shuffle.
void randperm(int64_t n, Generator* given, std::optional<Dtype>, std::optional<Device>,
              const Tensor& result) {
  const Staged staged(result, Dtype::Int64);
  int64_t* const items = staged.data<int64_t>();
  for (int64_t i = 0; i < n; ++i) items[i] = i;
  const Drawing generator(given);
  if (n < UINT32_MAX / 20) {
    for (uint32_t i = 0, left = n; left > 1; ++i, --left) {
      std::swap(items[i], items[i + generator->next32() % left]);
    }
  } else {  // a remainder of 32 bits would be biased
    for (int64_t i = 0; i < n; ++i) std::swap(items[i], items[generator->next64() % (i + 1)]);
  }
  staged.commit();
}

void multinomial(const Tensor& input, int64_t samples, bool replacement, Generator* given,
                 const Tensor& result) {
  check_weights(input);
  if (!replacement || samples == 1) return sample_without_replacement(input, result, given);
  with_type<kFloating>(input.dtype(),
                       [&]<class T>() { sample_with_replacement<T>(input, result, given); });
}

}  // namespace tc::cpu
