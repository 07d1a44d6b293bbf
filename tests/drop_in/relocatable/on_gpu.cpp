#include <cuda_runtime_api.h>

#include <cstdio>

#include "linked.h"

int main() {
  int *result = nullptr, value = 0;
  cudaMalloc(reinterpret_cast<void**>(&result), sizeof value);
  if (linked_kernel(3, result, nullptr, 0, nullptr) != KS_OK) return std::puts(linked_last_error());
  cudaMemcpy(&value, result, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("%d\n", value);
}
