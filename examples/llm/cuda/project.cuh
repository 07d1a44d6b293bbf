// A linear layer for one token, fused with the small steps before and after it.
//
// In a small model such a layer takes about as long as an empty kernel, so what counts is to have
// few kernels, and to fetch the weights while the previous one runs. A block computes `Rows`
// outputs, and each of its threads takes eight inputs at a time.
#pragma once

#include <cstdint>

#include "basics.cuh"

namespace llm {

enum class Fusion {
  // out = matrix * rms_norm(x) + bias
  normed,
  // As above, with twice the outputs. Then out = silu(first half) * second half.
  gated,
  // out += matrix * x + bias
  residual,
};

template <class T>
__device__ void widen(uint4 bits, float (&values)[8]) {
  const unsigned words[] = {bits.x, bits.y, bits.z, bits.w};
#pragma unroll
  for (int at = 0; at < 4; ++at) {
    float2 pair = {__uint_as_float(words[at] << 16), __uint_as_float(words[at] & 0xffff0000)};
    if constexpr (__is_same(T, __half))
      pair = __half22float2(reinterpret_cast<const __half2&>(words[at]));
    values[2 * at] = pair.x, values[2 * at + 1] = pair.y;
  }
}

template <class T>
__device__ void read(const Vector<T, 8>* x, float (&values)[8]) {
  if constexpr (__is_same(T, float)) {
    const float4 low = reinterpret_cast<const float4*>(x)[0],
                 high = reinterpret_cast<const float4*>(x)[1];
    values[0] = low.x, values[1] = low.y, values[2] = low.z, values[3] = low.w;
    values[4] = high.x, values[5] = high.y, values[6] = high.z, values[7] = high.w;
  } else {
    widen<T>(*reinterpret_cast<const uint4*>(x), values);
  }
}

// The matrix and the norm's weights are read before the previous kernel has ended, so no kernel
// that is still queued may write them. `bias` is read only if `has_bias`.
template <class T, Fusion How, class In, class Out, int Rows>
__global__ void __launch_bounds__(512)
    project(Out* out, const Vector<In, 8>* x, const Vector<T, 8>* norm, const Vector<T, 8>* matrix,
            const float* bias, bool has_bias, int outputs, int inputs, float eps) {
  constexpr bool kNorms = How != Fusion::residual;
  constexpr int kOutputs = How == Fusion::gated ? Rows / 2 : Rows;
  // A block has up to 16 warps. The padding spreads the rows over the banks.
  __shared__ alignas(16) float of_warps[Rows + 1][16 + 4];
  let_next_kernel_start();
  const int vectors = inputs / 8, first = blockIdx.x * kOutputs;
  const auto row_of = [&](int row) {
    return min(first + row % kOutputs, outputs - 1) + row / kOutputs * outputs;
  };
  uint4 weights[Rows], gains;
  // Each weight is read only once, so `__ldcs` keeps it from displacing anything in the caches.
  const auto fetch = [&](int at) {
#pragma unroll
    for (int row = 0; row < Rows; ++row)
      weights[row] =
          __ldcs(reinterpret_cast<const uint4*>(matrix) + std::int64_t{row_of(row)} * vectors + at);
    if constexpr (kNorms) gains = reinterpret_cast<const uint4*>(norm)[at];
  };

  int at = threadIdx.x;
  if (at < vectors) fetch(at);
  // Warps that the block does not have add nothing.
  if (threadIdx.x < 16 && 32 * threadIdx.x >= blockDim.x) {
#pragma unroll
    for (auto& parts : of_warps) parts[threadIdx.x] = 0;
  }
  await_previous_kernel();
  const bool stores = threadIdx.x < kOutputs && first + threadIdx.x < outputs;
  float earlier = 0;
  if (How == Fusion::residual && stores) earlier = out[first + threadIdx.x];

  // The last sum is that of the squares. The norm's factor is applied to the outputs.
  float sums[Rows + 1] = {};
  while (at < vectors) {
    float values[8], factors[8];
    read(x + at, values);
    if constexpr (kNorms) {
      widen<T>(gains, factors);
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[Rows] += values[i] * values[i], values[i] *= factors[i];
    }
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      widen<T>(weights[row], factors);
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[row] += values[i] * factors[i];
    }
    at += blockDim.x;
    if (at < vectors) fetch(at);
  }
#pragma unroll
  for (int row = 0; row < Rows + kNorms; ++row) {
#pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) sums[row] += __shfl_xor_sync(~0u, sums[row], mask);
    if (threadIdx.x % 32 == 0) of_warps[row][threadIdx.x / 32] = sums[row];
  }
  __syncthreads();
  if (!stores) return;

  const auto total = [&](int row) {
    const float* const parts = of_warps[row];
    float sums[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sums[i] = (parts[i] + parts[i + 4]) + (parts[i + 8] + parts[i + 12]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  };
  const float scale = kNorms ? rsqrtf(__fdividef(total(Rows), inputs) + eps) : 1;
  const auto result = [&](int row) {
    return scale * total(row) + (has_bias ? bias[row_of(row)] : 0);
  };
  float value = earlier + result(threadIdx.x);
  if constexpr (How == Fusion::gated)
    value *= __fdividef(result(threadIdx.x + kOutputs), 1 + __expf(-value));
  out[first + threadIdx.x] = value;
}

}  // namespace llm
