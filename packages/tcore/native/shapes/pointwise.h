// The plan of a pointwise call: its dtypes, its result and how to step through its operands.
#pragma once

#include "tensor/tensor.h"

namespace tc {

class Walk;

// What the generator knows of a pointwise entry.
struct PointwiseOp {
  static constexpr int kMostOperands = 5, kMostParameters = 4;
  enum class Result : uint8_t { Same, ToFloat, Bool, Real };

  // Positions among the arguments.
  uint8_t operand_count, operands[kMostOperands];
  uint8_t parameter_count, parameters[kMostParameters];
  int8_t choice;      // of the string argument, or -1
  uint32_t promoted;  // a bit for each that decides the common dtype

  const char* const* choices;  // what the string may be, then a null
  DtypeSet dtypes;             // what the common dtype may be
  Result result;
  bool contiguous;  // whether a new result ignores the layout of the operands
  bool exact_out;   // whether a tensor that is written must have just the result's dtype
  bool rounds;      // whether numbers are rounded to the common dtype
  // Further checks, or null. It returns the common dtype, which it may change.
  Dtype (*rule)(const TcValue* arguments, Dtype common);
};

// Where a call puts its result.
struct Destination {
  Device device;
  const Tensor* into;  // null for a new tensor
  bool resizable;      // as out= is
};

// Constructing it checks the arguments and allocates or resizes the result. It reads no data.
struct PointwisePlan {
  PointwisePlan(const PointwiseOp& op, const TcValue* arguments, Destination destination);

  const Tensor& result() const { return into ? *into : fresh; }
  // The tensor in an operand's slot. Null for a number or None.
  Tensor const* tensor(int operand) const {
    const TcValue& value = operands[operand];
    return value.tag == TC_TENSOR ? reinterpret_cast<const Tensor*>(&value.tensor) : nullptr;
  }
  // Whether an operand has one element, or is laid out exactly as a result without gaps.
  bool is_flat(int operand) const;
  // The result, then every operand, with merged sizes and byte steps. A number does not move.
  Walk walk() const;

  const PointwiseOp& op;
  const TcValue* arguments;
  TcValue operands[PointwiseOp::kMostOperands];
  const Tensor* into;
  Tensor fresh;
  Dtype common;          // of the operands, after promotion
  Dtype compute;         // that, with the halves widened
  uint32_t absent = 0;   // a bit for each operand and parameter that is None, by position
  int choice = -1;       // the place of the string in op.choices; -1 for None
  uint32_t aliased = 0;  // a bit for each operand that writing the result could overwrite early
  bool flat = true;      // all operands are, and the result has no gaps
};

}  // namespace tc
