// A recurrent layer: one kernel for each step of a small layer, and a product and a kernel for each
// step of a large one. Each weight's gradient is one product.
#include "kernels/recurrent.h"

#include <algorithm>

#include "launch/kernel.h"
#include "ops/copying.h"
#include "ops/products.h"
#include "ops/reduce.h"

namespace tcuda {
namespace {

using tc::Matrices, tc::Recurrence, tc::RecurrentStep;

// The multiplications in a step beyond which a general product repays its second launch.
constexpr int64_t kMostFusedWork = 1 << 24, kMostFusedSequences = 1024;

// Rows of a contiguous tensor, from some row and column on.
Matrices rows_of(const Tensor& tensor, int64_t row = 0, int64_t column = 0) {
  return {tensor.address() + (row * tensor.size(-1) + column) * tensor.itemsize(), tensor.size(-1),
          1};
}

// A contiguous copy, in `place` if there is one.
Tensor copy_of(const Tensor& tensor, const Tensor& place) {
  if (!place) return tensor ? clone(tensor) : tensor;
  copy(place, tensor);
  return place;
}

// The arguments that both ops have, from `input` on.
struct Layer {
  Layer(const Call& call, int first)
      : dtype(call.tensor(first).dtype()),
        cell(call.integer(first + 7)),
        sizes(call.integers(first + 6)),
        reverse(call.flag(first + 8)),
        steps(sizes.size() ? sizes.size() : call.tensor(first).size(0)),
        batch(call.tensor(first + 1).size(0)),
        rows(sizes.size() ? call.tensor(first).size(0) : steps * batch),
        w_hh(call.tensor(first + 3)),
        w_hr(contiguous(call.tensor(first + 5))) {
    const int64_t count = cell == Recurrence::kLstm ? 4 : cell == Recurrence::kGru ? 3 : 1;
    r.gates = r.memory = w_hh.size(0);
    r.hidden = r.gates / count;
    r.state = w_hh.size(1);
    r.previous = r.gates + (count > 1 ? r.hidden : 0);
    r.unprojected = r.previous + r.state;
    r.end = r.unprojected + (w_hr ? r.hidden : 0);
    fuses = !w_hr && batch <= kMostFusedSequences && batch * w_hh.numel() <= kMostFusedWork;
  }

  void use(const Tensor& saved, const Tensor& h, const Tensor& c, const Tensor& weights) {
    r.saved = saved.address(), r.h = h.address(), r.c = c.address(), r.weights = weights.address();
  }

  // Returns a step without rows that follows the last.
  template <class Visit>
  RecurrentStep for_each_step(bool from_end, Visit visit) const {
    RecurrentStep step{from_end ? rows : 0, 0, 0, 0};
    for (int64_t turn = 0; turn < steps; ++turn) {
      const int64_t size = sizes.size() ? sizes[from_end ? steps - 1 - turn : turn] : batch;
      step = {step.start + (from_end ? -size : step.sequences), size, step.start, step.sequences};
      visit(step);
    }
    return {0, 0, step.start, step.sequences};
  }

  Grid grid(int64_t sequences) const {
    if (!fuses) return {ceil_div(sequences * r.hidden, kThreads), kThreads};
    return {{ceil_div(r.hidden, kThreads / 32), ceil_div(sequences, tc::kWarpSequences)}, kThreads};
  }

  void product(int64_t m, int64_t n, int64_t k, Matrices a, Matrices b, Matrices result,
               bool adds = false) const {
    if (m && n) multiply(dtype, {m, n, k, 1, a, b, result, adds ? result : Matrices{}});
  }

  const Dtype dtype;
  const int64_t cell;
  const IntSpan sizes;
  const bool reverse;
  const int64_t steps, batch, rows;
  const Tensor w_hh, w_hr;
  Recurrence r = {};
  bool fuses;
};

const Provides forward({"_recurrent_layer"}, [](const Call& call) {
  static Kernel kernel("recurrent.cuh", "recur");
  const Tensor &output = call.result(0), &h = call.result(1), &saved = call.result(3);
  if (saved.numel() == 0) return;
  Layer layer(call, 0);
  const Recurrence& r = layer.r;
  const Tensor input = contiguous(call.tensor(0)), bias = contiguous(call.tensor(4));
  const Tensor h0 = contiguous(call.tensor(1)), c0 = contiguous(call.tensor(2));
  const Tensor w_hh = contiguous(layer.w_hh);
  layer.use(saved, h, call.result(2), w_hh);
  if (!layer.fuses) copy(h, h0);
  Function& recur = kernel({layer.dtype, layer.cell, layer.fuses});
  layer.for_each_step(layer.reverse, [&](const RecurrentStep& step) {
    const int64_t count = step.sequences;
    if (!layer.fuses) {
      layer.product(count, r.gates, r.state, rows_of(h), transposed(rows_of(w_hh)),
                    rows_of(saved, step.start));
    }
    recur(layer.grid(count), r, step, input, bias, h0, c0, output);
    if (!layer.w_hr) return;
    layer.product(count, r.state, r.hidden, rows_of(saved, step.start, r.unprojected),
                  transposed(rows_of(layer.w_hr)), rows_of(output, step.start));
    copy(h.view({count * r.state}, {}, h.offset()),
         output.view({count * r.state}, {}, output.offset() + step.start * r.state));
  });
});

const Provides backward({"_recurrent_layer_backward"}, [](const Call& call) {
  static Kernel kernel("recurrent.cuh", "recur_backward"), add("recurrent.cuh", "add_state");
  const Tensor &grad_w_hh = call.result(3), &grad_b_hh = call.result(4),
               &grad_w_hr = call.result(5);
  if (call.tensor(12).numel() == 0) {
    for (const Tensor* grad : {&grad_w_hh, &grad_b_hh, &grad_w_hr}) {
      if (*grad) fill(*grad, {});
    }
    return;
  }
  Layer layer(call, 3);
  const Recurrence& r = layer.r;
  const Dtype dtype = layer.dtype;
  const bool is_gru = layer.cell == Recurrence::kGru;
  const Tensor saved = contiguous(call.tensor(12));
  // With a projection, what later steps pass back is added to the output's gradient.
  const Tensor totals = layer.w_hr ? clone(call.tensor(0)) : contiguous(call.tensor(0));
  const Tensor unprojected = layer.w_hr ? empty({layer.batch, r.hidden}, dtype) : Tensor();
  const Tensor h = copy_of(call.tensor(1), call.result(1));
  const Tensor c = copy_of(call.tensor(2), call.result(2));
  const Tensor input_gates = call.result(0) ? call.result(0) : empty({layer.rows, r.gates}, dtype);
  const Tensor gates = is_gru ? empty({layer.rows, r.gates}, dtype) : input_gates;
  const Tensor& w = layer.w_hh;
  const Tensor weights = contiguous(
      layer.fuses ? w.view({r.state, r.gates}, {w.stride(1), w.stride(0)}, w.offset()) : w);
  layer.use(saved, h, c, weights);

  Function& recur = kernel({dtype, layer.cell, layer.fuses});
  const auto take = [&](const RecurrentStep& step) {
    const int64_t count = step.sequences;
    Matrices given = rows_of(totals, step.start);
    if (!layer.fuses) {
      layer.product(step.last_sequences, r.state, r.gates, rows_of(gates, step.last_start),
                    rows_of(weights), rows_of(h), is_gru);
    }
    if (layer.w_hr) {
      add({dtype})(grid_for(count * r.state), given.data, h, count * r.state);
      layer.product(count, r.hidden, r.state, given, rows_of(layer.w_hr), rows_of(unprojected));
      given = rows_of(unprojected);
    }
    recur(layer.grid(layer.fuses ? std::max(count, step.last_sequences) : count), r, step,
          given.data, input_gates, gates);
  };
  const RecurrentStep beyond = layer.for_each_step(!layer.reverse, take);
  if (call.result(1)) take(beyond);

  if (grad_w_hh) {
    layer.product(r.gates, r.state, layer.rows, transposed(rows_of(gates)),
                  rows_of(saved, 0, r.previous), rows_of(grad_w_hh));
  }
  if (grad_b_hh) sum(grad_b_hh, gates.view({layer.rows, r.gates}, {}, gates.offset()), 1);
  if (grad_w_hr) {
    layer.product(r.state, r.hidden, layer.rows, transposed(rows_of(totals)),
                  rows_of(saved, 0, r.unprojected), rows_of(grad_w_hr));
  }
});

}  // namespace
}  // namespace tcuda
