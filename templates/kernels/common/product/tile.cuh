// The tile that a main loop is working on.
//
// The main loops serve every family whose work is a matrix product. Each loop takes a `Source`,
// which loads the stages and says how the sums are divided among launches.
#pragma once

#include "params.h"

namespace ks::mm {

struct Tile {
  std::uint32_t index;  // This numbers the tile among all those of the launch.
  int batch;
  int row;
  int column;
  int first_slice;
  int slices;
};

// The base of a `Source` that never divides a tile's sums into parts.
struct WholeSums {
  using Params = mm::Params;

  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index, int batch, int row,
                               int column) {
    return {index, batch, row, column, 0, params.slices};
  }

  static KS_DEVICE int low_bytes(const Params&) { return 0; }

  // Gives whether the sums are complete, so that the epilogue should run.
  template <int Threads, class Sums>
  static KS_DEVICE bool combine_parts(const Params&, const Tile&, int, Sums&) {
    return true;
  }
};

}  // namespace ks::mm
