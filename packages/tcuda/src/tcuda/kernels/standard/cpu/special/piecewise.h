// A kernel cannot fill a table on first use, so it computes the function itself.
#pragma once

namespace tc::cpu::special {

template <double (*Function)(int, double), int Order>
double tabulated(double x) {
  return Function(Order, x);
}

}  // namespace tc::cpu::special
