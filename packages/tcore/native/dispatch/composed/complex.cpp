// Derivative formulas call these on real tensors all the time, so that case does no work.
#include "generated/complex.h"

#include "dispatch/dispatcher.h"

namespace tc::composed {
namespace {

Tensor part(const Tensor& input, int index) {
  static NamedOp view_as_real("view_as_real"), select("select", "int");
  return select({view_as_real({input}), -1, index});
}

}  // namespace

Tensor conj(const Tensor& input) {
  static NamedOp conjugate("_conj_physical");
  return is_complex(input.dtype()) ? conjugate({input}) : input;
}

Tensor real(const Tensor& input) { return is_complex(input.dtype()) ? part(input, 0) : input; }

Tensor imag(const Tensor& input) {
  TC_CHECK(is_complex(input.dtype()), "only a complex tensor has an imaginary part, and this is ",
           input.dtype());
  return part(input, 1);
}

}  // namespace tc::composed
