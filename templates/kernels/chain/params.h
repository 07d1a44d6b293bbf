// What the host tells a chain's kernel.
//
// A block owns some rows, and up to `Config::kN` columns of their output. It walks the middle,
// which is the first product's result, in pieces of `Config::kPiece` columns. Each piece goes
// through its epilogue in registers, and is at once multiplied into the output's sums.
#pragma once

#include "../common/correlation/params.h"

namespace ks::chaining {

// A Hopper block has a ring of stages for each of these.
enum : int { kInputs, kFirstWeights, kSecondWeights, kRings };

// Its shared memory starts with the barriers. Each warpgroup's boxes follow, and then the rings.
constexpr int kBarrierBytes = 1024;
constexpr int kGroupBoxBytes = 4 * 2 * 16 * mm::kSliceBytes;
constexpr int kGroupRows = 64;
// A Hopper kernel has a second product for each multiple of this many columns.
constexpr int kWidthStep = 32;

struct Ring {
  std::int32_t offset;
  std::int32_t stage_bytes;
  std::int32_t stages;
  std::int32_t box_rows;  // TMA loads this many rows at a time.
  // The ring holds all of its weights, which are loaded once and signal one barrier.
  std::int32_t is_kept;
};

struct Params {
  // This describes A, B1 and the middle's epilogue. The second of its `b_maps` is B3's.
  cv::Params first;
  // This describes B2, the output and its epilogue.
  mm::Params second;
  // These are B3 and its epilogue, which only the gated form has.
  mm::Operand b3;
  mm::Epilogue third;
  std::int64_t second_plane_step;
  std::int32_t pieces;
  std::uint32_t tiles;  // The rows of all batches make this many.
  Divisor tiles_per_batch;
  Divisor
      across;  // This many blocks share each tile's columns, and each computes the whole middle.
  // Only the Hopper kernel uses the rest.
  std::int32_t groups;  // This many warpgroups multiply.
  // A tile has the rows of this many of them. If that is 1, they take tiles in turn.
  std::int32_t sharers;
  std::int32_t has_taps;      // A's map is an im2col one.
  std::int32_t holds_inputs;  // A tile's slices of A stay in their stages until its last piece.
  Ring rings[kRings];
};

// The two separate products of the gated form are multiplied in place, 16 bytes to a thread.
constexpr int kGateThreads = 256;

struct GateParams {
  char* gates;
  const char* values;
  std::int64_t bytes;
  std::int32_t is_bf16;
};

}  // namespace ks::chaining
