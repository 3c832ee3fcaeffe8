// The tensor: a strided window on a storage.
#pragma once

#include "tensor/dtype.h"
#include "tensor/host.h"
#include "tensor/scalar.h"
#include "tensor/storage.h"

namespace tc {

// A tensor's Python object owns one reference to it. While there is any other, the tensor owns a
// reference to the object in turn, so that its identity, class and attributes survive in C++.
struct TensorImpl : TcTensor {
  static constexpr int kInlineRank = 5;

  TensorImpl(Ref<Storage> storage, Dtype type);
  TensorImpl(const TensorImpl&) = delete;
  ~TensorImpl();

  void retain() {
    if (references.increase() == 1 && object) host.retain(object);
  }
  void release() {
    void* const owner = object;
    const int32_t before = references.decrease();
    if (before == 1) {
      delete this;
    } else if (before == 2 && owner) {
      host.release(owner);
    }
  }

  Storage* storage() const { return static_cast<Storage*>(payload); }
  void set_storage(Ref<Storage> storage);
  // Checks the rank, that no size is negative and that the count fits, but not the bounds.
  void set_geometry(IntSpan sizes, IntSpan steps, int64_t start);
  uint32_t& version() const { return (counter ? counter.get() : storage())->version; }

  Count references;
  int64_t numel = 0;
  void* object = nullptr;
  void* autograd = nullptr;  // tautograd's state
  Ref<TensorImpl> base;      // of a view; never itself a view
  Ref<TensorImpl> grad;
  Ref<Storage> counter;  // whose version counts writes, when not the tensor's own storage
  int64_t inline_geometry[2 * kInlineRank];
};

// A counted handle, which may be null. Constness is shallow, as for a pointer.
class Tensor : public Ref<TensorImpl> {
 public:
  Tensor() = default;
  Tensor(Ref<TensorImpl> impl) : Ref(std::move(impl)) {}
  explicit Tensor(TcTensor* borrowed) : Ref(static_cast<TensorImpl*>(borrowed)) {}

  int64_t rank() const { return get()->rank; }
  IntSpan shape() const { return IntSpan(get()->shape, rank()); }
  IntSpan strides() const { return IntSpan(get()->strides, rank()); }
  // A negative dimension counts from the end. Neither checks it: see wrap_dim.
  int64_t size(int64_t dim) const { return get()->shape[dim < 0 ? dim + rank() : dim]; }
  int64_t stride(int64_t dim) const { return get()->strides[dim < 0 ? dim + rank() : dim]; }
  int64_t offset() const { return get()->offset; }
  int64_t numel() const { return get()->numel; }
  Dtype dtype() const { return static_cast<Dtype>(get()->dtype); }
  int64_t itemsize() const { return tc::itemsize(dtype()); }
  Device device() const { return get()->device; }
  Storage* storage() const { return get()->storage(); }
  bool has(uint32_t flag) const { return get()->flags & flag; }
  bool is(const Tensor& other) const { return get() == other.get(); }
  bool requires_grad() const {
    return has(TC_REQUIRES_GRAD) || (get()->base && get()->base->flags & TC_REQUIRES_GRAD);
  }

  bool is_contiguous() const { return has(TC_CONTIGUOUS); }
  bool is_contiguous(MemoryFormat format) const;
  // Whether some order of the dimensions is contiguous.
  bool is_dense() const;
  // ChannelsLast(3d) when the strides are in that order, even with gaps; else Contiguous.
  MemoryFormat suggested_format() const;

  char* bytes() const { return storage()->data() + offset() * itemsize(); }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(bytes());
  }

  // A new tensor on the same storage, unknown to autograd. The bounds are the caller's to check.
  Tensor view(IntSpan shape, IntSpan strides, int64_t offset) const;
  Tensor alias() const { return view(shape(), strides(), offset()); }
  // Makes it contiguous in a new shape, growing the storage if need be. An equal shape is a no-op.
  void resize(IntSpan shape) const;

  TcValue value() const { return tensor_value(get()); }
};

using TensorSpan = Span<Tensor>;

// The results of an op that has several: `return {values, indices};`
template <int N>
struct Tensors {
  Tensor items[N];
  const Tensor& operator[](int i) const { return items[i]; }
};

// Uninitialised tensors. Sizes that are negative, overflow or cannot be allocated raise.
Tensor empty(IntSpan shape, Dtype dtype, Device device = {});
Tensor empty(IntSpan shape, Dtype dtype, Device device, MemoryFormat format);
Tensor empty_strided(IntSpan shape, IntSpan strides, Dtype dtype, Device device = {});
// Preserve keeps the order of the dimensions in memory.
Tensor empty_like(const Tensor& model, Dtype dtype, Device device,
                  MemoryFormat format = MemoryFormat::Preserve);
// Raises if the geometry reaches outside the storage.
Tensor tensor_over(Ref<Storage> storage, Dtype dtype, IntSpan shape, IntSpan strides,
                   int64_t offset);

}  // namespace tc
