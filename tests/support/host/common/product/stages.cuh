// Stands in for the header of this name. Copies are immediate, and rows are not permuted.
#pragma once

#include <cstring>

#include "params.h"

namespace ks::mm {

inline char* first_stage() {
  alignas(128) static __thread char stages[228 << 10];
  return stages;
}

inline char* chunk_at(char* rows, int row, int chunk) {
  return rows + row * kSliceBytes + chunk * 16;
}

inline void copy_chunk(char* to, const char* from, int bytes) {
  if (reinterpret_cast<std::uintptr_t>(from) % 16 != 0) __builtin_trap();
  std::memset(to, 0, 16);
  std::memcpy(to, from, bytes);
}

template <int Bytes>
void copy_element(char* to, const char* from, bool is_kept) {
  if (reinterpret_cast<std::uintptr_t>(from) % Bytes != 0) __builtin_trap();
  std::memset(to, 0, Bytes);
  std::memcpy(to, from, is_kept * Bytes);
}

inline void end_stage() {}

template <int Pending>
void await_stage() {
  __syncthreads();
}

}  // namespace ks::mm
