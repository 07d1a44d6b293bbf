#pragma once
#include <cuda_runtime.h>

#include <cstdint>

namespace stats {

struct Range {
  float low;
  float high;
};

template <typename T, int Bins>
__global__ void count_bins(Range range, const T* x, std::int64_t n, std::uint32_t* counts) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float place = (static_cast<float>(x[i]) - range.low) / (range.high - range.low);
  if (place >= 0.0f && place < 1.0f) atomicAdd(&counts[static_cast<int>(place * Bins)], 1u);
}

// A host launcher, which gets the stream last.
template <typename T, int Bins>
cudaError_t histogram(const Range& range, const T* x, std::int64_t n, std::uint32_t* counts,
                      cudaStream_t stream) {
  const cudaError_t cleared = cudaMemsetAsync(counts, 0, Bins * sizeof(*counts), stream);
  if (cleared != cudaSuccess || n == 0) return cleared;
  count_bins<T, Bins><<<(n + 255) / 256, 256, 0, stream>>>(range, x, n, counts);
  return cudaGetLastError();
}

}  // namespace stats
