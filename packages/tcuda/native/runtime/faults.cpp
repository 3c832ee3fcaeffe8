#include "runtime/faults.h"

#include <vector>

#include "kernels/arguments.h"
#include "runtime/devices.h"

namespace tcuda {
namespace {

Fault* report = nullptr;
std::vector<std::string> names;

}  // namespace

void connect_faults(CUmodule module, const std::string& name) {
  CUdeviceptr place;
  if (CU_TRY(cuModuleGetGlobal, &place, nullptr, module, "fault_line") != CUDA_SUCCESS) return;
  if (!report) {
    void* memory;
    CU(cuMemHostAlloc, &memory, sizeof(Fault),
       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    report = new (memory) Fault{};
  }
  // A stream of its own, because the active one may be busy or capturing a graph.
  static Stream* streams[kMostDevices];
  Stream*& stream = streams[active_stream().device];
  if (!stream) stream = new_stream(active_stream().device, 0);
  const FaultLine line{report, int64_t(names.size())};
  names.push_back(name);
  CU(cuMemcpyHtoDAsync, place, &line, sizeof line, stream->handle);
  CU(cuStreamSynchronize, stream->handle);
}

void raise_reported_fault() {
  if (!report || report->kind == Fault::kNone) return;
  const Fault fault = *report;
  report->kind = Fault::kNone;
  const std::string where = " (found by the GPU kernel " + names[fault.kernel] +
                            ", which ran earlier; its result is not valid)";
  switch (fault.kind) {
    case Fault::kIndex:
      raise(TC_INDEX_ERROR, "index ", fault.value, " is out of range for a size of ", fault.limit,
            where);
    case Fault::kClass:
      raise(TC_INDEX_ERROR, "target ", fault.value, " is out of range for ", fault.limit,
            " classes", where);
    case Fault::kProbability:
      raise(TC_RUNTIME_ERROR, "a probability is negative, too large or not a number", where);
    default:
      raise(TC_RUNTIME_ERROR,
            "a value is outside what the op accepts, such as an integer divisor of zero", where);
  }
}

}  // namespace tcuda
