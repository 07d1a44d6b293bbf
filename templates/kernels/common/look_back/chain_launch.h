// Plans the chains of a launch, and gives them their workspace.
#pragma once

#include <algorithm>

#include "../../early_start.h"
#include "../../region.h"
#include "../../rounding.h"
#include "chain.h"

namespace ks::scanning {

// Every GPU that has clusters allows this many blocks in one.
constexpr int kMostClusterTiles = 8;

struct Grid {
  std::int64_t blocks;  // This is 0 if there is nothing to do.
  std::size_t workspace_bytes;
};

inline Chain plan_chain(std::int64_t length, int width, int value_bytes) {
  // A node is slow to arrive in a cache line that other blocks are polling, so each node has a
  // 128-byte line of its own.
  constexpr int kLineWords = 16;
  // A tile of more columns than this has fewer than a warp of threads for each. Its tree therefore
  // has a radix of 8 instead of 32, so that a tile reads fewer nodes over more levels.
  constexpr int kMostNarrowColumns = 8;
  constexpr std::uint32_t kNarrowRadixBits = 5, kWideRadixBits = 3;
  const std::uint32_t pitch = ceil_div(width * node_words(value_bytes), kLineWords) * kLineWords;
  // A short chain of one column has a single level, in which each thread reads one node.
  constexpr std::uint32_t kFlatRadixBits = 8;
  const std::uint32_t radix_bits = width == 1 && length <= 1 << kFlatRadixBits ? kFlatRadixBits
                                   : width <= kMostNarrowColumns               ? kNarrowRadixBits
                                                                               : kWideRadixBits;
  Chain chain{nullptr, 0, 0, static_cast<std::uint32_t>(length), radix_bits, 0, pitch};
  for (auto level = length > 1 ? chain.length : 0; level > 0; level >>= chain.radix_bits) {
    chain.nodes += level;
  }
  return chain;
}

inline ks_status plan_grid(std::int64_t blocks, const Chain& chain, Grid& grid) {
  if (blocks > INT32_MAX) {
    return fail(KS_INVALID_SHAPE, "`x` needs over 2^31 blocks of threads; split the call");
  }
  grid.blocks = blocks;
  grid.workspace_bytes = blocks / chain.length * chain.nodes * chain.pitch * sizeof *chain.words;
  return KS_OK;
}

// Clears the workspace and launches the kernel. `chain` is a member of `params`, and gets the
// workspace's address. `tensors` are all those of the call, which the workspace must not overlap.
inline ks_status launch_chains(const Choice& choice, const Grid& grid, void* params, Chain& chain,
                               Workspace workspace, std::initializer_list<const Region*> tensors,
                               ks_stream stream) {
  const std::size_t needed = grid.workspace_bytes;
  if (grid.blocks == 0) return KS_OK;
  KS_TRY(check_workspace(workspace, needed, tensors));
  if (choice.device.error != cudaSuccess) {
    return cuda_failure("finding the current device", choice.device.error);
  }
  chain.words = static_cast<std::uint64_t*>(workspace.data);
  chain.is_cluster = needed > 0 && grid.blocks == chain.length &&
                     chain.nodes <= kMostClusterTiles && chain.pitch <= 32 &&
                     can_start_early(*choice.instance, choice.device);
  const auto launch = [&](std::int64_t blocks) {
    const unsigned cluster = chain.is_cluster ? blocks : 1;
    return Launch{unsigned(blocks), kThreads, stream, 0, cluster}.run(*choice.instance,
                                                                      choice.device, params);
  };
  constexpr std::int64_t kMostClearingBlocks = 512;
  chain.words_to_clear = chain.is_cluster ? 0 : needed / sizeof *chain.words;
  const std::int64_t clearing = ceil_div(chain.words_to_clear, kThreads);
  cudaError_t error = clearing > 0 ? launch(std::min(clearing, kMostClearingBlocks)) : cudaSuccess;
  if (error != cudaSuccess) return cuda_failure("clearing the workspace", error);
  chain.words_to_clear = 0;
  error = launch(grid.blocks);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace ks::scanning
