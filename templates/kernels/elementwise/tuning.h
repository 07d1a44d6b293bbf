// The block shapes and thresholds behind the elementwise kernel's speed. They were tuned on Hopper.
#pragma once

namespace ks::ew {

// In a block, `warp_chunks` neighbouring threads work along a row, and the following threads go
// down `rows` rows. That pattern repeats `repeats` times to the right.
struct BlockShape {
  unsigned warp_chunks;
  unsigned rows;
  unsigned repeats;
};

// Unless an input is transposed or the rows are short, a block takes consecutive chunks.
constexpr BlockShape kFlatBlock{128, 1, 1};

// Gives the chunks that a thread of a mixed functor takes on its short path. A narrow operand fills
// only a part of a chunk's 16 bytes, so with one chunk each, the threads would have too few bytes
// in flight to keep the memory busy.
constexpr int mixed_flat_chunks(int inputs) { return inputs <= 3 ? 4 : inputs <= 5 ? 2 : 1; }

// Off that path a thread has one chunk, so a mixed functor's blocks are wider, and fewer must
// start.
constexpr unsigned kMixedRepeats = 2;

// Gives the block for a transposed input. It is tall, so that its warps read that input down the
// rows, and the other operands along them.
constexpr BlockShape transposing_block(int chunk_length) {
  constexpr BlockShape kForBytes{4, 32, 1}, kFor16Bits{4, 64, 1}, kForWider{8, 32, 1};
  return chunk_length >= 16 ? kForBytes : chunk_length == 8 ? kFor16Bits : kForWider;
}

// A row of fewer chunks than this is mostly ragged ends, so chunks run along a longer axis instead.
constexpr int kShortRowChunks = 4;

// A block then spans all the short axes, so that it touches consecutive memory, if they have at
// most this many elements together. Otherwise it spans one warp's worth of them.
constexpr int kMostSpannedElements = 64;

// Rows of at least `kLongRowBytes` are cut into chunks from a cache line's start, so that no two
// warps write to one line. In a shorter row, that would leave too many threads without elements.
constexpr int kCacheLineBytes = 128;
constexpr int kLongRowBytes = 8192;

}  // namespace ks::ew
