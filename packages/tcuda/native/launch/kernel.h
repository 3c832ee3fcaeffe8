// Kernels: templates in the package's CUDA sources, each instance compiled on its first launch.
#pragma once

#include <vector>

#include "launch/tensor.h"

namespace tcuda {

// A template argument: a dtype, an integer, a bool, or a name that outlives the kernel.
struct TemplateArgument {
  enum Kind : int64_t { kDtype, kInteger, kBool, kName };

  TemplateArgument() = default;
  TemplateArgument(Dtype dtype) : kind(kDtype), value(int(dtype)) {}
  TemplateArgument(int64_t integer) : kind(kInteger), value(integer) {}
  TemplateArgument(int integer) : kind(kInteger), value(integer) {}
  TemplateArgument(bool flag) : kind(kBool), value(flag) {}
  TemplateArgument(const char* name) : kind(kName), value(reinterpret_cast<int64_t>(name)) {}
  bool operator==(const TemplateArgument&) const = default;

  Kind kind;
  int64_t value;
};

struct Extent {
  Extent(int64_t x, int64_t y = 1, int64_t z = 1) : x(x), y(y), z(z) {}
  int64_t x, y, z;
};

// A grid with no blocks launches nothing. `blocks.y` and `.z` stop at 65,535.
struct Grid {
  Extent blocks, threads;
  int64_t shared_bytes = 0;  // for dynamic_shared()
};

constexpr int kThreads = 256;
// For a kernel that loops with `for (int64_t i : each(count))`.
Grid grid_for(int64_t count);

// The bytes of one argument. A tensor passes its address, and a span the struct that it holds.
class Argument {
 public:
  Argument(const Tensor& tensor) : held_(tensor.address()), size_(sizeof held_) {}
  Argument(Span<char> bytes) : data_(bytes.data()), size_(bytes.size()) {}
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Argument(const T& value) : data_(&value), size_(sizeof value) {}

  const void* data() const { return data_ ? data_ : &held_; }
  int64_t size() const { return size_; }

 private:
  const void* data_ = nullptr;
  char* held_ = nullptr;
  int64_t size_;
};

// For a kernel's Array<T, N>.
template <class T>
Span<char> bytes_of(Span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), int64_t(items.size() * sizeof(T))};
}

class Function {
 public:
  Function(CUfunction handle, std::string name);
  // On the active stream. Raises if the arguments' sizes are not those of the kernel.
  void launch(const Grid& grid, Span<Argument> arguments);
  template <class... Arguments>
  void operator()(const Grid& grid, const Arguments&... arguments) {
    launch(grid, {Argument(arguments)...});
  }

 private:
  CUfunction handle_;
  std::string name_;
  Dims sizes_;
  int64_t shared_bytes_allowed_ = 0;
};

//   static Kernel flip("arranging.cuh", "flip");
//   flip({input.dtype()})(grid_for(count), result, input, count);
class Kernel {
 public:
  // `definitions` is source that follows the file, in namespace tc.
  Kernel(std::string file, std::string name, std::string definitions = {})
      : file_(std::move(file)), name_(std::move(name)), definitions_(std::move(definitions)) {}
  // The instance for the active GPU.
  Function& operator()(Span<TemplateArgument> arguments = {});

 private:
  struct Instance {
    int device;
    std::vector<TemplateArgument> arguments;
    Function* function;
  };

  Function& load(Span<TemplateArgument> arguments);

  std::string file_, name_, definitions_;
  std::vector<Instance> instances_;
};

}  // namespace tcuda
