#pragma once
#include <cstdint>

// One block adds up one row.
template <typename T, int Block>
__global__ void row_sums(float* sums, const T* x, std::int64_t rows, std::int32_t cols) {
  __shared__ float partial[Block];
  if (blockIdx.x >= rows) return;
  const std::int64_t row = std::int64_t{blockIdx.x} * cols;
  float sum = 0.0f;
  for (std::int64_t i = threadIdx.x; i < cols; i += Block) sum += static_cast<float>(x[row + i]);
  partial[threadIdx.x] = sum;
  for (int half = Block / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}
