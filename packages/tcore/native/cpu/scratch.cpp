#include "cpu/scratch.h"

#include <new>
#include <vector>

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
    if (blocks_.size() == blocks_.capacity()) blocks_.reserve(2 * blocks_.size() + 16);
    if (arena_ == nullptr) arena_ = static_cast<char*>(map_pages(kArenaBytes));
    const bool in_arena = arena_ != nullptr && bytes <= kArenaBytes - used_;
    void* data = in_arena ? arena_ + used_ : map_pages(bytes);
    if (data == nullptr) throw std::bad_alloc();
    if (in_arena) used_ += bytes;
    blocks_.push_back({data, bytes, in_arena});
    return data;
  }

  void pop() {
    const Block block = blocks_.back();
    blocks_.pop_back();
    if (block.in_arena) {
      used_ -= block.bytes;
    } else {
      unmap_pages(block.data, block.bytes);
    }
  }

 private:
  struct Block {
    void* data;
    size_t bytes;
    bool in_arena;
  };

  char* arena_ = nullptr;
  size_t used_ = 0;
  std::vector<Block> blocks_;
};

thread_local Stack stack;

}  // namespace

void* push_scratch(int64_t count, size_t element_size) {
  int64_t bytes;
  if (count < 0 || __builtin_mul_overflow(count, element_size, &bytes)) throw std::bad_alloc();
  return stack.push((static_cast<size_t>(bytes) + kAlignment - 1) / kAlignment * kAlignment);
}

void pop_scratch() noexcept { stack.pop(); }

}  // namespace tc::cpu
