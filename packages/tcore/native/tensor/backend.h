// The devices that other packages provide, such as tcuda's GPUs.
#pragma once

#include "tcore/value.hpp"

namespace tc {

inline const TcBackend* backends[TC_CUDA + 1];  // by TcDeviceType

// Raises if none is registered.
const TcBackend& backend_of(Device device);

// Throws the error that an extension set, unless the status is TC_OK.
inline void (*rethrow_extension_error)();
inline void check_status(TcStatus status) {
  if (status != TC_OK) rethrow_extension_error();
}

}  // namespace tc
