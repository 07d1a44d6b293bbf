// How the tiles of one long row pass their sums on.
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

// A node is one word for each 4 bytes of a value. A word's upper half says that it is set, so no
// fence is needed.
KS_INLINE constexpr int node_words(int value_bytes) { return (value_bytes + 3) / 4; }

struct Chain {
  std::uint64_t* words;  // zeroed before the launch
  std::uint32_t length;  // in tiles
  std::uint32_t radix_bits;
  std::uint32_t nodes;  // over all levels
  std::uint32_t pitch;  // words between nodes, each of which holds all of a tile's columns
};

}  // namespace ks::scanning
