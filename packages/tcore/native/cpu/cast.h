// Moving and casting runs of elements on one thread. A source never overlaps its target.
#pragma once

#include "tensor/dtype.h"

namespace tc::cpu {

struct Row {
  char* data;
  int64_t step;  // in bytes; a source with a step of zero repeats one element
  Dtype dtype;
};

inline Row dense_row(void* data, Dtype dtype) {
  return {static_cast<char*>(data), itemsize(dtype), dtype};
}

void cast_row(Row to, Row from, int64_t count);

// Casts `rows` rows, which start `to_pitch` and `from_pitch` bytes apart.
void cast_rows(Row to, int64_t to_pitch, Row from, int64_t from_pitch, int64_t count, int64_t rows);

}  // namespace tc::cpu
