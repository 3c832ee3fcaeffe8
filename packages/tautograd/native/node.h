// The graph that backward walks. Everything in it is guarded by the GIL.
#pragma once

#include <cstdlib>
#include <new>

#include "objects.h"

namespace tautograd {

class Node;
struct TensorState;

// What a tensor's autograd slot points at: usually the Output that it is, which costs no
// allocation, and a TensorState when it has more to remember.
struct Slot {
  bool is_output;
};

// Why the history of a view cannot be derived again from its base.
enum class ViewLimit : uint8_t { kNone, kOneOfSeveral, kGradientsOff, kCustomFunction };

// One result of a node's forward op, and so one gradient that the node takes.
struct Output : Slot {
  Output() : Slot{true} {}

  Dtype dtype = Dtype::Bool;
  Device device;
  ViewLimit view_limit = ViewLimit::kNone;
  bool present = false;       // false where the op gave None, or no tensor
  uint32_t view_version = 0;  // for a view: its version when this history was true
  Node* node = nullptr;
  IntSpan shape;
  Object hooks;
  TensorState* retainer = nullptr;  // of the tensor that keeps this gradient in `.grad`

  uint32_t index() const;
  bool describes(const TcTensor* tensor) const {
    return dtype == dtype_of(tensor) && device == Device(tensor->device) &&
           shape == shape_of(tensor);
  }
};

// Where a gradient goes. It keeps the node alive, and may be null.
class Edge {
 public:
  Edge() = default;
  explicit Edge(Output* borrowed);
  Edge(const Edge& other) : Edge(other.output_) {}
  Edge(Edge&& other) noexcept : output_(other.leak()) {}
  Edge& operator=(Edge other) noexcept {
    std::swap(output_, other.output_);
    return *this;
  }
  ~Edge();

  Output* get() const { return output_; }
  Output* operator->() const { return output_; }
  explicit operator bool() const { return output_ != nullptr; }
  Output* leak() { return std::exchange(output_, nullptr); }

 private:
  Output* output_ = nullptr;
};

// A tensor kept for backward. It is an alias with no history, so that neither a node that saves
// its own result nor a later write to a saved argument closes a cycle.
struct SavedTensor {
  Tensor tensor;
  Edge origin;                   // the history of an argument
  Output* own_result = nullptr;  // or of a result, which must not keep its own node alive
  // (unpack hook, what the pack hook returned). `tensor` then stays only if that shares its memory.
  Object packed;
  uint32_t version = 0;
  bool checked = true;  // whether a write since saving is an error
  bool freed = false;

  void keep(Tensor kept);
  void keep_argument(TcTensor* argument);
  void keep_result(TcTensor* result, Output* history);
  // With its history if gradients are on.
  Tensor unpack(const Node& owner) const;

 private:
  Tensor unpack_by_hook() const;
};

// A mutable run of items inside a node's allocation.
template <class T>
struct Items {
  T* first = nullptr;
  uint32_t count = 0;

  T* begin() const { return first; }
  T* end() const { return first + count; }
  T& operator[](uint32_t i) const { return first[i]; }
};

// The sizes of what follows a node in its one allocation.
struct Layout {
  uint32_t edges = 0;
  uint32_t outputs = 0;
  uint32_t saved = 0;
  int64_t words = 0;  // the shapes of the outputs, and whatever else the node takes
};

class Node {
 public:
  Node(const Node&) = delete;

  virtual const char* name() const = 0;
  // From a gradient for each output (some may be null) to one for each edge that is needed.
  virtual void apply(Tensor* grads, const bool* needed, Tensor* results) = 0;
  // Its Python objects, for the cycle collector.
  virtual void traverse(Visitor& visit) const;
  virtual void clear();

  void retain() { ++references_; }
  void release() {
    if (--references_ == 0) destroy();
  }
  bool has_one_owner() const { return references_ == 1; }
  bool is_alive() const { return references_ > 0; }  // false while it waits to be freed

  int64_t* take_words(int64_t count) { return std::exchange(words_, words_ + count); }
  IntSpan keep(IntSpan items);
  void describe_output(uint32_t index, const TcTensor* tensor);
  void free_saved();

  Items<Edge> edges;
  Items<Output> outputs;
  Items<SavedTensor> saved;
  uint64_t sequence = 0;   // later nodes run first
  void* stream = nullptr;  // on a GPU: the stream of the forward op
  int8_t stream_device = 0;
  bool hooked = false;  // whether it or an output ever had a hook or a retainer
  Object pre_hooks, post_hooks, metadata;
  Object site;                 // in anomaly mode: where the forward op was called
  PyObject* object = nullptr;  // its `grad_fn`, while one exists; that owns the node

  // Scratch for planning a pass, which no other thread can interrupt.
  uint32_t visit_index = 0;
  uint64_t visited_by = 0;

 protected:
  Node() = default;
  virtual ~Node();

 private:
  template <class>
  friend class NewNode;
  static void* allocate(size_t head, const Layout& layout);
  void lay_out(void* tail, const Layout& layout);
  void destroy();

  uint32_t references_ = 1;
  int64_t* words_ = nullptr;
  Node* next_to_free_ = nullptr;
};

// Makes a node, and holds it while it is being filled in.
template <class Kind>
class NewNode {
 public:
  explicit NewNode(const Layout& layout) : node_(new (Node::allocate(sizeof(Kind), layout)) Kind) {
    node_->lay_out(node_ + 1, layout);
  }
  NewNode(const NewNode&) = delete;
  ~NewNode() { node_->release(); }
  Kind* operator->() const { return node_; }
  Kind& operator*() const { return *node_; }

 private:
  Kind* node_;
};

inline uint32_t Output::index() const { return this - node->outputs.first; }

inline Edge::Edge(Output* borrowed) : output_(borrowed) {
  if (output_) output_->node->retain();
}
inline Edge::~Edge() {
  if (output_) output_->node->release();
}

}  // namespace tautograd
