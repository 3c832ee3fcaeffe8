// Running totals along a dimension.
#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/reduce.h"
#include "generated/reductions.h"

namespace tc::cpu {
namespace {

constexpr int kWidest = 256;  // lines that are scanned side by side

// Each total depends on all before it, so they cannot be pairwise; they are kept in double instead.
template <class T>
using Total = std::conditional_t<kIsComplex<T>, Complex<double>,
                                 std::conditional_t<std::is_integral_v<T>, uint64_t, double>>;

template <class T>
void accumulate(const T* in, T* out, int64_t length, int64_t step, int64_t width) {
  if (width == 1) {
    Total<T> total = 0;
    for (int64_t i = 0; i < length * step; i += step) {
      out[i] = convert<T>(total += convert<Total<T>>(in[i]));
    }
    return;
  }
  Total<T> totals[kWidest];
  for (int64_t j = 0; j < width; ++j) totals[j] = 0;
  for (int64_t i = 0; i < length; ++i, in += step, out += step) {
    for (int64_t j = 0; j < width; ++j) out[j] = convert<T>(totals[j] += convert<Total<T>>(in[j]));
  }
}

}  // namespace

void cumsum(const Tensor& input, int64_t dim, std::optional<Dtype>, const Tensor& result) {
  const Dtype dtype = is_inexact(result.dtype()) ? widened(result.dtype()) : Dtype::Int64;
  const Tensor source = contiguous(narrowed(input, result.dtype()), dtype);
  const Staged target(result, dtype);
  const shapes::Lines lines(input.shape(), dim);
  with_type<kFullFloats | kComplex | set_of(Dtype::Int64)>(dtype, [&]<class T>() {
    for_each_strip(lines, kWidest, 1 << 15, [&](int64_t outer, int64_t inner, int64_t width) {
      const int64_t at = outer * lines.length * lines.inner + inner;
      accumulate(source.data<T>() + at, target.data<T>() + at, lines.length, lines.inner, width);
    });
  });
  target.commit();
}

}  // namespace tc::cpu
