// The device's side of early_start.h.
#pragma once

#include <cstdint>

#include "portable.h"

namespace ks {

// A launch's parameters start outside the constant cache, and a kernel would wait for each line of
// them in turn. This fetches them all while the previous kernel still runs. It starts at byte `First`.
template <int First = 0, class Params>
KS_DEVICE void fetch_parameters([[maybe_unused]] const Params& params) {
#if __CUDA_ARCH__ >= 900 && !defined(KS_COLD)
  constexpr int kLineBytes = 64;
  // Only a load whose address is in a register lets the thread go on, and threadIdx.y is 0.
  const auto* const words = reinterpret_cast<const std::uint32_t*>(&params) + threadIdx.y;
  std::uint32_t all = 0;
  KS_UNROLL
  for (int at = First; at < int{sizeof params} + kLineBytes - 4; at += kLineBytes)
    all += words[(at < int{sizeof params} ? at : sizeof params - 4) / 4];
  // The loads must seem to matter, and this does no harm.
  if (all == 0x9e3779b9) __nanosleep(0);
#endif
}

// A kernel must call this before it touches a tensor. It waits for the stream's previous kernel,
// and may let the next one start in the same way. Otherwise that starts once all blocks have ended.
KS_DEVICE void await_previous_kernel([[maybe_unused]] bool lets_next_start = true) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (lets_next_start) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A launch may run beside the one before it, if that is of the same call, has itself waited for the
// call's inputs, and writes nothing that this one uses. Such a launch calls this first, and
// `await_previous_kernel` only before it ends, since the next kernel waits for it alone.
KS_DEVICE void let_next_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace ks
