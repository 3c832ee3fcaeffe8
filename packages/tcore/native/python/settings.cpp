// Settings of the process and of the calling thread.
#include <nanobind/stl/string.h>

#include "cpu/denormals.h"
#include "cpu/determinism.h"
#include "cpu/isa.h"
#include "cpu/parallel.h"
#include "dispatch/autocast.h"
#include "python/casters.h"

namespace tc::python {
namespace {

// Reads a field of the thread's state, or sets it and returns what it was.
template <auto Field>
void bind_field(nb::module_& module, const char* get, const char* exchange) {
  using Value = std::remove_reference_t<decltype(thread_state.*Field)>;
  module.def(get, [] { return thread_state.*Field; });
  module.def(exchange, [](Value value) { return std::exchange(thread_state.*Field, value); });
}

Dtype& lower_dtype(uint32_t device_type) {
  TC_CHECK_AS(VALUE, device_type <= TC_CUDA, "there is no type of device ", int64_t(device_type));
  return autocast_settings.lower[device_type];
}

void bind_autocast(nb::module_& module) {
  bind_field<&ThreadState::autocast>(module, "autocast_devices", "exchange_autocast_devices");
  module.def("autocast_dtype", [](uint32_t type) { return lower_dtype(type); });
  module.def("exchange_autocast_dtype",
             [](uint32_t type, Dtype dtype) { return std::exchange(lower_dtype(type), dtype); });
  module.def("autocast_caching", [] { return autocast_settings.caching; });
  module.def("exchange_autocast_caching",
             [](bool on) { return std::exchange(autocast_settings.caching, on); });
  module.def("add_autocast_depth", [](int8_t change) { return autocast_settings.depth += change; });
  module.def("cast_with_cache", cast_with_cache);
  module.def("clear_cast_cache", clear_cast_cache);
}

}  // namespace

void bind_settings(nb::module_& module) {
  bind_field<&ThreadState::grad_enabled>(module, "is_grad_enabled", "exchange_grad_enabled");
  bind_field<&ThreadState::inference>(module, "is_inference_mode_enabled", "exchange_inference");
  bind_field<&ThreadState::subclasses_off>(module, "subclasses_off", "exchange_subclasses_off");
  bind_field<&ThreadState::functions_off>(module, "functions_off", "exchange_functions_off");
  bind_field<&ThreadState::transforming>(module, "is_transforming", "exchange_transforming");
  bind_field<&ThreadState::watching_twins>(module, "watching_twins", "exchange_watching_twins");
  bind_autocast(module);
  module.def("count_function_modes", [](int32_t count) { thread_state.function_modes = count; });
  module.def("count_dispatch_modes", [](int32_t count) { thread_state.dispatch_modes = count; });

  module.def("get_default_dtype", default_dtype, "The dtype that Python floats become.");
  module.def("set_default_dtype", set_default_dtype, "Choose the dtype that Python floats become.");
  module.def("promote_types", promote_types, "The smallest dtype that both promote to.");
  module.def("can_cast", can_cast, nb::arg("from_"), nb::arg("to"),
             "Whether a result of one dtype may be written to a tensor of the other.");
  module.def(
      "result_type",
      [](nb::handle a, nb::handle b) {
        const std::optional<Scalar> numbers[] = {number_from(a.ptr()), number_from(b.ptr())};
        const auto value = [](nb::handle object, const std::optional<Scalar>& number) {
          TC_CHECK_AS(TYPE, number || is_tensor(object.ptr()),
                      "result_type: expected a tensor or a number, not ", type_name(object.ptr()));
          return number ? number->value() : unwrap(object.ptr()).value();
        };
        return result_type({value(a, numbers[0]), value(b, numbers[1])});
      },
      "The dtype that arithmetic on two tensors or numbers gives.");

  module.def("get_num_threads", cpu::num_threads, "The number of threads that share an op.");
  module.def("set_num_threads", cpu::set_num_threads,
             "Set the number of threads that share an op.");
  module.def("set_flush_denormal", cpu::set_flush_denormals, nb::arg("mode"),
             "Treat subnormal numbers as zero in this thread's ops. False if the CPU cannot.");
  module.def("set_batch_invariant", cpu::set_batch_invariant);
  module.def("isa_name", cpu::isa_name);
  module.def("available_isas", [] {
    nb::list names;
    for (const char* const* name = cpu::available_isas(); *name; ++name) names.append(*name);
    return names;
  });

  static std::string display_name = "tcore";
  module.def("display_name", [] { return display_name; });
  module.def("set_display_name", [](std::string name) { display_name = std::move(name); });
}

}  // namespace tc::python
