#include "shapes/pointwise.h"

#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc {
namespace {

using Result = PointwiseOp::Result;

Dtype common_dtype(const PointwiseOp& op, const TcValue* arguments) {
  TcValue promoted[PointwiseOp::kMostOperands + PointwiseOp::kMostParameters];
  int count = 0;
  bool alike = true;
  for (uint32_t mask = op.promoted; mask; mask &= mask - 1) {
    const TcValue& value = promoted[count++] = arguments[__builtin_ctz(mask)];
    alike = alike && value.tag == TC_TENSOR && value.tensor->dtype == promoted[0].tensor->dtype;
  }
  Dtype common = alike ? Dtype(promoted[0].tensor->dtype) : result_type({promoted, count});
  if (op.result == Result::ToFloat && !is_inexact(common)) common = default_dtype();
  if (op.rule) common = op.rule(arguments, common);
  check_dtype(common, op.dtypes);
  return common;
}

int find_choice(const PointwiseOp& op, const TcValue& given) {
  if (given.tag == TC_NONE) return -1;
  for (int i = 0; op.choices[i]; ++i) {
    if (std::strlen(op.choices[i]) == given.size && !std::strcmp(op.choices[i], given.text))
      return i;
  }
  SmallVector<char, 64> listed;
  for (int i = 0; op.choices[i]; ++i) {
    if (i > 0) listed.append({", ", 2});
    listed.append({op.choices[i], int64_t(std::strlen(op.choices[i]))});
  }
  listed.push_back('\0');
  TC_FAIL(RUNTIME, "the mode ", given, " is unknown; the modes are ", listed.data());
}

// The first operand with an opinion says which of two dimensions is the faster in memory.
// Positive means `b`, negative `a`, and zero that none has one.
int compare_dims(const Dims* strides, int operands, IntSpan shape, int64_t a, int64_t b) {
  for (int i = 0; i < operands; ++i) {
    const int64_t first = strides[i][a], second = strides[i][b];
    if (first == 0 || second == 0) continue;
    if (first != second) return first < second ? -1 : 1;
    if (shape[a] > shape[b]) return 1;
  }
  return 0;
}

Dims strides_by_vote(const PointwisePlan& plan, IntSpan shape) {
  Dims strides[PointwiseOp::kMostOperands];
  int voters = 0;
  for (int i = 0; i < plan.op.operand_count; ++i) {
    if (plan.tensor(i)) strides[voters++] = broadcast_strides(*plan.tensor(i), shape);
  }
  const int64_t rank = shape.size();
  Dims order(rank);  // from the fastest to the slowest
  for (int64_t i = 0; i < rank; ++i) order[i] = rank - 1 - i;
  bool reordered = false;
  for (int64_t i = 1; i < rank; ++i) {
    for (int64_t moving = i, j = i - 1; j >= 0; --j) {
      const int verdict = compare_dims(strides, voters, shape, order[j], order[moving]);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      std::swap(order[j], order[moving]);
      moving = j;
      reordered = true;
    }
  }
  if (!reordered) return contiguous_strides(shape);
  Dims result(rank);
  uint64_t step = 1;  // an overflow is caught by the allocation
  for (const int64_t d : order) result[d] = std::exchange(step, step * shape[d]);
  return result;
}

// The broadcast shape, and what is known of the operands' layouts.
struct Extent {
  explicit Extent(const PointwisePlan& plan) {
    bool seen = false;
    for (int i = 0; i < plan.op.operand_count; ++i) {
      const Tensor* const tensor = plan.tensor(i);
      if (!tensor || tensor->rank() == 0) {
        has_numbers |= plan.operands[i].tag != TC_NONE;
        continue;
      }
      contiguous &= tensor->is_contiguous();
      if (!std::exchange(seen, true)) {
        shape = tensor->shape();
      } else if (!(shape == tensor->shape())) {
        shape = broadcast = broadcast_shapes(shape, tensor->shape());
        same_shapes = false;
      }
    }
  }

  // The strides of dimensions of size 1 can still differ, and are then voted on.
  bool gives_contiguous() const {
    if (shape.size() < 2 || (contiguous && same_shapes && !has_numbers)) return true;
    for (const int64_t size : shape) {
      if (size < 2) return false;
    }
    return contiguous;
  }

  IntSpan shape;
  Dims broadcast;
  bool contiguous = true, same_shapes = true, has_numbers = false;
};

Dims result_strides(const PointwisePlan& plan, const Extent& extent) {
  if (plan.op.contiguous || extent.gives_contiguous()) return contiguous_strides(extent.shape);
  if (extent.same_shapes && !extent.has_numbers) {
    const Tensor* first = nullptr;
    bool channels_last = true, identical = true;
    for (int i = 0; i < plan.op.operand_count; ++i) {
      const Tensor* const tensor = plan.tensor(i);
      if (!tensor) continue;
      first = first ? first : tensor;
      channels_last &= tensor->is_contiguous(MemoryFormat::ChannelsLast);
      identical &= tensor->strides() == first->strides();
    }
    if (channels_last) return strides_in(MemoryFormat::ChannelsLast, extent.shape);
    if (identical && first->is_dense()) return first->strides();
  }
  return strides_by_vote(plan, extent.shape);
}

void resize_out(const PointwisePlan& plan, const Extent& extent) {
  const Tensor& out = *plan.into;
  for (int i = 0; i < plan.op.operand_count; ++i) {
    TC_CHECK(!plan.tensor(i) || !plan.tensor(i)->is(out), "`out` is also an input, so its shape ",
             out.shape(), " cannot change to the broadcast shape ", extent.shape);
  }
  if (out.numel() != 0) {
    warn({"`out` was resized from ", out.shape(), " to ", extent.shape,
          "; give it that shape, or no elements"});
  }
  const Dims strides = result_strides(plan, extent);
  out.resize(extent.shape);
  out->set_geometry(extent.shape, strides, out.offset());
}

void prepare_target(PointwisePlan& plan, const Extent& extent, Dtype dtype, bool resizable) {
  const Tensor& target = *plan.into;
  TC_CHECK(can_cast(dtype, target.dtype()), "the result type ", dtype,
           " can't be cast to the desired output type ", target.dtype());
  TC_CHECK_AS(NOT_IMPLEMENTED, !is_limited(dtype) || dtype == target.dtype(), "a result in ", dtype,
              " can only be written to that dtype, not to ", target.dtype());
  TC_CHECK(!plan.op.exact_out || dtype == target.dtype(), "the result is ", dtype,
           ", and so must be the tensor written, but that is ", target.dtype());
  TC_CHECK(resizable || plan.op.result != Result::Real || !is_complex(target.dtype()),
           "the result is real, so it cannot replace a ", target.dtype(), " tensor in place");
  if (!(target.shape() == extent.shape)) {
    TC_CHECK(resizable, "the shape ", target.shape(), " of the tensor written does not match the ",
             "broadcast shape ", extent.shape);
    resize_out(plan, extent);
  }
  check_writable(target);
  for (int i = 0; i < plan.op.operand_count; ++i) {
    const Tensor* const tensor = plan.tensor(i);
    if (tensor && !tensor->is(target) && overlap(*tensor, target) == Overlap::Possible) {
      plan.aliased |= 1u << i;
    }
  }
}

}  // namespace

PointwisePlan::PointwisePlan(const PointwiseOp& description, const TcValue* given,
                             Destination destination)
    : op(description), arguments(given), into(destination.into) {
  common = common_dtype(op, arguments);
  compute = widened(common);
  for (int i = 0; i < op.operand_count; ++i) {
    operands[i] = arguments[op.operands[i]];
    if (exceeds_int64(operands[i]))
      Scalar(operands[i]).check_fits(is_inexact(common) ? compute : common);
    absent |= uint32_t{operands[i].tag == TC_NONE} << op.operands[i];
  }
  for (int i = 0; i < op.parameter_count; ++i) {
    const TcValue& value = arguments[op.parameters[i]];
    if (value.tag == TC_NONE) {
      absent |= 1u << op.parameters[i];
    } else if (value.tag != TC_INT || uint64_t(value.integer) > INT8_MAX) {
      Scalar(value).check_fits(compute);
    }
  }
  if (op.choice >= 0) choice = find_choice(op, arguments[op.choice]);

  const Extent extent(*this);
  const Dtype dtype = op.result == Result::Bool   ? Dtype::Bool
                      : op.result == Result::Real ? real_of(common)
                                                  : common;
  if (into) {
    prepare_target(*this, extent, dtype, destination.resizable);
  } else if (extent.gives_contiguous()) {
    fresh = empty(extent.shape, dtype, destination.device);
  } else {
    fresh = empty_strided(extent.shape, result_strides(*this, extent), dtype, destination.device);
  }
  if (extent.contiguous && extent.same_shapes && result().is_contiguous()) return;
  flat = result().is_dense();
  for (int i = 0; flat && i < op.operand_count; ++i) flat = is_flat(i);
}

bool PointwisePlan::is_flat(int operand) const {
  const Tensor* const given = tensor(operand);
  if (!given || given->numel() == 1) return true;
  if (given->numel() != result().numel()) return false;
  for (int64_t d = -given->rank(); d < 0; ++d) {
    if (given->size(d) != 1 && given->stride(d) != result().stride(d)) return false;
  }
  return true;
}

Walk PointwisePlan::walk() const {
  const IntSpan shape = result().shape();
  Walk walk(shape);
  walk.add(result().bytes(), result().strides(), result().itemsize());
  for (int i = 0; i < op.operand_count; ++i) {
    if (const Tensor* const given = tensor(i)) {
      walk.add(given->bytes(), broadcast_strides(*given, shape), given->itemsize());
    } else {
      walk.add(nullptr, result().strides(), 0);
    }
  }
  walk.in_memory_order().merge();
  return walk;
}

}  // namespace tc
