// Fills and compares the arrays of a benchmark.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

__device__ inline std::uint32_t scrambled(std::uint64_t index) {
  index = (index + 1) * 0x9e3779b97f4a7c15;
  index = (index ^ index >> 31) * 0xbf58476d1ce4e5b9;
  return index >> 32;
}

// Floats are uniform between -1 and 1, and integers over their range.
template <class T>
__global__ void randomize(T* data, std::size_t count) {
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    data[at] = std::is_integral_v<T> ? T(scrambled(at)) : T(int(scrambled(at)) * 0x1p-31f);
  }
}

template <class T>
__global__ void compare(const void* one, const void* other, std::size_t count, double absolute,
                        double relative, int* differs) {
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    const double x = double(static_cast<const T*>(one)[at]),
                 y = double(static_cast<const T*>(other)[at]);
    if (!(fabs(x - y) <= absolute + relative * fabs(y))) *differs = 1;
  }
}
