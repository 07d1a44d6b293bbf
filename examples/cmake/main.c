/* Calls the library of gates.yaml. docs/build-systems.md has the commands that build this. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "gates.h"

int main(void) {
  float values[] = {0, 20};
  void* memory;
  cudaError_t error = cudaMalloc(&memory, sizeof values);
  if (!error) error = cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  if (error) return fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), 1;

  const int64_t shape[] = {2};
  const ks_tensor x = ks_view(memory, KS_F32, /* device */ 0, 1, shape, /* strides */ NULL);
  if (gates_swiglu(&x, &x, &x, NULL, 0, NULL) != KS_OK) {
    return fprintf(stderr, "%s\n", gates_last_error()), 1;
  }

  error = cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost);
  if (error) return fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), 1;
  printf("%g %g\n", values[0], values[1]);
  return 0;
}
