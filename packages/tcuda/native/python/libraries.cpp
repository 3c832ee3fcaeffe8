// How often NVIDIA's libraries have run.
#include "libraries/library.h"
#include "python/bindings.h"

namespace tcuda {
namespace {

const Binds libraries([](nb::module_& module) {
  module.def("cublas_calls", [] { return cublas_library.calls; });
  module.def("cudnn_calls", [] { return cudnn_library.calls; });
});

}  // namespace
}  // namespace tcuda
