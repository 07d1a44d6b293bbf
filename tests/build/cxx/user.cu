// Uses the instantiations of `shapes`. With an argument, it launches its kernels too.
#include <cstdio>

#include "shapes.cuh"
#include "shapes.h"

int main(int argc, char**) {
  const int area = shapes::Square<4>::area();
  std::printf("%d %d %d %d\n", shapes::offset<1>(), shapes::offset<2>(), area,
              shapes::Square<4>::calls);
  if (argc == 1) return 0;

  int* out = nullptr;
  int values[3] = {};
  if (cudaMalloc(&out, sizeof values) != cudaSuccess) return 2;
  cudaMemset(out, 0, sizeof values);
  shapes::fill<3><<<1, 1>>>(out);
  int* second = out + 1;
  void* arguments[] = {&second};
  cudaLaunchKernel(shapes::fill<5>, 1, 1, arguments);
  shapes_fill(5, out + 2, nullptr, 0, nullptr);
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  std::printf("%d %d %d\n", values[0], values[1], values[2]);
}
