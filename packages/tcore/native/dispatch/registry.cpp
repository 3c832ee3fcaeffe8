// Finding ops by name.
#include <string_view>
#include <unordered_map>

#include "dispatch/dispatcher.h"

namespace tc {
namespace {

struct Registry {
  std::vector<Op*> ops;
  std::unordered_map<std::string_view, std::vector<const Op*>> by_name;
};

const Registry& registry() {
  static const Registry* const filled = [] {
    static Registry* const filling = new Registry;
    list_families([](Op& op) {
      op.index = static_cast<uint32_t>(filling->ops.size());
      filling->ops.push_back(&op);
      filling->by_name[op.name].push_back(&op);
    });
    return filling;
  }();
  return *filled;
}

}  // namespace

Span<Op*> all_ops() { return registry().ops; }

Span<const Op*> overloads_of(const char* name) {
  const auto found = registry().by_name.find(name);
  return found == registry().by_name.end() ? Span<const Op*>() : Span<const Op*>(found->second);
}

const Op* find_op(const char* name, const char* overload) {
  for (const Op* op : overloads_of(name)) {
    if (std::strcmp(op->overload, overload) == 0) return op;
  }
  return nullptr;
}

const Op& NamedOp::resolve() {
  op_ = find_op(name_, overload_);
  TC_CHECK_AS(NOT_IMPLEMENTED, op_, "there is no op ", name_, ".", overload_);
  return *op_;
}

void NamedOp::complete(std::initializer_list<Boxed> arguments, TcValue* values) {
  const Op& op = get();
  uint32_t count = 0;
  for (const Boxed& argument : arguments) values[count++] = argument;
  for (; count < op.argument_count; ++count) values[count] = op.arguments[count].default_value;
}

Tensor NamedOp::operator()(std::initializer_list<Boxed> arguments) {
  TcValue values[TC_MAX_ARGUMENTS];
  complete(arguments, values);
  Results results(*op_);
  dispatch(*op_, values, results.data());
  return results.take_tensor();
}

}  // namespace tc
