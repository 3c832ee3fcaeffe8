// The methods of Tensor that read or change the object itself, and so are not ops.
#include <nanobind/stl/optional.h>

#include "dispatch/queue.h"
#include "python/calls.h"
#include "python/casters.h"
#include "python/overrides.h"
#include "python/tensor_type.h"
#include "python/transforms.h"
#include "tensor/geometry.h"

namespace tc::python {
namespace {

using namespace nb::literals;

template <class Body, class... Extra>
void method(const char* name, Body body, const char* doc, Extra... extra) {
  const nb::handle type(reinterpret_cast<PyObject*>(known.tensor_base));
  type.attr(name) = nb::cpp_function(body, nb::name(name), nb::is_method(), doc, extra...);
}

nb::object along(const char* name, IntSpan values, std::optional<int64_t> dim, PyTypeObject* type) {
  if (!dim) return handed_over(tuple_of(values, type));
  TC_CHECK_AS(INDEX, *dim >= -values.size() && *dim < values.size(), name, ": dimension ", *dim,
              " is out of range for a tensor with ", values.size(), " dimensions");
  return nb::int_(values[wrap_dim(*dim, values.size())]);
}

nb::object adopt(nb::handle cls, Tensor tensor) {
  auto* const type = reinterpret_cast<PyTypeObject*>(cls.ptr());
  TC_CHECK_AS(TYPE, PyType_Check(cls.ptr()) && PyType_IsSubtype(type, known.tensor),
              "the class must derive from Tensor");
  if (tensor->object) {  // made by __torch_dispatch__
    PyObject* const object = static_cast<PyObject*>(tensor->object);
    // A function transform knows its results by their objects, so those change their class.
    if ((thread_state.transforming || tensor.has(kTransformed)) &&
        Py_TYPE(object) == known.tensor && !intercepts(type)) {
      nb::setattr(object, "__class__", cls);
    }
    TC_CHECK_AS(TYPE, PyObject_TypeCheck(object, type), "a ", type_name(object),
                " handles its own ops, so it cannot become a ", type->tp_name);
    return nb::borrow(object);
  }
  if (intercepts(type)) tensor->flags |= TC_INTERCEPTED;
  return nb::steal(wrap_as(type, std::move(tensor)));
}

nb::object make_subclass(nb::handle cls, const Tensor& tensor, bool keep_history) {
  static NamedOp alias("alias"), detach("detach");
  const Scoped unseen(thread_state.dispatch_modes, 0);
  if (!keep_history) require_one_sample(tensor, "making a subclass");
  if (!keep_history && !tensor.has(TC_WRAPPER)) return adopt(cls, tensor.alias());
  return adopt(cls, (keep_history ? alias : detach)({tensor}));
}

// `model`, on the meta device, gives the geometry and the dtype.
nb::object make_wrapper(nb::handle cls, const Tensor& model, nb::handle device) {
  TC_CHECK_AS(TYPE,
              PyType_Check(cls.ptr()) && intercepts(reinterpret_cast<PyTypeObject*>(cls.ptr())),
              "a wrapper subclass must define __torch_dispatch__");
  TC_CHECK(model.device().is_meta(), "the model of a wrapper must be on the meta device");
  Tensor wrapper = model.alias();
  wrapper->flags |= TC_WRAPPER;
  wrapper->device = device_from(device.ptr()).value_or(Device());
  return adopt(cls, std::move(wrapper));
}

// Each object keeps its identity and takes the other's tensor.
void swap_contents(nb::handle a, nb::handle b) {
  TC_CHECK_AS(TYPE, is_tensor(a.ptr()) && is_tensor(b.ptr()), "swap_tensors: it takes two tensors");
  Tensor& first = reinterpret_cast<TensorObject*>(a.ptr())->tensor;
  Tensor& second = reinterpret_cast<TensorObject*>(b.ptr())->tensor;
  TC_CHECK(first->references == 1 && second->references == 1,
           "swap_tensors: a view, a gradient or a recorded graph still refers to one of them");
  std::swap(first, second);
  std::swap(first->object, second->object);
}

void drop_history(const Tensor& tensor) {
  TC_CHECK(!tensor->base, "detach_: a view cannot be detached in place; use detach()");
  TC_CHECK(!is_differentiated(tensor),
           "detach_: a function transform follows the tensor; use detach()");
  tensor->flags &= ~(TC_REQUIRES_GRAD | TC_HAS_HISTORY);
  if (void* const state = std::exchange(tensor->autograd, nullptr)) host.destroy_autograd(state);
}

}  // namespace

void bind_tensor_methods(nb::module_& module) {
  using Dim = std::optional<int64_t>;
  method(
      "size", [](const Tensor& t, Dim dim) { return along("size", t.shape(), dim, known.size); },
      "The shape, or the size of one dimension.", "dim"_a = nb::none());
  method(
      "stride",
      [](const Tensor& t, Dim dim) { return along("stride", t.strides(), dim, &PyTuple_Type); },
      "The step between neighbours in elements, for each dimension or for one.",
      "dim"_a = nb::none());
  for (const char* name : {"dim", "ndimension"}) {
    method(name, [](const Tensor& t) { return t.rank(); }, "The number of dimensions.");
  }
  for (const char* name : {"numel", "nelement"}) {
    method(name, [](const Tensor& t) { return t.numel(); }, "The number of elements.");
  }
  method(
      "storage_offset", [](const Tensor& t) { return t.offset(); },
      "Where its first element is in its storage, in elements.");
  method("element_size", [](const Tensor& t) { return t.itemsize(); }, "The bytes in one element.");
  method(
      "is_floating_point", [](const Tensor& t) { return is_floating(t.dtype()); },
      "Whether its dtype is a real floating one.");
  method(
      "is_complex", [](const Tensor& t) { return is_complex(t.dtype()); },
      "Whether its dtype is complex.");
  method(
      "is_inference", [](const Tensor& t) { return t.has(TC_INFERENCE); },
      "Whether it was made in inference mode.");
  method(
      "data_ptr",
      [](const Tensor& t) {
        require_one_sample(t, "data_ptr");
        finish_pending(*t.storage(), Access::Write);
        return !t.storage()->data() || !t.numel() ? 0 : reinterpret_cast<uintptr_t>(t.bytes());
      },
      "The address of its first element, or 0 if it has none.");
  method(
      "is_contiguous",
      [](const Tensor& t, nb::handle given) {
        const auto format = given.is_none() ? MemoryFormat::Contiguous : format_from(given.ptr());
        TC_CHECK_AS(TYPE, format, "is_contiguous: expected a memory format, not ",
                    type_name(given.ptr()));
        return t.is_contiguous(*format);
      },
      "Whether its elements lie without gaps, in the order of that format.",
      "memory_format"_a = nb::none());
  method(
      "item", [](const Tensor& t) { return handed_over(to_python(item_of(t, "item"))); },
      "Its one element, as a Python number.");
  method(
      "tolist", [](const Tensor& t) { return handed_over(to_nested(t)); },
      "Its elements, as nested lists of Python numbers.");
  method(
      "requires_grad_",
      [](const Tensor& t, bool wanted) {
        if (!wanted || is_leaf(t)) set_requires_grad(t, wanted);
        return t;
      },
      "Set `requires_grad` and return the tensor.", "requires_grad"_a = true);
  method(
      "detach_", [](const Tensor& t) { return drop_history(t), t; },
      "Make it a leaf that requires no gradient.");

  module.def("make_subclass", make_subclass);
  module.def("make_wrapper", make_wrapper);
  module.def("swap_contents", swap_contents);
  module.def(
      "from_nested",
      [](nb::handle data, std::optional<Dtype> dtype) { return from_nested(data.ptr(), dtype); },
      "data"_a.none(), "dtype"_a.none());
}

}  // namespace tc::python
