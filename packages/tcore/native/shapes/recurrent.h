// The sizes of a recurrent layer, which every device's kernel shares.
#pragma once

#include <cstdint>

namespace tc::shapes {

enum class Cell { tanh, relu, lstm, gru };

// The forward pass saves a row for each row of input, with these parts:
//
//   [0, gates)               the activated gates: i, f, g, o (LSTM); r, z, n (GRU); or the new h
//   [memory, previous)       the c before the step (LSTM), or w_hn h + b_hn (GRU)
//   [previous, unprojected)  the h before the step
//   [unprojected, end)       o tanh(c), if w_hr projects it
struct RecurrentRow {
  int64_t hidden, state;  // the widths of a gate and of h
  int64_t gates, memory, previous, unprojected, end;
};

constexpr int64_t gate_count(Cell cell) {
  return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1;
}

constexpr RecurrentRow recurrent_row(Cell cell, int64_t gates, int64_t state, bool projects) {
  const int64_t hidden = gates / gate_count(cell);
  const int64_t previous = gates + (gate_count(cell) > 1 ? hidden : 0);
  const int64_t unprojected = previous + state;
  return {
      hidden, state, gates, gates, previous, unprojected, unprojected + (projects ? hidden : 0)};
}

}  // namespace tc::shapes
