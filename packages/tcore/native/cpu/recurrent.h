// The steps of a recurrent layer, on contiguous raw memory.
#pragma once

#include "cpu/isa.h"
#include "shapes/recurrent.h"

namespace tc::cpu {

template <class T>
struct Recurrence {
  shapes::Cell cell;
  shapes::RecurrentRow row;
  bool reverse;
  int64_t steps;
  const int64_t* starts;  // step t has the rows [starts[t], starts[t + 1]), and step 0 the most
  const T *w_hh, *w_hr;
  T* saved;
  // The states, or their gradients. They are updated in place, from one end to the other.
  T *h, *c;
};

// For each row. The gates' gradients are those of the input's share and the state's, which only a
// GRU tells apart.
template <class T>
struct RecurrenceGradients {
  T* output;  // given, and what later steps pass back is added to it
  T *input_gates, *hidden_gates;
};

TC_DECLARE_PER_ISA(template <class T>
                   void recur(const Recurrence<T>&, const T* input, const T* b_hh, T* output);
                   template <class T>
                   void recur_backward(const Recurrence<T>&, const RecurrenceGradients<T>&);)

}  // namespace tc::cpu
