// Launching kernels from Python, for the launchers of ops that are not timed.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "launch/call.h"
#include "launch/kernel.h"
#include "launch/walk.h"
#include "python/bindings.h"

namespace tcuda {
namespace {

using Integers = std::vector<int64_t>;

nb::bytes to_bytes(Span<char> bytes) { return nb::bytes(bytes.data(), bytes.size()); }

Extent extent_of(const Integers& sizes) {
  TCUDA_CHECK_AS(VALUE, !sizes.empty() && sizes.size() <= 3, "a grid has one to three dimensions");
  return {sizes[0], sizes.size() > 1 ? sizes[1] : 1, sizes.size() > 2 ? sizes[2] : 1};
}

// None is a null pointer, an int an int64_t, a float a double, and bytes a struct.
void launch(Kernel& kernel, const Integers& blocks, const Integers& threads, int64_t shared_bytes,
            nb::args given) {
  const OnDevice on(working_device());
  std::deque<TcValue> held;
  std::vector<Argument> arguments;
  for (const nb::handle object : given) {
    if (nb::isinstance<nb::bytes>(object)) {
      const auto bytes = nb::borrow<nb::bytes>(object);
      arguments.emplace_back(Span<char>(bytes.c_str(), bytes.size()));
    } else if (nb::isinstance<nb::bool_>(object)) {
      arguments.emplace_back(
          reinterpret_cast<bool&>(held.emplace_back(bool_value(nb::cast<bool>(object))).integer));
    } else if (nb::isinstance<nb::int_>(object)) {
      arguments.emplace_back(held.emplace_back(int_value(nb::cast<int64_t>(object))).integer);
    } else if (nb::isinstance<nb::float_>(object)) {
      arguments.emplace_back(held.emplace_back(double_value(nb::cast<double>(object))).real);
    } else {
      arguments.emplace_back(object.is_none() ? Tensor() : tensor_from(object));
    }
  }
  kernel().launch({extent_of(blocks), extent_of(threads), shared_bytes}, arguments);
}

nb::bytes number(nb::handle object) {
  const Py_complex parts = PyComplex_AsCComplex(object.ptr());
  if (PyErr_Occurred()) nb::raise_python_error();
  const Number number =
      number_of(PyLong_Check(object.ptr()) ? int_value(PyLong_AsUnsignedLongLongMask(object.ptr()))
                                           : complex_value(&parts.real));
  return to_bytes(bytes_of<Number>({&number, 1}));
}

const Binds kernels([](nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<std::string, std::string, std::string>())
      .def("launch", launch);
  module.def("number", number);
  module.def("layout", [](const Integers& shape, const std::vector<Integers>& strides) {
    TCUDA_CHECK_AS(VALUE, strides.size() <= Walk::kMostOperands, "a layout has too many operands");
    Walk walk(shape);
    for (const Integers& each : strides) {
      TCUDA_CHECK_AS(VALUE, each.size() == shape.size(), "a layout needs a stride for each size");
      walk.add(each);
    }
    return to_bytes(walk.layout());
  });
  module.def("blocks_for", [](int64_t count) {
    const OnDevice on(working_device());
    return grid_for(count).blocks.x;
  });
  module.def("used_ops", used_ops);
  module.def("native_ops",
             [] { return std::vector<std::string>(native_ops().begin(), native_ops().end()); });
});

}  // namespace
}  // namespace tcuda
