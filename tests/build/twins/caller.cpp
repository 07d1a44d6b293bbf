// Calls `one` and `two`. With -DPRETEND it stands in for the GPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <map>

#include "one.h"
#include "two.h"

#ifdef PRETEND
namespace {
std::map<const void*, void**>& modules() {
  static std::map<const void*, void**> by_kernel;
  return by_kernel;
}
bool has_value = false;
}  // namespace

extern "C" {
void __cudaRegisterFunction(void** module, const char* kernel) { modules()[kernel] = module; }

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

// Writes the launcher's value, or else a number for the module that holds the kernel.
cudaError_t cudaLaunchKernel(const void* kernel, dim3, dim3, void** arguments, size_t,
                             cudaStream_t) {
  static std::map<void**, int> numbers;
  const int number = numbers.emplace(modules().at(kernel), numbers.size()).first->second;
  **static_cast<int**>(arguments[0]) = has_value ? *static_cast<int*>(arguments[1]) : number;
  return cudaSuccess;
}
}
#endif

int main() {
  int values[4] = {-1, -1, -1, -1};
  int* out = values;
#ifndef PRETEND
  if (cudaMalloc(reinterpret_cast<void**>(&out), sizeof values) != cudaSuccess) return 2;
#endif
  if (one_stamp(3, out, nullptr, 0, nullptr) || two_stamp(3, out + 1, nullptr, 0, nullptr)) {
    std::printf("%s %s\n", one_last_error(), two_last_error());
  }
#ifdef PRETEND
  has_value = true;
#endif
  if (one_launch(3, out + 2, false, nullptr, 0, nullptr) ||
      two_launch(3, out + 3, false, nullptr, 0, nullptr)) {
    std::printf("%s %s\n", one_last_error(), two_last_error());
  }
#ifndef PRETEND
  if (cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost) != cudaSuccess) return 3;
#endif
  std::printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);

  one_launch(3, out, true, nullptr, 0, nullptr);
  two_launch(3, out, true, nullptr, 0, nullptr);
  std::printf("%s\n%s\n", one_last_error(), two_last_error());
}
