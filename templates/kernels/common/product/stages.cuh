// The stages of the sm_80 main loop in shared memory, and the cp.async copies that fill them.
#pragma once

#include <cute/arch/copy_sm80.hpp>

#include "params.h"

namespace ks::mm {

KS_DEVICE char* first_stage() {
  extern __shared__ __align__(128) char stages[];
  return stages;
}

// Gives the address of one of a row's eight chunks of 16 bytes. The chunks are swizzled, so that a
// column of them has no bank conflict.
template <class Byte>
KS_DEVICE Byte* chunk_at(Byte* rows, int row, int chunk) {
  return rows + row * kSliceBytes + (chunk ^ row % 8) * 16;
}

// Starts to copy `bytes` bytes, and fills the rest of the 16 with zeros.
KS_DEVICE void copy_chunk(char* to, const char* from, int bytes) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(cute::cast_smem_ptr_to_uint(to)),
      "l"(from), "r"(bytes)
      : "memory");
}

// Does the same for an element of 4 or 8 bytes, which becomes zero unless it `is_kept`.
template <int Bytes>
KS_DEVICE void copy_element(char* to, const char* from, bool is_kept) {
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(cute::cast_smem_ptr_to_uint(to)),
      "l"(from), "n"(Bytes), "r"(is_kept ? Bytes : 0)
      : "memory");
}

KS_DEVICE void end_stage() { cute::cp_async_fence(); }

template <int Pending>
KS_DEVICE void await_stage() {
  cute::cp_async_wait<Pending>();
  __syncthreads();
}

}  // namespace ks::mm
