#include "python/calls.h"

#include "dispatch/autocast.h"
#include "dispatch/recorder.h"
#include "dispatch/variants.h"

namespace tc::python {
namespace {

// Objects made for an op on first use.
struct Made {
  PyObject* body = nullptr;
  PyObject* result_class = nullptr;
  PyObject* callable = nullptr;
};

Made& made_for(const Op& op) {
  static Made* const table = new Made[all_ops().size()];
  return table[op.index];
}

PyTypeObject* result_class(const Op& op) {
  if (!op.results[0].name) return &PyTuple_Type;
  PyObject*& type = made_for(op).result_class;
  if (!type) {
    const Object fields(PyTuple_New(op.result_count)), name(PyUnicode_FromString(op.name));
    for (uint32_t i = 0; i < op.result_count; ++i) {
      PyTuple_SET_ITEM(fields.get(), i, Object(PyUnicode_FromString(op.results[i].name)).leak());
    }
    static Imported define("tcore.return_types", "define");
    type = define({name.get(), fields.get()}).leak();
  }
  return reinterpret_cast<PyTypeObject*>(type);
}

Object call_body(const Op& op, const TcValue* arguments) {
  PyObject*& body = made_for(op).body;
  if (!body) body = Imported("tcore._composite_table", op.body).get();
  Object boxed[TC_MAX_ARGUMENTS];
  for (uint32_t i = 0; i < op.argument_count; ++i) boxed[i] = to_python(arguments[i]);
  const Scoped handled(thread_state.functions_off, true);
  PyObject* const result =
      PyObject_Vectorcall(body, reinterpret_cast<PyObject**>(boxed), op.argument_count, nullptr);
  if (!result) name_python_error(Object(PyUnicode_FromString(op.name)).get());
  return Object(result);
}

TcValue unbox_result(const Op& op, Type type, PyObject* object) {
  if (object == Py_None && op.result_count > 1) return none_value();
  if (type == Type::Tensor) {
    TC_CHECK_AS(TYPE, is_tensor(object), "a tensor was to be returned, not ", type_name(object));
    return owned_value(unwrap(object));
  }
  if (type != Type::TensorList) {
    const std::optional<Scalar> number = number_from(object);
    TC_CHECK_AS(TYPE, number && !number->is_complex(), "a real number was to be returned, not ",
                type_name(object));
    return number->value();
  }
  const Object items(PySequence_Tuple(object));
  std::vector<Tensor> tensors;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) {
    PyObject* const item = PyTuple_GET_ITEM(items.get(), i);
    TC_CHECK_AS(TYPE, item == Py_None || is_tensor(item), "tensors were to be returned, not ",
                type_name(item));
    tensors.push_back(item == Py_None ? Tensor() : unwrap(item));
  }
  return owned_value(std::move(tensors));
}

void run_body(const Op& op, const TcValue* arguments, TcValue* results) {
  unbox_results(op, call_body(op, arguments).get(), results);
}

bool is_default(const Argument& argument, const TcValue& value) {
  const TcValue& usual = argument.default_value;
  if (!(argument.flags & Argument::kHasDefault) || value.tag != usual.tag) return false;
  if (value.tag == TC_INT_LIST) return as_ints(value) == as_ints(usual);
  if (value.tag == TC_STRING) return std::strcmp(value.text, usual.text) == 0;
  return value.integer == usual.integer;
}

// Handlers get lists for lists, and no trailing or keyword argument that has its default.
void intercept(const Op& op, const TcValue* arguments, TcValue* results) {
  const Object positional(PyList_New(0)), keywords(PyDict_New());
  for (int i = op.argument_count - 1; i >= 0; --i) {
    const Argument& argument = op.arguments[i];
    const bool is_keyword = argument.flags & Argument::kKeywordOnly;
    if (is_default(argument, arguments[i]) && (is_keyword || !PyList_GET_SIZE(positional.get()))) {
      continue;
    }
    Object object = to_python(arguments[i]);
    if (PyTuple_Check(object.get())) object = Object(PySequence_List(object.get()));
    if (is_keyword ? PyDict_SetItemString(keywords.get(), argument.name, object.get())
                   : PyList_Insert(positional.get(), 0, object.get())) {
      raise_python_error();
    }
  }
  PyObject*& callable = made_for(op).callable;
  if (!callable) {
    PyObject* const packet = Imported("tcore.ops", op.name).get();
    callable = Object(PyObject_GetAttrString(packet, op.overload)).leak();
  }
  const Scoped below(thread_state.below_autograd, true), handled(thread_state.functions_off, true);
  static Imported call_op("tcore._override_dispatch", "call_op");
  const Object result = call_op({callable, positional.get(), keywords.get()});
  if (op.has(Op::kReturnsWritten)) return return_written(op, arguments, results);
  unbox_results(op, result.get(), results);
  // Autograd gives each result a history, so none may be a tensor that already has one.
  for_each_tensor(results, (1u << op.result_count) - 1, [](const Tensor& tensor) {
    if (tensor.requires_grad() && !tensor.has(TC_WRAPPER))
      const_cast<Tensor&>(tensor) = tensor.alias();
  });
}

void load_autograd() {
  const Object package(PyUnicode_FromString("tautograd"));
  const Object feature(PyUnicode_FromString("Computing with a tensor that requires a gradient"));
  static Imported require("tcore._plugins", "require");
  require({package.get(), feature.get()});
  TC_CHECK(layers.record, "tautograd was imported, but did not register with tcore");
}

}  // namespace

void unbox_results(const Op& op, PyObject* object, TcValue* results) {
  const bool several = op.result_count > 1;
  TC_CHECK_AS(
      TYPE,
      !several || (is_list_or_tuple(object) && PySequence_Fast_GET_SIZE(object) == op.result_count),
      op.result_count, " results were to be returned");
  const Object items(several ? PySequence_Tuple(object) : PyTuple_Pack(1, object));
  Results unboxed(op);
  for (uint32_t i = 0; i < op.result_count; ++i) {
    unboxed.data()[i] = unbox_result(op, op.results[i].type, PyTuple_GET_ITEM(items.get(), i));
  }
  for (uint32_t i = 0; i < op.result_count; ++i) results[i] = unboxed.take(i);
}

PyObject* invoke(const Op& op, const TcValue* arguments) {
  if (op.result_count == 1 && op.body && !op.run && op.variant == Variant::Plain &&
      !thread_state.transforming) {
    const Timed timed(op, arguments);
    Object result = thread_state.autocast ? call_body(op, CastCall(op, arguments).arguments())
                                          : call_body(op, arguments);
    return PyList_Check(result.get()) ? PyList_AsTuple(result.get()) : result.leak();
  }
  return invoke_by(dispatch, op, arguments);
}

PyObject* invoke_by(Route route, const Op& op, const TcValue* arguments) {
  Results results(op);
  route(op, arguments, results.data());
  if (op.result_count == 0) Py_RETURN_NONE;
  const auto take = [&](uint32_t i) {
    if (results.data()[i].tag == TC_TENSOR) return wrap(results.take_tensor(i));
    return to_python(results.data()[i]).leak();
  };
  if (op.result_count == 1) return take(0);
  Object tuple = new_tuple(result_class(op), op.result_count);
  for (uint32_t i = 0; i < op.result_count; ++i) PyTuple_SET_ITEM(tuple.get(), i, take(i));
  return tuple.leak();
}

void install_layers() {
  layers.load_autograd = load_autograd;
  layers.intercept = intercept;
  layers.run_body = run_body;
}

void name_python_error(PyObject* name) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  static Imported rename("tcore._override_dispatch", "name_error");
  guarded([&] { return rename({error, name}), 0; });  // at worst the message stays as it was
  PyErr_Restore(type, error, traceback);
}

void set_requires_grad(const Tensor& tensor, bool wanted) {
  if (!wanted) {
    TC_CHECK(is_leaf(tensor), "requires_grad: only a leaf can stop requiring a gradient;",
             " use detach() for a tensor with a history");
    tensor->flags &= ~TC_REQUIRES_GRAD;
    return;
  }
  TC_CHECK(is_inexact(tensor.dtype()), "requires_grad: only floating and complex tensors can",
           " require a gradient, not ", tensor.dtype());
  tensor->flags |= TC_REQUIRES_GRAD;
}

}  // namespace tc::python
