// Force-included into generated sources, so that g++ compiles a kernel as a plain function.
#pragma once

#include <cuda_runtime.h>

#undef __global__
#define __global__
#undef __launch_bounds__
#define __launch_bounds__(...)

// runtime.cpp sets these before it calls a kernel for one thread.
extern __thread uint3 blockIdx, threadIdx, blockDim, gridDim;

// A block's threads are fibers of one host thread, and blocks run one after another.
#undef __shared__
#define __shared__ static __thread
void __syncthreads();

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
