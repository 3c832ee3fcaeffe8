#include "cpu/softmax.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/pieces.h"
#include "cpu/scratch.h"
#include "generated/softmax.h"

namespace tc::cpu {
namespace {

constexpr int64_t kWidest = 64;
constexpr int64_t kLongLine = 1 << 18;  // more than a language model has words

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

// Whether the lines are of halves, and too long to convert at once.
bool has_long_lines(const Tensor& tensor, int64_t dim) {
  return is_half(tensor.dtype()) && tensor.numel() > kLongLine && tensor.size(dim) > kLongLine;
}

// Calls body(pass) for each line. pass(writes, visit) calls visit(count, first, second, out) on
// float32 pieces of it.
template <class Body>
void for_each_long_line(std::array<Tensor, 3> tensors, int64_t dim, const Body& body) {
  const int64_t rank = tensors[0].rank();
  dim = wrap_dim(dim, rank);
  for (Tensor& tensor : tensors) {
    if (!tensor) continue;
    Dims shape = tensor.shape(), strides = tensor.strides();
    std::swap(shape[dim], shape.back());
    std::swap(strides[dim], strides.back());
    tensor = tensor.view(shape, strides, tensor.offset());
  }
  for_each_piece(tensors, rank - 1, 0, [&](const auto& line, IntSpan) {
    body([&](bool writes, const auto& visit) {
      for_each_piece(line, rank, piece_size(line[0].numel()), [&](const auto& pieces, IntSpan) {
        const Tensor a = contiguous(pieces[0], Dtype::Float32),
                     b = contiguous(pieces[1], Dtype::Float32);
        const Staged out(writes ? pieces[2] : Tensor(), Dtype::Float32);
        visit(a.numel(), a.data<float>(), b ? b.data<float>() : nullptr, out.data<float>());
        out.commit();
      });
    });
  });
}

// The log of the sum of exponentials of two parts of a line.
LogSumExp<float> joined(LogSumExp<float> a, LogSumExp<float> b) {
  if (a.largest < b.largest) std::swap(a, b);
  const double other = __builtin_exp(double(b.largest) - a.largest + b.rest);
  return {a.largest, float(__builtin_log(__builtin_exp(a.rest) + other))};
}

void long_forward(const Tensor& input, int64_t dim, bool is_log, const Tensor& result) {
  for_each_long_line({input, {}, result}, dim, [&](const auto& pass) {
    LogSumExp<float> total{-__builtin_inff(), 0};
    pass(false, [&](int64_t count, const float* x, const float*, float*) {
      if (std::all_of(x, x + count, [](float value) { return value == -__builtin_inff(); })) return;
      total = joined(total, TC_ACTIVE_ISA(log_sum_exp<float>)(x, count));
    });
    pass(true, [=](int64_t count, const float* x, const float*, float* out) {
      if (!is_log) return TC_ACTIVE_ISA(scaled_softmax<float>)(x, count, total, 1, out);
      for (int64_t i = 0; i < count; ++i) out[i] = x[i] - total.largest - total.rest;
    });
  });
}

void long_backward(const Tensor& grad, const Tensor& output, int64_t dim, bool is_log,
                   const Tensor& result) {
  for_each_long_line({grad, output, result}, dim, [&](const auto& pass) {
    double total = 0;
    pass(false, [&](int64_t count, const float* g, const float* y, float*) {
      for (int64_t i = 0; i < count; ++i) total += is_log ? g[i] : g[i] * y[i];
    });
    pass(true, [=, sum = float(total)](int64_t count, const float* g, const float* y, float* out) {
      if (is_log) TC_ACTIVE_ISA(scaled_softmax<float>)(y, count, {0, 0}, sum, out);
      for (int64_t i = 0; i < count; ++i) out[i] = is_log ? g[i] - out[i] : y[i] * (g[i] - sum);
    });
  });
}

void forward(const Tensor& input, int64_t dim, bool is_log, const Tensor& result) {
  if (has_long_lines(input, dim)) return long_forward(input, dim, is_log, result);
  run_strips(input, {}, dim, result, [&]<class T>(Strip strip, const T* x, const T*, T* out) {
    TC_ACTIVE_ISA(softmax_strip<T>)(strip, is_log, x, out);
  });
}

void backward(const Tensor& grad_output, const Tensor& output, int64_t dim, bool is_log,
              const Tensor& result) {
  if (has_long_lines(output, dim)) return long_backward(grad_output, output, dim, is_log, result);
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
