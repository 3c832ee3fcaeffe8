#include "runtime/philox.h"

namespace tcuda {
namespace {

// The graph keeps the generator alive and advances it at each replay, which Python sees to.
[[gnu::cold]] PhiloxState draw_captured(void* generator, uint64_t count) {
  const int64_t bytes = sizeof(PhiloxState);
  TcTensor* result;
  ext::check(api->empty(1, &bytes, nullptr, TC_UINT8, Device(), &result));
  const ext::Tensor state = ext::Tensor::adopt(result);
  TcValue arguments[] = {{}, int_value(count)};
  if (generator) arguments[0].tag = TC_GENERATOR, arguments[0].pointer = generator;
  const TcOp op{"draw", "default", "draw", 2, 1, 0, 0};
  const TcKernelCall call{&op, arguments, &result, 1, Device(), {}};

  PyObject* const module = PyImport_ImportModule("tcuda._philox");
  PyObject* const function = module ? PyObject_GetAttrString(module, "draw_into") : nullptr;
  const TcStatus status = function ? api->run_in_python(function, &call) : TC_PYTHON_ERROR;
  Py_XDECREF(function);
  Py_XDECREF(module);
  ext::check(status);
  return *state.data<PhiloxState>();
}

}  // namespace

PhiloxState draw(void* generator, uint64_t count) {
  if (active_stream().capturing()) return draw_captured(generator, count);
  PhiloxState state{};
  const Device device(TC_CUDA, active_stream().device);
  ext::check(api->draw(generator, device, count, &state.seed, &state.offset));
  return state;
}

}  // namespace tcuda
