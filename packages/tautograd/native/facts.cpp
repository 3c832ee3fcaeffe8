// What a node keeps of an argument whose data it does not need.
#include "formula.h"

namespace tautograd {
namespace {

int64_t payload_bytes(const TcValue& value) {
  switch (value.tag) {
    case TC_COMPLEX:
      return 2 * sizeof(double);
    case TC_INT_LIST:
    case TC_DOUBLE_LIST:
      return value.size * sizeof(int64_t);
    case TC_STRING:
      return value.size + 1;
    default:
      return 0;
  }
}

// A number in the place of a tensor counts as a tensor of no dimensions.
TcTensor as_head(const TcValue& number) {
  const uint8_t dtype = number.tag == TC_COMPLEX ? TC_COMPLEX128 : TC_FLOAT64;
  return {0, 0, nullptr, nullptr, 0, dtype, 0, Device(), nullptr};
}

TcValue copy_list(IntSpan items, int64_t* words) {
  for (int64_t i = 0; i < items.size(); ++i) words[i] = items[i];
  return ints_value({words, items.size()});
}

}  // namespace

int64_t words_for(const TcValue& value, Fact fact) {
  if (fact == kValue) return (payload_bytes(value) + 7) / 8;
  int64_t words = 0;
  for (const TcTensor* tensor : tensors_in(value)) {
    const bool sizes = fact == kShape || fact == kStrides || fact == kShapes;
    words += (fact == kNdims || fact == kShapes) + (sizes && tensor ? tensor->rank : 0);
  }
  return words;
}

TcValue copy_fact(const TcValue& value, Fact fact, int64_t* words) {
  if (value.tag == TC_NONE) return value;
  if (fact == kValue) {
    TcValue copy = value;
    if (const int64_t bytes = payload_bytes(value)) {
      copy.pointer = std::memcpy(words, value.pointer, bytes);
    }
    return copy;
  }
  if (fact == kNdims || fact == kShapes) {
    int64_t* next = words;
    for (const TcTensor* tensor : tensors_in(value)) {
      *next++ = tensor ? tensor->rank : 0;
      if (tensor && fact == kShapes) next += copy_list(shape_of(tensor), next).size;
    }
    return ints_value({words, next - words});
  }
  const TcTensor tensor = value.tag == TC_TENSOR ? *value.tensor : as_head(value);
  switch (fact) {
    case kShape:
      return copy_list(shape_of(&tensor), words);
    case kStrides:
      return copy_list(strides_of(&tensor), words);
    case kOffset:
      return int_value(tensor.offset);
    case kDtype:
      return dtype_value(dtype_of(&tensor));
    case kDevice:
      return device_value(tensor.device);
    case kNdim:
      return int_value(tensor.rank);
    default:
      return int_value(count_of(shape_of(&tensor)));
  }
}

}  // namespace tautograd
