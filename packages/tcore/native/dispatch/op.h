// The description of an op, as the generator writes it from the schema.
#pragma once

#include "tensor/tensor.h"

namespace tc {

enum class Type : uint8_t {
  Tensor,
  Scalar,
  Int,
  Float,
  Bool,
  String,
  Dtype,
  Device,
  MemoryFormat,
  Generator,
  TensorList,
  OptionalTensorList,
  IntList,
  FloatList,
  BoolList,
};

struct Argument {
  enum Flag : uint8_t {
    kOptional = 1,
    kKeywordOnly = 2,
    kHasDefault = 4,
    kTakesNumber = 8,  // a tensor argument that a number may stand in for
  };

  const char* name;
  Type type;
  uint8_t flags;
  uint8_t length;  // of `int[2]`, which a single int is repeated to
  TcValue default_value;
};

struct Result {
  const char* name;  // null when unnamed
  Type type;
};

struct Op;

// One run of an op, below every layer of the dispatcher.
struct Call {
  const Op& op;
  const TcValue* arguments;
  TcValue* results;
  Device device;  // of the tensor arguments
  // Set for the in-place and out= forms of an op with kWritesInto. The runner checks, resizes
  // (out= only) and writes this tensor, and sets no result.
  const Tensor* into = nullptr;
};

using Runner = void (*)(const Call&);

enum class Variant : uint8_t { Plain, InPlace, Out };

struct Op : TcOp {
  enum Flag : uint16_t {
    kView = 1,
    kWritesInto = 2,
    kNoGradient = 4,
    kFactory = 8,
    kMixedDevices = 16,
    kNeedsData = 32,
    kReturnsWritten = 64,  // the result is the first argument written
    kFunction = 128,
    kMethod = 256,
  };

  Span<Argument> arguments;
  const Result* results;
  uint32_t tensor_arguments;  // a bit for each that is a tensor or a list of tensors
  uint16_t flags;
  Variant variant;
  const Op* plain;   // what an in-place or out= form derives from; else the op itself
  Runner run;        // shape rule and kernel, or null
  Runner compose;    // a composite in C++, or null
  const char* body;  // a composite in Python: its name in tcore._composite_table, or null
  DtypeSet refused;  // the limited dtypes that must not reach its kernel

  bool has(uint16_t flag) const { return flags & flag; }
};

// Defaults that are lists.
template <int64_t... Items>
inline constexpr int64_t kInts[] = {Items..., 0};
template <int64_t... Items>
constexpr TcValue ints_of() {
  return ints_value(IntSpan(kInts<Items...>, sizeof...(Items)));
}
template <double... Items>
inline constexpr double kDoubles[] = {Items..., 0};
template <double... Items>
constexpr TcValue doubles_of() {
  return doubles_value(Span<double>(kDoubles<Items...>, sizeof...(Items)));
}

// Generated: passes every op of the schema to `add`.
void list_families(void (*add)(Op&));

// Every op of the schema, in order of `index`.
Span<Op*> all_ops();
// Null when there is none.
const Op* find_op(const char* name, const char* overload);

}  // namespace tc
