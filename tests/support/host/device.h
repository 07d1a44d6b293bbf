// Force-included into generated sources, so that g++ compiles a kernel as a plain function.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <functional>

#undef __global__
#define __global__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __cluster_dims__
#define __cluster_dims__(...)

// runtime.cpp sets these before it calls a kernel for one thread.
extern __thread uint3 blockIdx, threadIdx, blockDim, gridDim;

// A block's threads are fibers of one host thread, and blocks run one after another.
#undef __shared__
#define __shared__ static __thread
void __syncthreads();
void __syncwarp();
// This grows by one at each of a warp's barriers.
unsigned count_warp_barriers();
extern __thread int dynamic_shared_bytes;

// Lets the block's other threads run until `holds` gives true.
void wait_until(const std::function<bool()>& holds);

// Gives the `value` of each of the warp's lanes.
template <class T>
const T* of_all_lanes(const T& value) {
  // A lane may run ahead into the next exchange, but not into the one after that.
  static __thread T values[2][640];
  const int turn = count_warp_barriers() % 2;
  values[turn][threadIdx.x] = value;
  __syncwarp();
  return values[turn] + threadIdx.x / 32 * 32;
}

inline unsigned __shfl_sync(unsigned, unsigned value, int lane) {
  return of_all_lanes(value)[lane];
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) >> shift % 32;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}

// No test counts bits here.
inline int __reduce_add_sync(unsigned, int) { __builtin_trap(); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  unsigned result = 0;
  for (int at = 0; at < 4; ++at) {
    result |= ((std::uint64_t{high} << 32 | low) >> (picks >> 4 * at & 7) * 8 & 0xff) << 8 * at;
  }
  return result;
}

namespace ks {

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

}  // namespace ks

namespace ks::mm {

inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __expf(float x) { return std::exp(x); }
inline int __float2int_rn(float value) {
  return value != value ? 0 : std::lrint(std::fmin(std::fmax(value, -1e9f), 1e9f));
}

}  // namespace ks::mm
