// The Generator class.
#include "tensor/generator.h"

#include "python/casters.h"
#include "python/generators.h"

namespace tc::python {
namespace {

// Any integer that 64 bits can hold, signed or not.
uint64_t seed_from(nb::handle object) {
  TC_CHECK(PyIndex_Check(object.ptr()) && !PyBool_Check(object.ptr()),
           "manual_seed: expected an integer, got ", type_name(object.ptr()));
  const Object number(PyNumber_Index(object.ptr()));
  int overflow = 0;
  uint64_t seed = PyLong_AsLongLongAndOverflow(number.get(), &overflow);
  if (overflow) seed = PyLong_AsUnsignedLongLong(number.get());
  if (PyErr_Occurred()) {
    PyErr_Clear();
    TC_FAIL(VALUE, "manual_seed: expected a seed from -2**63 to 2**64 - 1, got ",
            nb::str(number.get()).c_str());
  }
  return seed;
}

void construct(Generator* self, nb::handle device) {
  const std::optional<Device> place = device.is_none() ? Device() : device_from(device.ptr());
  TC_CHECK_AS(TYPE, place, "Generator: expected a device, got ", type_name(device.ptr()));
  TC_CHECK(!place->is_meta(), "Generator: the meta device has none");
  new (self) Generator(Generator::kDefaultSeed, *place);
}

Generator& set_seed(Generator& self, uint64_t seed) {
  const std::lock_guard lock(self.mutex);
  self.set_seed(seed);
  return self;
}

uint64_t get_seed(Generator& self) {
  const std::lock_guard lock(self.mutex);
  return self.seed();
}

uint64_t& offset_of(Generator& self) {
  TC_CHECK(!self.device.is_cpu(), "the generator of the CPU has no offset");
  return self.offset;
}

Tensor get_state(Generator& self) {
  const std::lock_guard lock(self.mutex);
  return self.state();
}

Generator& set_state(Generator& self, const Tensor& state) {
  if (state.device().is_cpu()) require_data(state, "set_state");
  const std::lock_guard lock(self.mutex);
  self.set_state(state);
  return self;
}

}  // namespace

void* generator_from(PyObject* object) {
  const bool usable = nb::isinstance<Generator>(object) && nb::inst_ready(object);
  return usable ? nb::inst_ptr<Generator>(object) : nullptr;
}

PyObject* wrap_generator(void* generator) {
  return nb::cast(static_cast<Generator*>(generator), nb::rv_policy::reference).release().ptr();
}

void bind_generator(nb::module_& module) {
  using namespace nb::literals;
  constexpr auto kSelf = nb::rv_policy::none;  // the object that the method was called on
  nb::class_<Generator>(module, "Generator", nb::is_weak_referenceable(),
                        R"(A stream of random numbers, for the `generator` argument of random ops.

>>> generator = tcore.Generator().manual_seed(0)
>>> tcore.rand(2, generator=generator)
tensor([0.4963, 0.7682])
)")
      .def("__init__", construct, "device"_a = nb::none())
      .def(
          "manual_seed",
          [](Generator& self, nb::handle seed) -> auto& { return set_seed(self, seed_from(seed)); },
          "seed"_a, kSelf, "Restart from a seed, and return the generator.")
      .def(
          "seed",
          [](Generator& self) {
            const uint64_t seed = seed_from_entropy();
            set_seed(self, seed);
            return seed;
          },
          "Restart from a seed taken from the system's entropy, and return that seed.")
      .def("initial_seed", get_seed, "The seed that it was last given.")
      .def("get_state", get_state, "Its state, as a tensor of bytes in PyTorch's layout.")
      .def("set_state", set_state, "new_state"_a, kSelf,
           "Return to a state from `get_state`, and return the generator.")
      .def(
          "clone_state",
          [](Generator& self) {
            const nb::object twin = nb::type<Generator>()(nb::handle(device_object(self.device)));
            set_state(nb::cast<Generator&>(twin), get_state(self));
            return twin;
          },
          "A new generator in the same state.")
      .def_prop_ro("device",
                   [](const Generator& self) { return nb::borrow(device_object(self.device)); })
      .def(
          "get_offset", [](Generator& self) { return offset_of(self); },
          "How far the counter of a GPU's generator has gone.")
      .def(
          "set_offset",
          [](Generator& self, uint64_t offset) -> auto& { return offset_of(self) = offset, self; },
          "offset"_a, kSelf, "Move that counter, and return the generator.")
      .def("__reduce__",
           [](nb::pointer_and_handle<Generator> self) {
             return nb::make_tuple(self.h.type(),
                                   nb::make_tuple(nb::handle(device_object(self.p->device))),
                                   get_state(*self.p));
           })
      .def("__setstate__",
           [](nb::handle self, nb::handle state) { self.attr("set_state")(state); });
  module.attr("default_generator") = nb::cast(&default_generator(), nb::rv_policy::reference);
  module.def(
      "default_generator_of",
      [](nb::handle device) {
        const std::optional<Device> place = device_from(device.ptr());
        TC_CHECK_AS(TYPE, place && !place->is_meta(), "expected a device that has a generator");
        return &default_generator(*place);
      },
      nb::rv_policy::reference);
}

}  // namespace tc::python
