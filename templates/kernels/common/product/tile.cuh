// The tile that a main loop is working on.
//
// The main loops serve every family whose work is a matrix product. Each loop takes a `Source`,
// which loads the stages.
#pragma once

#include "../../early_start.cuh"
#include "params.h"

namespace ks::mm {

struct Tile {
  std::uint32_t index;  // This numbers the tile among all those of the launch.
  int batch;
  int row;
  int column;
  int end;     // The tile has no column from this one on.
  int across;  // This many tiles lie to the left.
  int first_slice;
  int slices;

  // `batch` is the schedule's, which counts the parts too.
  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index, std::uint32_t batch,
                               int row, int across, int width) {
    const Parts& parts = params.parts;
    const int group = parts.groups.split(batch);
    const int first = parts.first_slice + (batch * gridDim.y + blockIdx.y) * parts.slices;
    return {index,
            group,
            row,
            across * width,
            across * width + min(width, params.epilogue.n - across * width),
            across,
            first,
            max(min(parts.slices, params.slices - first), 0)};
  }
};

// A `Source` says how a Hopper kernel's sums may be divided along K: never, among launches, or
// also among the blocks of a cluster.
enum class Dividing { kNever, kByLaunches, kAlways };

// The base of a GEMM's `Source`.
struct Matrices {
  using Params = mm::Params;

  // The rows of the output may be unevenly spaced, so that only `output_line` can find them.
  static constexpr bool kMayScatter = false;

  // The kernel serves only outputs that are too few to deserve code for storing them fast.
  static constexpr bool kHasFewOutputs = false;

  // The source has `is_whole` and `load_whole`, for slices that need no test.
  static constexpr bool kHasWholeSlices = false;

  static KS_DEVICE int low_bytes(const Params&) { return 0; }

  // Each half of a slice may be loaded on its own; see wgmma.cuh.
  static KS_DEVICE bool has_halves(const Params&) { return false; }

  // `let_next_start` explains this.
  static KS_DEVICE bool runs_beside(const Params&) { return false; }

  // A source may move a tile from where the schedule put it.
  static KS_DEVICE Tile placed(const Params&, const Tile& tile) { return tile; }

  static KS_DEVICE char* output_line(const Params& params, int batch, int row) {
    const Matrix& out = params.epilogue.out;
    return out.data + batch * out.batch_stride + row * out.row_stride;
  }
};

}  // namespace ks::mm
