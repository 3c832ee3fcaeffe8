#include "shapes/recurrent.h"

#include "generated/recurrent.h"
#include "shapes/layers.h"

namespace tc::shapes {
namespace {

// Returns the number of sequences.
int64_t check_steps(const Tensor& input, IntSpan batch_sizes) {
  if (batch_sizes.size() == 0) {
    TC_CHECK(input.rank() == 3 && input.size(0) > 0,
             "the input must be (steps, batch, features) with at least one step, but its shape is ",
             input.shape());
    return input.size(1);
  }
  TC_CHECK(input.rank() == 2, "packed data must be (rows, features), but its shape is ",
           input.shape());
  int64_t left = input.size(0), before = left;
  for (const int64_t size : batch_sizes) {
    TC_CHECK(size >= 0 && size <= before && size <= left,
             "batch_sizes must never increase and must add up to the ", input.size(0),
             " rows of data, but it is ", batch_sizes);
    left -= before = size;
  }
  TC_CHECK(left == 0, "batch_sizes must add up to the ", input.size(0), " rows of data, but it is ",
           batch_sizes);
  return batch_sizes[0];
}

RecurrentRow check_layer(const Tensor& input, const Tensor& h0, const Tensor& c0,
                         const Tensor& w_hh, const Tensor& b_hh, const Tensor& w_hr,
                         IntSpan batch_sizes, int64_t number) {
  TC_CHECK(number >= 0 && number <= 3, "cell must be from 0 to 3, but it is ", number);
  const Cell cell = static_cast<Cell>(number);
  const Dtype dtype = input.dtype();
  check_dtype(dtype, kFullFloats);
  const int64_t batch = check_steps(input, batch_sizes);
  TC_CHECK(cell == Cell::lstm ? bool(c0) : !c0 && !w_hr,
           "an LSTM needs a cell state, and no other cell takes that or a projection");
  TC_CHECK(w_hh.rank() == 2 && w_hh.size(0) % gate_count(cell) == 0,
           "weight_hh must be a matrix of ", gate_count(cell),
           " equal blocks of rows, but its shape is ", w_hh.shape());
  const RecurrentRow row = recurrent_row(cell, w_hh.size(0), w_hh.size(1), bool(w_hr));
  check_operand("weight_hh", w_hh, {row.gates, w_hr ? row.state : row.hidden}, dtype);
  TC_CHECK(input.size(-1) == row.gates, "weight_ih must have ", row.gates,
           " rows as weight_hh does, but it has ", input.size(-1));
  check_operand("the hidden state", h0, {batch, row.state}, dtype);
  if (c0) check_operand("the cell state", c0, {batch, row.hidden}, dtype);

  if (b_hh) check_operand("bias_hh", b_hh, {row.gates}, dtype);
  if (w_hr) check_operand("weight_hr", w_hr, {row.state, row.hidden}, dtype);
  return row;
}

Dims with_width(const Tensor& input, int64_t width) {
  Dims shape = input.shape();
  shape[input.rank() - 1] = width;
  return shape;
}

Tensor shaped_as(const Tensor& model) {
  return model ? empty(model.shape(), model.dtype(), model.device()) : Tensor();
}

}  // namespace

Tensors<4> recurrent_layer(const Tensor& input, const Tensor& h0, const Tensor& c0,
                           const Tensor& w_hh, const Tensor& b_hh, const Tensor& w_hr,
                           IntSpan batch_sizes, int64_t cell, bool) {
  const RecurrentRow row = check_layer(input, h0, c0, w_hh, b_hh, w_hr, batch_sizes, cell);
  return {empty(with_width(input, row.state), input.dtype(), input.device()), shaped_as(h0),
          shaped_as(c0), empty(with_width(input, row.end), input.dtype(), input.device())};
}

Tensors<6> recurrent_layer_backward(const Tensor& grad_output, const Tensor& grad_h,
                                    const Tensor& grad_c, const Tensor& input, const Tensor& h0,
                                    const Tensor& c0, const Tensor& w_hh, const Tensor& b_hh,
                                    const Tensor& w_hr, IntSpan batch_sizes, int64_t cell, bool,
                                    const Tensor& saved, IntSpan wanted) {
  const RecurrentRow row = check_layer(input, h0, c0, w_hh, b_hh, w_hr, batch_sizes, cell);
  check_operand("the gradient", grad_output, with_width(input, row.state), input.dtype());
  check_operand("the hidden state's gradient", grad_h, h0.shape(), input.dtype());
  TC_CHECK(bool(grad_c) == bool(c0), "the cell state and its gradient must be given together");
  if (c0) check_operand("the cell state's gradient", grad_c, c0.shape(), input.dtype());
  check_operand("saved", saved, with_width(input, row.end), input.dtype());
  TC_CHECK(wanted.size() == 6, "output_mask must have 6 items, but it has ", wanted.size());
  Tensors<6> grads{{input, h0, c0, w_hh, b_hh, w_hr}};
  for (int i = 0; i < 6; ++i) grads.items[i] = wanted[i] ? shaped_as(grads[i]) : Tensor();
  return grads;
}

}  // namespace tc::shapes
