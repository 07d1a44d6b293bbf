// The GPU's own instructions that the norm kernel uses. Tests replace this file to run on the CPU.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "../portable.h"

namespace ks::norms {

KS_DEVICE char* dynamic_shared_memory() {
  extern __shared__ uint4 ks_norm_cache[];
  return reinterpret_cast<char*>(ks_norm_cache);
}

// The copy needs no register, so a thread can have all its loads in flight.
template <int Bytes>
KS_DEVICE void start_copy(char* shared, const char* global) {
  __pipeline_memcpy_async(shared, global, Bytes);
}

KS_DEVICE void await_copies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

// An ordinary store takes a line of the L1 cache, which a norm needs for its weights.
KS_DEVICE void store_past_l1(char* global, const std::uint32_t* words) {
  asm volatile("st.global.L1::no_allocate.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(global),
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

// Results below 2^-126 become 0, which spares the instructions that would scale them.
KS_DEVICE float quick_exponential(float x) {
  constexpr float kLog2E = 1.4426950408889634f;
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * kLog2E));
  return result;
}

// `x` is a normal number.
KS_DEVICE float reciprocal(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

KS_DEVICE float reciprocal_root(float x) { return rsqrtf(x); }

// The launcher makes clusters only for code that has them.
KS_DEVICE void announce_start_to_cluster() {
#if __CUDA_ARCH__ >= 900
  __cluster_barrier_arrive_relaxed();
#endif
}

// Stores `value` at `place` in the shared memory of the block `rank`, if `stores`. It returns once
// every thread of the cluster has done so.
template <class T>
KS_DEVICE void share_with_cluster([[maybe_unused]] T* place, [[maybe_unused]] const T& value,
                                  [[maybe_unused]] unsigned rank, [[maybe_unused]] bool stores) {
#if __CUDA_ARCH__ >= 900
  // A block has no shared memory until it has started.
  __cluster_barrier_wait();
  if (stores) *static_cast<T*>(__cluster_map_shared_rank(place, rank)) = value;
  __syncwarp();
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
#endif
}

}  // namespace ks::norms
