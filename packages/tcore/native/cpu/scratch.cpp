#include "cpu/scratch.h"

#include <new>
#include <vector>

#include "tensor/allocator.h"
#include "tensor/platform.h"

namespace tc::cpu {
namespace {

// Most requests are cut from one arena per thread. Its pages are touched only as they are needed,
// and they are huge pages, so a packed block spreads evenly over a physically indexed cache.
constexpr size_t kArenaBytes = size_t{32} << 20;
constexpr size_t kAlignment = 64;

class Stack {
 public:
  ~Stack() { unmap_pages(arena_, kArenaBytes); }

  void* push(size_t bytes) {
    if (frames_.size() == frames_.capacity()) frames_.reserve(2 * frames_.size() + 16);
#ifndef TC_SANITIZE  // which sees an overrun only if each request is a block of its own
    if (arena_ == nullptr) arena_ = static_cast<char*>(map_pages(kArenaBytes));
#endif
    if (arena_ == nullptr || bytes > kArenaBytes - used_) {
      frames_.push_back({used_, allocate_block(bytes)});
      return frames_.back().overflow.data;
    }
    frames_.push_back({used_, {}});
    used_ += bytes;
    return arena_ + frames_.back().used_before;
  }

  void pop() {
    used_ = frames_.back().used_before;
    if (frames_.back().overflow.data) free_block(frames_.back().overflow);
    frames_.pop_back();
  }

 private:
  struct Frame {
    size_t used_before;
    Block overflow;  // From the tensors' allocator, for a request that the arena has no room for.
  };

  char* arena_ = nullptr;
  size_t used_ = 0;
  std::vector<Frame> frames_;
};

thread_local Stack stack;

}  // namespace

void* push_scratch(int64_t count, size_t element_size) {
  int64_t bytes;
  const bool overflows = __builtin_mul_overflow(count, element_size, &bytes);
  if (overflows || bytes < 0 || bytes > INT64_MAX / 2) throw std::bad_alloc();
  return stack.push((static_cast<size_t>(bytes) + kAlignment - 1) / kAlignment * kAlignment);
}

void pop_scratch() noexcept { stack.pop(); }

}  // namespace tc::cpu
