#include "cpu/determinism.h"

namespace tc::cpu {
namespace {

bool is_invariant = false;

}  // namespace

bool batch_invariant() { return __atomic_load_n(&is_invariant, __ATOMIC_RELAXED); }

void set_batch_invariant(bool invariant) {
  __atomic_store_n(&is_invariant, invariant, __ATOMIC_RELAXED);
}

}  // namespace tc::cpu
