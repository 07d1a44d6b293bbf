// What the host tells the norm kernel.
//
// A row is cut into vectors, which its threads, the lanes, take in turn. Each lane copies its
// vectors to shared memory, measures them, and once the whole row is measured writes their results.
// A long row is divided into parts, each for one block. The blocks are a cluster, or else a first
// launch measures the parts, and a second one reads them again. The shortest rows have a
// walk of their own; see short_rows.cuh.
#pragma once

#include "../common/elements/locator.h"

namespace ks::norms {

constexpr int kMostThreads = 512;
// Every GPU that has clusters allows this many blocks in one.
constexpr int kMostClusterBlocks = 8;
// No operation's measurements of a part take more than this.
constexpr int kStateBytes = 16;
// Each warp of a cluster leaves its measurements in every block.
constexpr int kMostStates = kMostThreads / kWarpThreads * kMostClusterBlocks;

// These tensors have the shape of `x`. The addend is the mask or the residual.
enum : int { kX, kAddend, kOut, kSum, kRowOperands };

// A row of a tensor. An absent one has no data.
struct Line {
  char* data;
  std::int64_t step;  // Its elements lie this many bytes apart.
};

enum class Stage { kWhole, kMeasure, kFinish, kShortRows };

struct Params {
  Line lines[kRowOperands], weight, bias;
  // The first launch of two leaves its measurements here, as [row][part].
  char* states;
  std::uint32_t row_count;
  std::int32_t length;
  // Vectors are cut where the address of `out` is a multiple of `head_mask + 1` elements.
  std::uint32_t head_mask;
  std::int32_t lane_bits;  // A block has 2^lane_bits lanes for each row.
  std::int32_t per_lane;   // A lane has up to this many vectors,
  std::int32_t kept;       // and room for this many of them at a time.
  // The shortest rows have this many lanes instead, and a warp has this many of those rows.
  Divisor row_lanes;
  std::uint32_t warp_rows;
  Stage stage;
  std::int32_t lets_next_start;
  float scale, eps, inverse_length;
  // With a causal mask a matrix has this many rows, and otherwise `value` is 0.
  Divisor matrix_rows;
  ew::Locator<kRowOperands> rows;
};

}  // namespace ks::norms
