// One warp's attention of 16 queries to some chunks of the cache, on the tensor cores.
//
// A product may add its terms in any order, as long as both factors agree on it. So each lane loads
// 16 consecutive bytes straight from the cache, and no operand passes through shared memory.
#pragma once

#include <cfloat>

#include "basics.cuh"

namespace llm {

template <class T>
__device__ void multiply(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
#define LLM_MMA(type)                                              \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type       \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
  if constexpr (__is_same(T, __half)) {
    LLM_MMA("f16");
  } else {
    LLM_MMA("bf16");
  }
#undef LLM_MMA
}

// Adds 32 terms to each sum. `upper` and `lower` belong to the lane's two rows.
template <class T>
__device__ void multiply(float (&sums)[4], uint4 upper, uint4 lower, uint4 column) {
  multiply<T>(sums, {upper.x, lower.x, upper.y, lower.y}, column.x, column.y);
  multiply<T>(sums, {upper.z, lower.z, upper.w, lower.w}, column.z, column.w);
}

// A lane works on queries `lane / 4` and `lane / 4 + 8`, which it shares with three other lanes.
template <class T, int Head>
struct WarpAttention {
  static constexpr int kSteps = Head / 32;
  static constexpr int kChunkVectors = kChunk * Head / 8;

  uint4 queries[2][kSteps];
  uint4 keys[4][kSteps];
  uint4 values[Head / 8];
  // The greatest score so far starts finite, so that a query that sees no key gives no NaN.
  float top[2] = {-FLT_MAX, -FLT_MAX};
  float total[2] = {};
  float sums[Head / 8][4] = {};

  // The keys are dealt so that a lane gets the scores of eight consecutive ones.
  __device__ void load(const uint4* key_chunk, const uint4* value_chunk, int lane) {
#pragma unroll
    for (int tile = 0; tile < 4; ++tile) {
      const int key = lane / 8 * 8 + 2 * tile + lane / 4 % 2;
#pragma unroll
      for (int step = 0; step < kSteps; ++step)
        keys[tile][step] = key_chunk[key * (Head / 8) + 4 * step + lane % 4];
    }
#pragma unroll
    for (int tile = 0; tile < Head / 8; ++tile) values[tile] = value_chunk[32 * tile + lane];
  }

  // Each of the lane's queries sees this many of the lane's eight keys.
  __device__ void add_chunk(const int (&visible)[2]) {
    float scores[4][4] = {};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int tile = 0; tile < 4; ++tile)
        multiply<T>(scores[tile], queries[0][step], queries[1][step], keys[tile][step]);
    }
    const uint4 upper = weigh(0, scores, visible[0]), lower = weigh(1, scores, visible[1]);
#pragma unroll
    for (int tile = 0; tile < Head / 8; ++tile) multiply<T>(sums[tile], upper, lower, values[tile]);
  }

  // Turns a query's scores into weights, and scales down what came before a greater score.
  __device__ uint4 weigh(int row, const float (&scores)[4][4], int visible) {
    const float scale = M_LOG2Ef / sqrtf(Head);
    float own[8], most = top[row];
#pragma unroll
    for (int key = 0; key < 8; ++key) {
      own[key] = key < visible ? scale * scores[key / 2][2 * row + key % 2] : -INFINITY;
      most = fmaxf(most, own[key]);
    }
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 2));
    const float fade = exp2f(top[row] - most);
    top[row] = most;
    total[row] *= fade;
#pragma unroll
    for (int key = 0; key < 8; ++key) total[row] += own[key] = exp2f(own[key] - most);
#pragma unroll
    for (int tile = 0; tile < Head / 8; ++tile) {
      sums[tile][2 * row] *= fade;
      sums[tile][2 * row + 1] *= fade;
    }
    return {round_pair<T>(own[0], own[1]), round_pair<T>(own[2], own[3]),
            round_pair<T>(own[4], own[5]), round_pair<T>(own[6], own[7])};
  }
};

}  // namespace llm
