// Lays out the operands of a recurrent layer, and takes each weight's gradient as one product.
#include "cpu/recurrent.h"

#include "cpu/copy.h"
#include "cpu/gemm.h"
#include "cpu/scratch.h"
#include "generated/recurrent.h"

namespace tc::cpu {
namespace {

using shapes::Cell;

template <class T>
T* data_or_null(const Tensor& tensor) {
  return tensor ? tensor.data<T>() : nullptr;
}

Tensor copy_of(const Tensor& tensor, const Tensor& place = {}) {
  if (!tensor) return {};
  const Tensor target = place ? place : empty(tensor.shape(), tensor.dtype());
  copy(target, tensor);
  return target;
}

// What both passes start from.
struct Layer {
  Layer(const Tensor& input, const Tensor& hh, const Tensor& hr, IntSpan sizes, int64_t number,
        bool reverse)
      : cell(static_cast<Cell>(number)),
        row(shapes::recurrent_row(cell, hh.size(0), hh.size(1), bool(hr))),
        reverse(reverse),

        w_hh(contiguous(hh)),
        w_hr(contiguous(hr)),

        steps(sizes.size() ? sizes.size() : input.size(0)),
        starts(steps + 1) {
    starts[0] = 0;
    for (int64_t t = 0; t < steps; ++t) {
      starts[t + 1] = starts[t] + (sizes.size() ? sizes[t] : input.size(1));
    }
  }

  int64_t rows() const { return starts[steps]; }

  template <class T>
  Recurrence<T> describe(const Tensor& saved, const Tensor& h, const Tensor& c) const {
    return {cell,
            row,
            reverse,
            steps,
            starts.data(),
            w_hh.data<T>(),
            data_or_null<T>(w_hr),
            saved.data<T>(),
            h.data<T>(),
            data_or_null<T>(c)};
  }

  const Cell cell;
  const shapes::RecurrentRow row;
  const bool reverse;
  const Tensor w_hh, w_hr;
  const int64_t steps;
  const Scratch<int64_t> starts;
};

}  // namespace

void recurrent_layer(const Tensor& input, const Tensor& h0, const Tensor& c0, const Tensor& w_hh,
                     const Tensor& b_hh, const Tensor& w_hr, IntSpan batch_sizes, int64_t cell,
                     bool reverse, const Tensor& output, const Tensor& h_n, const Tensor& c_n,
                     const Tensor& saved) {
  if (saved.numel() == 0) return;
  const Layer layer(input, w_hh, w_hr, batch_sizes, cell, reverse);
  const Tensor gates = contiguous(input), bias = contiguous(b_hh);
  copy_of(h0, h_n);
  copy_of(c0, c_n);
  with_type<kFullFloats>(input.dtype(), [&]<class T>() {
    TC_ACTIVE_ISA(recur<T>)(layer.describe<T>(saved, h_n, c_n), gates.data<T>(),
                            data_or_null<T>(bias), output.data<T>());
  });
}

void recurrent_layer_backward(const Tensor& grad_output, const Tensor& grad_h_n,
                              const Tensor& grad_c_n, const Tensor& input, const Tensor&,
                              const Tensor&, const Tensor& w_hh, const Tensor&, const Tensor& w_hr,
                              IntSpan batch_sizes, int64_t cell, bool reverse, const Tensor& given,
                              IntSpan, const Tensor& grad_input, const Tensor& grad_h0,
                              const Tensor& grad_c0, const Tensor& grad_w_hh,
                              const Tensor& grad_b_hh, const Tensor& grad_w_hr) {
  if (given.numel() == 0) {
    for (const Tensor& grad : {grad_w_hh, grad_b_hh, grad_w_hr}) {
      if (grad) fill(grad, 0);
    }
    return;
  }
  const Layer layer(input, w_hh, w_hr, batch_sizes, cell, reverse);
  const shapes::RecurrentRow& row = layer.row;
  const Tensor saved = contiguous(given), totals = copy_of(grad_output);
  const Tensor h = copy_of(grad_h_n, grad_h0), c = copy_of(grad_c_n, grad_c0);
  const Tensor input_gates = grad_input ? grad_input : empty(input.shape(), input.dtype());
  const Tensor hidden_gates =
      layer.cell == Cell::gru ? empty(input.shape(), input.dtype()) : input_gates;
  with_type<kFullFloats>(input.dtype(), [&]<class T>() {
    const RecurrenceGradients<T> grads{totals.data<T>(), input_gates.data<T>(),
                                       hidden_gates.data<T>()};
    TC_ACTIVE_ISA(recur_backward<T>)(layer.describe<T>(saved, h, c), grads);

    const auto product = [&](const Tensor& result, GemmInput a, GemmInput b) {
      if (!result || result.numel() == 0) return;
      const int64_t width = result.size(-1);
      gemm(Gemm<T>{.m = result.numel() / width,
                   .n = width,
                   .k = layer.rows(),
                   .a = a,
                   .b = b,
                   .c = {result.data<T>(), width, 1}});
    };
    const T one = 1, *const parts = saved.data<T>();
    product(grad_w_hh, {grads.hidden_gates, 1, row.gates}, {parts + row.previous, row.end, 1});
    product(grad_b_hh, {&one, 0, 0}, {grads.hidden_gates, row.gates, 1});
    product(grad_w_hr, {grads.output, 1, row.state}, {parts + row.unprojected, row.end, 1});
  });
}

}  // namespace tc::cpu
