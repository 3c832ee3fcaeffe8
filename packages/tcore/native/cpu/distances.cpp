// Distances between rows, from their differences, which are never stored.
#include "generated/distances.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskElements = 32 << 10;

// The width that every target has. The functions below take such a vector or one number.
template <class T>
using Lanes [[gnu::vector_size(16)]] = T;
template <class T>
constexpr int64_t kLanes = 16 / sizeof(T);

template <class T>
Lanes<T> load(const T* from) {
  Lanes<T> lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

auto magnitude(auto x) { return x > -x ? x : -x; }

template <class V>
V sign(V x) {
  const V zero{}, one = zero + 1;
  return (x > zero ? one : zero) - (x < zero ? one : zero);
}

template <class V, class T>
V power(V x, T exponent) {
  if constexpr (sizeof(V) > sizeof(T)) {
    for (int64_t i = 0; i < kLanes<T>; ++i) x[i] = power(x[i], exponent);
    return x;
  } else if constexpr (sizeof(T) == sizeof(float)) {
    return __builtin_powf(x, exponent);
  } else {
    return __builtin_pow(x, exponent);
  }
}

// A norm is finish(join of each term(difference)). Where it is not zero, its derivative by a
// difference is slope(difference, norm) / divisor(norm).
template <class T>
struct Manhattan {
  auto term(auto d) const { return magnitude(d); }
  auto join(auto a, auto b) const { return a + b; }
  T finish(T total) const { return total; }
  auto slope(auto d, T) const { return sign(d); }
  T divisor(T) const { return 1; }
};

template <class T>
struct Hamming : Manhattan<T> {
  auto term(auto d) const { return d == d ? magnitude(sign(d)) : d; }
  auto slope(auto d, T) const { return decltype(d){}; }
};

template <class T>
struct Euclidean : Manhattan<T> {
  auto term(auto d) const { return d * d; }
  T finish(T total) const { return static_cast<T>(__builtin_sqrt(total)); }
  auto slope(auto d, T) const { return d; }
  T divisor(T norm) const { return norm; }
};

template <class T>
struct Chebyshev : Manhattan<T> {
  auto join(auto a, auto b) const { return (a > b) | (a != a) ? a : b; }
  auto slope(auto d, T norm) const { return magnitude(d) == norm ? sign(d) : decltype(d){}; }
};

template <class T>
struct Minkowski : Manhattan<T> {
  T p;
  auto term(auto d) const { return power(magnitude(d), p); }
  T finish(T total) const { return power(total, 1 / p); }
  auto slope(auto d, T norm) const {
    return d == 0 ? d : sign(d) * power(magnitude(d) / norm, p - 1);
  }
};

template <class T>
void with_norm(double p, const auto& body) {
  if (p == 0) return body(Hamming<T>{}, T{});
  if (p == 1) return body(Manhattan<T>{}, T{});
  if (p == 2) return body(Euclidean<T>{}, T{});
  if (p == __builtin_inf()) return body(Chebyshev<T>{}, T{});
  body(Minkowski<T>{{}, static_cast<T>(p)}, T{});
}

void with_norm(Dtype dtype, double p, const auto& body) {
  dtype == Dtype::Float32 ? with_norm<float>(p, body) : with_norm<double>(p, body);
}

template <class T>
T distance(const auto& norm, const T* a, const T* b, int64_t width) {
  constexpr int64_t kChains = 4, kStep = kChains * kLanes<T>;
  T total = 0;
  int64_t k = 0;
  if (width >= kStep) {
    Lanes<T> chains[kChains] = {};
    for (; k + kStep <= width; k += kStep) {
#pragma GCC unroll 4
      for (int64_t c = 0; c < kChains; ++c) {
        const int64_t at = k + c * kLanes<T>;
        chains[c] = norm.join(chains[c], norm.term(load(a + at) - load(b + at)));
      }
    }
    const auto all = norm.join(norm.join(chains[0], chains[1]), norm.join(chains[2], chains[3]));
    for (int64_t i = 0; i < kLanes<T>; ++i) total = norm.join(total, all[i]);
  }
  for (; k < width; ++k) total = norm.join(total, norm.term(a[k] - b[k]));
  return norm.finish(total);
}

template <class T>
void add_slopes(const auto& norm, const T* a, const T* b, int64_t width, T length, T grad,
                T* sums) {
  const T weight = grad / norm.divisor(length);
  int64_t k = 0;
  for (; k + kLanes<T> <= width; k += kLanes<T>) {
    const Lanes<T> sum = load(sums + k) + weight * norm.slope(load(a + k) - load(b + k), length);
    __builtin_memcpy(sums + k, &sum, sizeof sum);
  }
  for (; k < width; ++k) sums[k] += weight * norm.slope(a[k] - b[k], length);
}

// Calls visit(norm, a row of x1, a row of x2, the first's number, the pair's number). Each row of
// x1 belongs to one thread.
void for_each_pair(const Tensor& x1, const Tensor& x2, double p, const auto& visit) {
  const Tensor left = contiguous(x1), right = contiguous(x2);
  const int64_t rows = x1.size(-2), columns = x2.size(-2), width = x1.size(-1);
  with_norm(x1.dtype(), p, [&]<class T>(const auto& norm, T) {
    const int64_t grain = kTaskElements / (columns * width);
    parallel_for(x1.numel() / width, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* const a = left.data<T>() + i * width;
        const T* const others = right.data<T>() + i / rows * columns * width;
        for (int64_t j = 0; j < columns; ++j)
          visit(norm, a, others + j * width, i, i * columns + j);
      }
    });
  });
}

}  // namespace

void distances(const Tensor& x1, const Tensor& x2, double p, const Tensor& result) {
  if (!x1.numel() || !x2.numel()) return fill(result, 0);
  const int64_t width = x1.size(-1);
  void* const out = result.bytes();
  for_each_pair(x1, x2, p,
                [=]<class T>(const auto& norm, const T* a, const T* b, int64_t, int64_t pair) {
                  static_cast<T*>(out)[pair] = distance(norm, a, b, width);
                });
}

void distances_backward(const Tensor& grad, const Tensor& x1, const Tensor& x2, double p,
                        const Tensor& cdist, const Tensor& result) {
  fill(result, 0);
  if (!x1.numel() || !x2.numel()) return;
  const Tensor kept_grad = contiguous(grad, x1.dtype()), kept = contiguous(cdist, x1.dtype());
  const int64_t width = x1.size(-1);
  const void *const grads = kept_grad.bytes(), *const lengths = kept.bytes();
  void* const out = result.bytes();
  for_each_pair(x1, x2, p,
                [=]<class T>(const auto& norm, const T* a, const T* b, int64_t row, int64_t pair) {
                  const T length = static_cast<const T*>(lengths)[pair];
                  if (length == 0) return;
                  add_slopes(norm, a, b, width, length, static_cast<const T*>(grads)[pair],
                             static_cast<T*>(out) + row * width);
                });
}

}  // namespace tc::cpu
