// What a main loop is working on.
//
// The loops serve every family whose work is a matrix product. Each takes a `Source`, which loads
// the stages and says how the sums are divided among launches.
#pragma once

#include "params.h"

namespace ks::mm {

struct Tile {
  std::uint32_t index;  // among all of a launch
  int batch;
  int row;
  int column;
  int first_slice;
  int slices;
};

// The base of a source whose tiles are summed in one go.
struct WholeSums {
  using Params = mm::Params;

  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index, int batch, int row,
                               int column) {
    return {index, batch, row, column, 0, params.slices};
  }

  static KS_DEVICE int lows(const Params&) { return 0; }

  // Gives whether the sums are complete.
  template <int Threads, class Sums>
  static KS_DEVICE bool settle(const Params&, const Tile&, int, Sums&) {
    return true;
  }
};

}  // namespace ks::mm
