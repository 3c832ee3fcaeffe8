// Feeding rows of any dtype and step to a pointwise kernel, for single calls and for chains.
#pragma once

#include "cpu/cast.h"
#include "cpu/pointwise.h"
#include "tensor/walk.h"

namespace tc::cpu {

inline void store_number(const TcValue& number, char* element, Dtype dtype) {
  if (dtype == Dtype::Float32 && number.tag != TC_COMPLEX) {
    const float value = Scalar(number).to<float>();
    std::memcpy(element, &value, sizeof value);
  } else {
    Scalar(number).store(element, dtype);
  }
}

// A call with its numbers converted. Rows are the result's first, then the operands'.
class PointwiseLoop {
 public:
  static constexpr int kMostOperands = PointwiseOp::kMostOperands;

  PointwiseLoop(const PointwisePlan& plan, const PointwiseWork& work)
      : kernel_(work.kernel),
        vectorised_(work.vectorised),
        options_{plan.absent, int8_t(plan.choice), plan.common, 0},
        compute_(plan.compute),
        size_(itemsize(plan.compute)),
        count_(plan.op.operand_count) {
    for (int i = 0; i < plan.op.parameter_count; ++i) {
      char* const parameter = parameters_ + i * size_;
      store_number(plan.arguments[plan.op.parameters[i]], parameter, compute_);
      if (plan.op.rounds && plan.common != compute_) {
        Scalar::load(parameter, compute_).store(parameter, plan.common);
        Scalar::load(parameter, plan.common).store(parameter, compute_);
      }
    }
    rows_[0] = dense_row(plan.result().bytes(), plan.result().dtype());
    for (int i = 0; i < count_; ++i) {
      const Tensor* const tensor = plan.tensor(i);
      if (tensor && (tensor->rank() > 0 || tensor->dtype() == plan.common)) {
        rows_[i + 1] = dense_row(tensor->bytes(), tensor->dtype());
        if (tensor->numel() < plan.result().numel()) rows_[i + 1].step = 0;
      } else {
        hold_number(plan, i);
      }
    }
  }

  // Elements [begin, end) of a flat plan.
  void run(int64_t begin, int64_t end) const {
    Row rows[kMostOperands + 1];
    for (int i = 0; i <= count_; ++i) {
      rows[i] = {rows_[i].data + begin * rows_[i].step, rows_[i].step, rows_[i].dtype};
    }
    Buffers buffers;
    run_row(rows, end - begin, buffers);
  }

  void run(const Walk& walk, int64_t begin, int64_t end) const {
    Buffers buffers;
    walk.run(begin, end, [&](char* const* pointers, const int64_t* steps, int64_t length) {
      Row rows[kMostOperands + 1];
      for (int i = 0; i <= count_; ++i) {
        rows[i] = held_ >> i & 1 ? rows_[i] : Row{pointers[i], steps[i], rows_[i].dtype};
      }
      run_row(rows, length, buffers);
    });
  }

  // For a caller that moves the rows itself. A row with a step of zero stays as it is given here.
  const Row& row(int place) const { return rows_[place]; }
  void run(Row* rows, int64_t count) const {
    Buffers buffers;
    run_row(rows, count, buffers);
  }

 private:
  static constexpr int64_t kBufferBytes = 2048;

  struct Buffers {
    alignas(64) char data[kMostOperands + 1][kBufferBytes];
    // The element that an operand's buffer is already filled with, and how far.
    const char* repeated[kMostOperands + 1];
    int64_t filled[kMostOperands + 1] = {};
  };

  // Arithmetic on halves keeps a number's precision. A comparison rounds it as the elements are
  // rounded, so that a float16 made from 0.1 equals 0.1.
  void hold_number(const PointwisePlan& plan, int operand) {
    const Tensor* const tensor = plan.tensor(operand);
    const Dtype dtype = plan.op.rounds ? plan.common : compute_;
    char* const element = numbers_[operand];
    if (tensor) {
      Scalar::load(tensor->bytes(), tensor->dtype()).store(element, dtype);
    } else {
      store_number(plan.operands[operand], element, dtype);
    }
    rows_[operand + 1] = {element, 0, dtype};
    held_ |= 2u << operand;
  }

  bool is_direct(const Row& row) const { return row.dtype == compute_ && row.step == size_; }

  const void* load(Row row, int64_t length, Buffers& buffers, int slot) const {
    if (vectorised_ && row.step == 0) length = 1;
    if (row.dtype == compute_ && (row.step == size_ || length == 1)) return row.data;
    char* const buffer = buffers.data[slot];
    if (row.step == 0) {
      if (buffers.filled[slot] >= length && buffers.repeated[slot] == row.data) return buffer;
      buffers.repeated[slot] = row.data;
      buffers.filled[slot] = length;
    }
    cast_row({buffer, size_, compute_}, row, length);
    return buffer;
  }

  void run_row(Row* rows, int64_t count, Buffers& buffers) const {
    const bool writes_directly = is_direct(rows[0]);
    bool whole = writes_directly;
    PointwiseOptions options = options_;
    for (int i = 0; i < count_; ++i) {
      const bool repeated = vectorised_ && rows[i + 1].step == 0;
      options.repeated |= repeated << i;
      whole &= repeated || is_direct(rows[i + 1]);
    }
    const int64_t block = whole ? count : kBufferBytes >> __builtin_ctzll(size_);
    while (true) {
      const int64_t length = count < block ? count : block;
      const void* inputs[kMostOperands];
      for (int i = 0; i < count_; ++i) inputs[i] = load(rows[i + 1], length, buffers, i + 1);
      char* const out = writes_directly ? rows[0].data : buffers.data[0];
      kernel_(out, inputs, length, parameters_, options);
      if (!writes_directly) cast_row(rows[0], {out, size_, compute_}, length);
      if ((count -= length) == 0) return;
      for (int i = 0; i <= count_; ++i) rows[i].data += length * rows[i].step;
    }
  }

  PointwiseKernel kernel_;
  bool vectorised_;
  PointwiseOptions options_;
  Dtype compute_;
  int64_t size_;
  int count_;
  uint32_t held_ = 0;  // a bit for each row that is in numbers_
  Row rows_[kMostOperands + 1];
  alignas(16) char parameters_[PointwiseOp::kMostParameters * 16];
  alignas(16) char numbers_[kMostOperands][16];
};

// A bit for each operand whose rows are short or transposed, and so slow to read in place.
uint32_t awkward_operands(const PointwisePlan& plan, const Walk& walk);

// Whether the operand holds integers that a half cannot, which are rounded before the arithmetic.
inline bool needs_rounding(const PointwisePlan& plan, const Tensor& operand) {
  return is_half(plan.common) && operand.rank() > 0 && is_integer(operand.dtype()) &&
         operand.itemsize() > 1;
}

}  // namespace tc::cpu
