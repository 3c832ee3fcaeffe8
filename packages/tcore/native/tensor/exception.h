// The exception behind error.h, for the few places that catch it.
#pragma once

#include <string>

#include "tensor/error.h"

namespace tc {

struct Error {
  TcStatus status;
  std::string cause;
  const char* op = nullptr;  // the outermost op that it has passed through

  std::string message() const { return op ? op + (": " + cause) : cause; }
};

std::string format(std::initializer_list<Piece> pieces);

// The exception being handled, whatever its type.
Error current_error();

}  // namespace tc
