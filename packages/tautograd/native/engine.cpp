#include "engine.h"

#include <algorithm>

#include "accumulate.h"
#include "history.h"
#include "observers.h"
#include "streams.h"

namespace tautograd {
namespace {

constexpr uint32_t kNoVisit = UINT32_MAX;

// What one pass knows of one node. Passes may share nodes, so none of this is kept in the node.
struct Visit {
  Node* node;
  uint32_t first_grad;  // in Pass::grads_
  uint32_t first_edge;  // in Pass::destinations_
  uint32_t waiting = 0;
  bool runs = false;
  bool is_input = false;

  bool needed() const { return runs || is_input; }
};

uint64_t passes_started = 0;

// A span of the profiler, named after a node, for the length of a scope.
class NodeSpan {
 public:
  NodeSpan(const Object& begin, const char* prefix, const Node& node) {
    if (begin) [[unlikely]] {
      span_ = begin(Object::checked(PyUnicode_FromFormat("%s%s", prefix, node.name())));
    }
  }
  NodeSpan(const NodeSpan&) = delete;
  ~NodeSpan() {
    if (span_ && span_.get() != Py_None) [[unlikely]] {
      end();
    }
  }

 private:
  void end() const {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallMethod(span_.get(), "end", nullptr));
    PyErr_Restore(type, error, traceback);
  }

  Object span_;
};

class Pass {
 public:
  explicit Pass(Request& request) : request_(request), outer_(std::exchange(current, this)) {}
  Pass(const Pass&) = delete;
  ~Pass() { current = outer_; }

  std::vector<Tensor> run() {
    const GradMode mode(request_.create_graph);
    find_ends();
    plan();
    for (size_t i = 0; i < roots_.size(); ++i) {
      if (!roots_[i] || !visits_[root_visits_[i]].needed()) continue;
      deliver(std::move(request_.seeds[i]), *roots_[i].get(), root_visits_[i], *roots_[i]->node);
    }
    while (!ready_.empty()) {
      if (PyErr_CheckSignals() < 0) fail(TC_PYTHON_ERROR);
      std::pop_heap(ready_.begin(), ready_.end());
      const uint32_t next = ready_.back().second;
      ready_.pop_back();
      process(visits_[next], next);
    }
    tc::ext::check(streams_.go_back());
    for (size_t i = 0; i < callbacks.size(); ++i) callbacks[i]();  // they may add more
    return std::move(captured_);
  }

  bool has_inputs() const { return !request_.inputs.empty(); }

  static inline constinit thread_local Pass* current = nullptr;
  std::vector<Object> callbacks;

 private:
  [[noreturn]] void refuse(const char* what, size_t index, const std::string& problem) const {
    fail(TC_RUNTIME_ERROR,
         std::string(request_.caller) + ": " + what + " " + std::to_string(index) + " " + problem);
  }

  void check_seed(size_t i) {
    const Tensor& root = request_.roots[i];
    Tensor& seed = request_.seeds[i];
    if (!seed) {
      if (count_of(root.shape()) != 1) {
        refuse("output", i,
               "has shape " + describe(root.shape()) +
                   ", and its gradient can be left out only for scalar outputs: pass one");
      }
      if (is_complex(root.dtype())) refuse("output", i, "is complex, so it needs a gradient");
      seed = ops::ones_like(root);
    } else if (!(seed.shape() == root.shape())) {
      refuse("output", i,
             "has shape " + describe(root.shape()) + ", but its gradient has shape " +
                 describe(seed.shape()));
    } else if (is_complex(seed.dtype()) != is_complex(root.dtype())) {
      refuse("output", i, "and its gradient must be both complex or both real");
    }
  }

  void find_ends() {
    for (size_t i = 0; i < request_.roots.size(); ++i) {
      roots_.push_back(edge_of(request_.roots[i].get()));
      if (!requires_grad(request_.roots[i].get())) {
        refuse("output", i, "does not require grad and does not have a grad_fn");
      }
      check_seed(i);
    }
    for (size_t i = 0; i < request_.inputs.size(); ++i) {
      TcTensor* const input = request_.inputs[i].get();
      if (!requires_grad(input)) refuse("input", i, "does not require grad");
      if (request_.accumulate) retain_grad(input);
      inputs_.push_back(edge_of(input));
    }
    if (!request_.accumulate) captured_.resize(inputs_.size());
  }

  // The node's place in visits_. It is new if it equals the old size.
  uint32_t visit(Node* node) {
    if (node->visited_by == stamp_) return node->visit_index;
    node->visited_by = stamp_;
    node->visit_index = visits_.size();
    visits_.push_back({node, grad_count_, uint32_t(destinations_.size())});
    grad_count_ += node->outputs.count;
    for (uint32_t e = 0; e < node->edges.count; ++e) destinations_.push_back(kNoVisit);
    return node->visit_index;
  }

  // Finds the nodes and counts the gradients that each waits for. No Python runs in here, so no
  // other pass can touch the marks on the nodes.
  void plan() {
    stamp_ = ++passes_started;
    visits_.reserve(64);
    destinations_.reserve(128);
    for (const Edge& root : roots_) {
      root_visits_.push_back(root ? visit(root->node) : kNoVisit);
      if (root) ++visits_[root_visits_.back()].waiting;
    }
    for (size_t v = 0; v < visits_.size(); ++v) {
      const Node* const node = visits_[v].node;
      visits_[v].runs = inputs_.empty();
      for (uint32_t e = 0; e < node->edges.count; ++e) {
        if (!node->edges[e]) continue;
        const uint32_t next = visit(node->edges[e]->node);
        destinations_[visits_[v].first_edge + e] = next;
        ++visits_[next].waiting;
      }
    }
    grads_.resize(grad_count_);
    if (!inputs_.empty()) prune();
  }

  // Only the nodes from which an input can be reached run.
  void prune() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i] || inputs_[i]->node->visited_by != stamp_) {
        if (!request_.allow_unused) refuse_unused(i);
        continue;
      }
      Visit& found = visits_[inputs_[i]->node->visit_index];
      found.is_input = true;
      found.runs = request_.accumulate && leaf_of(*found.node);
      input_visits_.emplace_back(inputs_[i]->node->visit_index, i);
    }
    std::sort(input_visits_.begin(), input_visits_.end());

    // Depth first, with a stack of (visit, next edge), deciding for a node after those behind it.
    std::vector<bool> seen(visits_.size());
    std::vector<std::pair<uint32_t, uint32_t>> stack;
    for (uint32_t root : root_visits_) {
      if (root == kNoVisit || seen[root]) continue;
      seen[root] = true;
      for (stack.emplace_back(root, 0); !stack.empty();) {
        auto& [index, edge] = stack.back();
        Visit& top = visits_[index];
        if (edge == top.node->edges.count) {
          stack.pop_back();
          continue;
        }
        const uint32_t next = destinations_[top.first_edge + edge];
        if (next == kNoVisit || seen[next]) {
          top.runs |= next != kNoVisit && visits_[next].needed();
          ++edge;
        } else {
          seen[next] = true;
          stack.emplace_back(next, 0);
        }
      }
    }
  }

  [[noreturn]] void refuse_unused(size_t index) const {
    refuse("input", index,
           "appears to not have been used in the graph: pass allow_unused=True to get None for it");
  }

  void deliver(Tensor grad, const Output& output, uint32_t index, const Node& source) {
    Visit& destination = visits_[index];
    if (grad) {
      add_to(grads_[destination.first_grad + output.index()],
             conform(std::move(grad), output, source));
    }
    if (--destination.waiting > 0) return;
    ready_.emplace_back(destination.node->sequence, index);
    std::push_heap(ready_.begin(), ready_.end());
  }

  static void replace(Tensor* tensors, uint32_t count, const Object& tuple) {
    std::vector<Tensor> fresh = from_tuple(tuple.get());
    if (fresh.size() != count) fail(TC_RUNTIME_ERROR, "a hook changed the number of gradients");
    std::move(fresh.begin(), fresh.end(), tensors);
  }

  static void run_tensor_hooks(Node& node, Tensor* grads) {
    for (uint32_t i = 0; i < node.outputs.count; ++i) {
      const Output& output = node.outputs[i];
      if (grads[i] && output.hooks) {
        grads[i] = from_python(output.hooks(to_python(grads[i])).get());
      }
      if (grads[i] && output.retainer) add_retained(Tensor(output.retainer->tensor), grads[i]);
    }
  }

  void capture(uint32_t index, const Tensor* grads) {
    auto at = std::lower_bound(input_visits_.begin(), input_visits_.end(), std::pair(index, 0u));
    for (; at != input_visits_.end() && at->first == index; ++at) {
      captured_[at->second] = grads[inputs_[at->second]->index()];
      if (!captured_[at->second] && !request_.allow_unused) refuse_unused(at->second);
    }
  }

  void process(const Visit& visit, uint32_t index) {
    Node& node = *visit.node;
    const NodeSpan whole(request_.begin_span, "autograd::engine::evaluate_function: ", node);
    Tensor* const grads = grads_.data() + visit.first_grad;
    const uint32_t grad_count = node.outputs.count, edge_count = node.edges.count;
    if (node.stream) [[unlikely]] {
      streams_.follow(node);
    }
    if (node.hooked) run_tensor_hooks(node, grads);
    if (visit.is_input && !request_.accumulate) capture(index, grads);
    if (!visit.runs) {
      std::fill_n(grads, grad_count, Tensor());
      return;
    }

    const uint32_t* const destinations = destinations_.data() + visit.first_edge;
    needed_.clear();
    for (uint32_t e = 0; e < edge_count; ++e) {
      needed_.push_back(destinations[e] != kNoVisit && visits_[destinations[e]].needed());
    }
    if (results_.size() < edge_count) results_.resize(edge_count);

    if (node.pre_hooks) {
      replace(grads, grad_count, node.pre_hooks(to_tuple({grads, grad_count})));
    }
    const Object post_hooks = node.post_hooks;
    const Object taken = post_hooks ? to_tuple({grads, grad_count}) : Object();
    if (const NodeSpan own(request_.begin_span, "", node); node.site) [[unlikely]] {
      apply_watched(node, grads, needed_.data(), results_.data());
    } else {
      node.apply(grads, needed_.data(), results_.data());
    }
    // Dropping these first leaves a gradient that was passed on with a single owner.
    std::fill_n(grads, grad_count, Tensor());
    if (!request_.keep_graph) node.free_saved();
    if (post_hooks) {
      for (uint32_t e = 0; e < edge_count; ++e) {
        if (!needed_[e] || !results_[e]) continue;
        results_[e] = conform(std::move(results_[e]), *node.edges[e].get(), node);
      }
      const Object given = to_tuple({results_.data(), edge_count});
      replace(results_.data(), edge_count, post_hooks(given, taken));
    }
    for (uint32_t e = 0; e < edge_count; ++e) {
      Tensor result = std::move(results_[e]);
      if (needed_[e]) deliver(std::move(result), *node.edges[e].get(), destinations[e], node);
    }
  }

  Request& request_;
  Pass* outer_;
  std::vector<Edge> roots_, inputs_;  // the roots keep every node alive
  uint64_t stamp_ = 0;
  uint32_t grad_count_ = 0;
  std::vector<Visit> visits_;
  std::vector<uint32_t> destinations_, root_visits_;
  std::vector<std::pair<uint32_t, uint32_t>> input_visits_;  // (visit, input), sorted
  std::vector<std::pair<uint64_t, uint32_t>> ready_;         // a heap of (sequence, visit)
  std::vector<Tensor> grads_, results_, captured_;
  SmallVector<bool, 8> needed_;
  StreamTrail streams_;
};

}  // namespace

std::vector<Tensor> run_backward(Request request) {
  // A pass inside a pass uses the C stack, so it counts against Python's limit.
  if (Py_EnterRecursiveCall(" in nested backward passes")) fail(TC_PYTHON_ERROR);
  struct Leave {
    ~Leave() { Py_LeaveRecursiveCall(); }
  } leave;
  return Pass(request).run();
}

bool pass_has_inputs() { return Pass::current && Pass::current->has_inputs(); }

void queue_callback(Object callback) {
  if (!Pass::current) {
    fail(TC_RUNTIME_ERROR, "queue_callback: no backward pass is running: call it from a hook");
  }
  Pass::current->callbacks.push_back(std::move(callback));
}

}  // namespace tautograd
