// The special functions of the schema's expressions, from tcore's own sources.
#pragma once

// clang-format off
#include "pointwise.cuh"
// clang-format on

#include "cpu/scalar/special.h"
#include "cpu/special/airy.cpp"
#include "cpu/special/bessel.cpp"
#include "cpu/special/gamma.cpp"
#include "cpu/special/gaussian.cpp"
#include "cpu/special/incomplete_gamma.cpp"
#include "cpu/special/polynomials.cpp"
