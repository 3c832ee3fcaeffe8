// The bytes that tensors and their views share.
#pragma once

#include <utility>

#include "tcore/value.hpp"
#include "tensor/allocator.h"

namespace tc {

// An atomic count of references. <atomic> would add half a second to compiling each kernel file.
class Count {
 public:
  operator int32_t() const { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
  // Each returns the count before the change.
  int32_t increase() { return __atomic_fetch_add(&value_, 1, __ATOMIC_RELAXED); }
  int32_t decrease() { return *this == 1 ? 1 : __atomic_fetch_sub(&value_, 1, __ATOMIC_ACQ_REL); }

 private:
  int32_t value_ = 1;
};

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
  static Ref<Storage> borrow(void* data, int64_t bytes, void (*done)(void*), void* owner,
                             Device device = {});

  char* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  Device device() const { return device_; }
  bool resizable() const { return resizable_; }
  bool borrowed() const { return done_ != nullptr; }
  void* owner() const { return owner_; }
  // Moves to someone else's memory, which already holds the contents, as if it had been borrowed.
  void replace(void* data, void (*done)(void*), void* owner);
  // For memory whose address has been handed out.
  void forbid_resizing() { resizable_ = false; }
  // Borrowed memory that must not be written is copied just before the first write.
  void copy_on_write() { read_only_ = true; }
  void prepare_to_write() {
    if (read_only_) move_to(bytes_);
  }
  // Keeps the contents. A storage never shrinks, so no view of it can dangle.
  void grow(int64_t bytes);

  int32_t references() const { return references_; }
  void retain() { references_.increase(); }
  void release() {
    if (references_.decrease() == 1) destroy();
  }

  uint32_t version = 0;  // counts writes, for autograd

 private:
  static Ref<Storage> create(int64_t inline_bytes);
  void move_to(int64_t capacity);
  void free_own();
  void destroy();

  Count references_;
  char* data_ = nullptr;
  int64_t bytes_ = 0;
  Block block_;  // off the CPU, its `data` is the backend's handle
  void (*done_)(void*) = nullptr;
  void* owner_ = nullptr;
  Device device_;
  bool resizable_ = true;
  bool read_only_ = false;
};

}  // namespace tc
