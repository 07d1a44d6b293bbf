// Finds the driver's functions at run time, so that a library loads where there is no driver.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace ks {

// Gives null if the driver lacks the function. The answer is kept for each type of function.
template <class Function>
Function find_in_driver(const char* name) {
  static void* known;
  void* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (found == nullptr) {
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint(name, &found, cudaEnableDefault);
#endif
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  return reinterpret_cast<Function>(found);
}

// Gives a number that no other context of the process ever has, or 0 if none is current.
inline std::uint64_t current_context() {
  const auto get_id = find_in_driver<decltype(&cuCtxGetId)>("cuCtxGetId");
  unsigned long long id;
  return get_id != nullptr && get_id(nullptr, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

}  // namespace ks
