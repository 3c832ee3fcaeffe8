#include "cpu/pointwise.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/slabs.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

constexpr int kMostOperands = PointwiseOp::kMostOperands;
constexpr int64_t kBufferBytes = 2048;
constexpr int64_t kShortRow = 16;       // shorter rows cost more in calls than in arithmetic
constexpr int64_t kWorthStaging = 512;  // elements

void store_number(const TcValue& number, char* element, Dtype dtype) {
  if (dtype == Dtype::Float32 && number.tag != TC_COMPLEX) {
    const float value = Scalar(number).to<float>();
    std::memcpy(element, &value, sizeof value);
  } else {
    Scalar(number).store(element, dtype);
  }
}

// A call with its numbers converted. Rows are the result's first, then the operands'.
class Loop {
 public:
  Loop(const PointwisePlan& plan, const PointwiseWork& work)
      : kernel_(work.kernel),
        vectorised_(work.vectorised),
        options_{plan.absent, int8_t(plan.choice), plan.common, 0},
        compute_(plan.compute),
        size_(itemsize(plan.compute)),
        count_(plan.op.operand_count) {
    for (int i = 0; i < plan.op.parameter_count; ++i) {
      store_number(plan.arguments[plan.op.parameters[i]], parameters_ + i * size_, compute_);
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

 private:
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
    const Dtype dtype = plan.op.result == PointwiseOp::Result::Bool ? plan.common : compute_;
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

// Operands that are replaced by copies for the length of a call.
class Staging {
 public:
  explicit Staging(PointwisePlan& plan) : plan_(plan) {}

  // Copies what the result would overwrite, and rounds integers that a half cannot hold.
  void protect() {
    for (int i = 0; i < plan_.op.operand_count; ++i) {
      const Tensor* const tensor = plan_.tensor(i);
      if (!tensor) continue;
      const bool rounds = is_half(plan_.common) && tensor->rank() > 0 &&
                          is_integer(tensor->dtype()) && tensor->itemsize() > 1;
      if (rounds || plan_.aliased >> i & 1) {
        replace(i, empty_like(*tensor, rounds ? plan_.common : tensor->dtype(), Device()));
      }
    }
  }

  // A bit for each operand whose rows are short or transposed: those are left to the tiles of
  // `copy`.
  uint32_t awkward(const Walk& walk) const {
    if (walk.count() < kWorthStaging || !plan_.result().is_dense()) return 0;
    uint32_t found = 0;
    for (int i = 0; i < plan_.op.operand_count; ++i) {
      if (plan_.is_flat(i)) continue;
      const int64_t size = plan_.tensor(i)->itemsize();
      bool transposed = false;
      for (const Walk::Dim& dim : walk.dims()) {
        transposed |= dim.steps[i + 1] == size && walk.dims()[0].steps[i + 1] >= 64;
      }
      found |= (transposed || walk.dims()[0].size < kShortRow) << i;
    }
    return found;
  }

  void lay_out_as_result(uint32_t operands) {
    const Tensor& result = plan_.result();
    for (; operands; operands &= operands - 1) {
      const int i = __builtin_ctz(operands);
      replace(i, empty_strided(result.shape(), result.strides(), plan_.tensor(i)->dtype()));
    }
  }

 private:
  void replace(int operand, Tensor staged) {
    copy(staged, *plan_.tensor(operand));
    plan_.operands[operand] = staged.value();
    copies_[operand] = std::move(staged);
  }

  PointwisePlan& plan_;
  Tensor copies_[kMostOperands];
};

void run_flat(const PointwisePlan& plan, const PointwiseWork& work) {
  const Loop loop(plan, work);
  parallel_for(plan.result().numel(), work.grain,
               [&](int64_t begin, int64_t end) { loop.run(begin, end); });
}

[[gnu::noinline]] void run_staged(PointwisePlan& plan, const PointwiseWork& work);

// Cuts the result across its outermost dimension, which keeps the staged copies small.
void run_in_slabs(const PointwisePlan& plan, const PointwiseWork& work) {
  const Tensor& result = plan.result();
  int64_t dim = -1;
  for (int64_t d = 0; d < result.rank(); ++d) {
    if (result.size(d) > 1 && (dim < 0 || result.stride(d) > result.stride(dim))) dim = d;
  }
  for_each_slab(result.shape(), dim, [&](const Slab& slab) {
    const Tensor target = slab.of(result);
    Tensor operands[kMostOperands];
    PointwisePlan part = plan;
    part.into = &target;
    part.aliased = 0;
    for (int i = 0; i < plan.op.operand_count; ++i) {
      if (!plan.tensor(i) || plan.tensor(i)->numel() == 1) continue;
      operands[i] = slab.of(*plan.tensor(i));
      part.operands[i] = operands[i].value();
    }
    run_staged(part, work);
  });
}

void run_staged(PointwisePlan& plan, const PointwiseWork& work) {
  Staging staging(plan);
  staging.protect();
  if (plan.flat) return run_flat(plan, work);
  Walk walk = plan.walk();
  if (const uint32_t awkward = staging.awkward(walk)) {
    if (walk.count() > kSlabElements) return run_in_slabs(plan, work);
    staging.lay_out_as_result(awkward);
    walk = plan.walk();
  }
  const Loop loop(plan, work);
  parallel_for(walk.count(), work.grain,
               [&](int64_t begin, int64_t end) { loop.run(walk, begin, end); });
}

}  // namespace

void pointwise(PointwisePlan& plan, const PointwiseWork& work) {
  if (plan.result().numel() == 0) return;
  if (plan.flat && !plan.aliased && !is_half(plan.common)) return run_flat(plan, work);
  run_staged(plan, work);
}

}  // namespace tc::cpu
