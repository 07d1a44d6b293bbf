#pragma once

// One warp divides one row by its root mean square.
template <typename T>
__global__ void rms_norm(T* y, const T* x, int cols, float eps) {
  const size_t row = size_t{blockIdx.x} * cols;
  float sum = 0;
  for (size_t i = threadIdx.x; i < cols; i += 32) sum += float(x[row + i]) * float(x[row + i]);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
  const float scale = rsqrtf(sum / cols + eps);
  for (size_t i = threadIdx.x; i < cols; i += 32) y[row + i] = T(float(x[row + i]) * scale);
}
