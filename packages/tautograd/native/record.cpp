#include "record.h"

#include "formula.h"
#include "history.h"
#include "observers.h"

namespace tautograd {
namespace {

// For an op that this package knows nothing of: every argument lacks a formula.
constexpr Rule kNoRule = {"", "", 0, 0, ~0u, false, false, {}, {}, {}};

const Rule& rule_for(const TcOp* op) {
  static std::vector<const Rule*> known;
  if (op->index >= known.size()) known.resize(op->index + 1);
  const Rule*& rule = known[op->index];
  if (rule) [[likely]] {
    return *rule;
  }
  rule = &kNoRule;
  for (const Rule& candidate : all_rules()) {
    if (std::strcmp(candidate.signature, op->signature) == 0) rule = &candidate;
  }
  return *rule;
}

template <class Visit>
void for_each_bit(uint64_t mask, Visit&& visit) {
  for (; mask; mask &= mask - 1) visit(__builtin_ctzll(mask));
}

// One call being recorded.
struct Recording {
  const TcOp* op;
  const Rule& rule;
  const TcValue* arguments;
  TcValue* results;
  uint32_t wanted = 0;  // a bit for each argument that requires a gradient
  bool complex = false;

  void survey() {
    for (uint32_t i = 0; i < op->argument_count; ++i) {
      complex |= arguments[i].tag == TC_COMPLEX;
      for (TcTensor* tensor : tensors_in(arguments[i])) {
        if (!tensor) continue;
        complex |= is_complex(dtype_of(tensor));
        if (requires_grad(tensor)) wanted |= 1u << i;
      }
    }
  }

  void check_formulas() const {
    if (const uint32_t lacking = wanted & ~(rule.differentiable | rule.ignored)) {
      fail(TC_NOT_IMPLEMENTED_ERROR,
           "argument " + std::to_string(__builtin_ctz(lacking)) + " of " + op->signature +
               " requires a gradient, and tautograd has no derivative for it: upgrade tautograd, "
               "or detach the argument");
    }
  }

  const Span<Formula>& formulas() const { return complex ? rule.complex : rule.real; }

  uint64_t captures() const {
    uint64_t used = 0;
    for (const Formula& formula : formulas()) {
      if (formula.arguments & wanted) used |= formula.captures;
    }
    return used;
  }

  const TcValue& source(const Capture& capture) const {
    return (capture.is_result ? results : arguments)[capture.position];
  }

  static uint32_t width(const TcValue& value) {
    return value.tag == TC_TENSOR_LIST ? value.size : 1;
  }

  static bool holds_data(const Capture& capture, const TcValue& value) {
    return capture.fact == kValue && (value.tag == TC_TENSOR || value.tag == TC_TENSOR_LIST);
  }

  bool has_gradient(uint32_t result, const TcTensor* tensor) const {
    return tensor && rule.graded >> result & 1 && is_inexact(tensor);
  }

  bool any_result_has_gradient() const {
    for (uint32_t r = 0; r < op->result_count; ++r) {
      for (const TcTensor* tensor : tensors_in(results[r])) {
        if (has_gradient(r, tensor)) return true;
      }
    }
    return false;
  }

  Layout layout(uint64_t used) const {
    Layout layout{0, 0, 0, 2 * rule.captures.size() + 1};
    for_each_bit(rule.differentiable, [&](int i) {
      layout.edges += width(arguments[i]);
      layout.words += 1;
    });
    for (uint32_t r = 0; r < op->result_count; ++r) {
      layout.outputs += width(results[r]);
      for (const TcTensor* tensor : tensors_in(results[r])) {
        if (tensor) layout.words += tensor->rank;
      }
    }
    for_each_bit(used, [&](int c) {
      const Capture& capture = rule.captures[c];
      const TcValue& value = source(capture);
      if (holds_data(capture, value)) {
        layout.saved += width(value);
      } else {
        layout.words += words_for(value, capture.fact);
      }
    });
    return layout;
  }

  void connect(OpNode& node) const {
    int64_t* start = node.edge_starts =
        node.take_words(__builtin_popcount(rule.differentiable) + 1);
    start[0] = 0;
    for_each_bit(rule.differentiable, [&](int i) {
      uint32_t next = start[0];
      if (wanted >> i & 1) {
        for (TcTensor* tensor : tensors_in(arguments[i])) {
          node.edges[next++] = tensor ? edge_of(tensor) : Edge();
        }
      }
      start[1] = start[0] + width(arguments[i]);
      ++start;
    });
  }

  void capture(OpNode& node, uint64_t used) const {
    node.captured = reinterpret_cast<TcValue*>(node.take_words(2 * rule.captures.size()));
    uint32_t next = 0;
    for_each_bit(used, [&](int c) {
      const Capture& capture = rule.captures[c];
      const TcValue& value = source(capture);
      if (!holds_data(capture, value)) {
        int64_t* const words = node.take_words(words_for(value, capture.fact));
        node.captured[c] = copy_fact(value, capture.fact, words);
        return;
      }
      node.captured[c] = {value.tag, value.size, {.integer = next}};
      uint32_t output = capture.position;
      for (TcTensor* tensor : tensors_in(value)) {
        SavedTensor& saved = node.saved[next++];
        if (capture.is_result && tensor) {
          const bool tracked = has_gradient(capture.position, tensor);
          saved.keep_result(tensor, tracked ? &node.outputs[output] : nullptr);
        } else if (tensor) {
          saved.keep_argument(tensor);
          // Running statistics count as written by every call, whether it changes them or not.
          saved.checked = rule.in_place || !(op->written >> capture.position & 1);
        }
        ++output;
      }
    });
  }

  // Calls `attach` with each result that has a gradient, and its place in the new node.
  template <class Attach>
  void make_node(Attach&& attach) {
    complex |= results[0].tag == TC_TENSOR && is_complex(dtype_of(results[0].tensor));
    const uint64_t used = captures();
    const NewNode<OpNode> node(layout(used));
    node->rule = &rule;
    node->formulas = &formulas();
    connect(*node);
    const auto each_result = [&](auto&& visit) {
      for (uint32_t r = 0, first = 0; r < op->result_count; first += width(results[r++])) {
        uint32_t index = first;
        for (TcTensor* tensor : tensors_in(results[r])) visit(r, tensor, index++);
      }
    };
    each_result([&](uint32_t, TcTensor* tensor, uint32_t index) {
      if (tensor) node->describe_output(index, tensor);
    });
    capture(*node, used);
    each_result([&](uint32_t r, TcTensor* tensor, uint32_t index) {
      if (has_gradient(r, tensor)) attach(tensor, node->outputs[index]);
    });
    observe(*node);
  }

  // Runs the op, then `finish`. If that throws, the results are dropped.
  template <class Finish>
  void run(Finish&& finish) const {
    check(api->call_below_autograd(op, arguments, results));
    try {
      finish();
    } catch (...) {
      for (uint32_t r = 0; r < op->result_count; ++r) {
        if (results[r].tag != TC_NONE) api->release_result(&results[r]);
        results[r] = none_value();
      }
      throw;
    }
  }
};

void record_plain(Recording& call) {
  call.run([&] {
    if (!call.any_result_has_gradient()) return;
    call.check_formulas();
    if (!(call.wanted & call.rule.differentiable)) return;
    call.make_node([&](TcTensor* result, Output& output) {
      if (api->base(result)) {
        output.view_version = version_of(result);
        if (call.arguments[0].tag == TC_TENSOR) {
          output.view_limit = view_limit_of(call.arguments[0].tensor);
        }
        if (call.results[0].tag == TC_TENSOR_LIST) output.view_limit = ViewLimit::kOneOfSeveral;
      }
      set_history(result, &output);
    });
  });
}

bool has_geometry_of(const TcTensor* a, const TcTensor* b) {
  return shape_of(a) == shape_of(b) && strides_of(a) == strides_of(b) && a->offset == b->offset;
}

// The node is made from stand-ins for the arguments in the memory being written: each has the
// history from before the write and, if a formula reads it, a copy of the values.
void record_in_place(Recording& call) {
  TcTensor* const target = call.arguments[0].tensor;
  if (!is_inexact(target) || !(call.wanted & (call.rule.differentiable | ~call.rule.ignored | 1))) {
    return call.run([] {});
  }
  check_writable(target);
  call.check_formulas();

  uint32_t read = 0;
  for_each_bit(call.captures(), [&](int c) {
    const Capture& capture = call.rule.captures[c];
    if (!capture.is_result && capture.fact == kValue) read |= 1u << capture.position;
  });
  const Tensor geometry = alias_of(target);
  std::vector<Tensor> stand_ins;
  TcValue before[TC_MAX_ARGUMENTS];
  for (uint32_t i = 0; i < call.op->argument_count; ++i) {
    before[i] = call.arguments[i];
    TcTensor* const tensor = before[i].tensor;
    if (before[i].tag != TC_TENSOR || tensor->payload != target->payload) continue;
    Tensor stand_in = i == 0 ? geometry : alias_of(tensor);
    if (read >> i & 1) stand_in = ops::clone(stand_in, MemoryFormat::Preserve);
    // Zeros for a part of a base would cost a pass over all of it, and change nothing.
    if (i > 0 || !call.rule.overwrites || !is_partial_view(target)) {
      if (const Edge history = edge_of(tensor)) set_history(stand_in.get(), history.get());
    }
    before[i] = stand_ins.emplace_back(std::move(stand_in)).value();
  }

  call.run([&] {
    call.arguments = before;
    call.make_node([&](TcTensor*, Output& output) {
      if (has_geometry_of(target, geometry.get())) return rebase_history(target, &output);
      output.view_version = version_of(target);  // an op like t_ changes no value of the base
      set_history(target, &output);
    });
  });
}

// Arguments that are written but not returned, such as running statistics, get no history.
void check_side_effects(const Recording& call) {
  const uint32_t written = call.op->written & ~uint32_t{call.rule.in_place};
  if (&call.rule == &kNoRule) {
    for_each_bit(written, [&](int i) {
      for (const TcTensor* tensor : tensors_in(call.arguments[i])) {
        if (tensor && is_inexact(tensor)) call.check_formulas();
      }
    });
  }
  if (const uint32_t refused = written & call.wanted) {
    fail(TC_RUNTIME_ERROR, "argument " + std::to_string(__builtin_ctz(refused)) +
                               " is written in-place, so it cannot require a gradient while "
                               "gradients are on: detach it, or use no_grad()");
  }
}

}  // namespace

TcStatus record(const TcOp* op, const TcValue* arguments, TcValue* results) {
  return guarded([&] {
    Recording call{op, rule_for(op), arguments, results};
    call.survey();
    if (op->written) check_side_effects(call);
    call.rule.in_place ? record_in_place(call) : record_plain(call);
  });
}

}  // namespace tautograd
