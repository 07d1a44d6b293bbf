// What the C++ benchmarks share.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Takes a cudaError_t or a ks_status.
#define CHECK(call)                                                         \
  do {                                                                      \
    if (const int error = (call)) {                                         \
      std::printf("%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, error); \
      std::exit(1);                                                         \
    }                                                                       \
  } while (false)

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

inline void print_card() {
  cudaDeviceProp properties;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  std::printf("%s\n", properties.name);
}
