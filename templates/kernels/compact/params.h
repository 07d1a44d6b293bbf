// What the host tells the compaction kernel.
//
// Each batch is a line of items in row-major order, and a chain of tiles. A block tests its items,
// learns how many the tiles before it kept, and writes out those that it keeps.
#pragma once

#include <cstdint>

#include "../common/look_back/chain.h"
#include "../divisor.h"

namespace ks::compaction {

using scanning::kThreads;
constexpr int kMaxRank = 8;
constexpr int kItemsPerThread = 32;
constexpr int kTileItems = kThreads * kItemsPerThread;

// Says where each item of an input lies. Strides are in bytes.
struct Items {
  const char* data;
  std::int64_t batch_stride;
  std::int32_t rank;
  std::int64_t strides[kMaxRank];  // The innermost axis comes first.
  WideDivisor extents[kMaxRank];

  KS_INLINE std::int64_t offset(std::uint64_t item) const {
    std::int64_t bytes = 0;
    KS_NO_UNROLL
    for (int axis = 0; axis + 1 < rank; ++axis) {
      bytes += static_cast<std::int64_t>(extents[axis].split(item)) * strides[axis];
    }
    return bytes + static_cast<std::int64_t>(item) * strides[rank - 1];
  }
};

// A table is an output that has a row of `columns` elements for each kept item.
struct Table {
  char* data;  // This is null if the call does not want the output.
  std::int64_t batch_stride;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t columns;
  Divisor places;      // This many threads share a row.
  std::int32_t lines;  // The block writes this many rows at once.
};

struct Params {
  scanning::Chain chain;
  Divisor tiles;  // Each batch has this many tiles.
  std::int64_t items;
  std::int64_t capacity;
  std::int32_t pads;  // If this is set, the rows past the count get zeros, and indices of -1.
  // This is the test's operand: a mask of the bits that make an element nonzero, or the threshold.
  alignas(16) std::uint64_t operand[2];
  Items tested;
  char* count;
  std::int64_t count_stride;

  Table rows;
  Items source;
  std::int64_t source_column_stride;
  std::int32_t element_bytes;

  // A coordinate is `item / inner % extent`.
  Table coordinates;
  WideDivisor inner[kMaxRank];
  WideDivisor extents[kMaxRank];
};

}  // namespace ks::compaction
