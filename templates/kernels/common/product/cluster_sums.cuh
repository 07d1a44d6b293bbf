// Adds up the sums of the blocks that share a tile's K within a Hopper cluster.
#pragma once

#include <cutlass/arch/barrier.h>

#include <cute/arch/cluster_sm90.hpp>

#include "parts.cuh"

namespace ks::mm {

// Stores 16 bytes in another block's shared memory, and counts them on a barrier there. Ordinary
// stores would need a fence that waits for the whole GPU.
KS_DEVICE void send(std::uint32_t to, const void* from, std::uint32_t barrier) {
  if constexpr (kClustersCanAddSums) {
    const auto* words = static_cast<const std::uint32_t*>(from);
    asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, "
        "[%1];" ::"r"(to),
        "r"(barrier), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
        : "memory");
  } else {
    __trap();
  }
}

// Does what `combine_parts` does, for the gridDim.y blocks that share the tile. Each adds its share
// of the stored parts. The blocks then deal out the tile's warps, and every warp sends its sums to
// the block that finishes it. They arrive in `stages`, so such a block may have only this one tile.
template <int Warps, class Sum, int Blocks, int Length>
KS_DEVICE bool combine_in_cluster(const Params& params, const Tile& tile, int warp, bool has_rows,
                                  char* stages, cutlass::arch::ClusterTransactionBarrier& received,
                                  Sum (&sums)[Blocks][Length]) {
  using Stored = StoredSums<Sum, Blocks, Length>;
  const Parts& parts = params.parts;
  const int splits = gridDim.y, split = blockIdx.y, runs = params.width / 8;
  char* const own = Stored::of_warp(parts.sums, std::int64_t{tile.index} * Warps + warp);
  const char* from = own + split * parts.bytes;
  std::int64_t step = splits * parts.bytes;
  int count = has_rows ? (parts.loads + splits - 1 - split) / splits : 0;
  // One loop serves both the workspace and shared memory, since its code is as long as the sums.
  KS_NO_UNROLL
  for (bool is_shared = splits > 1;; is_shared = false) {
    Stored::add_to(sums, runs, from, step, count);
    if (!is_shared) break;
    // After this barrier no block reads its stages any more. It waits for no thread that has
    // exited, such as those that load them.
    cute::cluster_arrive_relaxed();
    cute::cluster_wait();
    if (!has_rows) return false;
    from = Stored::of_warp(stages, warp / splits * (splits - 1));
    step = Stored::kWarpBytes;
    count = splits - 1;
    const int owner = warp % splits, rank = owner * params.pairs + blockIdx.x % params.pairs;
    if (split != owner) {
      const auto there = [&](const void* here) {
        return cute::set_block_rank(cute::cast_smem_ptr_to_uint(here), rank);
      };
      const std::uint32_t to = there(from + (split - (split > owner)) * step);
      const std::uint32_t barrier = there(&received);
      Stored::for_each_run(sums, runs,
                           [&](int offset, auto& run) { send(to + offset, &run, barrier); });
      return false;
    }
    if (threadIdx.x % 32 == 0) received.arrive_and_expect_tx(count * Blocks * runs * 32 * 16);
    received.wait(0);
  }
  if (has_rows && parts.stores) Stored::store(sums, runs, own);
  return has_rows && !parts.stores;
}

}  // namespace ks::mm
