#include "generated/creation.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"

namespace tc::cpu {
namespace {

using MaybeDtype = std::optional<Dtype>;
using MaybeDevice = std::optional<Device>;
using MaybeFormat = std::optional<MemoryFormat>;

// Writes value(i), computed in the wide type T, to each element of a vector.
template <class T, class Value>
void tabulate(const Tensor& result, Value value) {
  constexpr int64_t kBatch = 256;
  const int64_t step = result.stride(0) * result.itemsize();
  parallel_for(result.numel(), 1 << 15, [&](int64_t begin, int64_t end) {
    T values[kBatch];
    for (int64_t first = begin; first < end; first += kBatch) {
      const int64_t count = end - first < kBatch ? end - first : kBatch;
      for (int64_t i = 0; i < count; ++i) values[i] = value(first + i);
      cast_row({result.bytes() + first * step, step, result.dtype()},
               dense_row(values, kDtypeOf<T>), count);
    }
  });
}

// Each half is counted from its own end, so that both ends are exact.
template <class T>
void space_evenly(T start, T end, const Tensor& result) {
  const int64_t last = result.numel() - 1;
  T step = last > 0 ? (end - start) / T(double(last)) : T(0);
  if constexpr (std::is_same_v<T, double>) {
    // PyTorch's roundings, on which depends the bin of a value at the edge of a histogram's.
    const float rounded = (float(end) - float(start)) / float(last);
    if (result.dtype() == Dtype::Float32 && __builtin_isnormal(rounded)) {
      start = float(start), end = float(end), step = rounded;
    }
  }
  tabulate<T>(result, [=](int64_t i) {
    if (i == 0) return start;
    return 2 * i < last ? start + step * T(double(i)) : end - step * T(double(last - i));
  });
}

}  // namespace

void zeros(IntSpan, MaybeDtype, MaybeDevice, const Tensor& result) { fill(result, 0); }

void ones(IntSpan, MaybeDtype, MaybeDevice, const Tensor& result) { fill(result, 1); }

void full(IntSpan, Scalar value, MaybeDtype, MaybeDevice, const Tensor& result) {
  fill(result, value);
}

void zeros_like(const Tensor&, MaybeDtype, MaybeDevice, MaybeFormat, const Tensor& result) {
  fill(result, 0);
}

void ones_like(const Tensor&, MaybeDtype, MaybeDevice, MaybeFormat, const Tensor& result) {
  fill(result, 1);
}

void full_like(const Tensor&, Scalar value, MaybeDtype, MaybeDevice, MaybeFormat,
               const Tensor& result) {
  fill(result, value);
}

void arange(Scalar start, Scalar, Scalar step, MaybeDtype, MaybeDevice, const Tensor& result) {
  if (is_integer(result.dtype())) {
    const uint64_t first = start.to<int64_t>(), by = step.to<int64_t>();
    tabulate<int64_t>(result, [=](int64_t i) { return static_cast<int64_t>(first + by * i); });
  } else {
    const double first = start.to<double>(), by = step.to<double>();
    tabulate<double>(result, [=](int64_t i) { return first + by * i; });
  }
}

void linspace(Scalar start, Scalar end, int64_t, MaybeDtype, MaybeDevice, const Tensor& result) {
  if (is_complex(result.dtype())) {
    space_evenly(start.to<Complex<double>>(), end.to<Complex<double>>(), result);
  } else if (is_integer(result.dtype())) {
    space_evenly<double>(start.to<int64_t>(), end.to<int64_t>(), result);
  } else {
    space_evenly(start.to<double>(), end.to<double>(), result);
  }
}

void eye(int64_t rows, std::optional<int64_t>, MaybeDtype, MaybeDevice, const Tensor& result) {
  const int64_t columns = result.size(1);
  fill(result, 0);
  fill(result.view({rows < columns ? rows : columns}, {columns + 1}, 0), 1);
}

}  // namespace tc::cpu
