// Lets a family's kernel use more shared memory than the 48 KB that it may without asking.
#pragma once

#include "dispatch.h"
#include "driver.h"

namespace ks {

// One instance must always ask for the same `bytes` on a device.
inline ks_status allow_shared_memory(const Choice& choice, int bytes) {
  // The setting lasts as long as the context, and takes a tenth of a call's time.
  struct Loaded {
    const void* kernel;
    std::uint64_t context;
  };
  constexpr int kRemembered = 64;
  static __thread Loaded all[kRemembered];
  Loaded& known =
      all[reinterpret_cast<std::uintptr_t>(choice.instance) / sizeof(Instance) % kRemembered];
  const Loaded own{choice.instance->kernel, current_context()};
  if (own.context != 0 && own.context == known.context && own.kernel == known.kernel) return KS_OK;
  const cudaError_t error =
      cudaFuncSetAttribute(own.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  if (error != cudaSuccess) return cuda_failure("reserving shared memory", error);
  known = own;
  return KS_OK;
}

}  // namespace ks
