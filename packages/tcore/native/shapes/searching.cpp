#include "generated/searching.h"

namespace tc::shapes {

Tensor searchsorted(const Tensor& sorted, const Tensor& input, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor& sorter) {
  TC_CHECK(!side || side == "left" || side == "right", "side must be 'left' or 'right', not '",
           *side, "'");
  TC_CHECK(!right || side != "left", "right=True contradicts side='left': give only one");
  const int64_t rank = sorted.rank();
  TC_CHECK(rank > 0, "the sorted sequence must have at least one dimension");
  TC_CHECK(rank == 1 || (input.rank() == rank &&
                         input.shape().first(rank - 1) == sorted.shape().first(rank - 1)),
           "the sorted sequence of shape ", sorted.shape(),
           " must be a vector, or differ only in its last size from the values of shape ",
           input.shape());
  TC_CHECK(!sorter || (sorter.dtype() == Dtype::Int64 && sorter.shape() == sorted.shape()),
           "the sorter must be int64 of shape ", sorted.shape(), ", not ", sorter.dtype(),
           " of shape ", sorter.shape());
  TC_CHECK(!out_int32 || sorted.size(-1) < INT32_MAX, "positions among ", sorted.size(-1),
           " values do not fit int32: leave out out_int32");
  check_dtype(promote_types(sorted.dtype(), input.dtype()), kIntegers | kFloating);
  return empty(input.shape(), out_int32 ? Dtype::Int32 : Dtype::Int64, input.device());
}

Tensor is_among(const Tensor& input, const Tensor& sorted, bool) {
  TC_CHECK(sorted.rank() == 1, "the sorted values must be a vector, not of shape ", sorted.shape());
  check_dtype(promote_types(sorted.dtype(), input.dtype()), kIntegers | kFloating);
  return empty(input.shape(), Dtype::Bool, input.device());
}

}  // namespace tc::shapes
