// What the host tells the pool kernel.
//
// A thread has one vector of the channels of one output. It walks the window in tiles of 3×3 taps,
// whose loads are in flight together. If there are few outputs, several threads share a window.
// With a stride of 1, a thread has a strip of neighbouring outputs, which share most of their taps.
// A strip takes tiles of 5×2 taps instead, if it then has fewer.
#pragma once

#include "../common/elements/params.h"

namespace ks::pooling {

constexpr int kThreads = 256;
constexpr int kStripLength = 4;

template <int Rows, int Columns>
struct Tile {
  static constexpr int kRows = Rows, kColumns = Columns;
};
using SquareTile = Tile<3, 3>;
using TallTile = Tile<5, 2>;

// Every call has these axes. Those that its tensors lack have the extent 1.
enum : int { kImage, kDepth, kHeight, kWidth, kChannel, kAxes };

struct Motion {
  std::int32_t extent, window, stride, padding, dilation;
  // An average divides by the number of taps that fall from the first of these up to the second.
  std::int32_t counted_begin, counted_end;
};

struct Params {
  const char* x;
  char* out;
  std::int64_t x_strides[kAxes], out_strides[kAxes];  // Along the channels, these are of a vector.
  Motion motions[3];
  std::uint32_t threads;
  // A thread's index is split by these in turn, and what is left is the image. A block thus has a
  // patch of outputs, which finds much of its input in L1.
  Divisor near_vectors, sharers, band_rows, strips, far_vectors, bands, depths;
  std::uint32_t vectors, rows, width;  // These are the extents of the output.
  std::int32_t strip_length;
  // The taps of a window lie this many bytes apart along each axis.
  std::int64_t tap_steps[3];
  // A tile's number is split by these, and what is left is its depth.
  Divisor tiles_across, tiles_down;
  std::uint32_t tiles;
  std::int32_t has_tall_tiles;
  std::int32_t has_vectors;  // Without this, a vector is one element.
  std::int32_t lets_next_start;
};

}  // namespace ks::pooling
