// What the kernels that draw random numbers share.
//
// For a given seed they give PyTorch's values and leave the generator where PyTorch leaves it. That
// fixes the order of the draws and each rounding, and makes these kernels serial.
#pragma once

#include "tensor/generator.h"
#include "tensor/walk.h"

namespace tc::cpu {

// The generator that an op was given, or else the default one, locked for a scope.
class Drawing {
 public:
  explicit Drawing(Generator* given)
      : generator_(generator_for(given, Device())), lock_(generator_.mutex) {}
  Generator* operator->() const { return &generator_; }
  Generator& operator*() const { return generator_; }

 private:
  Generator& generator_;
  std::lock_guard<std::mutex> lock_;
};

// Sets each element to next(), in the order that they lie in memory.
template <class T, class Next>
void fill_with(const Tensor& target, Next next) {
  Walk(target.shape())
      .add(target)
      .in_memory_order()
      .merge()
      .run([&](char* const* pointers, const int64_t* steps, int64_t length) {
        char* const start = pointers[0];
        const int64_t step = steps[0];
        for (int64_t i = 0; i < length; ++i) {
          *reinterpret_cast<T*>(start + i * step) = convert<T>(next());
        }
      });
}

}  // namespace tc::cpu
