#include "launch/kernel.h"

#include <algorithm>

#include "runtime/faults.h"

namespace tcuda {
namespace {

constexpr int64_t kMostArguments = 48, kWavesPerGrid = 64;

// kernels/types.cuh names a type after each dtype.
std::string source_of(const TemplateArgument& argument) {
  switch (argument.kind) {
    case TemplateArgument::kDtype:
      return Dtype(argument.value) == Dtype::Bool ? "bool"
                                                  : "tc::" + text_of(Dtype(argument.value)) + "_t";
    case TemplateArgument::kInteger:
      return text_of(argument.value);
    case TemplateArgument::kBool:
      return argument.value ? "true" : "false";
    default:
      return std::string("tc::") + reinterpret_cast<const char*>(argument.value);
  }
}

}  // namespace

Grid grid_for(int64_t count) {
  return {std::min(ceil_div(count, kThreads), kWavesPerGrid * active_gpu().processors), kThreads};
}

Function::Function(CUfunction handle, std::string name) : handle_(handle), name_(std::move(name)) {
  for (size_t offset, size; sizes_.size() < kMostArguments;) {
    if (CU_TRY(cuFuncGetParamInfo, handle, sizes_.size(), &offset, &size) != CUDA_SUCCESS) break;
    sizes_.push_back(size);
  }
}

void Function::launch(const Grid& grid, Span<Argument> arguments) {
  const auto [blocks, threads, shared_bytes] = grid;
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  TCUDA_CHECK(blocks.x <= INT32_MAX && blocks.y <= 65535 && blocks.z <= 65535, "the kernel ", name_,
              " cannot have ", IntSpan{blocks.x, blocks.y, blocks.z}, " blocks");
  TCUDA_CHECK(arguments.size() == sizes_.size(), "the kernel ", name_, " takes ", sizes_.size(),
              " arguments, not ", arguments.size());
  void* values[kMostArguments];
  for (int64_t i = 0; i < arguments.size(); ++i) {
    TCUDA_CHECK(arguments[i].size() == sizes_[i], "argument ", i, " of the kernel ", name_, " has ",
                sizes_[i], " bytes, not ", arguments[i].size());
    values[i] = const_cast<void*>(arguments[i].data());
  }
  if (shared_bytes > shared_bytes_allowed_) {
    CU(cuFuncSetAttribute, handle_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
    shared_bytes_allowed_ = shared_bytes;
  }
  CU(cuLaunchKernel, handle_, blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z,
     shared_bytes, active_stream().handle, values, nullptr);
}

Function& Kernel::operator()(Span<TemplateArgument> arguments) {
  const int device = active_stream().device;
  for (const Instance& instance : instances_) {
    if (instance.device == device && std::ranges::equal(instance.arguments, arguments)) {
      return *instance.function;
    }
  }
  return load(arguments);
}

Function& Kernel::load(Span<TemplateArgument> arguments) {
  std::string expression = "tc::" + name_;
  for (int64_t i = 0; i < arguments.size(); ++i)
    expression += (i ? ", " : "<") + source_of(arguments[i]);
  if (!arguments.empty()) expression += ">";

  struct Owned {
    PyObject* object;
    ~Owned() { Py_XDECREF(object); }
  };
  const Owned compiler{PyImport_ImportModule("tcuda._compiler")};
  const Owned built{compiler.object
                        ? PyObject_CallMethod(compiler.object, "compiled", "sssi", file_.c_str(),
                                              definitions_.c_str(), expression.c_str(),
                                              active_gpu().architecture)
                        : nullptr};
  const char* symbol;
  PyObject* image;
  if (!built.object || !PyArg_ParseTuple(built.object, "sS", &symbol, &image)) {
    ext::fail(TC_PYTHON_ERROR);
  }
  CUmodule module;
  CUfunction handle;
  CU(cuModuleLoadData, &module, PyBytes_AS_STRING(image));
  CU(cuModuleGetFunction, &handle, module, symbol);
  connect_faults(module, name_);
  Function* const function = new Function(handle, expression);
  instances_.push_back(
      {active_stream().device, std::vector(arguments.begin(), arguments.end()), function});
  return *function;
}

}  // namespace tcuda
