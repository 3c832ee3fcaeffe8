// Pointwise calls that have been checked but not run, and that will run as one pass.
#pragma once

#include <memory>
#include <vector>

#include "cpu/pointwise.h"
#include "dispatch/op.h"

namespace tc {

// What a call's result depends on besides its arguments. All the steps of a chain share it.
struct Setting {
  static Setting current(Device device);
  bool operator==(const Setting&) const = default;

  Device device;
  void* stream;
  bool flushes_denormals;
};

class Chain {
 public:
  explicit Chain(const Setting& setting) : setting_(setting) {}

  const Setting& setting() const { return setting_; }
  int64_t size() const { return steps_.size(); }
  // The chain's own tensor on a storage that it is to fill, or null.
  const Tensor* result_on(const Storage& storage) const;
  bool reads(const Storage& storage) const;
  // The bytes of inputs that would have been freed by now, had the steps run at once.
  int64_t bytes_kept_alive() const;

  // An operand on a storage that the chain fills must be laid out as the call's result.
  void append(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work);
  void absorb(Chain& other);
  // Computes the results that anything else holds, and returns how many those are.
  int64_t run();

 private:
  // It has tensors of its own, so that the caller's may be reshaped, rebound or freed.
  struct Step {
    Step(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work);

    const Op& op;
    PointwisePlan plan;
    cpu::PointwiseWork work;
    TcValue arguments[PointwiseOp::kMostOperands + PointwiseOp::kMostParameters + 1];
    bool stored = false;
  };

  const Tensor& input_for(const Tensor& operand);
  void drop_unneeded();
  void run_on_cpu();
  void run_on_device();

  Setting setting_;
  std::vector<std::unique_ptr<Step>> steps_;
  std::vector<Tensor> inputs_;
};

// A storage with a size, which gets its memory when it is first written.
inline Ref<Storage> promised_storage(int64_t bytes, Device device) {
  return Storage::borrow(nullptr, bytes, nullptr, nullptr, device);
}

}  // namespace tc
