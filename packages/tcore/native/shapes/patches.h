// The windows that im2col copies out of an image, and that col2im adds back.
#pragma once

#include "shapes/pooling.h"

namespace tc::shapes {

// Checks its arguments. The axes are the height and the width, and their outputs count windows.
PoolAxes patch_axes(IntSpan image, IntSpan kernel, IntSpan dilation, IntSpan padding,
                    IntSpan stride);

}  // namespace tc::shapes
