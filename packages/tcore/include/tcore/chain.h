/* How a backend is given a chain of pointwise ops, to run as one kernel.
 *
 * TcBackend.run gets a call whose op has the index TC_CHAIN_INDEX. For each step i, in order,
 * arguments[i].pointer is the TcKernelCall of its op, and results[i] is that call's result if it is
 * to be stored, and otherwise null: it then has a shape but no memory.
 *
 * All the steps' results have no gaps and the same number of elements, and the chain goes through
 * them in their order in memory. An operand that is the very TcTensor of an earlier step's result
 * stands for its element at the same place. Other operands overlap no result.
 */
#ifndef TCORE_CHAIN_H
#define TCORE_CHAIN_H

#include "tcore/abi.h"

#define TC_CHAIN_INDEX UINT32_MAX

#endif
