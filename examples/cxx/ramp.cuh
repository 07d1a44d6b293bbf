#pragma once
#include <cuda_runtime_api.h>

namespace demo {

// Writes 0, step, 2 * step, ... to `out`.
template <typename T, int Block>
cudaError_t ramp(T* out, T step, int n, cudaStream_t stream);

// A host compiler needs only the declaration above.
#ifdef __CUDACC__
template <typename T, int Block>
__global__ void ramp_kernel(T* out, T step, int n) {
  const unsigned i = blockIdx.x * Block + threadIdx.x;
  if (i < n) out[i] = step * static_cast<T>(i);
}

template <typename T, int Block>
cudaError_t ramp(T* out, T step, int n, cudaStream_t stream) {
  if (n <= 0) return cudaSuccess;
  ramp_kernel<T, Block><<<(n - 1) / Block + 1, Block, 0, stream>>>(out, step, n);
  return cudaGetLastError();
}
#endif

}  // namespace demo
