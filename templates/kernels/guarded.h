// Keeps the exceptions of a user's code from crossing the C ABI.
#pragma once

#ifdef __cpp_exceptions
#include <exception>
#endif

#include "status.h"

namespace ks {

template <typename Work>
ks_status guarded(Work work) {
#ifdef __cpp_exceptions
  try {
    return work();
  } catch (const std::exception& thrown) {
    return fail(KS_EXCEPTION, "the kernel's C++ threw an exception: %s", thrown.what());
  } catch (...) {
    return fail(KS_EXCEPTION, "the kernel's C++ threw an exception");
  }
#else
  return work();
#endif
}

}  // namespace ks
