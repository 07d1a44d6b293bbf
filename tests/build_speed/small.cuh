// Three small kernels of the kind that a library instantiates for many types and shapes.
#pragma once
#include <cstdint>

template <typename T, int Block, int Items>
__global__ void axpy(T* y, const T* x, T a, std::int64_t n) {
  const std::int64_t first = std::int64_t{blockIdx.x} * Block * Items + threadIdx.x;
#pragma unroll
  for (int item = 0; item < Items; ++item) {
    const std::int64_t i = first + item * Block;
    if (i < n) y[i] += a * x[i];
  }
}

// An index outside `x` gives zero.
template <typename T, int Block, int Items>
__global__ void gather(T* y, const T* x, const std::int32_t* indices, std::int64_t n) {
  const std::int64_t first = std::int64_t{blockIdx.x} * Block * Items + threadIdx.x;
#pragma unroll
  for (int item = 0; item < Items; ++item) {
    const std::int64_t i = first + item * Block;
    if (i < n) y[i] = indices[i] >= 0 && indices[i] < n ? x[indices[i]] : T{};
  }
}

// Each block sums its own Block * Items elements.
template <typename T, int Block, int Items>
__global__ void partial_sums(T* sums, const T* x, std::int64_t n) {
  __shared__ T by_warp[Block / 32];
  const std::int64_t first = std::int64_t{blockIdx.x} * Block * Items + threadIdx.x;
  T sum{};
#pragma unroll
  for (int item = 0; item < Items; ++item) {
    const std::int64_t i = first + item * Block;
    if (i < n) sum += x[i];
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < Block / 32; ++warp) sum += by_warp[warp];
  sums[blockIdx.x] = sum;
}
