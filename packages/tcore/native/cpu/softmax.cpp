#include "cpu/softmax.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/scratch.h"
#include "generated/softmax.h"

namespace tc::cpu {
namespace {

constexpr int64_t kWidest = 64;

// Calls kernel(strip, first, second, out) over inputs that have the result's shape; `second` may be
// null. A strip goes through compact buffers if it needs a cast, or if it is part of wider rows,
// whose stride would crowd it into a few sets of the cache.
template <class Kernel>
void run_strips(const Tensor& first, const Tensor& second, int64_t dim, const Tensor& result,
                const Kernel& kernel) {
  const shapes::Lines lines(result.shape(), dim);
  const Tensor a = contiguous(first), b = contiguous(second);
  const Dtype dtype = widened(a.dtype());
  const bool is_split = lines.inner > kWidest;
  const bool is_staged = is_split || a.dtype() != dtype || result.dtype() != dtype;
  with_type<kFullFloats>(dtype, [&]<class T>() {
    for_each_strip(lines, kWidest, 1 << 14, [&](int64_t outer, int64_t inner, int64_t width) {
      const int64_t at = outer * lines.length * lines.inner + inner;
      if (!is_staged) {
        const T* const other = b ? b.data<T>() + at : nullptr;
        return kernel(Strip{lines.length, width, width}, a.data<T>() + at, other,
                      result.data<T>() + at);
      }
      const int64_t pitch = is_split ? kWidest + 16 : width, size = lines.length * pitch;
      const int64_t count = is_split ? width : size, rows = is_split ? lines.length : 1;
      const Scratch<T> x(size), y(b ? size : 0), out(size);
      const auto in_tensor = [&](const Tensor& t) {
        return dense_row(t.bytes() + at * t.itemsize(), t.dtype());
      };
      const auto gather = [&](T* to, const Tensor& from) {
        cast_rows(dense_row(to, dtype), pitch * sizeof(T), in_tensor(from),
                  lines.inner * from.itemsize(), count, rows);
      };
      gather(x.data(), a);
      if (b) gather(y.data(), b);
      kernel(Strip{lines.length, pitch, width}, x.data(), y.data(), out.data());
      cast_rows(in_tensor(result), lines.inner * result.itemsize(), dense_row(out.data(), dtype),
                pitch * sizeof(T), count, rows);
    });
  });
}

void forward(const Tensor& input, int64_t dim, bool is_log, const Tensor& result) {
  run_strips(input, {}, dim, result, [&]<class T>(Strip strip, const T* x, const T*, T* out) {
    TC_ACTIVE_ISA(softmax_strip<T>)(strip, is_log, x, out);
  });
}

void backward(const Tensor& grad_output, const Tensor& output, int64_t dim, bool is_log,
              const Tensor& result) {
  run_strips(grad_output, output, dim, result,
             [&]<class T>(Strip strip, const T* grad, const T* y, T* out) {
               TC_ACTIVE_ISA(softmax_backward_strip<T>)(strip, is_log, grad, y, out);
             });
}

}  // namespace

void softmax(const Tensor& input, int64_t dim, bool, const Tensor& result) {
  forward(input, dim, false, result);
}

void log_softmax(const Tensor& input, int64_t dim, bool, const Tensor& result) {
  forward(input, dim, true, result);
}

void softmax_backward(const Tensor& grad, const Tensor& output, int64_t dim, Dtype,
                      const Tensor& result) {
  backward(grad, output, dim, false, result);
}

void log_softmax_backward(const Tensor& grad, const Tensor& output, int64_t dim, Dtype,
                          const Tensor& result) {
  backward(grad, output, dim, true, result);
}

}  // namespace tc::cpu
