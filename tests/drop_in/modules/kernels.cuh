// Like many files that are only ever compiled to PTX, this one does not survive a host pass.
#pragma once

#include <cstdio>

#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* address, double value) { return *address += value; }
#endif

__device__ const float kTable[4096] = {1};

#define OFFSET(name, amount) \
  extern "C" __global__ void name(float* x) { x[threadIdx.x] += amount; }

OFFSET(plus_one, 1)
OFFSET(unasked, kTable[threadIdx.x] + printf("unasked"))
#if __CUDA_ARCH__ >= 900
OFFSET(plus_nine, 9)
#endif

namespace deep {

template <typename T, int kFactor>
static __global__ void scale(T* x) {
  x[threadIdx.x] *= kFactor;
}

}  // namespace deep
