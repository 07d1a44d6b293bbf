// Cuts a scan into tiles. Only shapes and strides decide the cuts, so the order of the additions,
// and with it the result, is the same on every run.
#pragma once

#include <algorithm>

#include "../common/elements/layout.h"
#include "../common/look_back/chain_launch.h"
#include "params.h"

namespace ks::scanning {

using Layout = ew::LayoutOf<kRoles>;
using Axis = Layout::Axis;

// Sorts a call's axes into the three that a tile spans, and the rest.
struct Sheet {
  Axis along;    // This is the scanned axis.
  Axis across;   // This axis gives a tile's columns.
  Axis stacked;  // This axis gives a tile's segments.
  Layout rest;
};

inline Axis take_axis(Layout& layout, int axis) {
  if (axis < 0 || axis >= layout.rank) return Axis{1, {}};
  const Axis taken = layout.axes[axis];
  std::copy(layout.axes + axis + 1, layout.axes + layout.rank, layout.axes + axis);
  --layout.rank;
  return taken;
}

// Gives the axis along which an operand is densest, or -1 if none is denser than the scanned one.
inline int denser_axis(const Layout& lines, const Axis& along, Role role) {
  int densest = -1;
  std::int64_t least = std::abs(along.strides[role]);
  for (int axis = 0; axis < lines.rank; ++axis) {
    const std::int64_t stride = std::abs(lines.axes[axis].strides[role]);
    if (lines.axes[axis].extent > 1 && stride != 0 && stride < least) {
      densest = axis;
      least = stride;
    }
  }
  return densest;
}

// `lines` has all the axes but the scanned one, simplified. A tile has room for `cells` elements.
inline Sheet choose_axes(const Layout& lines, const Axis& along, int cells) {
  Sheet sheet{along, {}, {}, lines};
  Layout& rest = sheet.rest;
  int across = denser_axis(rest, along, kOut);
  if (across < 0) across = denser_axis(rest, along, kIn);
  if (across < 0 && rest.rank > 1 && along.extent * rest.axes[0].extent < cells) across = 0;
  sheet.across = take_axis(rest, across);
  int stacked = 0;
  for (int axis = 1; axis < rest.rank; ++axis) {
    const std::int64_t extent = rest.axes[stacked].extent;
    const bool is_short = along.extent * sheet.across.extent * extent < cells;
    if (is_short && rest.axes[axis].extent > extent) stacked = axis;
  }
  sheet.stacked = take_axis(rest, stacked);
  return sheet;
}

// Gives a tile's columns, for elements of `size` bytes. A tile is as wide as still lets it hold
// whole lines, but never so narrow that its rows waste cache lines.
inline int choose_width(const Sheet& sheet, int size) {
  constexpr int kCacheLineBytes = 128, kSectorBytes = 32;
  // A whole cache line of single bytes would leave only two threads for each column, so the least
  // width is capped. The cap was tuned on Hopper.
  constexpr int kMostLineColumns = 64;
  // Up to this many cache lines of columns stay in one tile, since dividing them would leave rows
  // shorter than a line.
  constexpr int kMostUndividedLines = 2;
  const std::int64_t columns = sheet.across.extent;
  const std::int64_t fitting = kThreads / ceil_div(sheet.along.extent, run_length(size));
  const int cache_line = std::min(kCacheLineBytes / size, kMostLineColumns);
  const int sector = kSectorBytes / size;
  if (columns <= std::max<std::int64_t>(fitting, kMostUndividedLines * cache_line)) return columns;
  int widest = cache_line;
  while (2 * widest <= fitting) widest *= 2;
  return ceil_div(ceil_div(columns, ceil_div(columns, widest)), sector) * sector;
}

// Gives the rows that one thread scans. A small tensor would keep few threads busy for long, so its
// runs are shorter.
inline int choose_run(const Sheet& sheet, int size) {
  // A line that fits in one tile must stay in one, and so needs no workspace. A longer one is
  // fastest in one cluster, or else in about a tile for each multiprocessor. These figures were
  // tuned on Hopper.
  constexpr int kShortestRun = 5, kTilesPerLine = 128, kEnoughTiles = 256;
  const int longest = run_length(size);
  if (sheet.across.extent > 1 || sheet.rest.rank > 0) return longest;
  const std::int64_t for_line = ceil_div(sheet.along.extent, kThreads);
  const std::int64_t for_all =
      ceil_div(sheet.along.extent * sheet.stacked.extent, kThreads * kEnoughTiles);
  const int tiles = for_line <= longest                       ? 1
                    : for_line <= kMostClusterTiles * longest ? kMostClusterTiles
                                                              : kTilesPerLine;
  const std::int64_t wanted = std::max(ceil_div(for_line, tiles), for_all);
  // With an odd run, neighbouring threads use different banks of shared memory.
  return std::clamp<std::int64_t>(wanted | 1, kShortestRun, longest);
}

// Holds the strides within a tile, and those from one tile to the next.
struct Tiling {
  Axis across, along, stacked;  // Each of these has its extent within one tile.
  Axis grid[kMaxRank + 1];
  int grid_rank;

  void add(std::int64_t tiles, const Axis& axis, std::int64_t step) {
    Axis& added = grid[grid_rank++] = Axis{tiles, {}};
    for (int role = 0; tiles > 1 && role < kRoles; ++role) {
      added.strides[role] = axis.strides[role] * step;
    }
  }
};

// Chooses the shape of a tile, and sets it in `params`.
inline Tiling cut(const Sheet& sheet, int size, int value_bytes, Params& params) {
  const std::int64_t length = sheet.along.extent, columns = sheet.across.extent;
  const int width = choose_width(sheet, size), run = choose_run(sheet, size);
  const int groups = kThreads / width, room = groups * run;
  const std::int64_t column_tiles = ceil_div(columns, width);
  Tiling tiling{sheet.across, sheet.along, sheet.stacked, {}, 0};
  tiling.across.extent = width;
  params.width = Divisor::of(width);
  params.run = Divisor::of(run);
  params.segment = Divisor::of(std::min<std::int64_t>(length, room));
  params.groups = groups;
  params.segment_groups = std::min<std::int64_t>(groups, ceil_div(length - 1, run) + 1);
  params.last_width = columns - (column_tiles - 1) * width;
  params.lost_rows = room;

  const std::int64_t segments = room / length;
  // If there are too few lines to stack, a short tile takes further columns as its segments.
  const bool stacks_columns =
      std::min(segments, column_tiles) > std::min(segments, sheet.stacked.extent);
  tiling.add(stacks_columns ? 1 : column_tiles, sheet.across, width);
  if (segments == 0) {
    // The tiles of a chain share the line evenly, in multiples of this many rows. Each tile of a
    // dense line then starts a whole number of 32-byte sectors after the first.
    constexpr int kRowMultiple = 32;
    const std::int64_t even = ceil_div(length, ceil_div(length, room));
    params.rows = std::min<std::int64_t>(room, ceil_div(even, kRowMultiple) * kRowMultiple);
    tiling.add(ceil_div(length, params.rows), sheet.along, params.rows);
    params.last_rows = length - (tiling.grid[1].extent - 1) * params.rows;
    tiling.along.extent = params.rows;
    tiling.stacked.extent = 1;
  } else {
    if (stacks_columns) {
      tiling.stacked.extent = column_tiles;
      for (int role = 0; role < kRoles; ++role) {
        tiling.stacked.strides[role] = sheet.across.strides[role] * width;
      }
      params.ragged_axis = 1;
      params.lost_rows = length;
    }
    const std::int64_t lines = tiling.stacked.extent;
    tiling.stacked.extent = std::min(segments, lines);
    tiling.add(ceil_div(lines, segments), tiling.stacked, segments);
    params.rows = tiling.stacked.extent * length;
    params.last_rows = ((lines - 1) % segments + 1) * length;
  }
  params.chain = plan_chain(segments == 0 ? tiling.grid[1].extent : 1, width, value_bytes);
  if (segments == 0 || stacks_columns) tiling.add(sheet.stacked.extent, sheet.stacked, 1);
  for (int axis = 0; axis < sheet.rest.rank; ++axis) {
    tiling.add(sheet.rest.axes[axis].extent, sheet.rest.axes[axis], 1);
  }
  return tiling;
}

// Chooses how the kernel moves one operand. An input that it `converts` to another dtype goes
// element by element.
inline Operand describe(const Tiling& tiling, const Params& params, Role role, char* data, int size,
                        bool converts) {
  const int width = tiling.across.extent;
  const std::int64_t column = tiling.across.strides[role], row = tiling.along.strides[role];
  const std::int64_t segment = tiling.stacked.extent > 1 ? tiling.stacked.strides[role] : 0;
  const std::int64_t gap = tiling.stacked.extent > 1 ? segment - tiling.along.extent * row : 0;
  const bool has_dense_rows = !converts && (width == 1 || column == size);
  const bool is_span =
      has_dense_rows && params.last_width == width &&
      (tiling.along.extent == 1 || row == width * size) &&
      (tiling.stacked.extent == 1 || segment == tiling.along.extent * width * size);
  std::uint64_t offsets =
      ew::bits_of(data) | row | segment | width * size | params.last_width * size;
  for (int axis = 0; axis < tiling.grid_rank; ++axis) offsets |= tiling.grid[axis].strides[role];

  const Access access = is_span                                         ? Access::kSpan
                        : has_dense_rows && offsets % kVectorBytes == 0 ? Access::kVectors
                                                                        : Access::kElements;
  const int places = access == Access::kVectors ? width * size / kVectorBytes : width;
  const bool by_lines = std::abs(tiling.along.extent > 1 ? row : segment) < std::abs(column);
  return {data,
          column,
          row,
          gap,
          access,
          by_lines && access != Access::kVectors,
          Divisor::of(places),
          Divisor::of(kThreads / places)};
}

}  // namespace ks::scanning
