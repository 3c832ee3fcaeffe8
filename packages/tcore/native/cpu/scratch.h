// Working memory for kernels, kept by each thread from one call to the next.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tc::cpu {

// A thread's blocks form a stack. They are 64-byte aligned; failure throws std::bad_alloc.
void* push_scratch(int64_t count, size_t element_size);
void pop_scratch() noexcept;

// `count` uninitialised elements for the length of a scope, at the cost of a few nanoseconds. Use
// it only as a local variable. Other threads may use the memory while it lives.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) : data_(static_cast<T*>(push_scratch(count, sizeof(T)))) {}
  ~Scratch() { pop_scratch(); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* data() const { return data_; }
  T& operator[](int64_t index) const { return data_[index]; }

 private:
  T* data_;
};

}  // namespace tc::cpu
