// Two libraries compile this, each with its own MARK.
#pragma once
#include <stdexcept>

inline __host__ __device__ __attribute__((noinline)) int mark() { return MARK; }

template <int Times>
__global__ void stamp(int* out) {
  *out = Times * mark();
}

template <int Times>
__global__ void store(int* out, int value) {
  *out = value + Times * mark();
}

inline __attribute__((noinline)) int count_calls() {
  static int calls = 0;
  return ++calls;
}

// The first call writes 1000 * MARK + 100 + Times * MARK.
template <int Times>
cudaError_t launch(int* out, bool throws, cudaStream_t stream) {
  if (throws) throw std::runtime_error(mark() == 1 ? "thrown by one" : "thrown by two");
  int value = 1000 * mark() + 100 * count_calls();
  void* arguments[] = {&out, &value};
  return cudaLaunchKernel(store<Times>, 1, 1, arguments, 0, stream);
}
