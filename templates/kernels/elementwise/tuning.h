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

#ifdef KS_TUNE
inline BlockShape g_flat{256,1,1}, g_tile{2,64,2};
inline BlockShape flat_block() { return g_flat; }
inline BlockShape transposing_block(int) { return g_tile; }
#endif

// Rows of fewer chunks than this are mostly ragged ends.
constexpr int kShortRowChunks = 4;

// Rows of at least kLongRowBytes are cut at cache lines, so no two warps write to one line.
constexpr int kCacheLineBytes = 128;
constexpr int kLongRowBytes = 8192;

}  // namespace ks::ew
