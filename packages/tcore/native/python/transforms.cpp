// The dispatcher's layer for function transforms. tcore/transforms.py describes its functions.
#include "python/transforms.h"

#include "dispatch/variants.h"
#include "python/arguments.h"
#include "python/calls.h"
#include "python/casters.h"

namespace tc::python {
namespace {

PyObject* handler = nullptr;

Object call_handler(const char* method, const Tensor& first, PyObject* second = nullptr) {
  TC_CHECK(handler, "no handler of function transforms is registered");
  const Object tensor(wrap(first));
  const Scoped handled(thread_state.functions_off, true);
  return Object(PyObject_CallMethod(handler, method, second ? "OO" : "O", tensor.get(), second));
}

void take_results(const Op& op, const Object& given, const TcValue* arguments, TcValue* results) {
  if (op.has(Op::kReturnsWritten)) return return_written(op, arguments, results);
  unbox_results(op, given.get(), results);
}

void transform(const Op& op, const TcValue* arguments, TcValue* results) {
  const Object boxed(PyTuple_New(op.argument_count)), index(PyLong_FromLong(op.index));
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    PyTuple_SET_ITEM(boxed.get(), i, to_python(arguments[i]).leak());
  }
  const Scoped handled(thread_state.functions_off, true);
  const Scoped<void*> real(thread_state.stand_in, nullptr);
  static Imported offer("tcore.transforms", "_offer");
  take_results(op, offer({index.get(), boxed.get()}), arguments, results);
}

void run_stand_in(const Op& op, const TcValue* arguments, TcValue* results) {
  auto* const body = static_cast<PyObject*>(thread_state.stand_in);
  const Scoped<void*> real(thread_state.stand_in, nullptr);
  take_results(op, Object(PyObject_CallNoArgs(body)), arguments, results);
}

const Op& op_at(int64_t index) {
  TC_CHECK_AS(INDEX, index >= 0 && index < all_ops().size(), "there is no op number ", index);
  return *all_ops()[index];
}

nb::object run(Route route, int64_t index, const nb::tuple& given) {
  const Op& op = op_at(index);
  Arguments arguments;
  arguments.take_all(op, {PySequence_Fast_ITEMS(given.ptr()), int64_t(given.size()), nullptr});
  return nb::steal(invoke_by(route, op, arguments.values()));
}

nb::object describe_op(int64_t index) {
  const Op& op = op_at(index);
  nb::list names;
  for (const Argument& argument : op.arguments) names.append(argument.name);
  return nb::make_tuple(op.name, op.overload, op.signature, names, op.tensor_arguments, op.written,
                        op.plain->index, op.variant == Variant::Out, op.run != nullptr,
                        decomposes(op));
}

Tensor make_transformed(const Tensor& value, bool batched) {
  TC_CHECK(!batched || value.rank() > 0, "a batch of samples needs a dimension");
  const IntSpan shape = value.shape().from(batched), strides = value.strides().from(batched);
  // An empty batch has no sample whose memory could be shown.
  Tensor wrapper = batched && value.size(0) == 0
                       ? empty_strided(shape, strides, value.dtype(), value.device())
                       : value.view(shape, strides, value.offset());
  wrapper->flags |= kTransformed | (value->flags & TC_WRAPPER);
  wrapper->device = value->device;
  return wrapper;
}

void take_window(const Tensor& wrapper, const Tensor& model) {
  TC_CHECK(wrapper.has(kTransformed) && wrapper.dtype() == model.dtype(),
           "only a transformed tensor can take the window of another, and of the same dtype");
  if (!wrapper->counter) wrapper->counter = Ref<Storage>(wrapper.storage());
  wrapper->set_geometry(model.shape(), model.strides(), model.offset());
  wrapper->set_storage(Ref<Storage>(model.storage()));
}

}  // namespace

bool ask_transforms(const char* question, const Tensor& tensor) {
  return call_handler(question, tensor).get() == Py_True;
}

void require_one_sample(const Tensor& tensor, const char* action) {
  if (!tensor.has(kTransformed)) return;
  call_handler("check_readable", tensor, Object(PyUnicode_FromString(action)).get());
}

void announce_twin(const Tensor& tensor, const Tensor& twin) {
  twin->flags |= tensor->flags & (kTransformed | TC_WRAPPER);
  twin->device = tensor->device;
  call_handler("follow_twin", tensor, Object(wrap(twin)).get());
}

void bind_transforms(nb::module_& module) {
  layers.transform = transform;
  layers.run_stand_in = run_stand_in;
  module.def("set_transform_handler", [](nb::object given) { handler = given.release().ptr(); });
  module.def("op_index", [](const char* name, const char* overload) {
    const Op* const op = find_op(name, overload);
    TC_CHECK_AS(NOT_IMPLEMENTED, op, "there is no op ", name, ".", overload);
    return op->index;
  });
  module.def("describe_op", describe_op);
  module.def("call_op", [](int64_t op, nb::tuple given) { return run(dispatch, op, given); });
  module.def("decompose_op", [](int64_t op, nb::tuple given) {
    TC_CHECK(decomposes(op_at(op)), op_at(op).name, ": it is not made of other ops");
    return run(run_composite, op, given);
  });
  module.def(
      "run_op",
      [](int64_t op, nb::tuple given, nb::handle body) {
        const Scoped<void*> chosen(thread_state.stand_in, body.is_none() ? nullptr : body.ptr());
        return run(dispatch_below_transforms, op, given);
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("make_transformed", make_transformed);
  module.def("take_window", take_window);
  module.def("mark_transformed", [](const Tensor& tensor, bool on) {
    tensor->flags = on ? tensor->flags | kTransformed : tensor->flags & ~kTransformed;
  });
  module.def("share_version", [](const Tensor& tensor, const Tensor& model) {
    tensor->counter = model->counter ? model->counter : Ref<Storage>(model.storage());
  });
  module.def(
      "is_marked",
      [](nb::handle item) { return is_tensor(item.ptr()) && unwrap(item.ptr()).has(kTransformed); },
      nb::arg().none());
  module.def("is_batched", is_batched);
  module.def("is_differentiated", is_differentiated);
}

}  // namespace tc::python
