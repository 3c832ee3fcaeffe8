#include "ops/pointwise.h"

#include "launch/walk.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

// Whether each group of `width` neighbours along the fastest dimension can be read at once.
bool can_pack(const Walk& walk, Span<char*> addresses, Span<int64_t> sizes, int64_t width) {
  const Span<Walk::Dim> dims = walk.dims();
  if (dims[0].steps[0] != 1 || (dims.size() > 1 && dims[0].size % width)) return false;
  for (int64_t k = 0; k < addresses.size(); ++k) {
    if (dims[0].steps[k] == 0) continue;
    const int64_t alignment = sizes[k] * width < 16 ? sizes[k] * width : 16;
    if (dims[0].steps[k] != 1 || on_device(addresses[k]) % alignment) return false;
    for (const Walk::Dim& dim : dims.from(1)) {
      if (dim.steps[k] % width) return false;
    }
  }
  return true;
}

}  // namespace

void run_pointwise(Kernel& kernel, const Tensor& result, Span<Operand> operands,
                   Span<Number> parameters, Dtype common, PointwiseOptions options) {
  if (result.numel() == 0) return;
  SmallVector<TemplateArgument, 4 + kMostOperands> types{"Functor", common, 0, result.dtype()};
  SmallVector<Number, kMostOperands + kMostParameters> numbers;
  Dims sizes{result.itemsize()};
  int64_t widest = result.itemsize();
  Walk whole(result.shape());
  whole.add(result);
  for (const auto& [tensor, number] : operands) {
    types.push_back(tensor ? TemplateArgument(tensor.dtype()) : "Number");
    numbers.push_back(number);
    sizes.push_back(tensor ? tensor.itemsize() : 0);
    widest = std::max(widest, sizes.back());
    whole.add(tensor);
  }
  numbers.append(parameters);
  const int64_t width = std::min<int64_t>(16 / widest, 8);
  types[2] = width;
  Function& function = kernel(types);
  options.dtype = common;
  whole.in_memory_order().merge().for_each_part([&](Walk& walk, const int64_t* offsets) {
    SmallVector<char*, 1 + kMostOperands> addresses{result.address() + offsets[0] * sizes[0]};
    for (int64_t k = 1; k <= operands.size(); ++k) {
      addresses.push_back(operands[k - 1].tensor.address() + offsets[k] * sizes[k]);
    }
    const int64_t count = walk.count();
    const int64_t packs = can_pack(walk, addresses, sizes, width) ? count / width : 0;
    function(grid_for(std::max(packs, count - packs * width)), walk.layout(),
             bytes_of<char*>(addresses), bytes_of<Number>(numbers), options, packs);
  });
}

void launch_pointwise(const Call& call, PointwiseEntry& entry) {
  if (!entry.kernel) entry.kernel = new Kernel(entry.file, "pointwise", entry.functor);
  PointwiseOptions options{0, int8_t(call.plan.choice), Dtype::Bool};
  Operand operands[kMostOperands];
  Number parameters[kMostParameters];
  for (int i = 0; i < entry.operand_count; ++i) {
    const TcValue& value = call.arguments[entry.operands[i]];
    const Tensor& tensor = call.tensor(entry.operands[i]);
    options.absent |= uint32_t{value.tag == TC_NONE} << entry.operands[i];
    if (value.tag != TC_TENSOR) {
      operands[i].number = number_of(value);
    } else if (tensor.device().is_cpu()) {
      operands[i].number = number_in(tensor);
    } else {
      operands[i].tensor = call.plan.mask >> i & 1 ? clone(tensor) : tensor;
    }
  }
  for (int i = 0; i < entry.parameter_count; ++i) {
    options.absent |= uint32_t{call.is_none(entry.parameters[i])} << entry.parameters[i];
    parameters[i] = call.number(entry.parameters[i]);
  }
  run_pointwise(*entry.kernel, call.result(), {operands, entry.operand_count},
                {parameters, entry.parameter_count}, Dtype(call.plan.dtype), options);
}

}  // namespace tcuda
