#include "python/shared_storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <tuple>

#include "dispatch/queue.h"
#include "python/transforms.h"

namespace tc::python {
namespace {

using Identity = std::tuple<uint64_t, uint64_t, int64_t>;  // file system, inode, bytes mapped

struct Mapping {
  void* data;
  int64_t bytes;
  int descriptor = -1;  // kept only if the storage can be passed on
  Identity identity = {};
  Storage* storage = nullptr;
};

// The mappings that keep a descriptor. The GIL guards both; they are never destroyed, because
// tensors can outlive static objects.
auto& by_storage = *new std::map<const Storage*, Mapping*>;
auto& by_identity = *new std::map<Identity, Mapping*>;

[[noreturn]] void raise_errno() {
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

Identity identify(int descriptor, int64_t bytes) {
  struct stat status;
  if (fstat(descriptor, &status)) raise_errno();
  TC_CHECK_AS(VALUE, bytes > 0 && bytes <= status.st_size, "cannot map ", bytes,
              " bytes of a file that has ", static_cast<int64_t>(status.st_size));
  return {status.st_dev, status.st_ino, bytes};
}

Mapping* map_file(int descriptor, const Identity& identity, bool keep) {
  const int64_t bytes = std::get<2>(identity);
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) raise_errno();
  const int kept = keep ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
  if (keep && kept < 0) {
    munmap(data, bytes);
    raise_errno();
  }
  return new Mapping{data, bytes, kept, identity};
}

void enrol(Mapping* mapping, Storage* storage) {
  mapping->storage = storage;
  by_storage[storage] = by_identity[mapping->identity] = mapping;
}

void unmap(void* owner) {
  Mapping* const mapping = static_cast<Mapping*>(owner);
  if (mapping->storage && nb::is_alive()) {
    const PyGILState_STATE before = PyGILState_Ensure();
    by_storage.erase(mapping->storage);
    by_identity.erase(mapping->identity);
    PyGILState_Release(before);
  }
  if (mapping->descriptor >= 0) close(mapping->descriptor);
  munmap(mapping->data, mapping->bytes);
  delete mapping;
}

int shared_descriptor(const Tensor& tensor) {
  const auto found = by_storage.find(tensor.storage());
  return found == by_storage.end() ? -1 : found->second->descriptor;
}

// With `in_use`, the old memory stays valid for as long as the storage lives.
void move_to_file(const Tensor& tensor, int descriptor, bool in_use) {
  require_data(tensor, "share_memory_");
  TC_CHECK(tensor.device().is_cpu(), "share_memory_: the tensor is on ", tensor.device());
  finish_pending(*tensor.storage(), Access::Write);
  if (shared_descriptor(tensor) >= 0) return;  // another thread came first
  Storage* const storage = tensor.storage();
  Mapping* const mapping = map_file(descriptor, identify(descriptor, storage->bytes()), true);
  std::memcpy(mapping->data, storage->data(), storage->bytes());
  if (in_use) storage->forbid_resizing();
  enrol(mapping, storage);
  storage->replace(mapping->data, unmap, mapping);
}

// A file that is already mapped gives the same storage again, so that views stay views.
Tensor bytes_of_file(int descriptor, int64_t bytes, bool keep) {
  const Identity identity = identify(descriptor, bytes);
  Ref<Storage> storage;
  if (const auto found = by_identity.find(identity); keep && found != by_identity.end()) {
    storage = Ref<Storage>(found->second->storage);
  } else {
    Mapping* const mapping = map_file(descriptor, identity, keep);
    storage = Storage::borrow(mapping->data, bytes, unmap, mapping);
    if (keep) enrol(mapping, storage.get());
  }
  const int64_t step = 1;
  return tensor_over(std::move(storage), Dtype::UInt8, IntSpan(&bytes, 1), IntSpan(&step, 1), 0);
}

}  // namespace

void bind_shared_storage(nb::module_& module) {
  module.def("shared_descriptor", shared_descriptor);
  module.def("move_to_file", move_to_file);
  module.def("bytes_of_file", bytes_of_file);
}

}  // namespace tc::python
