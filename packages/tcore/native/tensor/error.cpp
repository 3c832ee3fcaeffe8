#include <charconv>
#include <exception>
#include <new>

#include "tensor/dtype.h"
#include "tensor/exception.h"
#include "tensor/host.h"

namespace tc {
namespace {

std::string shortest(double number) {
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
}

std::string describe(const TcValue& value) {
  switch (value.tag) {
    case TC_STRING:
      return {value.text, value.size};
    case TC_INT:
      return value.size ? std::to_string(uint64_t(value.integer)) : std::to_string(value.integer);
    case TC_BOOLEAN:
      return value.integer ? "True" : "False";
    case TC_DOUBLE:
      return shortest(value.real);
    case TC_COMPLEX:
      return "(" + shortest(value.reals[0]) + (value.reals[1] < 0 ? "" : "+") +
             shortest(value.reals[1]) + "j)";
    case TC_INT_LIST: {
      std::string text = "(";
      for (uint32_t i = 0; i < value.size; ++i) {
        text += (i ? ", " : "") + std::to_string(value.integers[i]);
      }
      return text + (value.size == 1 ? ",)" : ")");
    }
    case TC_DTYPE:
      return name_of(static_cast<Dtype>(value.integer));
    case TC_MEMORY_FORMAT:
      return name_of(static_cast<MemoryFormat>(value.integer));
    case TC_DEVICE: {
      const std::string type = name_of(static_cast<TcDeviceType>(value.device.type));
      return value.device.index < 0 ? type : type + ":" + std::to_string(value.device.index);
    }
    case TC_TENSOR:
      return "a tensor of shape " + describe(ints_value({value.tensor->shape, value.tensor->rank}));
    case TC_NONE:
      return "None";
    default:
      return "a list";
  }
}

}  // namespace

std::string format(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) text += describe(piece.value);
  return text;
}

void raise(TcStatus status, std::initializer_list<Piece> pieces) {
  throw Error{status, format(pieces)};
}

void warn(std::initializer_list<Piece> pieces) { host.warn(format(pieces).c_str()); }

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {TC_RUNTIME_ERROR, "DefaultCPUAllocator: can't allocate memory for working space"};
  } catch (const std::exception& error) {
    return {TC_RUNTIME_ERROR, error.what()};
  }
}

}  // namespace tc
