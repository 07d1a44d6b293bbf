#pragma once
#include <cstdint>
#include <cstdio>

enum Kind { quick, slow, broken, crashing, hanging, wrong, overrunning };

template <Kind kKind>
__global__ void twice(float* out, const float* x, std::int64_t n) {
  static_assert(kKind != broken, "this one does not compile");
  const std::int64_t at = blockIdx.x * std::int64_t{blockDim.x} + threadIdx.x;
  // Even the hang ends, so that no test can keep a GPU.
  const long long cycles = kKind == hanging && at == 0 ? 60'000'000'000
                           : kKind == slow             ? 50'000
                                                       : 0;
  for (const long long start = clock64(); clock64() - start < cycles;) continue;
  if (kKind == crashing) __trap();
  if (kKind == wrong && at == 0) std::printf("a kernel may print");
  if (at < n + (kKind == overrunning)) out[at] = kKind == wrong && at == n - 1 ? 9 : 2 * x[at];
}

// It has a thread for each column, and the narrowest traps rather than leave any out.
template <int kBlock>
__global__ void twice_each_row(float* out, const float* x, int rows, int cols) {
  if (kBlock == 32 && cols > kBlock) __trap();
  const int at = blockIdx.x * cols + threadIdx.x;
  if (blockIdx.x < rows && threadIdx.x < cols) out[at] = 2 * x[at];
}
