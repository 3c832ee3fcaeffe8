// Borders whose elements come from the tensor itself.
#pragma once

#include <string_view>

#include "tensor/tensor.h"

namespace tc {

enum class Border { Reflect, Replicate, Circular };

// Raises NotImplementedError for any other name.
Border border_named(std::string_view mode);

}  // namespace tc
