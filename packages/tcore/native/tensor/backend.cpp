#include "tensor/backend.h"

#include "tensor/error.h"

namespace tc {

const TcBackend& backend_of(Device device) {
  const TcBackend* const backend = backends[device.type];
  TC_CHECK(backend, "no backend is loaded for the device ", device);
  return *backend;
}

}  // namespace tc
