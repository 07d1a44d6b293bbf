// Force-included into generated sources, so that g++ compiles a kernel as a plain function.
#pragma once

#include <cuda_runtime.h>

#undef __global__
#define __global__
#undef __launch_bounds__
#define __launch_bounds__(...)

// runtime.cpp sets these before it calls a kernel for one thread.
extern __thread uint3 blockIdx, threadIdx, blockDim, gridDim;
