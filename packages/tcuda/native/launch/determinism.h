// tcuda/_determinism.py, for launchers in C++.
#pragma once

namespace tcuda {

bool is_deterministic();
// Raises or warns if it is.
void note_unordered_sums();

}  // namespace tcuda
