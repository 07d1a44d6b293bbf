// The peer of a flat scan.
#pragma once

#include <cub/device/device_scan.cuh>

inline cudaError_t cub_sum(void* scratch, std::size_t& bytes, float* out, const float* x, int n,
                           cudaStream_t stream) {
  return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n, stream);
}
