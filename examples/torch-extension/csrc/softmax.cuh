#pragma once

#include "softmax.h"

constexpr int kWarp = 32;

// Every instance launches this helper, so its name cannot tell which of them ran.
static __global__ void clear(int* counter) { *counter = 0; }

template <typename Combine>
__device__ float across_warp(float value, Combine combine) {
  for (int lanes = kWarp / 2; lanes > 0; lanes /= 2) {
    value = combine(value, __shfl_xor_sync(~0u, value, lanes));
  }
  return value;
}

// A warp keeps one row in its registers.
template <typename T, int kWidth, bool kCausal>
__global__ void softmax(SoftmaxParams params) {
  const int row = blockIdx.x, lane = threadIdx.x;
  const int seen = kCausal ? min(row + 1, params.columns) : params.columns;
  const T* const input = static_cast<const T*>(params.input) + size_t(row) * params.columns;
  T* const output = static_cast<T*>(params.output) + size_t(row) * params.columns;
  float values[kWidth / kWarp], largest = -INFINITY, sum = 0;
#pragma unroll
  for (int step = 0; step < kWidth / kWarp; ++step) {
    const int column = step * kWarp + lane;
    values[step] = column < seen ? float(input[column]) : -INFINITY;
    largest = fmaxf(largest, values[step]);
  }
  largest = across_warp(largest, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll
  for (float& value : values) sum += value = expf(value - largest);
  sum = across_warp(sum, [](float a, float b) { return a + b; });
  if (lane == 0 && isnan(sum)) atomicAdd(params.bad_rows, 1);
#pragma unroll
  for (int step = 0; step < kWidth / kWarp; ++step) {
    const int column = step * kWarp + lane;
    if (column < params.columns) output[column] = T(values[step] / sum);
  }
}

template <typename T, int kWidth, bool kCausal>
void run_softmax(const SoftmaxParams& params, cudaStream_t stream) {
  clear<<<1, 1, 0, stream>>>(params.bad_rows);
  if (params.rows > 0) softmax<T, kWidth, kCausal><<<params.rows, kWarp, 0, stream>>>(params);
}
