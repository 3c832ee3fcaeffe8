#include "accumulate.h"

#include <algorithm>
#include <thread>

#include "history.h"

namespace tautograd {
namespace {

// One thread at a time updates a tensor's `.grad`, since kernels release the GIL.
class GradLock {
 public:
  explicit GradLock(const TcTensor* tensor) : claim_{tensor, std::this_thread::get_id()} {
    const auto rival = [&](const Claim& c) { return c.first == tensor && c != claim_; };
    while (std::any_of(claims_.begin(), claims_.end(), rival)) {
      PyThreadState* const thread = PyEval_SaveThread();
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      PyEval_RestoreThread(thread);
      if (PyErr_CheckSignals() < 0) fail(TC_PYTHON_ERROR);
    }
    claims_.push_back(claim_);
  }
  GradLock(const GradLock&) = delete;
  ~GradLock() { claims_.erase(std::find(claims_.begin(), claims_.end(), claim_)); }

 private:
  using Claim = std::pair<const TcTensor*, std::thread::id>;
  static inline std::vector<Claim> claims_;
  Claim claim_;
};

// A sparse gradient is a wrapper: its strides mean nothing, and a dense term does not fit in it.
bool is_wrapper(const Tensor& grad) { return grad->flags & TC_WRAPPER; }

bool can_overwrite(const Tensor& grad) {
  return !api->grad_enabled() && api->is_exclusive(grad.get()) && is_dense(grad.get());
}

// A gradient has its leaf's strides if those are dense, and is contiguous otherwise.
bool has_layout_for(const TcTensor* leaf, const TcTensor* grad) {
  if (leaf->flags & TC_CONTIGUOUS || !is_dense(leaf)) return grad->flags & TC_CONTIGUOUS;
  for (int32_t d = 0; d < leaf->rank; ++d) {
    if (leaf->shape[d] != 1 && leaf->strides[d] != grad->strides[d]) return false;
  }
  return true;
}

Tensor copy_for(const TcTensor* leaf, const Tensor& grad) {
  if (!is_dense(leaf) || is_wrapper(grad)) return ops::clone(grad, MemoryFormat::Contiguous);
  return ops::copy_strided(grad, Dims(strides_of(leaf)));
}

Tensor first_gradient(const TcTensor* leaf, Tensor grad) {
  if (!has_layout_for(leaf, grad.get()) || !can_overwrite(grad)) return copy_for(leaf, grad);
  const bool plain = !(grad->flags & TC_REQUIRES_GRAD) && !api->base(grad.get());
  return plain ? std::move(grad) : alias_of(grad.get());
}

class AccumulateGrad final : public Node {
 public:
  ~AccumulateGrad() override {
    TensorState* state = leaf ? find_state(leaf.get()) : nullptr;
    if (state && state->accumulator == this) state->accumulator = nullptr;
  }

  const char* name() const override { return "AccumulateGrad"; }

  void apply(Tensor* grads, const bool*, Tensor*) override {
    if (!grads[0] || !is_leaf_with_grad(leaf.get())) return;
    accumulate(std::move(grads[0]));
    const TensorState* state = find_state(leaf.get());
    if (state && state->post_accumulate_hooks) {
      state->post_accumulate_hooks(to_python(leaf));
    }
  }

  Tensor leaf;

 private:
  void accumulate(Tensor grad) {
    if (!outputs[0].describes(leaf.get())) {  // `.data` was assigned after the forward pass
      grad = conform(std::move(grad), *accumulator_of(leaf.get()).get(), *this);
    }
    const GradLock lock(leaf.get());
    Tensor total(api->grad(leaf.get()));
    if (!total) {
      total = first_gradient(leaf.get(), std::move(grad));
    } else if (api->grad_enabled() || (is_wrapper(total) && !is_wrapper(grad))) {
      total = ops::add(total, grad);
      if (total.shape() == leaf.shape() && !has_layout_for(leaf.get(), total.get())) {
        total = copy_for(leaf.get(), total);
      }
    } else {
      return ops::add_(total, grad);
    }
    api->set_grad(leaf.get(), total.get());
  }
};

Tensor sum_to(const Tensor& grad, IntSpan shape, const Node& source) {
  const int64_t leading = grad->rank - shape.size();
  bool fits = leading >= 0, inner = false;
  Dims dims;
  for (int64_t d = 0; fits && d < grad->rank; ++d) {
    if (d >= leading && grad->shape[d] == shape[d - leading]) continue;
    fits = d < leading || shape[d - leading] == 1;
    inner = d >= leading;
    dims.push_back(d);
  }
  if (!fits) {
    fail(TC_RUNTIME_ERROR, std::string(source.name()) + " gave a gradient of shape " +
                               describe(grad.shape()) + " for a tensor of shape " +
                               describe(shape));
  }
  if (count_of(grad.shape()) == count_of(shape) && count_of(shape) > 0) {
    return ops::reshape(grad, shape);
  }
  Tensor total = ops::sum(grad, dims, inner);
  return inner && leading > 0 ? ops::reshape(total, shape) : total;
}

}  // namespace

Edge accumulator_of(TcTensor* leaf) {
  TensorState& state = state_of(leaf);
  Node* known = state.accumulator;
  if (known && known->is_alive() && known->outputs[0].describes(leaf)) {
    return Edge(&known->outputs[0]);
  }
  const NewNode<AccumulateGrad> node({0, 1, 0, leaf->rank});
  node->leaf = Tensor(leaf);
  node->sequence = UINT64_MAX;  // as soon as it can, which frees the gradient and starts its hooks
  node->describe_output(0, leaf);
  node->stream = nullptr;  // it outlives forward passes, so it runs where its gradient was made
  node->outputs[0].hooks = state.hooks;
  node->hooked = bool(state.hooks);
  state.accumulator = &*node;
  return Edge(&node->outputs[0]);
}

TcTensor* leaf_of(Node& node) {
  auto* accumulator = dynamic_cast<AccumulateGrad*>(&node);
  return accumulator ? accumulator->leaf.get() : nullptr;
}

Tensor conform(Tensor grad, const Output& output, const Node& source) {
  if (output.describes(grad.get())) [[likely]] {
    return grad;
  }
  if (!(grad.shape() == output.shape)) grad = sum_to(grad, output.shape, source);
  if (is_complex(grad.dtype()) && !is_complex(output.dtype)) grad = ops::real(grad);
  if (!(grad.device() == output.device) && grad->rank > 0) {
    fail(TC_RUNTIME_ERROR,
         std::string(source.name()) + " gave a gradient on another device than its tensor's");
  }
  if (output.describes(grad.get())) return grad;
  return ops::to_copy(grad, output.dtype, output.device);
}

void add_to(Tensor& total, Tensor grad) {
  if (!total) {
    total = std::move(grad);
  } else if (can_overwrite(total) && !(grad->flags & TC_INTERCEPTED)) {
    ops::add_(total, grad);
  } else if (can_overwrite(grad) && !(total->flags & TC_INTERCEPTED)) {
    ops::add_(grad, total);
    total = std::move(grad);
  } else {
    total = ops::add(total, grad);
  }
}

void add_retained(const Tensor& tensor, const Tensor& grad) {
  const GradLock lock(tensor.get());
  const Tensor before(api->grad(tensor.get()));
  const Tensor total = before ? ops::add(before, grad) : ops::clone(grad, MemoryFormat::Contiguous);
  api->set_grad(tensor.get(), total.get());
}

}  // namespace tautograd
