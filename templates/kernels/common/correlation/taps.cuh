// The bases of a convolution's `Source`; see ../product/tile.cuh.
#pragma once

#include "../product/tile.cuh"
#include "params.h"

namespace ks::cv {

struct Taps : mm::Matrices {
  using Params = cv::Params;

  static KS_DEVICE int low_bytes(const Params& params) { return params.low_bytes; }
  static KS_DEVICE bool runs_beside(const Params& params) { return params.runs_beside; }
};

// A source that may sum a weight gradient. Where each tap has tiles of its own, the schedule counts
// the taps among its batches.
struct GradientTaps : Taps {
  static KS_DEVICE mm::Tile placed(const Params& params, mm::Tile tile) {
    if (params.gradient.taps.value <= 1) return tile;
    std::uint32_t group = tile.batch;
    const int channels = params.gradient.channels.value;
    const int first = params.gradient.taps.split(group) * channels;
    tile.batch = group;
    tile.column += first;
    tile.end = first + min(tile.end, channels);
    return tile;
  }
};

}  // namespace ks::cv
