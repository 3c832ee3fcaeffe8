// One kernel for a chain of pointwise ops. Its source follows from the chain's structure alone:
// sizes, strides and numbers are arguments.
#include <algorithm>
#include <array>
#include <map>

#include "launch/walk.h"
#include "ops/copying.h"
#include "ops/pointwise.h"

namespace tcuda {
namespace {

// Where an operand comes from. An index counts among those of its kind; tensors are one kind.
struct Source {
  enum Kind : int32_t { kNumber, kStep, kFlat, kSingle, kStrided };
  auto operator<=>(const Source&) const = default;

  Kind kind = kNumber;
  int32_t index = 0;
  int32_t layout = 0;
  Dtype dtype = {};
};

struct Step {
  auto operator<=>(const Step&) const = default;

  const PointwiseEntry* entry;
  Dtype common, result;
  int32_t choice;
  uint32_t absent = 0;
  int32_t parameters = 0;  // the first, among the numbers
  int32_t target = -1;     // among the tensors, if it is stored
  std::array<Source, kMostOperands> operands = {};
};

const PointwiseEntry& entry_of(const TcOp& op) {
  static std::vector<const PointwiseEntry*> by_index;
  if (by_index.size() <= op.index) by_index.resize(op.index + 1);
  if (!by_index[op.index]) {
    const std::string_view signature = op.signature;
    by_index[op.index] = find_pointwise_entry(signature.substr(0, signature.find('(')));
    TCUDA_CHECK(by_index[op.index], "this tcuda has no kernel for ", op.name, "; upgrade it");
  }
  return *by_index[op.index];
}

std::string type_of(Dtype dtype) { return dtype == Dtype::Bool ? "bool" : text_of(dtype) + "_t"; }

std::string text(int32_t number) { return std::to_string(number); }

std::string expression_of(const Source& source) {
  const std::string index = text(source.index);
  const std::string start = "<" + type_of(source.dtype) + ", Width>(data[" + index + "]";
  switch (source.kind) {
    case Source::kNumber:
      return "numbers[" + index + "]";
    case Source::kStep:
      return "v" + index;
    case Source::kFlat:
      return "read_flat" + start + ", at)";
    case Source::kSingle:
      return "read_single" + start + ")";
    default:
      return "read_strided" + start + ", layouts[" + text(source.layout) + "], at)";
  }
}

// The entry's struct, under another name.
std::string functor_of(const PointwiseEntry& entry, const std::string& suffix) {
  constexpr std::string_view kName = "Functor";
  std::string source = entry.functor;
  for (size_t at = 0; (at = source.find(kName, at)) != source.npos;) {
    source.insert(at += kName.size(), suffix);
  }
  return source;
}

std::string source_of(const std::vector<Step>& steps) {
  std::string functors, body;
  for (size_t s = 0; s < steps.size(); ++s) {
    const Step& step = steps[s];
    functors += functor_of(*step.entry, text(s));
    body += "    const auto v" + text(s) + " = apply_step<Functor" + text(s) + ", " +
            type_of(step.common) + ", " + type_of(step.result) + ", Width>({" + text(step.absent) +
            ", " + text(step.choice) + ", Dtype(" + text(int(step.common)) + ")}, numbers + " +
            text(step.parameters);
    for (int i = 0; i < step.entry->operand_count; ++i) {
      body += ", " + expression_of(step.operands[i]);
    }
    body += ");\n";
  }
  // The stores come last, so that the compiler may share the loads.
  for (size_t s = 0; s < steps.size(); ++s) {
    if (steps[s].target < 0) continue;
    body += "    write_flat(data[" + text(steps[s].target) + "], at, v" + text(s) + ");\n";
  }
  return functors +
         "struct Program {\n  template <int Width>\n  static void run(void* const* data, const "
         "Layout<1>* layouts, const Number* numbers, int64_t at) {\n" +
         body + "  }\n};\n";
}

class Launch {
 public:
  explicit Launch(const TcKernelCall& chain) : chain_(chain) {
    for (uint32_t s = 0; s < chain.result_count; ++s) add(s);
  }

  void run() {
    static auto& kernels = *new std::map<std::vector<Step>, Kernel>;
    auto found = kernels.find(steps_);
    if (found == kernels.end()) {
      found = kernels.try_emplace(steps_, "chain.cuh", "chain", source_of(steps_)).first;
    }
    // An array cannot be empty.
    if (layouts_.empty()) layouts_.push_back({});
    if (numbers_.empty()) numbers_.push_back({});
    const int64_t width = std::min<int64_t>(16 / widest_, 8), count = call(0).result().numel();
    const auto is_aligned = [&](const Packed& p) { return p.address % (p.size * width) == 0; };
    const int64_t packs = std::ranges::all_of(packed_, is_aligned) ? count / width : 0;
    found->second({"Program", width, data_.size(), layouts_.size(), numbers_.size()})(
        grid_for(std::max(packs, count - packs * width)), bytes_of<char*>(data_),
        bytes_of<Layout<1>>(layouts_), bytes_of<Number>(numbers_), count, packs);
  }

 private:
  struct Packed {
    uint64_t address;
    int64_t size;
  };

  const Call& call(uint32_t s) const {
    return *static_cast<const Call*>(chain_.arguments[s].pointer);
  }

  void add(uint32_t s) {
    const Call& given = call(s);
    const PointwiseEntry& entry = entry_of(*given.op);
    Step step{&entry, Dtype(given.plan.dtype), given.result().dtype(), given.plan.choice};
    for (int i = 0; i < entry.operand_count; ++i) {
      step.absent |= uint32_t{given.is_none(entry.operands[i])} << entry.operands[i];
      step.operands[i] = source_for(s, entry.operands[i]);
    }
    step.parameters = numbers_.size();
    for (int i = 0; i < entry.parameter_count; ++i) {
      step.absent |= uint32_t{given.is_none(entry.parameters[i])} << entry.parameters[i];
      numbers_.push_back(given.number(entry.parameters[i]));
    }
    if (chain_.results[s]) step.target = place_of(given.result(), true);
    widest_ = std::max(widest_, given.result().itemsize());
    steps_.push_back(step);
  }

  Source source_for(uint32_t s, int position) {
    const Call& given = call(s);
    const Tensor& tensor = given.tensor(position);
    const bool is_tensor = given.arguments[position].tag == TC_TENSOR;
    if (!is_tensor || tensor.device().is_cpu()) {
      numbers_.push_back(is_tensor ? number_in(tensor) : given.number(position));
      return {Source::kNumber, int32_t(numbers_.size() - 1)};
    }
    for (uint32_t earlier = 0; earlier < s; ++earlier) {
      if (call(earlier).results[0] == tensor.get()) return {Source::kStep, int32_t(earlier)};
    }
    Walk walk(given.result().shape());
    walk.add(given.result()).add(tensor).in_memory_order().merge();
    const Span<Walk::Dim> dims = walk.dims();
    if (dims.size() == 1 && dims[0].steps[1] <= 1) {
      const bool flat = dims[0].steps[1];
      return {flat ? Source::kFlat : Source::kSingle, place_of(tensor, flat), 0, tensor.dtype()};
    }
    Layout<1> layout{walk.count(), dims.size(), {}, {}};
    for (int64_t d = 0; d < dims.size(); ++d) {
      layout.sizes[d] = divisor_of(dims[d].size);
      layout.steps[d][0] = dims[d].steps[1];
    }
    layouts_.push_back(layout);
    return {Source::kStrided, place_of(tensor, false), int32_t(layouts_.size() - 1),
            tensor.dtype()};
  }

  int32_t place_of(const Tensor& tensor, bool packed) {
    const int64_t place = std::ranges::find(tensors_, tensor.get()) - tensors_.begin();
    if (place == tensors_.size()) {
      tensors_.push_back(tensor.get());
      data_.push_back(tensor.address());
    }
    if (packed) {
      packed_.push_back({on_device(data_[place]), tensor.itemsize()});
      widest_ = std::max(widest_, tensor.itemsize());
    }
    return place;
  }

  const TcKernelCall& chain_;
  std::vector<Step> steps_;
  SmallVector<const TcTensor*, 16> tensors_;
  SmallVector<char*, 16> data_;
  SmallVector<Packed, 16> packed_;
  SmallVector<Layout<1>, 4> layouts_;
  SmallVector<Number, 16> numbers_;
  int64_t widest_ = 1;
};

}  // namespace

void launch_chain(const TcKernelCall& chain) {
  const OnDevice on(chain.device.index);
  Launch(chain).run();
}

}  // namespace tcuda
