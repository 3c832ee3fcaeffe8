// Sampling images or volumes at the points of a grid, on contiguous memory.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// The images are (batch, channels, positions), the grid is (batch, points, rank), and the samples
// are (batch, channels, points). Beside float32, positions are counted in 32 bits.
struct WarpPlan {
  enum Mode { Linear, Nearest, Cubic } mode;
  enum Padding { Zeros, Border, Reflection } padding;
  bool align_corners;
  int64_t batch, channels, positions, points;
  int rank;
  int64_t sizes[3];  // in the order of a point's coordinates: width first
};

TC_DECLARE_PER_ISA(template <class T>
                   void warp(const WarpPlan&, const T* grid, const T* input, T* output);
                   template <class T> void warp_input_backward(const WarpPlan&, const T* grid,
                                                               const T* grad, T* grad_input);
                   template <class T>
                   void warp_grid_backward(const WarpPlan&, const T* grid, const T* input,
                                           const T* grad, T* grad_grid);)

}  // namespace tc::cpu
