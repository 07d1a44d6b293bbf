// Chooses how many threads and blocks share a row. The numbers were tuned on Hopper.
#pragma once

#include "../early_start.h"
#include "../rounding.h"
#include "bind.h"

namespace ks::norms {

struct Division {
  int lanes;    // A row has this many threads in each of its blocks,
  int threads;  // and a block this many in all.
  int parts;
  // Unless this is 0, there are two launches, and a lane has room for this many vectors.
  int round_vectors = 0;
  int short_rows = 0;  // Unless this is 0, a thread has one vector of each of this many rows.

  bool is_launched_twice() const { return round_vectors != 0; }
};

// This much of a block's shared memory holds no vectors.
constexpr int kFixedSharedBytes = kMostStates * kStateBytes;

inline std::int64_t power_of_two_from(std::int64_t least) {
  return least <= 1 ? 1 : std::int64_t{1} << (64 - __builtin_clzll(least - 1));
}

inline std::int64_t power_of_two_to(std::int64_t most) { return power_of_two_from(most / 2 + 1); }

inline std::int64_t count_vectors(const Bound& bound) {
  return ceil_div(bound.params.length + bound.params.head_mask, bound.vector_length);
}

// Gives the shared memory that one vector takes, with its addend.
inline int vector_bytes(const Bound& bound) {
  return bound.vector_length * (bound.tensors[kX].size + bound.tensors[kAddend].size);
}

inline Division divide(const Bound& bound, const Choice& choice) {
  // A lane needs this many bytes to outweigh what it does once.
  constexpr int kLaneBytes = 128;
  // In a cluster it has more to do, but waiting for the weights takes more threads.
  const int cluster_lane_vectors = bound.weight.data != nullptr ? 8 : 16;
  // A cluster's blocks wait for each other, so a multiprocessor should have room for several.
  constexpr int kClusterBlockBytes = 32 << 10;
  // A call of few rows is spread over this many threads on each multiprocessor, if it can be.
  constexpr int kBusyThreads = 512;
  constexpr int kLeastThreads = 128, kPartThreads = 256, kMostParts = 512, kMostRoundVectors = 9;
  const std::int64_t vectors = count_vectors(bound), rows = bound.params.row_count;
  const std::int64_t bytes = vectors * vector_bytes(bound),
                     multiprocessors = choice.device.multiprocessors;
  // A lane for each vector pays if few lanes are left idle, or if the row is too short for the
  // usual walk to give several lanes enough work.
  const bool pays = vectors <= kWarpThreads / 2 || vectors >= kWarpThreads * 7 / 8;
  if (bound.is_plain && vectors <= kWarpThreads && pays) {
    constexpr int kMostShortRows = 8;
    const int short_rows = std::clamp<std::int64_t>(
        rows * vectors / (multiprocessors * kBusyThreads), 1, kMostShortRows);
    return {int(vectors), kLeastThreads, 1, 0, short_rows};
  }
  const std::int64_t most_parts =
      can_start_early(*choice.instance, choice.device) ? kMostClusterBlocks : 1;
  // Two blocks should fit a multiprocessor, so that one loads while the other stores. Even one is
  // faster than reading the input twice.
  const std::int64_t room = choice.device.shared_bytes / 2 - 2 * kFixedSharedBytes;
  const std::int64_t most_room =
      choice.device.shared_bytes - kFixedSharedBytes - kMostThreads * vector_bytes(bound);
  if (bytes > most_parts * most_room) {
    // Longer rounds are faster, but with an addend they outgrow the shared memory of sm_75.
    const int round_vectors =
        std::min<int>(kMostRoundVectors, most_room / (kPartThreads * vector_bytes(bound)));
    const int parts =
        std::min<std::int64_t>(ceil_div(vectors, kPartThreads * round_vectors), kMostParts);
    return {kPartThreads, kPartThreads, parts, round_vectors};
  }
  std::int64_t parts =
      bytes <= room ? 1
                    : std::min(power_of_two_from(ceil_div(bytes, kClusterBlockBytes)), most_parts);
  std::int64_t lanes =
      power_of_two_to(parts > 1 ? vectors / parts / cluster_lane_vectors : bytes / kLaneBytes);
  // Neighbouring lanes should load at least a sector together, and better two.
  lanes = std::max<std::int64_t>(lanes, bytes > 2 * 64 ? 4 : vectors >= 4 ? 2 : 1);
  if (vectors > 2 * kMostThreads && rows * most_parts <= multiprocessors) parts = most_parts;
  lanes =
      std::max(lanes, std::min(power_of_two_from(ceil_div(vectors, parts)),
                               power_of_two_to(multiprocessors * kBusyThreads / (rows * parts))));
  lanes = std::clamp<std::int64_t>(lanes, parts > 1 ? kLeastThreads : 1, kMostThreads);
  return {int(lanes), std::max<int>(lanes, kLeastThreads), int(parts)};
}

// Completes `bound.params`, but for the stage.
inline Launch plan_launch(Bound& bound, const Division& division, ks_stream stream) {
  Params& params = bound.params;
  params.lane_bits = __builtin_ctz(division.lanes);
  const int turns = std::max(division.short_rows, 1);
  params.per_lane = turns * ceil_div(count_vectors(bound), division.lanes * division.parts);
  params.kept = division.is_launched_twice() ? std::min(params.per_lane, division.round_vectors)
                                             : params.per_lane;
  int block_rows = division.threads / division.lanes;
  if (division.short_rows != 0) {
    params.row_lanes = Divisor::of(division.lanes);
    params.warp_rows = kWarpThreads / division.lanes;
    block_rows = division.threads / kWarpThreads * params.warp_rows;
  }
  const dim3 grid(ceil_div(params.row_count, turns * block_rows), division.parts);
  params.lets_next_start = leaves_room_for_next(grid);
  const std::size_t shared_bytes = params.kept * division.threads * vector_bytes(bound);
  return {grid, dim3(division.threads), stream, shared_bytes,
          dim3(1, division.is_launched_twice() ? 1 : division.parts)};
}

}  // namespace ks::norms
