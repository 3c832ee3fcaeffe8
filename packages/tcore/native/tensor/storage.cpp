#include "tensor/storage.h"

#include <cstdlib>
#include <new>

#include "tensor/backend.h"
#include "tensor/error.h"
#include "tensor/memory_watch.h"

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
  storage->device_ = device;
  if (is_inline) {
    storage->data_ = reinterpret_cast<char*>(storage.get()) + kHeader;
    storage->bytes_ = bytes;
    note_memory(*storage.get(), bytes);
  } else {
    TC_CHECK(device.is_cpu() || device.is_meta() || device.index >= 0, "the device ", device,
             " needs an index");
    storage->grow(bytes);
  }
  return storage;
}

Ref<Storage> Storage::borrow(void* data, int64_t bytes, void (*done)(void*), void* owner,
                             Device device) {
  Ref<Storage> storage = create(0);
  storage->device_ = device;
  storage->data_ = static_cast<char*>(data);
  storage->bytes_ = bytes;
  storage->done_ = done;
  storage->owner_ = owner;
  // Without an address it is a promise, and gets memory of its own at the first write.
  storage->resizable_ = storage->read_only_ = !data && !done;
  return storage;
}

void Storage::grow(int64_t bytes) {
  if (bytes <= bytes_) return;
  TC_CHECK(resizable_, "cannot grow a storage from ", bytes_, " to ", bytes,
           " bytes: it is not resizable, because another library shares its memory");
  if (!device_.is_meta() && bytes > block_.capacity) move_to(bytes);
  bytes_ = bytes;
}

// Memory whose address was handed out stays until the storage goes, so that no array dangles.
void Storage::replace(void* data, void (*done)(void*), void* owner) {
  if (done_) {
    struct Both {
      void (*done[2])(void*);
      void* owner[2];
    };
    owner = new Both{{done, done_}, {owner, owner_}};
    done = [](void* pointer) {
      const Both* const both = static_cast<Both*>(pointer);
      for (int i = 0; i < 2; ++i) both->done[i](both->owner[i]);
      delete both;
    };
  }
  if (resizable_) free_own();
  data_ = static_cast<char*>(data);
  resizable_ = read_only_ = false;
  done_ = done;
  owner_ = owner;
}

void Storage::move_to(int64_t capacity) {
  Block fresh;
  void* address = nullptr;
  if (device_.is_cpu()) {
    fresh = allocate_block(capacity);
    address = fresh.data;
    if (data_) std::memcpy(address, data_, bytes_);
  } else {
    const TcBackend& backend = backend_of(device_);
    check_status(backend.allocate(device_.index, capacity, &address, &fresh.data));
    fresh.capacity = capacity;
    const TcStatus copied =
        data_ && bytes_ ? backend.copy(device_.index, address, data_, bytes_) : TC_OK;
    if (copied != TC_OK) backend.free(fresh.data);
    check_status(copied);
  }
  free_own();
  block_ = fresh;
  data_ = static_cast<char*>(address);
  read_only_ = false;
  note_memory(*this, capacity);
}

void Storage::free_own() {
  if (!block_.data) return;
  device_.is_cpu() ? free_block(block_) : backends[device_.type]->free(block_.data);
  block_ = {};
}

void Storage::destroy() {
  note_memory(*this, 0);
  free_own();
  if (done_) done_(owner_);
  std::free(this);
}

}  // namespace tc
