// Statuses and the calling thread's error message.
#pragma once

#include <cstdint>

#include "library.h"

// Marks a function that the library's objects share. It is named after the library, so two
// libraries in one program never meet, and hidden, so it is not exported.
#define KS_SHARED(name) __asm__(KS_LIBRARY "_ks_" #name) __attribute__((visibility("hidden")))
#define KS_EXPORT extern "C" __attribute__((visibility("default")))

#define KS_TRY(...)                                                  \
  do {                                                               \
    if (const ks_status ks_result = (__VA_ARGS__)) return ks_result; \
  } while (false)

namespace ks {

// Starts a new message, and returns `status`.
[[gnu::cold, gnu::format(printf, 2, 3)]] ks_status fail(ks_status status, const char* format, ...)
    KS_SHARED(fail);

// Adds to the message.
[[gnu::cold, gnu::format(printf, 1, 2)]] void explain(const char* format, ...) KS_SHARED(explain);

// Checks the pointer through which a function gives its result.
inline ks_status check_result(const char* name, const void* pointer) {
  return pointer != nullptr ? KS_OK : fail(KS_INVALID_ARGUMENT, "`%s` is null", name);
}

// Gives the name behind a dtype's or a parameter's code, or null if the code is unknown.
const char* label(std::int32_t code) KS_SHARED(label);

}  // namespace ks
