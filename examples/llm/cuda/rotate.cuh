// The rotary embedding, which also writes the new keys and values to the cache.
#pragma once

#include <cstdint>

#include "basics.cuh"

namespace llm {

// This is what a thread loads or stores at once.
template <class T, int Width>
struct alignas(Width * sizeof(T)) Run {
  T at[Width];
};

// A row of `projected` has all its query heads, then its key heads, and then its value heads.
// Element `i` of a head turns with element `i + head / 2`, by `half_turns[i]` times pi for each
// position. A thread takes `Width` such pairs. A token beyond the cache is not stored there.
// Neighbouring threads take neighbouring tokens, whose values lie together in the cache.
template <class T, int Width>
__global__ void rotate(Vector<T, 4>* queries, Vector<T, 4>* keys, T* values,
                       const float4* projected, const float4* half_turns, const int* position,
                       int rows, int groups, int sharing, int chunks, int head) {
  const int half = head / 2, heads = groups * sharing;
  const unsigned pair = (blockIdx.y * blockDim.y + threadIdx.y) * Width;
  const int which = pair / half, at = pair % half;
  const std::int64_t row = blockIdx.x * blockDim.x + threadIdx.x;
  let_next_kernel_start();
  await_previous_kernel();
  if (row >= rows || which >= heads + 2 * groups) return;

  const std::int64_t token = *position + row;
  const bool is_value = which >= heads + groups;
  const std::int64_t runs = half / Width, run = at / Width;
  const auto from = reinterpret_cast<const Run<float, Width>*>(projected) +
                    (row * (heads + 2 * groups) + which) * 2 * runs + run;
  const auto x = from[0], y = from[runs];
  const auto rates = reinterpret_cast<const Run<float, Width>*>(half_turns)[run];
  Run<T, Width> low, high;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    float sine, cosine;
    sincospif(is_value ? 0.0f : static_cast<float>(token) * rates.at[i], &sine, &cosine);
    low.at[i] = x.at[i] * cosine - y.at[i] * sine;
    high.at[i] = y.at[i] * cosine + x.at[i] * sine;
  }

  const std::int64_t capacity = std::int64_t{chunks} * kChunk;
  if (which >= heads && (token < 0 || token >= capacity)) return;
  if (is_value) {
    const std::int64_t first = (which - heads - groups) * capacity + token / kChunk * kChunk;
    T* const to = values + first * head + at * kChunk + token % kChunk;
#pragma unroll
    for (int i = 0; i < Width; ++i)
      to[i * kChunk] = low.at[i], to[(i + half) * kChunk] = high.at[i];
  } else {
    const std::int64_t slot =
        which < heads ? row * heads + which : (which - heads) * capacity + token;
    const auto to =
        reinterpret_cast<Run<T, Width>*>(which < heads ? queries : keys) + slot * 2 * runs + run;
    to[0] = low;
    to[runs] = high;
  }
}

}  // namespace llm
