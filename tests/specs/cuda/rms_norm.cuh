#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cstdint>
#include <cub/block/block_reduce.cuh>

namespace demo {

// One block scales one row by the reciprocal of its root mean square.
template <typename T, int Block>
__global__ void rms_norm(T* out, const T* x, std::int64_t rows, std::int32_t cols, float eps) {
  using Reduce = cub::BlockReduce<float, Block>;
  __shared__ typename Reduce::TempStorage scratch;
  __shared__ float scale;
  if (blockIdx.x >= rows) return;
  const std::int64_t row = static_cast<std::int64_t>(blockIdx.x) * cols;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < cols; i += Block) {
    const float value = static_cast<float>(x[row + i]);
    squares += value * value;
  }
  squares = Reduce(scratch).Sum(squares);
  if (threadIdx.x == 0) scale = rsqrtf(squares / cols + eps);
  __syncthreads();

  for (int i = threadIdx.x; i < cols; i += Block) {
    out[row + i] = static_cast<T>(static_cast<float>(x[row + i]) * scale);
  }
}

}  // namespace demo
