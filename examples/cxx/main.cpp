// Calls a launcher template from plain C++. docs/cxx.md has the commands that build it.
#include <cstdio>
#include <cstdlib>

#include "ramps.cuh"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main() {
  float values[4];
  void* memory = nullptr;
  check(cudaMalloc(&memory, sizeof values));
  check(demo::ramp<float, 64>(static_cast<float*>(memory), 0.5f, 4, nullptr));
  check(cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost));
  check(cudaFree(memory));
  std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
}
