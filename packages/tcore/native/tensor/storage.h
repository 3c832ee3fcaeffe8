// The bytes that tensors and their views share.
#pragma once

#include <atomic>
#include <utility>

#include "tcore/value.hpp"
#include "tensor/allocator.h"

namespace tc {

// An owning pointer to anything with retain() and release().
template <class T>
class Ref {
 public:
  Ref() = default;
  static Ref adopt(T* owned) {
    Ref ref;
    ref.pointer_ = owned;
    return ref;
  }
  explicit Ref(T* borrowed) : pointer_(borrowed) {
    if (pointer_) pointer_->retain();
  }
  Ref(const Ref& other) : Ref(other.pointer_) {}
  Ref(Ref&& other) noexcept : pointer_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Ref() {
    if (pointer_) pointer_->release();
  }

  T* get() const { return pointer_; }
  T* operator->() const { return pointer_; }
  explicit operator bool() const { return pointer_ != nullptr; }
  T* leak() { return std::exchange(pointer_, nullptr); }

 private:
  T* pointer_ = nullptr;
};

class Storage {
 public:
  // On the meta device it has a size and no data.
  static Ref<Storage> allocate(int64_t bytes, Device device = {});
  // Wraps someone else's memory; `done(owner)` is called when the last tensor lets go.
  static Ref<Storage> borrow(void* data, int64_t bytes, void (*done)(void*), void* owner);

  char* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  Device device() const { return device_; }
  bool resizable() const { return resizable_; }
  bool borrowed() const { return done_ != nullptr; }
  // For memory whose address has been handed out.
  void forbid_resizing() { resizable_ = false; }
  // Keeps the contents. A storage never shrinks, so no view of it can dangle.
  void grow(int64_t bytes);

  int32_t references() const { return references_.load(std::memory_order_relaxed); }
  void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

  uint32_t version = 0;  // counts writes, for autograd

 private:
  static Ref<Storage> create(int64_t inline_bytes);
  void destroy();

  std::atomic<int32_t> references_{1};
  char* data_ = nullptr;
  int64_t bytes_ = 0;
  Block block_;
  void (*done_)(void*) = nullptr;
  void* owner_ = nullptr;
  Device device_;
  bool resizable_ = true;
};

}  // namespace tc
