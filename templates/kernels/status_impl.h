// The definitions behind status.h. One object of a library includes this.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "status.h"

namespace ks {
namespace {

thread_local char message[2048];

void append(const char* format, va_list arguments) {
  const std::size_t used = std::strlen(message);
  const std::size_t wanted =
      std::vsnprintf(message + used, sizeof message - used, format, arguments);
  if (used + wanted >= sizeof message) std::memcpy(message + sizeof message - 4, "...", 4);
}

}  // namespace

ks_status fail(ks_status status, const char* format, ...) {
  message[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  append(format, arguments);
  va_end(arguments);
  return status;
}

void explain(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  append(format, arguments);
  va_end(arguments);
}

}  // namespace ks
