// What the host tells the scan kernel.
//
// A block takes a tile of rows and columns, and scans down each column. Rows run along the scanned
// axis, and columns along the other axis that is densest in memory. If a whole line of the axis
// fits, the tile stacks several as its segments. Otherwise the line is a chain of tiles.
#pragma once

#include <cstdint>

#include "../common/look_back/chain.h"
#include "../divisor.h"

namespace ks::scanning {

constexpr int kMaxRank = 8;
constexpr int kVectorBytes = 16;

// The rows that a thread scans. One more than a multiple of the banks, so that at any width the
// threads of a warp meet different banks, with no padding.
KS_INLINE constexpr int run_length(int element_bytes) { return 128 / element_bytes + 1; }

enum Role { kOut, kIn, kTotal, kRoles };

enum class Access : std::int32_t {
  kNone,
  kElements,
  kVectors,  // rows are dense and aligned
  kSpan,     // the whole tile is dense
};

// Strides are in bytes.
struct Operand {
  char* data;
  std::int64_t column_stride;
  std::int64_t row_stride;
  std::int64_t segment_gap;  // what each segment adds to the strides of its rows
  Access access;
  // Threads stand in `lines` of `places`, one for each element or vector of a row. Neighbouring
  // threads take neighbouring places, or else, if rows are the denser, neighbouring lines.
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
  Divisor segment;  // its rows; in a chain, all that the block could hold
  std::int32_t groups;
  std::int32_t segment_groups;  // the most that a segment touches
  std::int32_t rows;
  std::int32_t last_rows;  // of the last tile along grid axis 1
  // In the last tile along this grid axis, the columns from `last_width` on lack `lost_rows`.
  std::int32_t ragged_axis;
  std::int32_t last_width;
  std::int32_t lost_rows;
  std::int32_t exclusive;
  std::int32_t reverse;
  std::int32_t grid_rank;
  GridAxis grid[kMaxRank + 1];  // across the columns, down the rows, then the other axes
};

}  // namespace ks::scanning
