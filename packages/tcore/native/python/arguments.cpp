#include "python/arguments.h"

#include "python/generators.h"
#include "python/transforms.h"

namespace tc::python {
namespace {

bool same(const char* a, const char* b) { return a[0] == b[0] && std::strcmp(a, b) == 0; }

const char* text_of(PyObject* string) {
  const char* const text = PyUnicode_AsUTF8(string);
  if (!text) raise_python_error();
  return text;
}

int position_of(const Op& op, const char* name) {
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    if (same(op.arguments[i].name, name)) return i;
  }
  return -1;
}

int position_of_keyword(const Op& op, const char* name) {
  if (const int position = position_of(op, name); position >= 0) return position;
  // NumPy's spellings, and ATen's.
  static const char* const synonyms[][2] = {
      {"axis", "dim"}, {"keepdims", "keepdim"}, {"x", "input"},   {"a", "input"},
      {"x1", "input"}, {"x2", "other"},         {"self", "input"}};
  for (const auto& [synonym, ours] : synonyms) {
    if (same(name, synonym)) return position_of(op, ours);
  }
  return -1;
}

int receiver_of(const Op& op) {
  const int position = position_of(op, "input");
  return position < 0 ? 0 : position;
}

bool is_positional(const Op& op, uint32_t i) {
  return i < op.argument_count && !(op.arguments[i].flags & Argument::kKeywordOnly);
}

// Operators and derivatives give numbers to more pointwise ops than users may, and a layer that
// has taken such a call must be able to pass it on.
Argument for_layers(const Op& op, uint32_t i) {
  const auto is_operand = [](const Argument& argument) {
    return argument.type == Type::Tensor && !(argument.flags & Argument::kOptional);
  };
  int operands = 0;
  for (const Argument& argument : op.plain->arguments) operands += is_operand(argument);
  Argument argument = op.arguments[i];
  if (op.has(Op::kWritesInto) && operands > 1 && is_operand(argument) && !(op.written >> i & 1)) {
    argument.flags |= Argument::kTakesNumber;
  }
  return argument;
}

std::string describe(PyObject* object) {
  std::string text = type_name(object);
  if (is_list_or_tuple(object) && PySequence_Fast_GET_SIZE(object)) {
    text += " of ";
    std::string seen;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object) && seen.size() < 60; ++i) {
      const char* const name = type_name(PySequence_Fast_GET_ITEM(object, i));
      if (seen.find(name) == std::string::npos) seen.append(seen.empty() ? "" : " and ") += name;
    }
    text += seen;
  }
  return text;
}

const char* describe(Type type) {
  static const char* const names[] = {"a tensor",
                                      "a number",
                                      "an int",
                                      "a float",
                                      "a bool",
                                      "a str",
                                      "a dtype",
                                      "a device",
                                      "a memory format",
                                      "a Generator",
                                      "a list of tensors",
                                      "a list of tensors or None",
                                      "a list of ints",
                                      "a list of floats",
                                      "a list of bools"};
  return names[static_cast<int>(type)];
}

}  // namespace

const Op& Arguments::match(Span<const Op*> overloads, const Given& given, bool is_method) {
  for (lenient_ = overloads.size() == 1;; lenient_ = true) {
    for (const Op* op : overloads) {
      if (try_overload(*op, given, is_method)) return *op;
    }
    if (lenient_) fail(overloads, given, is_method);
  }
}

void Arguments::take_all(const Op& op, const Given& given) {
  TC_CHECK_AS(TYPE, given.positional == op.argument_count, op.name, ": it takes ",
              op.argument_count, " arguments, not ", given.positional);
  lenient_ = true;
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    const Argument argument = for_layers(op, i);
    TC_CHECK_AS(TYPE, convert(argument, given.items[i], values_[i]), op.name, ": ", argument.name,
                " must be ", describe(argument.type), ", not ", describe(given.items[i]));
  }
}

bool Arguments::try_overload(const Op& op, const Given& given, bool is_method) {
  PyObject* slots[TC_MAX_ARGUMENTS];
  for (uint32_t i = 0; i < op.argument_count; ++i) slots[i] = nullptr;
  used_ = 0;
  const int receiver = is_method && given.positional ? receiver_of(op) : -1;
  int64_t taken = receiver >= 0;
  if (taken) slots[receiver] = given.items[0];

  // `view(2, 8)`: a lone list of ints may be spread over the call.
  const uint32_t first = receiver == 0;
  const bool spread = taken < given.positional && is_positional(op, first) &&
                      op.arguments[first].type == Type::IntList && !is_positional(op, first + 1) &&
                      !is_list_or_tuple(given.items[taken]) && given.items[taken] != Py_None;
  if (spread) {
    slots[first] = given.items[taken];
    misfit_ = {Misfit::kWrongType, op.arguments[first].name, nullptr};
    if (!convert_list(Type::IntList, given.items + taken, given.positional - taken,
                      values_[first])) {
      return false;
    }
  }
  for (uint32_t i = 0; !spread && taken < given.positional; ++i) {
    if (!is_positional(op, i)) {
      misfit_ = {Misfit::kTooMany, nullptr, nullptr};
      return false;
    }
    if (static_cast<int>(i) != receiver) slots[i] = given.items[taken++];
  }
  if (given.keywords && !take_keywords(op, given, slots)) return false;

  for (uint32_t i = 0; i < op.argument_count; ++i) {
    const Argument& argument = op.arguments[i];
    if (spread && i == first) continue;
    if (!slots[i] && argument.flags & Argument::kHasDefault) {
      values_[i] = argument.default_value;
    } else if (!slots[i] || !convert(argument, slots[i], values_[i])) {
      if (slots[i] && thread_state.below_autograd &&
          convert(for_layers(op, i), slots[i], values_[i]))
        continue;
      misfit_ = {slots[i] ? Misfit::kWrongType : Misfit::kMissing, argument.name, slots[i]};
      return false;
    }
  }
  return true;
}

bool Arguments::take_keywords(const Op& op, const Given& given, PyObject** slots) {
  for (int64_t k = 0; k < given.keyword_count(); ++k) {
    const char* const name = text_of(PyTuple_GET_ITEM(given.keywords, k));
    PyObject* const object = given.items[given.positional + k];
    const int position = position_of_keyword(op, name);
    if (position >= 0 && !slots[position]) {
      slots[position] = object;
      continue;
    }
    misfit_ = {position < 0 ? Misfit::kUnknown : Misfit::kRepeated, name, object};
    if (position >= 0) return false;
    if (object == Py_None && same(name, "out")) continue;
    if (!op.has(Op::kFactory) || !take_factory_option(name, object)) return false;
  }
  return true;
}

bool Arguments::take_factory_option(const char* name, PyObject* object) {
  if (same(name, "layout")) {
    TC_CHECK_AS(NOT_IMPLEMENTED, object == Py_None || object == known.strided,
                "layout= takes only the strided layout");
    return true;
  }
  const bool is_grad = same(name, "requires_grad");
  if (!is_grad && !same(name, "pin_memory")) return false;
  TC_CHECK_AS(TYPE, object == Py_None || PyBool_Check(object), name, " must be a bool, not ",
              type_name(object));
  (is_grad ? requires_grad_ : pins_memory_) = object == Py_True;
  return true;
}

bool Arguments::convert(const Argument& argument, PyObject* object, TcValue& value) {
  if (object == Py_None) {
    value = none_value();
    return argument.flags & Argument::kOptional;
  }
  const auto set = [&](const auto& found, auto&& box) {
    if (found) value = box(*found);
    return found.has_value();
  };
  switch (argument.type) {
    case Type::Tensor:
      if (is_tensor(object)) {
        value = unwrap(object).value();
        return true;
      }
      if (!lenient_ || !(argument.flags & Argument::kTakesNumber)) return false;
      [[fallthrough]];
    case Type::Scalar:
      return set(number(object), [&](const Scalar& found) { return keep(found); });
    case Type::Int:
      value = int_value(0);
      return convert_integer(object, value.integer);
    case Type::Float: {
      const std::optional<Scalar> found = number(object);
      if (found) value = double_value(found->to<double>());
      return found && !found->is_complex();
    }
    case Type::Bool: {
      const std::optional<Scalar> found = number_from(object);
      if (found) value = bool_value(found->to<bool>());
      return found && found->is_bool();
    }
    case Type::String:
      if (PyUnicode_Check(object)) value = string_value(text_of(object));
      return PyUnicode_Check(object);
    case Type::Dtype:
      return set(dtype_from(object), dtype_value);
    case Type::Device:
      return set(device_from(object), device_value);
    case Type::MemoryFormat:
      return set(format_from(object), format_value);
    case Type::Generator:
      value = {TC_GENERATOR, 0, {.pointer = generator_from(object)}};
      return value.pointer;
    default:
      break;
  }
  if (!is_list_or_tuple(object)) {
    int64_t single = 0;
    if (argument.type != Type::IntList || !argument.length || !convert_integer(object, single)) {
      return false;
    }
    int64_t* const items = allocate<int64_t>(argument.length);
    for (int i = 0; i < argument.length; ++i) items[i] = single;
    value = ints_value(IntSpan(items, argument.length));
    return true;
  }
  if (PyList_Check(object)) {  // code that runs during the call could change it
    object = Object(PyList_AsTuple(object)).leak();
    held_.push_back(object);
  }
  return convert_list(argument.type, PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object),
                      value);
}

bool Arguments::convert_list(Type type, PyObject* const* items, int64_t count, TcValue& value) {
  if (type == Type::FloatList) {
    double* const reals = allocate<double>(count);
    for (int64_t i = 0; i < count; ++i) {
      const std::optional<Scalar> found = number(items[i]);
      if (!found || found->is_complex()) return false;
      reals[i] = found->to<double>();
    }
    value = doubles_value(Span<double>(reals, count));
  } else if (type == Type::IntList || type == Type::BoolList) {
    int64_t* const integers = allocate<int64_t>(count);
    for (int64_t i = 0; i < count; ++i) {
      if (type == Type::BoolList && PyBool_Check(items[i])) {
        integers[i] = items[i] == Py_True;
      } else if (!convert_integer(items[i], integers[i])) {
        return false;
      }
    }
    value = ints_value(IntSpan(integers, count));
  } else {
    TcTensor** const tensors = allocate<TcTensor*>(count);
    for (int64_t i = 0; i < count; ++i) {
      const bool absent = items[i] == Py_None && type == Type::OptionalTensorList;
      if (!absent && !is_tensor(items[i])) return false;
      tensors[i] = absent ? nullptr : unwrap(items[i]).get();
    }
    value = tensors_value(Span<TcTensor*>(tensors, count));
  }
  return true;
}

// Subclasses of int are taken as they are, so a traced size needs no case of its own.
bool Arguments::convert_integer(PyObject* object, int64_t& value) const {
  if (PyLong_Check(object)) {
    int overflows = 0;
    value = PyLong_AsLongLongAndOverflow(object, &overflows);
    TC_CHECK(!overflows, "an integer overflows 64 bits");
    return lenient_ || !PyBool_Check(object);
  }
  if (is_tensor(object)) {
    const Tensor& tensor = unwrap(object);
    if (!lenient_ || tensor.numel() != 1 || !is_integer(tensor.dtype())) return false;
    value = item_of(tensor, "reading an int").to<int64_t>();
    return true;
  }
  if (!PyIndex_Check(object)) return false;
  PyObject* const index = PyNumber_Index(object);
  if (!index && PyErr_ExceptionMatches(PyExc_TypeError)) {  // an array, say
    PyErr_Clear();
    return false;
  }
  return convert_integer(Object(index).get(), value);
}

std::optional<Scalar> Arguments::number(PyObject* object) const {
  if (PyFloat_CheckExact(object)) return Scalar(PyFloat_AS_DOUBLE(object));
  if (!is_tensor(object)) return number_from(object);
  const Tensor& tensor = unwrap(object);
  const bool loses_gradient = tensor.requires_grad() && thread_state.grad_enabled;
  if (!lenient_ || tensor.rank() != 0 || loses_gradient || is_differentiated(tensor))
    return std::nullopt;
  return item_of(tensor, "reading a number");
}

TcValue Arguments::keep(const Scalar& number) {
  if (!number.is_complex()) return number.value();
  double* const parts = allocate<double>(2);
  std::memcpy(parts, number.value().reals, 2 * sizeof(double));
  return complex_value(parts);
}

template <class T>
T* Arguments::allocate(int64_t count) {
  static_assert(sizeof(T) == sizeof(int64_t));
  if (used_ + count <= static_cast<int64_t>(std::size(words_))) {
    return reinterpret_cast<T*>(words_ + std::exchange(used_, used_ + count));
  }
  held_.push_back(Object(PyBytes_FromStringAndSize(nullptr, count * sizeof(T))).leak());
  return reinterpret_cast<T*>(PyBytes_AS_STRING(held_.back()));
}

void Arguments::drop_held() {
  for (PyObject* object : held_) Py_DECREF(object);
}

void Arguments::fail(Span<const Op*> overloads, const Given& given, bool is_method) {
  bool has_out = false;
  std::string got;
  for (int64_t i = is_method; i < given.count(); ++i) {
    if (!got.empty()) got += ", ";
    if (i >= given.positional) {
      const char* const name = text_of(PyTuple_GET_ITEM(given.keywords, i - given.positional));
      has_out |= same(name, "out") && given.items[i] != Py_None;
      got.append(name) += "=";
    }
    got += describe(given.items[i]);
  }
  SmallVector<const Op*, 8> likely;
  for (const Op* op : overloads) {
    if ((op->variant == Variant::Out) == has_out) likely.push_back(op);
  }
  if (likely.empty()) likely.append(overloads);
  std::string listed;
  for (const Op* op : likely) listed.append("\n  ") += op->signature;
  if (likely.size() == 1 && !try_overload(*likely[0], given, is_method)) {
    const auto [kind, name, object] = misfit_;
    TC_CHECK_AS(TYPE, kind != Misfit::kMissing, "the argument '", name, "' is missing", listed);
    TC_CHECK_AS(TYPE, kind != Misfit::kUnknown, "there is no argument '", name, "'", listed);
    TC_CHECK_AS(TYPE, kind != Misfit::kRepeated, "the argument '", name, "' is given twice");
    TC_CHECK_AS(TYPE, kind != Misfit::kWrongType, "the argument '", name, "' must be ",
                describe(likely[0]->arguments[position_of(*likely[0], name)].type), ", not ",
                object ? describe(object) : "(" + got + ")");
  }
  TC_FAIL(TYPE, "the arguments (", got, ") fit none of:", listed);
}

}  // namespace tc::python
