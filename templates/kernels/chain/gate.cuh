// Multiplies the two branches of the gated form, where they ran as separate kernels.
#pragma once

#include "../early_start.cuh"
#include "pairs.cuh"
#include "params.h"

namespace ks {

template <int Threads>
__global__ void __launch_bounds__(Threads)
    chain_gate(const __grid_constant__ chaining::GateParams params) {
  const std::int64_t at = (std::int64_t{blockIdx.x} * Threads + threadIdx.x) * sizeof(uint4);
  await_previous_kernel();
  if (at >= params.bytes) return;
  const auto times = [&](std::uint32_t gate, std::uint32_t value) {
    return params.is_bf16 ? chaining::multiply_pairs<__nv_bfloat16>(gate, value)
                          : chaining::multiply_pairs<__half>(gate, value);
  };
  const uint4 gates = *reinterpret_cast<const uint4*>(params.gates + at),
              values = *reinterpret_cast<const uint4*>(params.values + at);
  *reinterpret_cast<uint4*>(params.gates + at) = {
      times(gates.x, values.x), times(gates.y, values.y), times(gates.z, values.z),
      times(gates.w, values.w)};
}

}  // namespace ks
