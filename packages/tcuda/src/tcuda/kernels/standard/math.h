// CUDA has the functions of the C library built in, but for this one.
#pragma once

inline double lgamma_r(double x, int*) { return lgamma(x); }
