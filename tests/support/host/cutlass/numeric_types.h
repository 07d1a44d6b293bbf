// Stands in for the few types that the kernels name, so that the emulation needs no CUTLASS.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cutlass {

using half_t = __half;
using bfloat16_t = __nv_bfloat16;
struct tfloat32_t;
struct float_e4m3_t {};
struct uint1b_t;

}  // namespace cutlass
