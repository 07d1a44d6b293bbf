#pragma once
#include <cstdint>

template <typename T, int Block>
__global__ void __launch_bounds__(Block) scale(T* x, float factor, std::int64_t n) {
  const std::int64_t i = std::int64_t{blockIdx.x} * Block + threadIdx.x;
  if (i < n) x[i] = static_cast<T>(static_cast<float>(x[i]) * factor);
}
