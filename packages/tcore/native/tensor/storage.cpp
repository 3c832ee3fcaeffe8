#include "tensor/storage.h"

#include <cstdlib>
#include <new>

#include "tensor/error.h"

namespace tc {
namespace {

// Data this small follows its header, which saves an allocation.
#ifdef TC_SANITIZE
constexpr int64_t kMostInline = 0;  // the header would hide an access before the data
#else
constexpr int64_t kMostInline = 512;
#endif
constexpr int64_t kHeader = (sizeof(Storage) + 15) / 16 * 16;

}  // namespace

Ref<Storage> Storage::create(int64_t inline_bytes) {
  void* memory = std::malloc(kHeader + inline_bytes);
  if (!memory) throw std::bad_alloc();
  return Ref<Storage>::adopt(new (memory) Storage);
}

Ref<Storage> Storage::allocate(int64_t bytes, Device device) {
  const bool is_inline = device.is_cpu() && bytes <= kMostInline;
  Ref<Storage> storage = create(is_inline ? bytes : 0);
  storage->device_ = Device(static_cast<TcDeviceType>(device.type));
  if (is_inline) {
    storage->data_ = reinterpret_cast<char*>(storage.get()) + kHeader;
    storage->bytes_ = bytes;
  } else {
    TC_CHECK(device.is_cpu() || device.is_meta(), "no backend is loaded for the device ", device);
    storage->grow(bytes);
  }
  return storage;
}

Ref<Storage> Storage::borrow(void* data, int64_t bytes, void (*done)(void*), void* owner) {
  Ref<Storage> storage = create(0);
  storage->data_ = static_cast<char*>(data);
  storage->bytes_ = bytes;
  storage->done_ = done;
  storage->owner_ = owner;
  storage->resizable_ = false;
  return storage;
}

void Storage::grow(int64_t bytes) {
  if (bytes <= bytes_) return;
  TC_CHECK(resizable_, "cannot grow a storage from ", bytes_, " to ", bytes,
           " bytes: it is not resizable, because another library shares its memory");
  if (device_.is_cpu() && bytes > block_.capacity) move_to(bytes);
  bytes_ = bytes;
}

void Storage::move_to(int64_t capacity) {
  const Block fresh = allocate_block(capacity);
  if (bytes_) std::memcpy(fresh.data, data_, bytes_);
  if (block_.data) free_block(block_);
  block_ = fresh;
  data_ = static_cast<char*>(fresh.data);
  read_only_ = false;
}

void Storage::destroy() {
  if (block_.data) free_block(block_);
  if (done_) done_(owner_);
  std::free(this);
}

}  // namespace tc
