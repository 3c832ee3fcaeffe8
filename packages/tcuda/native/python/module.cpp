// The extension module, tcuda._C.
#include <vector>

#include "launch/call.h"
#include "python/bindings.h"

namespace tcuda {
namespace {

std::vector<void (*)(nb::module_&)>& parts() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ext::Error& error) {
    ext::set_python_error(error);
  }
}

}  // namespace

Binds::Binds(void (*bind)(nb::module_&)) { parts().push_back(bind); }

Tensor tensor_from(nb::handle object) {
  TcTensor* const tensor = api->from_python(object.ptr());
  TCUDA_CHECK_AS(TYPE, tensor, "expected a tensor, not ", Py_TYPE(object.ptr())->tp_name);
  return Tensor(tensor);
}

nb::object to_python(const Tensor& tensor) {
  void* const object = api->to_python(tensor.get());
  if (!object) nb::raise_python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace tcuda

NB_MODULE(_C, module) {
  using namespace tcuda;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  try {
    ext::connect("tcuda");
  } catch (const ext::Error&) {
    nb::raise_python_error();
  }
  register_backend();
  for (const auto bind : parts()) bind(module);
}
