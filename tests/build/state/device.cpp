// Calls `devices`. With -DPRETEND it stands in for the GPU, and calls only host code.
#include <cuda_runtime_api.h>

#include <cstdio>

#include "devices.h"

#ifdef PRETEND
extern "C" {
cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? 8 : 0;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
}
#endif

int main() {
  int calls = 0;
  if (devices_count(1, &calls, nullptr, 0, nullptr)) return 1;
  if (devices_count(2, &calls, nullptr, 0, nullptr)) return 1;
  std::printf("%d\n", calls);
#ifndef PRETEND
  int* out = nullptr;
  if (cudaMallocManaged(reinterpret_cast<void**>(&out), 3 * sizeof *out) != cudaSuccess) return 2;
  if (devices_set_gain(7, nullptr, 0, nullptr) || devices_read_gain(out, nullptr, 0, nullptr) ||
      devices_take_ticket(1, out + 1, nullptr, 0, nullptr) ||
      devices_take_ticket(2, out + 2, nullptr, 0, nullptr) || cudaDeviceSynchronize()) {
    return 3;
  }
  std::printf("%d %d %d\n", out[0], out[1], out[2]);
#endif
}
