// CPU memory for tensors. Large freed blocks are kept, because touching fresh pages costs more
// than most of the ops that fill them.
#pragma once

#include <cstdint>

namespace tc {

struct Block {
  void* data = nullptr;  // aligned to 64 bytes
  int64_t capacity = 0;
};

// Raises a RuntimeError when the memory cannot be had.
Block allocate_block(int64_t bytes);
void free_block(Block block);

}  // namespace tc
