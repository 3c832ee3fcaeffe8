// Storages on a mapped file, which other processes can map too.
#pragma once

#include "python/casters.h"

namespace tc::python {

void bind_shared_storage(nb::module_& module);

}  // namespace tc::python
