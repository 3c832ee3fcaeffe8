// A call as a launcher receives it, and the table of launchers.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/arguments.h"
#include "launch/tensor.h"

namespace tcuda {

Number number_of(const TcValue& value);  // zero for None
inline Number number_of(double value) { return number_of(double_value(value)); }

// Arguments are read by their position in the op's signature. The shape rule has checked them and
// allocated the results. Tensors may be empty and have any strides, and an optional one is null.
struct Call : TcKernelCall {
  bool is_none(int i) const { return arguments[i].tag == TC_NONE; }
  const Tensor& tensor(int i) const { return reinterpret_cast<const Tensor&>(arguments[i].tensor); }
  Span<Tensor> tensors(int i) const {
    return {reinterpret_cast<const Tensor*>(arguments[i].tensors), arguments[i].size};
  }
  int64_t integer(int i) const { return arguments[i].integer; }
  bool flag(int i) const { return arguments[i].integer; }
  double real(int i) const { return number(i).real; }
  Number number(int i) const { return number_of(arguments[i]); }
  IntSpan integers(int i) const { return {arguments[i].integers, arguments[i].size}; }
  std::string_view text(int i) const { return {arguments[i].text, arguments[i].size}; }
  const Tensor& result(int i = 0) const { return reinterpret_cast<const Tensor&>(results[i]); }
};

using Launcher = void (*)(const Call&);

// Makes a function the GPU's kernel of some ops, named as in the schema:
//   const Provides cat({"cat"}, launch_cat);
struct Provides {
  enum Placement {
    // CPU tensors without dimensions, which mix with any device, arrive as copies on the GPU.
    kAllOnGpu,
    kAsGiven,
  };
  Provides(std::initializer_list<const char*> ops, Launcher launcher, Placement = kAllOnGpu);
};

// The names of the ops that have a launcher in C++.
Span<const char*> native_ops();
// Those of the ops that this process has run on a GPU.
const std::vector<std::string>& used_ops();
void register_backend();

}  // namespace tcuda
