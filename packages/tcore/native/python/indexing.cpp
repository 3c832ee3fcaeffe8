// x[index] and x[index] = value. Ints, slices, None and ... give a view; tensors and lists then
// index that view through the ops `index` and `index_put_`.
#include "python/overrides.h"
#include "python/tensor_type.h"
#include "python/transforms.h"
#include "shapes/slicing.h"

namespace tc::python {
namespace {

// A view built a step at a time: as plain geometry, or by ops when some layer has to see them.
class Viewer {
 public:
  explicit Viewer(const Tensor& source)
      : source_(source),
        shape_(source.shape()),
        strides_(source.strides()),
        offset_(source.offset()),
        by_ops_(!is_unobserved(source)) {}

  void select(int64_t dim, int64_t named_dim, int64_t index) {
    offset_ += wrap_index(index, named_dim, shape_[dim]) * strides_[dim];
    shape_.erase(dim);
    strides_.erase(dim);
    static NamedOp op("select", "int");
    if (by_ops_) viewed_ = op({current(), dim, index});
  }

  void slice(int64_t dim, int64_t start, int64_t end, int64_t step) {
    TC_CHECK_AS(VALUE, step > 0, "the step of a slice must be positive, not ", step);
    const SliceRange range = clamp_slice(shape_[dim], start, end, step);
    if (range.length == shape_[dim] && step == 1) return;
    offset_ += range.start * strides_[dim];
    shape_[dim] = range.length;
    int64_t stride = 0;
    if (!__builtin_mul_overflow(strides_[dim], range.step, &stride)) strides_[dim] = stride;
    static NamedOp op("slice", "Tensor");
    if (by_ops_) viewed_ = op({current(), dim, start, end, step});
  }

  void unsqueeze(int64_t dim) {
    strides_.insert(dim, dim < shape_.size() ? shape_[dim] * strides_[dim] : 1);
    shape_.insert(dim, 1);
    static NamedOp op("unsqueeze");
    if (by_ops_) viewed_ = op({current(), dim});
  }

  // May be the source itself, unless `always_new`.
  Tensor finish(bool always_new) {
    static NamedOp alias("alias");
    if (by_ops_) return always_new && !viewed_ ? alias({source_}) : current();
    Tensor view = source_.view(shape_, strides_, offset_);
    mark_view(view, source_);
    return view;
  }

 private:
  const Tensor& current() const { return viewed_ ? viewed_ : source_; }

  const Tensor& source_;
  Tensor viewed_;
  Dims shape_, strides_;
  int64_t offset_;
  bool by_ops_;
};

// One item of an index. Reading them all first lets the steps run no Python code.
struct Item {
  enum Kind { kSelect, kSlice, kNewAxis, kEllipsis, kFlag, kTensor } kind;
  int64_t start = 0, end = 0, step = 0;  // kSelect and kFlag use `start`; kTensor, as a position
};

class Index {
 public:
  explicit Index(PyObject* index) {
    if (PyTuple_Check(index) || acts_as_tuple(index)) {
      const Object items(PySequence_Tuple(index));
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) {
        read(PyTuple_GET_ITEM(items.get(), i));
      }
    } else {
      read(index);
    }
  }

  // Applies the basic items. `tensors` is left with an entry for each dimension up to the last
  // that a tensor indexes, or empty.
  Tensor apply(const Tensor& source, std::vector<Tensor>& tensors, bool always_new) const {
    TC_CHECK_AS(INDEX, consumed_ <= source.rank(), "too many indices: ", consumed_,
                " for a tensor of shape ", source.shape());
    Viewer viewer(source);
    int64_t dim = 0, source_dim = 0, covered = 0, skipped = source.rank() - consumed_;
    const auto add = [&](Tensor tensor, int64_t dims) {
      tensors.resize(tensors.size() + (dim - covered));
      tensors.push_back(std::move(tensor));
      covered = dim += dims;
    };
    for (const Item& item : items_) {
      switch (item.kind) {
        case Item::kSelect:
          viewer.select(dim, source_dim++, item.start);
          break;
        case Item::kSlice:
          viewer.slice(dim++, item.start, item.end, item.step);
          ++source_dim;
          break;
        case Item::kNewAxis:
          viewer.unsqueeze(dim++);
          break;
        case Item::kEllipsis:
          source_dim += skipped;
          dim += std::exchange(skipped, 0);
          break;
        case Item::kFlag: {
          viewer.unsqueeze(dim);
          Tensor picks = empty({item.start}, Dtype::Int64);
          if (item.start) *picks.data<int64_t>() = 0;
          add(std::move(picks), 1);
          break;
        }
        case Item::kTensor:
          source_dim += dims_of(given_[item.start]);
          add(given_[item.start], dims_of(given_[item.start]));
          break;
      }
    }
    return viewer.finish(always_new && tensors.empty());
  }

 private:
  static bool is_mask(const Tensor& t) {
    return t.dtype() == Dtype::Bool || t.dtype() == Dtype::UInt8;
  }
  static int64_t dims_of(const Tensor& tensor) { return is_mask(tensor) ? tensor.rank() : 1; }

  // A short list that holds more than numbers is NumPy's old spelling of a tuple.
  static bool acts_as_tuple(PyObject* index) {
    if (!PyList_Check(index) || PyList_GET_SIZE(index) >= 32) return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(index); ++i) {
      PyObject* const item = PyList_GET_ITEM(index, i);
      if (PySequence_Check(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis) {
        return true;
      }
    }
    return false;
  }

  void push(Item item, int64_t dims) {
    items_.push_back(item);
    consumed_ += dims;
  }

  void read(PyObject* item) {
    if (PyBool_Check(item)) return push({Item::kFlag, item == Py_True}, 0);
    if (PyLong_Check(item)) {
      const Py_ssize_t position = PyNumber_AsSsize_t(item, PyExc_IndexError);
      if (position == -1 && PyErr_Occurred()) raise_python_error();
      return push({Item::kSelect, position}, 1);
    }
    if (PySlice_Check(item)) {
      Py_ssize_t start, end, step;
      if (PySlice_Unpack(item, &start, &end, &step)) raise_python_error();
      return push({Item::kSlice, start, end, step}, 1);
    }
    if (item == Py_None) return push({Item::kNewAxis}, 0);
    if (item == Py_Ellipsis) return push({Item::kEllipsis}, 0);
    if (is_tensor(item)) return read(unwrap(item));
    static Imported convert("tcore._construction", "index_from");
    const Object converted = convert({item});
    read(converted.get());
  }

  void read(const Tensor& tensor) {
    TC_CHECK_AS(INDEX, !is_inexact(tensor.dtype()),
                "a tensor used as an index must hold integers or bools, not ", tensor.dtype());
    if (tensor.rank() == 0 && !tensor.has(TC_OFF_CPU) && !is_batched(tensor)) {
      const int64_t value = item_of(tensor, "index").to<int64_t>();
      return is_mask(tensor) ? push({Item::kFlag, value != 0}, 0) : push({Item::kSelect, value}, 1);
    }
    push({Item::kTensor, static_cast<int64_t>(given_.size())}, dims_of(tensor));
    given_.push_back(tensor);
  }

  SmallVector<Item, 6> items_;
  std::vector<Tensor> given_;
  int64_t consumed_ = 0;
};

template <class Body>
auto named(const char* name, Body&& body) {
  return guarded([&] {
    try {
      return body();
    } catch (Error& error) {
      error.op = name;
      throw;
    }
  });
}

PyObject* get_item(PyObject* self, PyObject* index) {
  return named("index", [&] {
    PyObject* const both[] = {self, index};
    if (is_overridden(both, 2)) return call_override("__getitem__", {self, index});
    std::vector<Tensor> tensors;
    Tensor view = Index(index).apply(unwrap(self), tensors, true);
    static NamedOp op("index", "Tensor");
    return wrap(tensors.empty() ? std::move(view) : op({view, TensorSpan(tensors)}));
  });
}

// Leading dimensions of size 1 need no counterpart in the target.
Tensor without_leading_ones(const Tensor& value, int64_t target_rank) {
  int64_t dropped = 0;
  while (value.rank() - dropped > target_rank && value.size(dropped) == 1) ++dropped;
  static NamedOp view("view");
  return dropped ? view({value, value.shape().from(dropped)}) : value;
}

int set_item(PyObject* self, PyObject* index, PyObject* value) {
  return named("index assignment", [&] {
    TC_CHECK_AS(TYPE, value, "the elements of a tensor cannot be deleted");
    PyObject* const all[] = {self, index, value};
    if (is_overridden(all, 3)) return Object(call_override("__setitem__", {self, index, value})), 0;
    const std::optional<Scalar> number = is_tensor(value) ? std::nullopt : number_from(value);
    TC_CHECK_AS(TYPE, number || is_tensor(value), "the value must be a tensor or a number, not ",
                type_name(value));
    std::vector<Tensor> tensors;
    const Tensor view = Index(index).apply(unwrap(self), tensors, false);
    static NamedOp fill("fill_", "Scalar"), copy("copy_"), full("full"), put("index_put_");
    if (!tensors.empty()) {
      const Tensor values = number ? full({IntSpan(), *number, view.dtype(), view.device()})
                                   : without_leading_ones(unwrap(value), 0);
      put({view, TensorSpan(tensors), values});
    } else if (number) {
      fill({view, *number});
    } else {
      copy({view, without_leading_ones(unwrap(value), view.rank())});
    }
    return 0;
  });
}

}  // namespace

void add_indexing_slots(Slots& slots) {
  slots.insert(slots.end(), {slot(Py_mp_subscript, get_item), slot(Py_mp_ass_subscript, set_item)});
}

}  // namespace tc::python
