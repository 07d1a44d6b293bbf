// What the attention and the rotary embedding share.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace llm {

// The cache holds a head's tokens in chunks of this many. A chunk of keys is `[kChunk, head]`. A
// chunk of values is `[head, kChunk]`, since tensor cores multiply along consecutive elements.
constexpr int kChunk = 32;

// A pointer to this type makes the generated entry point refuse a misaligned buffer.
template <class T, int Count>
struct alignas(Count * sizeof(T) < 16 ? Count * sizeof(T) : 16) Vector {
  T x, y, rest[Count - 2];
};

// The next kernel may then take its place on the GPU, and fetch what does not depend on this one.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// A kernel with `early_start` must call this before it touches a buffer.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class T>
__device__ unsigned round_pair(float low, float high) {
  if constexpr (__is_same(T, __half)) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | unsigned{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | unsigned{pair.y} << 16;
  }
}

}  // namespace llm
