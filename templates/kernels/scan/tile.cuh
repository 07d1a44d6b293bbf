// Moves a tile between device memory and shared memory, where its elements, the cells, lie dense
// and row by row.
#pragma once

#include <type_traits>

#include "../common/elements/functor.cuh"
#include "params.h"

namespace ks::scanning {

struct alignas(kVectorBytes) Vector {
  std::uint32_t words[kVectorBytes / 4];
};

struct Tile {
  char* data[kRoles];
  std::uint32_t chain;
  std::uint32_t position;  // This is the tile's place in its chain, in the order of the scan.
  int rows;
  int narrow_rows;  // The columns from `Params::last_width` on have this many rows.

  KS_DEVICE int rows_of(const Params& params, int column) const {
    return column < params.last_width ? rows : narrow_rows;
  }
};

KS_DEVICE Tile locate(const Params& params) {
  const GridAxis &across = params.grid[0], &down = params.grid[1];
  std::uint32_t rest = blockIdx.x;
  const std::uint32_t column_tile = across.tiles.split(rest);
  Tile tile;
  tile.position = down.tiles.split(rest);
  tile.chain = rest * across.tiles.value + column_tile;
  const std::uint32_t row_tile =
      params.reverse ? down.tiles.value - 1 - tile.position : tile.position;
  KS_UNROLL
  for (int role = 0; role < kRoles; ++role) {
    tile.data[role] = params.operands[role].data + column_tile * across.strides[role] +
                      row_tile * down.strides[role];
  }
  KS_NO_UNROLL
  for (int axis = 2; axis < params.grid_rank; ++axis) {
    const std::uint32_t index = params.grid[axis].tiles.split(rest);
    KS_UNROLL
    for (int role = 0; role < kRoles; ++role) {
      tile.data[role] += index * params.grid[axis].strides[role];
    }
  }
  const bool is_lowest = row_tile + 1 == down.tiles.value;
  const bool is_ragged =
      params.ragged_axis == 1 ? is_lowest : column_tile + 1 == across.tiles.value;
  tile.rows = is_lowest ? params.last_rows : params.rows;
  tile.narrow_rows = is_ragged ? tile.rows - params.lost_rows : tile.rows;
  return tile;
}

// Starts a load into shared memory, through cp.async where the architecture has it. The data is
// there only after `finish_loads`.
template <class Unit>
struct Load {
#if __CUDA_ARCH__ >= 800
  static constexpr bool kAsync = sizeof(Unit) >= 4;
#else
  static constexpr bool kAsync = false;
#endif

  static KS_DEVICE void start(void* cell, const void* from) {
    if constexpr (!kAsync) *static_cast<Unit*>(cell) = *static_cast<const Unit*>(from);
#if __CUDA_ARCH__ >= 800
    const auto to = static_cast<std::uint32_t>(__cvta_generic_to_shared(cell));
    if constexpr (sizeof(Unit) == kVectorBytes) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
    } else if constexpr (kAsync) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from),
                   "n"(sizeof(Unit))
                   : "memory");
    }
#endif
  }
};

KS_DEVICE void finish_loads() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// A strip is the rows that one thread moves, each of one element or one vector.
struct Strip {
  char* data;
  int column;
  int row;
  int end;

  KS_DEVICE Strip(const Params& params, const Tile& tile, Role role, int unit_columns) {
    const Operand& operand = params.operands[role];
    std::uint32_t high = threadIdx.x;
    const std::uint32_t low = (operand.by_lines ? operand.lines : operand.places).split(high);
    const std::uint32_t place = operand.by_lines ? high : low, line = operand.by_lines ? low : high;
    column = place * unit_columns;
    row = line;
    const bool is_idle = place >= operand.places.value || line >= operand.lines.value;
    end = is_idle ? 0 : tile.rows_of(params, column);
    data = tile.data[role] + column * operand.column_stride;
  }

  KS_DEVICE char* address(const Params& params, Role role, std::uint32_t at) const {
    std::uint32_t segment = at;
    params.segment.split(segment);
    return data + at * params.operands[role].row_stride +
           segment * params.operands[role].segment_gap;
  }
};

// Calls `move(cell, address)` for this thread's share of the tile.
template <class Unit, class Element, class Move>
KS_DEVICE void for_strip(const Params& params, const Tile& tile, Role role, Element* cells,
                         Move move) {
  const Strip strip(params, tile, role, sizeof(Unit) / sizeof(Element));
  KS_UNROLL_BY(2)
  for (int row = strip.row; row < strip.end; row += params.operands[role].lines.value) {
    move(reinterpret_cast<Unit*>(cells + row * params.width.value + strip.column),
         reinterpret_cast<Unit*>(strip.address(params, role, row)));
  }
}

// Does what `for_strip` does for a dense tile, whose cells must be as far from 16-byte alignment as
// its memory is.
template <class Element, class Move>
KS_DEVICE void for_span(char* data, int count, Element* cells, Move move) {
  constexpr int kLength = kVectorBytes / sizeof(Element);
  Element* const elements = reinterpret_cast<Element*>(data);
  const int thread = threadIdx.x;
  const int gap = (-ew::bits_of(data) & (kVectorBytes - 1)) / sizeof(Element);
  const int head = gap < count ? gap : count, tail = (count - head) % kLength;
  KS_UNROLL_BY(3)
  for (int at = head + thread * kLength; at < count - tail; at += kThreads * kLength) {
    move(reinterpret_cast<Vector*>(cells + at), reinterpret_cast<Vector*>(elements + at));
  }
  if (thread < head + tail) {
    const int at = thread < head ? thread : count - tail + thread - head;
    move(cells + at, elements + at);
  }
}

// Loads elements that must pass through registers. They go in batches, so that several loads are in
// flight before any is used.
template <class In, class Out>
KS_DEVICE void gather(const Params& params, const Tile& tile, Out* cells) {
  constexpr int kBatch = sizeof(In) <= 4 ? 9 : 3;
  const Strip strip(params, tile, kIn, 1);
  const int step = params.operands[kIn].lines.value;
  KS_NO_UNROLL
  for (int first = strip.row; first < strip.end; first += kBatch * step) {
    ew::Stored<In> values[kBatch];
    KS_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const int row = first + i * step;
      if (row < strip.end)
        values[i] = *reinterpret_cast<ew::Stored<In>*>(strip.address(params, kIn, row));
    }
    KS_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const int row = first + i * step;
      if (row >= strip.end) break;
      Out& cell = cells[row * params.width.value + strip.column];
      if constexpr (std::is_same_v<In, Out>) {
        cell = values[i];
      } else {
        cell = static_cast<Out>(static_cast<ew::Arithmetic<In>>(values[i]));
      }
    }
  }
}

// Gives the bytes by which the cells are shifted from 16-byte alignment. The shift matches that of
// a dense operand, so that it can move in vectors, unless the other operand needs aligned cells.
KS_DEVICE int skew_of(const Params& params, const Tile& tile) {
  const Access in = params.operands[kIn].access, out = params.operands[kOut].access;
  if (in == Access::kVectors || out == Access::kVectors) return 0;
  const char* dense = out == Access::kSpan ? tile.data[kOut] : tile.data[kIn];
  return out == Access::kSpan || in == Access::kSpan ? ew::bits_of(dense) % kVectorBytes : 0;
}

// Moves the tile in vectors if its layout allows that, and gives whether it did.
template <class Element, class Move>
KS_DEVICE bool move_vectors(const Params& params, const Tile& tile, Role role, Element* cells,
                            int skew, Move move) {
  const Access access = params.operands[role].access;
  if (access == Access::kVectors) {
    for_strip<Vector>(params, tile, role, cells, move);
  } else if (access == Access::kSpan && int(ew::bits_of(tile.data[role]) % kVectorBytes) == skew) {
    for_span(tile.data[role], tile.rows * params.width.value, cells, move);
  } else {
    return false;
  }
  return true;
}

template <class In, class Out>
KS_DEVICE void load(const Params& params, const Tile& tile, Out* cells, int skew) {
  const auto start = [](auto* cell, auto* from) {
    Load<std::remove_pointer_t<decltype(cell)>>::start(cell, from);
  };
  if constexpr (std::is_same_v<In, Out>) {
    if (move_vectors(params, tile, kIn, cells, skew, start)) return;
    if constexpr (Load<Out>::kAsync) return for_strip<Out>(params, tile, kIn, cells, start);
  }
  gather<In>(params, tile, cells);
}

template <class Out>
KS_DEVICE void store(const Params& params, const Tile& tile, Out* cells, int skew) {
  const auto write = [](auto* cell, auto* to) { *to = *cell; };
  if (move_vectors(params, tile, kOut, cells, skew, write)) return;
  for_strip<Out>(params, tile, kOut, cells, write);
}

}  // namespace ks::scanning
