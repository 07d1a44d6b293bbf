// What the host tells the scan kernel.
//
// A block takes a tile of rows and columns, and scans down each column. Rows run along the scanned
// axis, and columns along whichever other axis is densest in memory. A line is all the elements of
// one scan. If whole lines fit, the tile stacks several, which are then called its segments.
// Otherwise each line is a chain of tiles.
#pragma once

#include <cstdint>

#include "../common/look_back/chain.h"
#include "../divisor.h"

namespace ks::scanning {

constexpr int kMaxRank = 8;
constexpr int kVectorBytes = 16;

// Gives the most rows that one thread scans. They are one more than fill the 128 bytes of shared
// memory's banks, so that at any width a warp has no bank conflict, and the tile needs no padding.
KS_INLINE constexpr int run_length(int element_bytes) { return 128 / element_bytes + 1; }

enum Role { kOut, kIn, kTotal, kRoles };

enum class Access : std::int32_t {
  kNone,
  kElements,
  kVectors,  // The tile's rows are dense and aligned.
  kSpan,     // The whole tile is dense.
};

// Strides are in bytes.
struct Operand {
  char* data;
  std::int64_t column_stride;
  std::int64_t row_stride;
  // Each segment starts this far from where the row stride alone would put it.
  std::int64_t segment_gap;
  Access access;
  // To move a tile, the threads form `lines` lines of `places`, with a place for each element or
  // vector of a row. Neighbouring threads take neighbouring places. If memory is denser down the
  // rows, `by_lines` is set and they take neighbouring lines instead.
  std::int32_t by_lines;
  Divisor places;
  Divisor lines;
};

struct GridAxis {
  Divisor tiles;
  std::int64_t strides[kRoles];
};

struct Params {
  Operand operands[kRoles];
  Chain chain;
  Divisor width;
  Divisor run;      // One thread scans this many rows.
  Divisor segment;  // A segment has this many rows. In a chain, it is all that a block could hold.
  std::int32_t groups;
  std::int32_t segment_groups;  // One segment touches at most this many groups of threads.
  std::int32_t rows;
  std::int32_t last_rows;  // The last tile along grid axis 1 has this many rows.
  // In the last tile along this grid axis, the columns from `last_width` on have `lost_rows` fewer
  // rows than the others.
  std::int32_t ragged_axis;
  std::int32_t last_width;
  std::int32_t lost_rows;
  std::int32_t exclusive;
  std::int32_t reverse;
  std::int32_t grid_rank;
  // Axis 0 goes across the columns, axis 1 down the rows, and the rest along the tensor's other
  // axes.
  GridAxis grid[kMaxRank + 1];
};

}  // namespace ks::scanning
