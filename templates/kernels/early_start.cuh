// The device's side of early_start.h.
#pragma once

#include "portable.h"

namespace ks {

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
