// What the host tells a convolution kernel.
//
// It is a GEMM with a row for each output position, a column for each output channel, and a batch
// for each group. K goes through the channels of each tap in turn, and no slice spans two taps.
#pragma once

#include "../product/params.h"
#include "window.h"

namespace ks::cv {

constexpr int kDirectThreads = 256;
constexpr int kDirectColumns = 8;  // of a thread

// Sums that pass between launches. They lie in the order of the threads' registers.
struct Parts {
  char* sums;
  std::int64_t bytes;   // of one part
  std::int32_t loads;   // the parts that are added to this launch's sums
  std::int32_t stores;  // it leaves parts instead of outputs
  std::int32_t first_slice;
  std::int32_t slices;  // of one part
  Divisor groups;       // the batches of one part
};

// For the direct kernel a slice is a whole tap, and the columns of all groups are one batch.
struct Direct {
  Divisor runs;  // of columns, in a row
  Divisor columns_per_group;
  std::int32_t channels;
  std::int32_t loads_runs;  // a run's inputs are neighbours, and aligned
  std::int32_t stores_runs;
  std::int64_t a_tap_step;  // along the width
  std::int64_t a_channel_step;
  std::int64_t b_channel_step;
};

// `a.pitch` is between images, and `k_bytes` are those of one tap.
struct Params : mm::Params {
  Window window;
  Divisor slices_per_tap;
  Parts parts;
  Direct direct;
  std::int32_t lows;  // see `mm::with_terms`
  // For cp.async, in bytes.
  std::int64_t tap_step;
  std::int64_t a_plane_step;
  std::int64_t b_plane_step;
  // For TMA, in coordinates.
  std::int32_t rank;
  std::int32_t first_tap;
  std::int32_t tap_direction;
  std::int32_t channels_per_group;
  std::int32_t images_per_group;
  std::int32_t images_per_plane;
};

}  // namespace ks::cv
