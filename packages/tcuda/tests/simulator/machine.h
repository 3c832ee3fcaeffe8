// What a kernel that is compiled for the host shares with the simulated driver.
#pragma once

struct SimulatedIndex {
  unsigned x, y, z;
};

struct SimulatedMachine {
  SimulatedIndex thread, block, block_size, grid_size;
  void* shared_memory;
  // Returns how many threads gave a true predicate.
  int (*barrier)(int predicate);
  // Waits for the lanes of the mask, and gives the value of each of the warp's lanes.
  const unsigned long* (*exchange)(unsigned mask, unsigned long value);
};

// The one symbol of a module, `simulated_kernel`.
struct SimulatedKernel {
  SimulatedMachine** machine;
  void (*run)(void** arguments);
  unsigned long argument_count;
  const unsigned long* argument_sizes;
};
