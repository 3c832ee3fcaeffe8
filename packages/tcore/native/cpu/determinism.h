// Whether a sample's result must have the same bits in any batch.
#pragma once

namespace tc::cpu {

// While it holds, the number of samples may choose how work is shared, but never a method or an
// order of summation.
bool batch_invariant();
void set_batch_invariant(bool invariant);

}  // namespace tc::cpu
