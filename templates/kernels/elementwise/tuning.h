// The measured choices behind the elementwise kernel's speed.
#pragma once

namespace ks::ew {

// `warp_chunks` neighbouring threads work along a row, then the block moves down `rows` rows;
// that pattern repeats `repeats` times to the right.
struct BlockShape {
  unsigned warp_chunks;
  unsigned rows;
  unsigned repeats;
};

constexpr BlockShape kFlatBlock{128, 1, 1};

// For a transposed input. Warps read it down the rows, and the other operands along them.
constexpr BlockShape transposing_block(int chunk_length) {
  if (chunk_length >= 16) return {4, 32, 1};
  return chunk_length == 8 ? BlockShape{4, 64, 1} : BlockShape{8, 32, 1};
}

// Rows of fewer chunks than this are mostly ragged ends.
constexpr int kShortRowChunks = 4;

// Rows of at least kLongRowBytes are cut at cache lines, so no two warps write to one line.
constexpr int kCacheLineBytes = 128;
constexpr int kLongRowBytes = 8192;

}  // namespace ks::ew
