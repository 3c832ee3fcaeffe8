#include "generated/arithmetic.h"

namespace tc::composed {

Tensor positive(const Tensor& input) {
  TC_CHECK(input.dtype() != Dtype::Bool, "a bool tensor has no sign");
  return input;
}

}  // namespace tc::composed
