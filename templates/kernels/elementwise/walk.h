// Chooses how threads walk a simplified layout so that each warp touches whole memory sectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "../common/elements/layout.h"
#include "../common/elements/params.h"
#include "../early_start.h"
#include "../rounding.h"
#include "tuning.h"

namespace ks::ew {

// The kernel counts bytes and threads in 31 bits, so the host splits a call in which an operand
// spans more than this. The margin below 2^31 is for the threads that pad rows and blocks.
constexpr std::int64_t kMaxLaunchSpan = (std::int64_t{1} << 30) + (1 << 29);

// Says how a functor's kernel takes its elements.
struct Chunking {
  int length;  // A chunk has this many elements.
  // These two are 0 unless the functor is mixed. They count its inputs, and all its tensors.
  int mixed_inputs = 0;
  int mixed_tensors = 0;
};

struct Grid {
  unsigned blocks;
  BlockShape block;
};

struct Strategy {
  bool packed;
  BlockShape block;
};

inline bool is_gathered(const Layout& layout, int input) {
  const std::int64_t stride = layout.axes[0].strides[input];
  return stride != 0 && stride != layout.sizes[input];
}

// Gives the axis along which a gathered input's elements lie closest together, or 0 if no axis is
// better than the innermost.
inline int transposed_axis(const Layout& layout) {
  for (int input = 1; input < layout.operands; ++input) {
    if (!is_gathered(layout, input)) continue;
    int best = 0;
    for (int axis = 1; axis < layout.rank; ++axis) {
      const std::int64_t stride = std::abs(layout.axes[axis].strides[input]);
      if (stride != 0 && stride < std::abs(layout.axes[best].strides[input])) best = axis;
    }
    if (best != 0) return best;
  }
  return 0;
}

inline bool rows_start_alike(const Layout& layout, std::int64_t alignment) {
  for (int axis = 1; axis < layout.rank; ++axis) {
    if ((layout.axes[axis].strides[0] & (alignment - 1)) != 0) return false;
  }
  return true;
}

// Gives a block of exactly `rows` rows, whose warps are as wide as that leaves room for.
inline BlockShape block_of_rows(std::int64_t rows) {
  const auto height = static_cast<unsigned>(rows);
  const unsigned width = std::max(1u, kWarpThreads / height);
  return {width, height, kMaxThreads / (width * height)};
}

// Chooses the axis that chunks run along, which moves to position 0, and the axis that a block's
// rows go down, which moves to position 1.
inline Strategy choose_strategy(Layout& layout, int length) {
  const std::int64_t columns = layout.axes[0].extent;
  const bool dense_output = layout.axes[0].strides[0] == layout.sizes[0];
  const bool whole_chunks = dense_output && (columns & (length - 1)) == 0;

  if (columns < kShortRowChunks * length && !whole_chunks) {
    int longest = 0;
    std::int64_t inner = 1;
    for (int axis = 1; axis < layout.rank; ++axis) {
      if (layout.axes[longest].extent >= kShortRowChunks * length) break;
      if (layout.axes[axis].extent > layout.axes[longest].extent) longest = axis;
    }
    for (int axis = 0; axis < longest; ++axis) inner *= layout.axes[axis].extent;
    layout.move_inward(longest, 0);
    return {false, block_of_rows(inner <= kMostSpannedElements ? inner : kWarpThreads)};
  }

  if (const int axis = transposed_axis(layout)) {
    layout.move_inward(axis, 1);
    const BlockShape tile = transposing_block(length);
    const std::int64_t rows = layout.axes[1].extent;
    return {dense_output, rows >= tile.rows ? tile : block_of_rows(rows)};
  }

  bool packed = dense_output;
  for (int input = 1; input < layout.operands; ++input) packed &= !is_gathered(layout, input);
  return {packed, kFlatBlock};
}

// Says whether the chunks of a packed walk are the same aligned pieces of every operand.
inline bool is_flat(const Layout& layout, const LongestParams& params, int length) {
  bool holds =
      layout.rank == 1 && (bits_of(layout.data[0]) / layout.sizes[0] & params.walk.head_mask) == 0;
  for (int i = 1; i < layout.operands; ++i) {
    holds &= layout.data[i] != nullptr && layout.axes[0].strides[i] == layout.sizes[i] &&
             (bits_of(layout.data[i]) & (length * layout.sizes[i] - 1)) == 0;
  }
  return holds;
}

// Says whether a mixed functor can take its short path. Each tensor must be one or more rows of
// whole and aligned chunks, or an input that repeats one value along a row, as a scale does.
inline bool has_aligned_rows(const Layout& layout, Chunking chunking) {
  const bool is_matrix = layout.rank == 2 && layout.axes[0].extent % chunking.length == 0;
  bool holds = chunking.mixed_inputs > 0 && (layout.rank == 1 || is_matrix);
  for (int i = 0; holds && i < chunking.mixed_tensors; ++i) {
    const std::int64_t stride = layout.axes[0].strides[i];
    const bool may_repeat = chunking.mixed_inputs > 1 && i >= 1 && i <= chunking.mixed_inputs;
    const std::uintptr_t starts =
        bits_of(layout.data[i]) | (is_matrix ? layout.axes[1].strides[i] : 0);
    const bool is_aligned = (starts & (chunking.length * layout.sizes[i] - 1)) == 0;
    holds = stride == 0 ? may_repeat : stride == layout.sizes[i] && is_aligned;
  }
  return holds;
}

// Fills in all but the scalars of a zeroed `params`. No operand may span more than kMaxLaunchSpan
// bytes.
inline Grid plan_walk(Layout& layout, Chunking chunking, LongestParams& params) {
  const int length = chunking.length;
  const Strategy strategy = choose_strategy(layout, length);
  const auto columns = static_cast<std::uint32_t>(layout.axes[0].extent);
  const bool is_in_order = strategy.packed && strategy.block.rows == 1;
  const bool has_short_path = is_in_order && has_aligned_rows(layout, chunking);
  Walk& walk = params.walk;

  std::uint32_t chunks;
  if (strategy.packed) {
    const std::uint32_t size = layout.sizes[0];
    const bool long_rows = !has_short_path && std::int64_t{columns} * size >= kLongRowBytes;
    const std::uint32_t alignment = long_rows ? kCacheLineBytes : length * size;
    walk.head_mask = alignment / size - 1;
    const std::uint32_t head = rows_start_alike(layout, alignment)
                                   ? (bits_of(layout.data[0]) & (alignment - 1)) / size
                                   : walk.head_mask;
    chunks = ceil_div(columns + head, length);
  } else {
    chunks = ceil_div(columns, length);
    walk.spread_length = columns / chunks;
    walk.longer_chunks = columns % chunks;
  }
  walk.packed = strategy.packed;
  walk.columns = columns;
  walk.chunks = Divisor::of(chunks);
  walk.rows = 1;
  walk.row_rank = layout.rank - 1;
  for (int axis = 1; axis < layout.rank; ++axis) {
    walk.rows *= layout.axes[axis].extent;
    walk.row_extents[walk.row_rank - axis] = Divisor::of(layout.axes[axis].extent);
  }

  for (int i = 0; i < layout.operands; ++i) {
    if (layout.data[i] == nullptr) continue;
    Operand& operand = params.operands[i];
    const std::int64_t lowest = layout.lowest(i);
    const std::int64_t stride = layout.axes[0].strides[i];
    const std::int64_t last_wide = layout.span(i) - length * layout.sizes[i];
    operand.base = layout.data[i] + lowest;
    operand.origin = -lowest;
    operand.column_stride = stride;
    operand.step = strategy.packed ? stride : stride * chunks;
    operand.wide_limit = operand.step == layout.sizes[i] && last_wide >= 0 ? last_wide + 1 : 0;
    for (int axis = 1; axis < layout.rank; ++axis) {
      operand.row_strides[walk.row_rank - axis] = layout.axes[axis].strides[i];
    }
  }

  BlockShape block = strategy.block;
  unsigned blocks_saved = 0;
  if (has_short_path) {
    const int flat_chunks = mixed_flat_chunks(chunking.mixed_inputs);
    walk.flat_blocks = walk.rows * (columns / length) / (kFlatBlock.warp_chunks * flat_chunks);
    blocks_saved = walk.flat_blocks * (flat_chunks - 1);
  } else if (chunking.mixed_inputs > 0) {
    if (block.warp_chunks == kFlatBlock.warp_chunks) block.repeats = kMixedRepeats;
  } else if (is_in_order && is_flat(layout, params, length)) {
    walk.flat_blocks = columns / length / (block.warp_chunks * block.repeats);
  }
  const std::int64_t bands = ceil_div(walk.rows, block.rows);
  const unsigned blocks =
      ceil_div(bands * chunks, block.warp_chunks * block.repeats) - blocks_saved;
  walk.lets_next_start = leaves_room_for_next(blocks);
  return {blocks, block};
}

}  // namespace ks::ew
