// Converts a chunk to and from the type of its arithmetic. 16-bit floats go in pairs, which halves
// the instructions.
#pragma once

#include "chunk.cuh"
#include "functor.cuh"

namespace ks::ew {

template <class T, int Length>
KS_INLINE void widen(const Chunk<sizeof(T), Length>& chunk, Arithmetic<T> (&values)[Length]) {
  KS_UNROLL
  for (int at = 0; at < Length; ++at) {
    if constexpr (std::is_same_v<T, __nv_bfloat16>) {
      const std::uint32_t word = chunk.words[at / 2];
      values[at] = reinterpret<float>(at % 2 == 0 ? word << 16 : word & 0xffff0000);
    } else if constexpr (std::is_same_v<T, __half>) {
      const auto pair = reinterpret<__half2>(chunk.words[at / 2]);
      values[at] = at % 2 == 0 ? __low2float(pair) : __high2float(pair);
    } else {
      values[at] = reinterpret<T>(chunk.get(at));
    }
  }
}

template <class T, int Length>
KS_INLINE Chunk<sizeof(T), Length> narrow(const Arithmetic<T> (&values)[Length]) {
  Chunk<sizeof(T), Length> chunk;
  KS_UNROLL
  for (int at = 0; at < Length; ++at) {
    if constexpr (std::is_same_v<T, Arithmetic<T>> || Length == 1) {
      chunk.set(at, reinterpret<Access<sizeof(T)>>(static_cast<T>(values[at])));
    } else if (at % 2 == 1) {
      const float low = values[at & ~1], high = values[at];
      chunk.words[at / 2] = std::is_same_v<T, __half>
                                ? reinterpret<std::uint32_t>(__floats2half2_rn(low, high))
                                : reinterpret<std::uint32_t>(__floats2bfloat162_rn(low, high));
    }
  }
  return chunk;
}

}  // namespace ks::ew
