// The extension module, tcore._C.
#include <unistd.h>

#include "cpu/isa.h"
#include "python/calls.h"
#include "python/casters.h"
#include "python/modes.h"
#include "python/tensor_type.h"

namespace tc::python {
namespace {

template <class Body>
void with_gil(Body&& body) {
  if (PyGILState_Check()) return body();
  const nb::gil_scoped_acquire gil;
  body();
}

// While the interpreter exits, it ends a daemon thread that asks for the GIL by unwinding its
// stack, which would abort in a destructor. Such a thread waits for the exit instead.
void lock(void* token) {
  struct Parking {
    bool locked = false;
    ~Parking() {
      while (!locked) pause();
    }
  } parking;
  PyEval_RestoreThread(static_cast<PyThreadState*>(token));
  parking.locked = true;
}

void install_host() {
  host.retain = [](void* object) { with_gil([&] { Py_INCREF(static_cast<PyObject*>(object)); }); };
  host.release = [](void* object) { with_gil([&] { Py_DECREF(static_cast<PyObject*>(object)); }); };
  host.warn = [](const char* message) {
    with_gil([&] {
      if (PyErr_WarnEx(PyExc_UserWarning, message, 1)) raise_python_error();
    });
  };
  host.unlock = []() -> void* { return PyEval_SaveThread(); };
  host.lock = lock;
}

template <size_t N>
void keep_all(PyObject* (&kept)[N], nb::tuple objects) {
  for (size_t i = 0; i < N; ++i) kept[i] = nb::object(objects[i]).release().ptr();
}

PyTypeObject* keep_class(nb::type_object type) {
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_python_error(error);
  }
}

}  // namespace
}  // namespace tc::python

NB_MODULE(_C, module) {
  using namespace tc::python;
  tc::cpu::select_isa();
  nb::set_leak_warnings(false);  // the registered classes live as long as the process
  nb::register_exception_translator(translate);
  install_host();
  install_layers();

  known.tensor_base = make_tensor_base();
  known.size = make_size_type();
  module.attr("TensorBase") = nb::handle(reinterpret_cast<PyObject*>(known.tensor_base));
  module.attr("Size") = nb::handle(reinterpret_cast<PyObject*>(known.size));
  module.def("register_constants",
             [](nb::tuple dtypes, nb::tuple formats, nb::tuple devices, nb::object strided) {
               keep_all(known.dtypes, dtypes);
               keep_all(known.formats, formats);
               keep_all(known.devices, devices);
               known.device = Py_TYPE(known.devices[TC_CPU]);
               known.strided = strided.release().ptr();
             });
  module.def("register_classes", [](nb::type_object tensor, nb::type_object parameter) {
    known.tensor = keep_class(tensor);
    known.parameter = keep_class(parameter);
  });

  bind_array_exchange(module);
  bind_c_table(module);
  bind_functions(module);
  bind_generator(module);
  bind_modes(module);
  bind_settings(module);
  bind_storage(module);
  bind_tensor_methods(module);
  bind_transforms(module);
}
