// Stands in for the norm kernel's instructions. Blocks run in turn here, so there are no clusters.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace ks::norms {

inline char* dynamic_shared_memory() {
  alignas(16) static __thread char room[227 << 10];
  return room;
}

template <int Bytes>
void start_copy(char* shared, const char* global) {
  const bool is_aligned = (std::uintptr_t(shared) | std::uintptr_t(global)) % Bytes == 0;
  if (!is_aligned || shared + Bytes > dynamic_shared_memory() + dynamic_shared_bytes)
    __builtin_trap();
  std::memcpy(shared, global, Bytes);
}

inline void store_past_l1(char* global, const std::uint32_t* words) {
  if (std::uintptr_t(global) % 16 != 0) __builtin_trap();
  std::memcpy(global, words, 16);
}

inline void await_copies() {}
inline float quick_exponential(float x) { return std::exp2(x * float(M_LOG2E)); }
inline float reciprocal(float x) { return 1 / x; }
inline float reciprocal_root(float x) { return 1 / std::sqrt(x); }
inline void announce_start_to_cluster() { __builtin_trap(); }

template <class T>
void share_with_cluster(T*, const T&, unsigned, bool) {
  __builtin_trap();
}

}  // namespace ks::norms
