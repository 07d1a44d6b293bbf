// A chain is the tiles of one long line, and this is how they pass their sums on.
//
// Each tile publishes its own sum. The last of every `radix` tiles also publishes the sum of all
// those, and so on up a tree. A tile's prefix is then a few nodes of each level, named by the
// digits of its position. Unlike a look-back that stops at the first finished prefix, this adds in
// the same order on every run, and no tile waits through more steps than the tree has levels.
#pragma once

#include <cstdint>

#include "../../portable.h"

namespace ks::scanning {

constexpr int kThreads = 256;

// A node has one 64-bit word for each 4 bytes of a value. The word's upper half says that it is
// set, so the flag and the data arrive together and no fence is needed.
KS_INLINE constexpr int node_words(int value_bytes) { return (value_bytes + 3) / 4; }

struct Chain {
  std::uint64_t* words;
  // A first launch only zeroes this many words. Unlike a memset, it can start and end early.
  std::uint64_t words_to_clear;
  // Instead, the blocks are one cluster, and each clears its own node.
  std::uint32_t is_cluster;
  std::uint32_t length;  // The chain has this many tiles.
  std::uint32_t radix_bits;
  std::uint32_t nodes;  // All the levels together have this many nodes.
  std::uint32_t pitch;  // Nodes lie this many words apart, and each holds all of a tile's columns.
};

}  // namespace ks::scanning
