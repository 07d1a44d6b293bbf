// Launchers and kernels in the shapes that other projects give them.
#pragma once

#include <cooperative_groups.h>

#include "context.h"

static __global__ void add(int* x, int amount) { *x += amount; }

inline void stream_first(cudaStream_t stream, int* x, int amount) {
  add<<<1, 1, 0, stream>>>(x, amount);
}

inline void no_stream(int* x, int amount) { add<<<1, 1>>>(x, amount); }

inline void with_context(Context& context, cudaStream_t stream, int* x) {
  context.seen_at = &context;
  add<<<1, 1, 0, stream>>>(x, ++context.calls);
}

// The kernel is not told how many elements there are.
static __global__ void fill(int* x) { x[blockIdx.x] = blockIdx.x; }

static __global__ void cluster_size(int* x) {
#if __CUDA_ARCH__ >= 900
  *x = cooperative_groups::this_cluster().num_blocks();
#endif
}

// Every block sees the additions of all the others.
static __global__ void count_blocks(int* x) {
  atomicAdd(x, 1);
  cooperative_groups::this_grid().sync();
  atomicAdd(x + 1, *static_cast<volatile int*>(x));
}

// The kernel lets the next one start at once, so that their order rests on the wait alone.
static __global__ void double_and_add(int* x, int amount) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  *x = 2 * *x + amount;
}

static __global__ void wait(long cycles) {
  for (const long start = clock64(); clock64() - start < cycles;) {
  }
}
