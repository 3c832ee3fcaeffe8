// The interpreter of formulas.
#include "formula.h"

#include <complex>
#include <memory>

namespace tautograd {
namespace {

using Number = std::complex<double>;

void release_tensors(const TcValue& value) {
  for (TcTensor* tensor : tensors_in(value)) {
    if (tensor) api->release(tensor);
  }
}

// It owns its tensors. The memory of a list belongs to the node or to the Evaluator.
struct Value : TcValue {
  Value(TcValue owned) : TcValue(owned) {}
  Value(Tensor tensor) : TcValue(tensor_value(tensor.leak())) {}
  Value(Value&& other) : TcValue(other.leak()) {}
  ~Value() { release_tensors(*this); }
  TcValue leak() { return std::exchange<TcValue>(*this, none_value()); }
};

struct Arguments {
  ~Arguments() {
    for (uint32_t i = 0; i < count; ++i) release_tensors(values[i]);
  }

  uint32_t count = 0;
  TcValue values[TC_MAX_ARGUMENTS];
};

Number number_of(const TcValue& value) {
  if (value.tag == TC_COMPLEX) return {value.reals[0], value.reals[1]};
  if (exceeds_int64(value)) return static_cast<double>(uint64_t(value.integer));
  return value.tag == TC_DOUBLE ? value.real : static_cast<double>(value.integer);
}

bool is_list(const TcValue& value) { return value.tag >= TC_INT_LIST && value.tag <= TC_STRING; }

bool is_true(const TcValue& value) {
  return is_number(value) ? number_of(value) != 0.0 : !is_list(value) ? value.tag : value.size;
}

bool are_equal(const TcValue& a, const TcValue& b) {
  if (is_number(a) && is_number(b)) return number_of(a) == number_of(b);
  if (a.tag != b.tag) return false;
  if (a.tag == TC_DEVICE) return Device(a.device) == Device(b.device);
  if (!is_list(a)) return a.integer == b.integer;
  const size_t bytes = a.size * (a.tag == TC_STRING ? 1 : sizeof(int64_t));
  return a.size == b.size && (bytes == 0 || std::memcmp(a.pointer, b.pointer, bytes) == 0);
}

template <class T>
T compute(Operator how, T a, T b) {
  return how == kAdd ? a + b : how == kSubtract ? a - b : how == kMultiply ? a * b : a / b;
}

Tensor as_tensor(const TcValue& number) {
  const Dtype wide = number.tag == TC_COMPLEX ? Dtype::Complex128 : Dtype::Float64;
  return ops::scalar_tensor(number, number.tag == TC_BOOLEAN ? Dtype::Bool : wide);
}

class Evaluator {
 public:
  Evaluator(const OpNode& node, Tensor* grads) : node_(node), grads_(grads) {}

  Value evaluate(const Step* step) {
    const Step* const first = step + 1;
    switch (step->kind) {
      case Step::kConstant:
        return kConstants[step->operand];
      case Step::kSaved:
        return saved(node_.captured[step->operand]);
      case Step::kGrad:
        return grad(step->operand);
      case Step::kGrads:
        return tensor_list(node_.outputs.count, [&](uint32_t i) { return grad(i); });
      case Step::kNeeds:
        return ints_value(needs);
      case Step::kCall:
        return call(callees[step->operand], step);
      case Step::kList:
        return list(step);
      case Step::kChoose: {
        const Step* const then = after(first);
        return evaluate(is_true(evaluate(first)) ? then : after(then));
      }
      default:
        return apply(step, evaluate(first));
    }
  }

  IntSpan needs;

 private:
  static const Step* after(const Step* step) { return step + step->length; }

  [[noreturn]] void fault(const std::string& problem) const {
    fail(TC_RUNTIME_ERROR, std::string(node_.name()) + ": its formula " + problem);
  }

  template <class T = int64_t>
  T* scratch(int64_t count) {
    static_assert(sizeof(T) == sizeof(int64_t));
    if (used_ + count <= kInlineWords) {
      return reinterpret_cast<T*>(words_ + std::exchange(used_, used_ + count));
    }
    return reinterpret_cast<T*>(spilled_.emplace_back(std::make_unique<int64_t[]>(count)).get());
  }

  template <class Make>
  Value tensor_list(uint32_t count, Make&& make) {
    TcTensor** const items = scratch<TcTensor*>(count);
    Value list = tensors_value({items, 0});
    for (; list.size < count; ++list.size) items[list.size] = make(list.size).leak();
    return list;
  }

  Value number(Number value) {
    double* const parts = scratch<double>(2);
    parts[0] = value.real();
    parts[1] = value.imag();
    return complex_value(parts);
  }

  // An unpack hook runs once, however often the formulas read its tensor.
  Tensor saved_tensor(uint32_t index) {
    const SavedTensor& item = node_.saved[index];
    if (!item.packed) return item.unpack(node_);
    unpacked_.resize(node_.saved.count);
    if (!unpacked_[index]) unpacked_[index] = item.unpack(node_);
    return unpacked_[index];
  }

  Value saved(const TcValue& kept) {
    const auto unpack = [&](uint32_t i) { return saved_tensor(kept.integer + i); };
    if (kept.tag == TC_TENSOR) return unpack(0);
    if (kept.tag == TC_TENSOR_LIST) return tensor_list(kept.size, unpack);
    return kept;
  }

  Tensor grad(uint32_t index) {
    const Output& output = node_.outputs[index];
    if (!grads_[index] && output.present) {
      grads_[index] = ops::zeros(output.shape, output.dtype, output.device);
    }
    return grads_[index];
  }

  Value list(const Step* step) {
    const Step* child = step + 1;
    const auto next = [&] { return evaluate(std::exchange(child, after(child))); };
    if (step->operand == TC_TENSOR_LIST) {
      return tensor_list(step->children, [&](uint32_t) {
        Value item = next();
        return is_number(item) ? as_tensor(item) : Tensor::adopt(item.leak().tensor);
      });
    }
    if (step->operand == TC_DOUBLE_LIST) {
      double* const items = scratch<double>(step->children);
      for (int i = 0; i < step->children; ++i) items[i] = number_of(next()).real();
      return doubles_value({items, step->children});
    }
    int64_t* const items = scratch(step->children);
    for (int i = 0; i < step->children; ++i) items[i] = next().integer;
    return ints_value({items, step->children});
  }

  Value call(Callee& callee, const Step* step) {
    const TcOp* const op = callee.op.get();
    Arguments given;
    uint32_t numbers = 0;
    bool has_tensor = false;
    for (const Step* child = step + 1; given.count < step->children; child = after(child)) {
      const uint32_t bit = 1u << given.count;
      const TcValue value = evaluate(child).leak();
      given.values[given.count++] = value;
      if (value.tag == TC_NONE && callee.required & bit) {
        fault(std::string("passes None to ") + op->signature);
      }
      has_tensor |= value.tag == TC_TENSOR;
      if (is_number(value)) numbers |= bit & callee.tensors;
    }
    // Numbers that the op cannot take become tensors with no dimensions, in double precision.
    if (has_tensor) numbers &= ~callee.takes_numbers;
    for (; numbers; numbers &= numbers - 1) {
      TcValue& value = given.values[__builtin_ctz(numbers)];
      value = tensor_value(as_tensor(value).leak());
    }
    TcValue results[TC_MAX_RESULTS];
    check(api->call(op, given.values, results));
    if (op->result_count > 1) {
      return tensor_list(op->result_count,
                         [&](uint32_t i) { return Tensor::adopt(results[i].tensor); });
    }
    if (results[0].tag != TC_TENSOR_LIST) return results[0];
    Value items =
        tensor_list(results[0].size, [&](uint32_t i) { return Tensor(results[0].tensors[i]); });
    api->release_result(results);
    return items;
  }

  Value item(const TcValue& items, int64_t index) {
    if (index < 0) index += items.size;
    if (!is_list(items) || index < 0 || index >= items.size) fault("indexes outside a list");
    if (items.tag == TC_TENSOR_LIST) return Tensor(items.tensors[index]);
    return items.tag == TC_INT_LIST ? int_value(items.integers[index])
                                    : double_value(items.reals[index]);
  }

  // A tensor that lacks the dimension has size 0 there, like the empty vectors that cat skips.
  Value sizes(const TcValue& shapes, int64_t dim) {
    int64_t* const items = scratch(shapes.size);
    int64_t count = 0;
    for (int64_t at = 0; at < shapes.size; at += 1 + shapes.integers[at]) {
      const int64_t rank = shapes.integers[at], d = dim < 0 ? dim + rank : dim;
      items[count++] = d >= 0 && d < rank ? shapes.integers[at + 1 + d] : 0;
    }
    return ints_value({items, count});
  }

  Value operate(Operator how, const TcValue& a, const TcValue& b) {
    if (how == kEqual || how == kNotEqual) return bool_value(are_equal(a, b) == (how == kEqual));
    if (!is_number(a) || !is_number(b)) fault("computes with something that is no number");
    const double x = number_of(a).real(), y = number_of(b).real();
    if (how >= kLess) {
      return bool_value(how == kLess        ? x < y
                        : how == kLessEqual ? x <= y
                        : how == kGreater   ? x > y
                                            : x >= y);
    }
    if (a.tag == TC_COMPLEX || b.tag == TC_COMPLEX) {
      const Number u = number_of(a), v = number_of(b);
      return number(how == kPower ? std::pow(u, v) : compute(how, u, v));
    }
    if (a.tag == TC_DOUBLE || b.tag == TC_DOUBLE || how >= kDivide || exceeds_int64(a) ||
        exceeds_int64(b)) {
      return double_value(how == kPower ? std::pow(x, y) : compute(how, x, y));
    }
    return int_value(compute<uint64_t>(how, a.integer, b.integer));
  }

  // The steps that start from the value of their first child.
  Value apply(const Step* step, Value value) {
    const Step* const second = after(step + 1);
    switch (step->kind) {
      case Step::kItem:
        return item(value, evaluate(second).integer);
      case Step::kLength:
        return int_value(value.size);
      case Step::kSizes:
        return sizes(value, evaluate(second).integer);
      case Step::kFact: {
        const auto fact = static_cast<Fact>(step->operand);
        return copy_fact(value, fact, scratch(words_for(value, fact)));
      }
      case Step::kIsNone:
        return bool_value(value.tag == TC_NONE);
      case Step::kOperator:
        return operate(static_cast<Operator>(step->operand), value, evaluate(second));
      case Step::kZeros:
        return ops::zeros({value.integers, value.size}, Dtype(evaluate(second).integer),
                          evaluate(after(second)).device);
      default:
        if (value.tag == TC_COMPLEX) return number(std::conj(number_of(value)));
        if (value.tag != TC_TENSOR || !is_complex(dtype_of(value.tensor))) return value;
        return ops::conj(Tensor(value.tensor));
    }
  }

  static constexpr int64_t kInlineWords = 64;

  const OpNode& node_;
  Tensor* grads_;
  int64_t used_ = 0;
  int64_t words_[kInlineWords];
  std::vector<std::unique_ptr<int64_t[]>> spilled_;
  std::vector<Tensor> unpacked_;
};

}  // namespace

void OpNode::apply(Tensor* grads, const bool* needed, Tensor* results) {
  bool any_grad = false;
  for (uint32_t i = 0; i < outputs.count; ++i) any_grad |= bool(grads[i]);
  if (!any_grad) return;
  Evaluator evaluator(*this, grads);
  for (const Formula& formula : *formulas) {
    int64_t needs[TC_MAX_RESULTS], starts[TC_MAX_RESULTS], end = 0;
    bool wanted = false;
    for (int t = 0; t < formula.target_count; ++t) {
      const uint32_t bit = 1u << formula.targets[t];
      const int64_t* range = edge_starts + __builtin_popcount(rule->differentiable & (bit - 1));
      starts[t] = range[0];
      end = rule->differentiable & bit ? range[1] : range[0];
      needs[t] = false;
      for (int64_t e = starts[t]; e < end; ++e) needs[t] |= needed[e];
      wanted |= needs[t];
    }
    if (!wanted) continue;
    evaluator.needs = {needs, formula.target_count};
    const bool fuse = formula.fused && !api->grad_enabled();
    Value value = evaluator.evaluate(kSteps + (fuse ? formula.fused : formula.program));
    if (value.tag == TC_TENSOR) {
      results[starts[0]] = Tensor::adopt(value.leak().tensor);
    } else if (value.tag != TC_NONE) {
      const bool several = formula.target_count > 1;
      if (value.tag != TC_TENSOR_LIST ||
          value.size != (several ? formula.target_count : end - starts[0])) {
        fail(TC_RUNTIME_ERROR, std::string(name()) + ": its formula gave too few or many tensors");
      }
      for (uint32_t i = 0; i < value.size; ++i) {
        if (several && !needs[i]) continue;
        results[several ? starts[i] : starts[0] + i] = Tensor(value.tensors[i]);
      }
    }
  }
}

}  // namespace tautograd
