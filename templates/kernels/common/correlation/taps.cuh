// The base of a convolution's `Source`; see ../product/tile.cuh.
#pragma once

#include "params.h"

namespace ks::cv {

struct Taps {
  using Params = cv::Params;

  static KS_DEVICE int low_bytes(const Params& params) { return params.low_bytes; }
};

}  // namespace ks::cv
