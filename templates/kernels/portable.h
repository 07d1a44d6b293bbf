// Qualifiers and constants for code that runs on the device and, in tests, on the host.
#pragma once

#ifdef __CUDACC__
#define KS_DEVICE __device__ __forceinline__
#define KS_INLINE __host__ __device__ __forceinline__
// A long routine takes this qualifier, so that a kernel has one copy of it instead of one for each
// unrolled element.
#define KS_OUTLINE __host__ __device__ __noinline__
#else
#define KS_DEVICE inline
#define KS_INLINE inline
#define KS_OUTLINE inline
#endif

// A lambda takes this if it uses registers by reference, and is too long to be inlined by itself.
#define KS_ALWAYS_INLINE __attribute__((always_inline))

#ifdef __CUDA_ARCH__
#define KS_UNROLL _Pragma("unroll")
#define KS_NO_UNROLL _Pragma("unroll 1")
#define KS_PRAGMA(text) _Pragma(#text)
#define KS_UNROLL_BY(count) KS_PRAGMA(unroll count)
#else
#define KS_UNROLL
#define KS_NO_UNROLL
#define KS_UNROLL_BY(count)
#endif

namespace ks {

constexpr int kWarpThreads = 32;

}  // namespace ks
