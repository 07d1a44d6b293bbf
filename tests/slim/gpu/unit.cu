// Compiled once for each unit, with UNIT as its name. The kernel reports which of its modules ran.
#include "units.h"

#define QUOTED(name) #name
#define TEXT(name) QUOTED(name)

namespace UNIT {

__device__ int variable = 7;

__global__ void report(int* result) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  *result = __CUDA_ARCH__ + 1;
#elif defined(__CUDA_ARCH__)
  *result = __CUDA_ARCH__;
#endif
}

static const bool is_listed =
    units().insert({TEXT(UNIT), {reinterpret_cast<const void*>(report), &variable}}).second;

}  // namespace UNIT
