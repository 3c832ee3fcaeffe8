#pragma once

#include "types.cuh"
