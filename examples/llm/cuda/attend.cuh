// Causal attention with grouped heads, to a cache whose length is on the GPU.
//
// The queries that share a head of the cache are the rows of one matrix, so a block reads each key
// once for all of them. A prompt has enough rows to fill the GPU. One token has only a few, so
// warps divide the keys as well, and so do the blocks of a cluster once the cache is long.
#pragma once

#include <cooperative_groups.h>

#include <cstdint>

#include "attend_warp.cuh"

namespace llm {

constexpr int kMostParts = 8;

// One query's attention to some of the keys. The padding spreads rows over the banks.
template <int Head>
struct Partial {
  float4 sums[Head / 4];
  float top, total, padding[6];
};

// Four elements of a query's attention to the keys of several partial results.
struct Merged {
  float4 sums;
  float top, total;
};

template <int Most, class Find>
__device__ Merged merge(int count, int quad, Find partial) {
  Merged parts[Most], all{{}, -FLT_MAX, 0};
#pragma unroll
  for (int at = 0; at < Most; ++at) {
    parts[at] = {{}, -FLT_MAX, 0};
    if (at < count) parts[at] = {partial(at)->sums[quad], partial(at)->top, partial(at)->total};
  }
#pragma unroll
  for (const Merged& part : parts) all.top = fmaxf(all.top, part.top);
#pragma unroll
  for (const Merged& part : parts) {
    const float weight = exp2f(part.top - all.top);
    all.total += weight * part.total;
    all.sums = {all.sums.x + weight * part.sums.x, all.sums.y + weight * part.sums.y,
                all.sums.z + weight * part.sums.z, all.sums.w + weight * part.sums.w};
  }
  return all;
}

// The token in row `r` sees the first `*position + r + 1` keys. The rest of its last chunk gets the
// weight 0, so the cache must hold no infinity or NaN there.
template <class T, int Head, int RowWarps, int KeyWarps>
__global__ void __launch_bounds__(32 * RowWarps * KeyWarps)
    attend(Vector<T, 4>* out, const Vector<T, 8>* queries, const Vector<T, 8>* keys,
           const Vector<T, 8>* values, const int* position, int rows, int groups, int sharing,
           int chunks) {
  using Warp = WarpAttention<T, Head>;
  extern __shared__ float4 shared[];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int part = blockIdx.x, group = blockIdx.z, key_warp = warp / RowWarps;
  // The last rows see the most keys, so their blocks go first.
  const int first = (gridDim.y - 1 - blockIdx.y) * 16 * RowWarps;
  const int live = min(16 * RowWarps, rows * sharing - first);
  const int own_rows[] = {warp % RowWarps * 16 + lane / 4, warp % RowWarps * 16 + lane / 4 + 8};
  const auto token_of = [&](int row) { return (first + min(row, live - 1)) / sharing; };
  const auto head_of = [&](int row) {
    const std::int64_t others = std::int64_t{token_of(row)} * (groups - 1) + group;
    return others * sharing + first + min(row, live - 1);
  };
  const auto in = [&](const Vector<T, 8>* cache, int chunk) {
    const std::int64_t index = std::int64_t{group} * chunks + min(chunk, chunks - 1);
    return reinterpret_cast<const uint4*>(cache) + index * Warp::kChunkVectors;
  };

  // The first chunk is fetched before the cache's length is known, since waiting for the length
  // would take as long again. A prefetch reads no value, so it need not wait for the last kernel.
  int chunk = part * KeyWarps + key_warp;
#pragma unroll
  for (int at = 8 * lane; at < Warp::kChunkVectors; at += 8 * 32) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(in(keys, chunk) + at));
    asm volatile("prefetch.global.L2 [%0];" ::"l"(in(values, chunk) + at));
  }
  let_next_kernel_start();
  await_previous_kernel();
  Warp attention;
  const int start = min(max(*position, 0), chunks * kChunk);
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const auto query =
        reinterpret_cast<const uint4*>(queries) + head_of(own_rows[row]) * (Head / 8);
#pragma unroll
    for (int step = 0; step < Warp::kSteps; ++step)
      attention.queries[row][step] = query[4 * step + lane % 4];
  }
  attention.load(in(keys, chunk), in(values, chunk), lane);

  const int needed = min((start + token_of(live)) / kChunk + 1, chunks);
  const int parts = min(static_cast<int>(gridDim.x), (needed + KeyWarps - 1) / KeyWarps);
  const int seen[] = {start + token_of(own_rows[0]) + 1, start + token_of(own_rows[1]) + 1};
  for (;;) {
    const int first_key = chunk * kChunk + lane % 4 * 8;
    const bool counts = chunk < needed;
    attention.add_chunk({counts ? seen[0] - first_key : 0, counts ? seen[1] - first_key : 0});
    chunk += gridDim.x * KeyWarps;
    if (chunk >= needed) break;
    attention.load(in(keys, chunk), in(values, chunk), lane);
  }
  // A cluster's barrier does not wait for blocks that have ended.
  if (part >= parts) return;

  const auto partials = reinterpret_cast<Partial<Head>*>(shared);
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    float total = attention.total[row];
    total += __shfl_xor_sync(~0u, total, 1);
    total += __shfl_xor_sync(~0u, total, 2);
    if (own_rows[row] >= live) continue;
    Partial<Head>& partial = partials[key_warp * live + own_rows[row]];
#pragma unroll
    for (int tile = 0; tile < Head / 8; ++tile) {
      const float* const pair = attention.sums[tile] + 2 * row;
      reinterpret_cast<float2*>(partial.sums)[4 * tile + lane % 4] = {pair[0], pair[1]};
    }
    if (lane % 4 == 0) partial.top = attention.top[row], partial.total = total;
  }
  __syncthreads();

  const auto store = [&](int row, int quad, const Merged& all) {
    const float scale = __frcp_rn(all.total);
    reinterpret_cast<uint2*>(out)[head_of(row) * (Head / 4) + quad] = {
        round_pair<T>(scale * all.sums.x, scale * all.sums.y),
        round_pair<T>(scale * all.sums.z, scale * all.sums.w)};
  };
  Partial<Head>* const of_block = partials + KeyWarps * live;
  for (int at = threadIdx.x; at < live * (Head / 4); at += blockDim.x) {
    const int row = at / (Head / 4), quad = at % (Head / 4);
    const Merged all =
        merge<KeyWarps>(KeyWarps, quad, [&](int from) { return partials + from * live + row; });
    if (parts == 1) {
      store(row, quad, all);
    } else {
      of_block[row].sums[quad] = all.sums;
      if (quad == 0) of_block[row].top = all.top, of_block[row].total = all.total;
    }
  }
#if __CUDA_ARCH__ >= 900
  if (RowWarps > 1 || parts == 1) return;
  const auto cluster = cooperative_groups::this_cluster();
  cluster.sync();
  for (int at = threadIdx.x; part == 0 && at < live * (Head / 4); at += blockDim.x) {
    const int row = at / (Head / 4), quad = at % (Head / 4);
    const auto remote = [&](int from) { return cluster.map_shared_rank(of_block + row, from); };
    store(row, quad, merge<kMostParts>(parts, quad, remote));
  }
  // A block's shared memory must outlast the first block's reads.
  cluster.sync();
#endif
}

}  // namespace llm
