// The geometry of the tensors that the ops on packed weights read and write.
#pragma once

#include "tensor/tensor.h"

namespace tc::shapes {

// Dense strides in which the dimension before the last `spatial_dims` ones is the fastest.
Dims channels_last_strides(IntSpan shape, int64_t spatial_dims);

// The shape of one image as that of a batch of one. Any other shape stays.
Dims with_batch(IntSpan shape, int64_t spatial_dims);

}  // namespace tc::shapes
