// Ends a benchmark when a call fails.
#pragma once

#include <cstdio>
#include <cstdlib>

// This takes any status of CUDA, cuBLASLt, CUTLASS or ours.
#define REQUIRE_OK(call)                                                     \
  do {                                                                       \
    if (const int status = static_cast<int>(call)) {                         \
      std::printf("%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status); \
      std::exit(1);                                                          \
    }                                                                        \
  } while (false)
