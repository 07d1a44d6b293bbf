// Chooses how many threads and blocks share a row. The numbers were tuned on Hopper.
#pragma once

#include "../early_start.h"
#include "bind.h"

namespace ks::norms {

struct Division {
  int lanes;    // A row has this many threads in each of its blocks,
  int threads;  // and a block this many in all.
  int parts;
  bool is_launched_twice;
};

// This much of a block's shared memory holds no vectors.
constexpr int kFixedSharedBytes = kMostStates * kStateBytes;
// In two launches, a lane has room for this many vectors.
constexpr int kRoundVectors = 8;

inline std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

inline std::int64_t power_of_two_from(std::int64_t least) {
  return least <= 1 ? 1 : std::int64_t{1} << (64 - __builtin_clzll(least - 1));
}

inline std::int64_t count_vectors(const Bound& bound) {
  return ceil_div(bound.params.length + bound.params.head_mask, bound.vector_length);
}

// Gives the shared memory that one vector takes, with its addend.
inline int vector_bytes(const Bound& bound) {
  return bound.vector_length * (bound.tensors[kX].size + bound.tensors[kAddend].size);
}

inline Division divide(const Bound& bound, const Choice& choice) {
  const std::int64_t vectors = count_vectors(bound), rows = bound.params.row_count;
  const int most_parts = can_start_early(*choice.instance, choice.device) ? kMostClusterBlocks : 1;
  const std::int64_t bytes = vectors * vector_bytes(bound);
  const std::int64_t parts =
      std::min<std::int64_t>(power_of_two_from(ceil_div(bytes, 64 << 10)), most_parts);
  if (ceil_div(bytes, parts) > (choice.device.shared_bytes - 4 * kFixedSharedBytes) / 2)
    return {256, 256, int(std::min<std::int64_t>(ceil_div(vectors, 256 * kRoundVectors), 512)),
            true};
  const std::int64_t per_lane =
      std::clamp<std::int64_t>(rows * vectors / (choice.device.multiprocessors * 1024), 1, 4);
  const int lanes =
      std::min<std::int64_t>(power_of_two_from(ceil_div(vectors, parts * per_lane)), kMostThreads);
  return {lanes, std::max(lanes, 128), int(parts), false};
}

// Completes `bound.params`, but for the stage.
inline Launch plan_launch(Bound& bound, const Division& division, ks_stream stream) {
  Params& params = bound.params;
  params.lane_bits = __builtin_ctz(division.lanes);
  params.per_lane = ceil_div(count_vectors(bound), division.lanes * division.parts);
  params.kept =
      division.is_launched_twice ? std::min(params.per_lane, kRoundVectors) : params.per_lane;
  const dim3 grid(ceil_div(params.row_count, division.threads / division.lanes), division.parts);
  params.lets_next_start = std::int64_t{grid.x} * grid.y <= kMostBlocksToOverlap;
  const std::size_t shared_bytes = params.kept * division.threads * vector_bytes(bound);
  return {grid, dim3(division.threads), stream, shared_bytes,
          dim3(1, division.is_launched_twice ? 1 : division.parts)};
}

}  // namespace ks::norms
