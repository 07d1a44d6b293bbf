/* Calls the library of demo.yaml from C. docs/c.md has the command that builds this. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "demo.h"

int main(void) {
  float values[2][3] = {{1, 2, 3}, {4, 5, 6}};
  void* memory;
  cudaError_t error = cudaMalloc(&memory, sizeof values);
  if (!error) error = cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  if (error) return fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), 1;

  const int64_t shape[] = {2, 3};
  const double factor = 0.5;
  const ks_tensor x = ks_view(memory, KS_F32, /* device */ 0, 2, shape, /* strides */ NULL);
  const ks_tensor half = ks_scalar(&factor, KS_F64);

  /* x = x * 0.5, with no alpha and no workspace, on the default stream. */
  if (demo_binary(DEMO_OP_MUL, &x, &x, &half, NULL, NULL, 0, NULL) != KS_OK) {
    return fprintf(stderr, "%s\n", demo_last_error()), 1;
  }

  error = cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost);
  if (error) return fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), 1;
  printf("%g %g\n", values[0][0], values[1][2]);
  return 0;
}
