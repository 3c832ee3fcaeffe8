// The derivatives of the schema as tables, which codegen/derivatives.py writes.
#pragma once

#include "node.h"

namespace tautograd {

// What a formula needs of a value. kShapes is each tensor's rank, then its sizes.
enum Fact : uint8_t {
  kValue,
  kShape,
  kStrides,
  kOffset,
  kDtype,
  kDevice,
  kNdim,
  kNumel,
  kNdims,
  kShapes
};

enum Operator : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual
};

// A formula is a tree of steps, stored with each step before its children.
struct Step {
  enum Kind : uint8_t {
    kConstant,   // kConstants[operand]
    kSaved,      // the node's capture number `operand`
    kGrad,       // of result number `operand`, or zeros
    kGrads,      // of every result
    kNeeds,      // which of the formula's targets are wanted
    kCall,       // callees[operand], with a child for each argument
    kList,       // of the children; the operand is its tag
    kItem,       // list, index
    kLength,     // list
    kSizes,      // a kShapes list, dimension
    kFact,       // the Fact `operand` of a computed tensor
    kChoose,     // condition, then, otherwise; only one branch is computed
    kIsNone,     // value
    kOperator,   // the Operator `operand`, on two values that are not tensors
    kConjugate,  // value; free unless it is complex
    kZeros,      // shape, dtype, device
  };

  Kind kind;
  uint8_t children;
  uint16_t length;  // in steps, with all that is below it
  uint16_t operand;
};

// An op that formulas call. Each mask has a bit for each argument.
struct Callee {
  Op op;
  uint32_t tensors;
  uint32_t takes_numbers;
  uint32_t required;
};

struct Capture {
  bool is_result;
  uint8_t position;
  Fact fact;
};

struct Formula {
  uint64_t captures;   // a bit for each of the rule's that it reads
  uint32_t arguments;  // a bit for each target
  uint32_t program;    // positions in kSteps
  uint32_t fused;      // the same as one op, for when no graph is built; or 0
  uint8_t target_count;
  uint8_t targets[TC_MAX_RESULTS];
};

struct Rule {
  const char* signature;
  const char* node_name;
  uint32_t differentiable;  // a bit for each argument that has a formula
  uint32_t ignored;         // and for each that is declared to get no gradient
  uint32_t graded;          // a bit for each result whose gradient is used
  bool in_place;            // it writes its first argument and returns it
  bool overwrites;          // and then the old values there have no effect
  Span<Capture> captures;
  Span<Formula> real, complex;
};

extern const TcValue kConstants[];
extern Callee callees[];
extern const Step kSteps[];
Span<Rule> all_rules();

// A fact of a value that is not a tensor's data, copied into `words_for` words.
int64_t words_for(const TcValue& value, Fact fact);
TcValue copy_fact(const TcValue& value, Fact fact, int64_t* words);

// The node of every op of the schema.
class OpNode final : public Node {
 public:
  const char* name() const override { return rule->node_name; }
  void apply(Tensor* grads, const bool* needed, Tensor* results) override;

  const Rule* rule;
  const Span<Formula>* formulas;
  // By capture. In place of a tensor, or a list of them, `integer` is its position in `saved`.
  TcValue* captured;
  // The edges of differentiable argument k are from edge_starts[k] to edge_starts[k + 1].
  int64_t* edge_starts;
};

}  // namespace tautograd
