#include "node.h"

#include "accumulate.h"
#include "history.h"

namespace tautograd {
namespace {

uint64_t nodes_made = 0;

// Freeing a node frees those behind it. They queue here, so that the stack stays flat.
struct Graveyard {
  Node* first = nullptr;
  bool draining = false;
};
constinit thread_local Graveyard graveyard;

template <class T>
Items<T> construct(char*& place, uint32_t count) {
  T* const first = reinterpret_cast<T*>(place);
  for (uint32_t i = 0; i < count; ++i) new (first + i) T;
  place += count * sizeof(T);
  return {first, count};
}

}  // namespace

void* Node::allocate(size_t head, const Layout& layout) {
  return ::operator new(head + layout.edges * sizeof(Edge) + layout.outputs * sizeof(Output) +
                        layout.saved * sizeof(SavedTensor) + layout.words * sizeof(int64_t));
}

void Node::lay_out(void* tail, const Layout& layout) {
  char* place = static_cast<char*>(tail);
  edges = construct<Edge>(place, layout.edges);
  outputs = construct<Output>(place, layout.outputs);
  saved = construct<SavedTensor>(place, layout.saved);
  words_ = reinterpret_cast<int64_t*>(place);
  for (Output& output : outputs) output.node = this;
  sequence = ++nodes_made;
}

Node::~Node() {
  for (SavedTensor& tensor : saved) tensor.~SavedTensor();
  for (Output& output : outputs) output.~Output();
  for (Edge& edge : edges) edge.~Edge();
}

void Node::destroy() {
  Graveyard& queue = graveyard;
  next_to_free_ = std::exchange(queue.first, this);
  if (std::exchange(queue.draining, true)) return;
  while (Node* node = queue.first) {
    queue.first = node->next_to_free_;
    node->~Node();
    ::operator delete(node);
  }
  queue.draining = false;
}

IntSpan Node::keep(IntSpan items) {
  int64_t* const copy = take_words(items.size());
  for (int64_t i = 0; i < items.size(); ++i) copy[i] = items[i];
  return {copy, items.size()};
}

void Node::describe_output(uint32_t index, const TcTensor* tensor) {
  Output& output = outputs[index];
  output.present = true;
  output.dtype = dtype_of(tensor);
  output.device = tensor->device;
  output.shape = keep(shape_of(tensor));
  if (tensor->device.type == TC_CUDA && !stream) [[unlikely]] {
    stream = api->backend(TC_CUDA)->current_stream(stream_device = tensor->device.index);
  }
}

void Node::free_saved() {
  for (SavedTensor& item : saved) {
    if (!item.tensor && !item.packed) continue;
    item.freed = true;
    item.tensor = {};
    item.origin = {};
    item.packed = {};
  }
}

void Node::traverse(Visitor& visit) const {
  visit(pre_hooks);
  visit(post_hooks);
  visit(metadata);
  for (const Output& output : outputs) visit(output.hooks);
  for (const SavedTensor& item : saved) visit(item.packed);
}

void Node::clear() {
  pre_hooks = post_hooks = metadata = {};
  for (Output& output : outputs) output.hooks = {};
  free_saved();
}

void SavedTensor::keep(Tensor kept) {
  if (kept->flags & TC_INFERENCE) {
    fail(TC_RUNTIME_ERROR,
         "a tensor made in inference mode cannot be saved for backward: clone it first");
  }
  version = version_of(kept.get());
  tensor = std::move(kept);
}

void SavedTensor::keep_argument(TcTensor* argument) {
  // A leaf is kept as itself, so that backward follows an assignment to its `.data`.
  if (is_leaf_with_grad(argument)) return keep(Tensor(argument));
  origin = edge_of(argument);
  keep(alias_of(argument));
}

void SavedTensor::keep_result(TcTensor* result, Output* history) {
  own_result = history;
  keep(alias_of(result));
}

Tensor SavedTensor::unpack(const Node& owner) const {
  if (freed) {
    fail(TC_RUNTIME_ERROR,
         std::string(owner.name()) +
             ": an earlier backward freed the tensors that it saved; to go backward through the "
             "graph a second time, pass retain_graph=True the first time");
  }
  if (!tensor) return packed ? unpack_by_hook() : Tensor();
  if (const uint32_t now = version_of(tensor.get()); checked && now != version) {
    fail(TC_RUNTIME_ERROR, std::string(owner.name()) + ": a tensor of shape " +
                               describe(tensor.shape()) +
                               " that it needs has been modified by an inplace operation (saved at "
                               "version " +
                               std::to_string(version) + ", now at " + std::to_string(now) +
                               "): use the out-of-place op, or change a clone");
  }
  if (packed) return unpack_by_hook();
  if (!(own_result || origin) || !api->grad_enabled()) return tensor;
  const Edge history(own_result ? own_result : origin.get());
  Tensor twin = alias_of(Tensor(tensor).get());
  set_history(twin.get(), history.get());
  return twin;
}

Tensor SavedTensor::unpack_by_hook() const {
  const Edge history(own_result ? own_result : origin.get());
  const Object pair = packed;  // the hook may start a pass that frees it
  const Span<PyObject*> items = items_of(pair.get());
  const Object returned = Object(items[0])(Object(items[1]));
  TcTensor* const value = api->from_python(returned.get());
  if (!value) {
    fail(TC_TYPE_ERROR, std::string("an unpack hook must return a tensor, but returned a ") +
                            Py_TYPE(returned.get())->tp_name);
  }
  if (history && leaf_of(*history->node) == value) return Tensor(value);
  Tensor twin = alias_of(value);
  if (history && is_inexact(value)) set_history(twin.get(), history.get());
  return twin;
}

}  // namespace tautograd
