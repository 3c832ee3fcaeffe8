#include "dispatch/call.h"

namespace tc {
namespace {

// Below this many elements a kernel ends sooner than another thread could use the GIL.
constexpr int64_t kLeastUnlocked = 1 << 15;

}  // namespace

TcValue owned_value(std::vector<Tensor> tensors) {
  TcTensor** const items = new TcTensor*[tensors.size()];
  for (size_t i = 0; i < tensors.size(); ++i) items[i] = tensors[i].leak();
  return tensors_value(Span<TcTensor*>(items, tensors.size()));
}

void release_result(TcValue& result) {
  const TcValue value = std::exchange(result, none_value());
  for_each_tensor(value, [](const Tensor& tensor) { tensor->release(); });
  if (value.tag == TC_TENSOR_LIST) delete[] value.tensors;
}

Unlocked::Unlocked(const Call& call, TensorSpan results) {
  bool large = false;
  const auto weigh = [&](const Tensor& tensor) { large |= tensor.numel() >= kLeastUnlocked; };
  for_each_tensor(call.arguments, call.op.tensor_arguments, weigh);
  for (const Tensor& result : results) {
    if (result) weigh(result);
  }
  if (!large) return;
  for_each_tensor(call.arguments, call.op.tensor_arguments, [&](const Tensor& tensor) {
    tensors_.push_back(Tensor(tensor).leak());
    storages_.push_back(Ref<Storage>(tensor.storage()).leak());
  });
  token_ = host.unlock();
}

void Unlocked::relock() {
  host.lock(token_);
  for (Storage* storage : storages_) storage->release();
  for (TensorImpl* tensor : tensors_) tensor->release();
}

}  // namespace tc
