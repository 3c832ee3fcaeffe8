#include "history.h"

#include "accumulate.h"

namespace tautograd {
namespace {

Output* history_in(void* any) {
  auto* slot = static_cast<Slot*>(any);
  if (!slot) return nullptr;
  return slot->is_output ? static_cast<Output*>(slot)
                         : static_cast<TensorState*>(slot)->history.get();
}

Output* history_of(TcTensor* tensor) { return history_in(*api->autograd_slot(tensor)); }

// Where a view lies in a storage, in elements of its own dtype.
struct Window {
  IntSpan shape, strides;
  int64_t offset;
  Dtype dtype;

  // The same window on another tensor, which may be complex where the view is real or the reverse.
  Tensor on(const Tensor& whole) const {
    if (is_complex(dtype) == is_complex(whole.dtype())) {
      return ops::as_strided(whole, shape, strides, offset);
    }
    if (!is_complex(dtype))
      return ops::as_strided(ops::view_as_real(whole), shape, strides, offset);
    Dims pairs(shape), steps;
    for (int64_t stride : strides) steps.push_back(2 * stride);
    pairs.push_back(2);
    steps.push_back(1);
    return ops::view_as_complex(ops::as_strided(whole, pairs, steps, 2 * offset));
  }
};

// Whether the view is its base in another shape.
bool is_reshaped(const TcTensor* view, const TcTensor* base) {
  return view->flags & base->flags & TC_CONTIGUOUS && view->dtype == base->dtype &&
         view->offset == base->offset && count_of(shape_of(view)) == count_of(shape_of(base));
}

// The history of a base after a write through a view: the old values (edge 0) outside the window,
// and the written ones (edge 1) inside it.
class CopySlices final : public Node {
 public:
  const char* name() const override { return "CopySlices"; }

  void apply(Tensor* grads, const bool* needed, Tensor* results) override {
    if (!grads[0]) return;
    if (covers_base) {
      results[1] = ops::reshape(grads[0], window.shape);
      return;
    }
    Tensor whole = std::move(grads[0]);
    const bool laid_out = whole.strides() == base_strides && whole->offset == 0;
    const bool writable = !api->grad_enabled() && api->is_exclusive(whole.get());
    if (!laid_out || (needed[0] && !writable)) whole = ops::copy_strided(whole, base_strides);
    const Tensor inside = window.on(whole);
    if (needed[1]) results[1] = ops::clone(inside, MemoryFormat::Contiguous);
    if (needed[0]) {
      ops::zero_(inside);
      results[0] = std::move(whole);
    }
  }

  Window window;
  IntSpan base_strides;
  bool covers_base = false;
};

[[noreturn]] void refuse(ViewLimit limit, const char* problem) {
  const char* const origins[] = {"", "is one of several that one op returned",
                                 "was taken while gradients were off",
                                 "was returned by a custom Function"};
  fail(TC_RUNTIME_ERROR, std::string("a view that ") + origins[static_cast<int>(limit)] + problem +
                             ": clone the view first, or use the out-of-place op");
}

Edge edge_of_view(TcTensor* view, TcTensor* base) {
  Output* const history = history_of(view);
  const uint32_t version = version_of(view);
  if (history && history->view_version == version) return Edge(history);
  if (history && history->view_limit != ViewLimit::kNone) {
    refuse(history->view_limit, " cannot be used after an inplace operation on its base");
  }
  if (view->flags & TC_NO_GRAD_VIEW || !is_inexact(view)) return {};
  const GradMode on(true);
  const Dims shape(shape_of(view)), strides(strides_of(view));
  const Tensor again = Window{shape, strides, view->offset, dtype_of(view)}.on(Tensor(base));
  Edge fresh(history_of(again.get()));
  if (fresh) set_history(view, fresh.get());
  return fresh;
}

}  // namespace

TensorState::~TensorState() {
  if (history && history->retainer == this) history->retainer = nullptr;
}

TensorState* find_state(TcTensor* tensor) {
  auto* slot = static_cast<Slot*>(*api->autograd_slot(tensor));
  return slot && !slot->is_output ? static_cast<TensorState*>(slot) : nullptr;
}

TensorState& state_of(TcTensor* tensor) {
  if (TensorState* state = find_state(tensor)) return *state;
  auto* state = new TensorState(tensor);
  state->history = Edge(history_of(tensor));
  if (void* old = std::exchange(*api->autograd_slot(tensor), static_cast<Slot*>(state))) {
    destroy_slot(old);
  }
  return *state;
}

Edge edge_of(TcTensor* tensor) {
  if (is_leaf_with_grad(tensor)) return accumulator_of(tensor);
  TcTensor* const base = api->base(tensor);
  if (base && base->flags & TC_REQUIRES_GRAD) return edge_of_view(tensor, base);
  return tensor->flags & TC_REQUIRES_GRAD ? Edge(history_of(tensor)) : Edge();
}

void set_history(TcTensor* tensor, Output* history) {
  tensor->flags |= TC_REQUIRES_GRAD | TC_HAS_HISTORY;
  void*& slot = *api->autograd_slot(tensor);
  if (TensorState* state = slot ? find_state(tensor) : nullptr) {
    if (state->retains_grad) {
      if (state->history) state->history->retainer = nullptr;
      history->retainer = state;
      history->node->hooked = true;
    }
    state->history = Edge(history);
  } else if (void* old = std::exchange(slot, static_cast<Slot*>(Edge(history).leak()))) {
    destroy_slot(old);
  }
}

ViewLimit view_limit_of(TcTensor* tensor) {
  if (!api->base(tensor) || is_leaf_with_grad(tensor)) return ViewLimit::kNone;
  if (tensor->flags & TC_NO_GRAD_VIEW) return ViewLimit::kGradientsOff;
  const Output* history = history_of(tensor);
  return history ? history->view_limit : ViewLimit::kNone;
}

void retain_grad(TcTensor* tensor) {
  if (is_leaf_with_grad(tensor)) return;
  const Edge history = edge_of(tensor);
  if (!history) return;
  state_of(tensor).retains_grad = true;
  set_history(tensor, history.get());
}

void check_writable(TcTensor* tensor) {
  const TcTensor* base = api->base(tensor);
  if (const ViewLimit limit = view_limit_of(tensor); limit != ViewLimit::kNone) {
    refuse(limit, " cannot be modified inplace while gradients are on");
  }
  // A view can need a gradient that its base does not only by way of a view that is a leaf.
  const bool under_leaf = base && (base->flags & TC_REQUIRES_GRAD ? is_leaf_with_grad(base)
                                                                  : tensor->flags & TC_HAS_HISTORY);
  if (under_leaf || is_leaf_with_grad(tensor)) {
    fail(TC_RUNTIME_ERROR,
         std::string(under_leaf ? "a view of " : "") +
             "a leaf tensor that requires grad cannot be used in an in-place operation while "
             "gradients are on: write under no_grad(), or to a clone");
  }
  if (may_overlap_itself(tensor)) {
    fail(TC_RUNTIME_ERROR, "a write to a tensor of shape " + describe(shape_of(tensor)) +
                               " and strides " + describe(strides_of(tensor)) +
                               " has no gradient, since its elements overlap: clone it first");
  }
}

bool is_partial_view(TcTensor* tensor) {
  const TcTensor* base = api->base(tensor);
  return base && !is_reshaped(tensor, base);
}

void rebase_history(TcTensor* view, Output* written) {
  TcTensor* const base = api->base(view);
  if (!base) return set_history(view, written);
  const bool covers_base = is_reshaped(view, base);
  Edge before = covers_base ? Edge() : edge_of(base);
  const NewNode<CopySlices> node({2, 1, 0, 2 * (base->rank + view->rank)});
  node->edges[0] = std::move(before);
  node->edges[1] = Edge(written);
  node->describe_output(0, base);
  node->covers_base = covers_base;
  node->base_strides = node->keep(strides_of(base));
  const int64_t origin =
      base->offset * (1 + is_complex(dtype_of(base))) / (1 + is_complex(dtype_of(view)));
  node->window = {node->keep(shape_of(view)), node->keep(strides_of(view)), view->offset - origin,
                  dtype_of(view)};
  set_history(base, &node->outputs[0]);
  // The write has made the view's own history stale; edge_of renews it if it is ever used.
  view->flags |= TC_REQUIRES_GRAD | TC_HAS_HISTORY;
}

void destroy_slot(void* any) {
  auto* slot = static_cast<Slot*>(any);
  if (slot->is_output) return static_cast<Output*>(slot)->node->release();
  delete static_cast<TensorState*>(slot);
}

int traverse_slot(void* any, int (*visit)(void*, void*), void* context) {
  Visitor visitor{visit, context};
  if (auto* slot = static_cast<Slot*>(any); !slot->is_output) {
    visitor(static_cast<TensorState*>(slot)->hooks);
    visitor(static_cast<TensorState*>(slot)->post_accumulate_hooks);
  }
  const Output* history = history_in(any);
  if (history && history->node->has_one_owner()) history->node->traverse(visitor);
  return visitor.status;
}

void clear_slot(void* any) {
  Object hooks, post_accumulate_hooks;  // dropped last, as that can free the slot
  if (auto* slot = static_cast<Slot*>(any); !slot->is_output) {
    hooks = std::move(static_cast<TensorState*>(slot)->hooks);
    post_accumulate_hooks = std::move(static_cast<TensorState*>(slot)->post_accumulate_hooks);
  }
  Output* history = history_in(any);
  if (history && history->node->has_one_owner()) Edge(history)->node->clear();
}

}  // namespace tautograd
