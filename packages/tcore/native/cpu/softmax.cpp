#include "cpu/softmax.h"

#include "cpu/copy.h"
#include "cpu/lines.h"
#include "generated/softmax.h"

namespace tc::cpu {
namespace {

// Calls kernel<T>(strip, offset) over the contiguous form of `result`, in the dtype it computes in.
template <class Kernel>
void run_strips(const Tensor& result, int64_t dim, const Kernel& kernel) {
  const shapes::Lines lines(result.shape(), dim);
  with_type<kFullFloats>(result.dtype(), [&]<class T>() {
    for_each_strip(lines, 64, 1 << 14, [&](int64_t outer, int64_t inner, int64_t width) {
      kernel.template operator()<T>(Strip{lines.length, lines.inner, width},
                                    outer * lines.length * lines.inner + inner);
    });
  });
}

void forward(const Tensor& input, int64_t dim, bool is_log, const Tensor& result) {
  const Dtype dtype = widened(input.dtype());
  const Tensor x = contiguous(input, dtype);
  const Staged out(result, dtype);
  run_strips(out.tensor(), dim, [&]<class T>(Strip strip, int64_t at) {
    TC_ACTIVE_ISA(softmax_strip<T>)(strip, is_log, x.data<T>() + at, out.data<T>() + at);
  });
  out.commit();
}

void backward(const Tensor& grad_output, const Tensor& output, int64_t dim, bool is_log,
              const Tensor& result) {
  const Dtype dtype = widened(output.dtype());
  const Tensor grad = contiguous(grad_output, dtype), y = contiguous(output, dtype);
  const Staged out(result, dtype);
  run_strips(out.tensor(), dim, [&]<class T>(Strip strip, int64_t at) {
    const auto kernel = TC_ACTIVE_ISA(softmax_backward_strip<T>);
    kernel(strip, is_log, grad.data<T>() + at, y.data<T>() + at, out.data<T>() + at);
  });
  out.commit();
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
