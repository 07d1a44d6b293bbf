// What the host tells the direct kernels for 16-bit floats.
//
// They serve convolutions with few channels or filters in a group, which would leave an implicit
// GEMM's slices and tiles almost empty. A block takes a tile of output positions. It loads the
// patch of inputs under that tile once, and every tap then reads the patch in shared memory.
//
// The channels of all groups are counted as one axis, in chunks of eight, and so are the filters,
// in octets. A term is one tap of one chunk. An octet multiplies every chunk that its groups reach
// into, with zeros for the weights of other groups. A pass is as many of an octet's terms as fit in
// shared memory.
#pragma once

#include "../../common/product/params.h"

namespace ks::cv::patch {

// The sides of a tile are the width, the height, the depth and the images, in that order.
constexpr int kSides = 4;
constexpr int kMostThreads = 256;
// A warp sums up to this many blocks of 16 rows, for up to this many octets.
constexpr int kWarpBlocks = 4, kWarpOctets = 4;
constexpr int kChunkBytes = 16;
// A block works out this many `Turn`s at a time, and keeps twice as many at the start of shared
// memory.
constexpr int kListedTurns = 16, kTurnBytes = 48;
// A patch spans fewer positions than this along each side.
constexpr int kLongestSpan = 1 << 20;

// The loads of a box of a tensor. Shared memory has a cell for each position. A cell's chunks lie
// together, since cp.async is several times slower if it must scatter them. Steps are in bytes.
struct Box {
  char* data;
  std::int64_t steps[kSides];
  std::int64_t channel_step;
  std::int32_t extents[kSides];
  std::int32_t channels;
  Divisor cells[kSides];
  Divisor spacings[kSides];  // Neighbouring cells lie this many positions apart.
  std::int32_t cell_steps[kSides];
  // A cell's coordinates are packed into fields that start at these bits. A spare bit, which
  // `guards` has set, follows each field.
  std::int32_t shifts[kSides + 1];
  std::uint32_t guards;
  std::int32_t table;     // Each cell's `Cell` lies in shared memory from this offset on.
  Divisor chunks;         // A cell has this many.
  std::int32_t together;  // The block's threads load this many cells at a time.
  std::int32_t count;     // This many cells are loaded, which may be more than the box has.
  std::int32_t pitch;
  std::int32_t unit;  // This many bytes move together: 16, 8, 4 or 2.
};

struct Side {
  Divisor tiles;
  std::int32_t stride;
  std::int32_t padding;
  std::int32_t output_bytes;  // The next output's inputs lie this far on in the patch.
};

struct TapAxis {
  Divisor box;  // A pass has this many of the taps.
  Divisor boxes;
  std::int32_t taps;
  std::int32_t dilation;
  std::int32_t tap_bytes;  // The next tap's inputs lie this far on in the patch.
};

// A tensor of the filter's shape, with steps in bytes.
struct Filter {
  char* data;
  std::int64_t group_step, filter_step, channel_step, tap_steps[3];
};

// Says how weights get into shared memory: one by one, or eight at a time along either axis.
enum WeightRows : std::int32_t { kSingleWeights, kOfChannels, kOfFilters };

// A depthwise convolution's thread sums this many outputs along the first side, for one chunk.
constexpr int kSlideOutputs = 4;
constexpr int kRunTaps = 3;
constexpr int kSlideThreads = 128;

// The fields of `Params` for depthwise.cuh.
struct Slide {
  std::int32_t is_on;
  Divisor chunks;  // A block has this many.
  Divisor taps;
  // A slide is one thread's outputs. These are the digits of its number, besides the image.
  Divisor across, spacing, along, deep;
  std::uint32_t slides;
  // The inputs of a slide's outputs lie `reach` positions apart, as do those of every `period`-th
  // tap. A run is up to three such taps, and each of a period's phases has `runs` of them.
  Divisor period, runs;
  std::int32_t reach, reach_bytes;
  std::int32_t all_runs;
};

struct Params {
  Box x;
  Box y;  // This is the output or its gradient, and its cells are a tile.
  Side sides[kSides];
  TapAxis axes[3];
  Filter w;
  Divisor channels, filters;  // One group has these.
  std::uint32_t tiles;

  Divisor columns;  // The octets are dealt to this many columns of blocks.
  Divisor passes;
  Divisor chunks;  // A pass has this many of an octet's chunks,
  Divisor terms;   // and this many terms, rounded up to a pair.
  Divisor box_taps;
  Divisor own_channels;  // A pass holds at most this many of one filter's channels.
  std::int32_t octets;   // A block has this many.
  Divisor parts;         // This many blocks take the tiles in turn.

  // The rows of a block's product are positions, and its steps are pairs of terms. For a weight
  // gradient it is the other way round, and `splits` warps take the steps in turn.
  Divisor column_warps, splits;
  std::int32_t row_blocks, warp_blocks, steps;

  // These are offsets and sizes in shared memory.
  std::int32_t stages, first_stage, stage_bytes;
  std::int32_t table;   // This has the offset in the patch for each row of a step's left operand.
  std::int32_t second;  // The right operand starts here, for a gradient within each stage.
  std::int32_t second_pitch, second_bytes;
  std::int32_t zeros;  // A chunk of zeros lies here, after all else.

  // Only the forward kernel uses these.
  WeightRows weight_rows;
  std::int32_t keeps_weights;    // Every pass's weights stay in shared memory.
  std::int32_t runs_beside;      // `let_next_start` explains this.
  Divisor weight_chunks;         // A row of the weights has this many chunks.
  std::int32_t has_false_terms;  // Some inputs meet a zero that stands for no weight.
  std::int64_t c_steps[kSides];
  Slide slide;

  // Only the weight gradient uses these. Its parts pass through the workspace to a second launch.
  Filter c;
  float* sums;
  std::int32_t adds_parts;
  std::int32_t sharer_shift;  // This power of two of the threads add up one weight.
  std::int32_t sums_pitch;    // A filter's sums take this many floats of shared memory.

  mm::Epilogue epilogue;
};

}  // namespace ks::cv::patch
