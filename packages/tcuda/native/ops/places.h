// The one path of ops that read or write through indices.
#pragma once

#include <vector>

#include "kernels/places.h"
#include "launch/call.h"

namespace tcuda {

// The elements of `tensor` that an op visits. That at the coordinates c of `shape` lies at
// dot(c, strides), and each index then moves it along a dimension.
struct Places {
  struct Index {
    Tensor tensor;  // on the active GPU
    int64_t size, step;
    bool wraps = false;
    int64_t after = 0;  // how many dimensions of `shape` follow those that it is broadcast to
  };

  Tensor tensor;
  Dims shape, strides;
  std::vector<Index> indices;
};

// Copies the places into `result`, which has their shape.
void read_places(Places places, const Tensor& result);
// Combines them with `values`, which is broadcast and may be null or overlap the tensor.
void write_places(Places places, Tensor values, const Update& update = {});

// The coordinates, in `shape`, of the non-zero elements of a tensor with as many. `result` is
// resized to a row for each dimension. This waits for the device.
void list_nonzero(const Tensor& input, IntSpan shape, const Tensor& result);

}  // namespace tcuda
