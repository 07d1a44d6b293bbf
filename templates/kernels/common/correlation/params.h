// What the host tells a convolution kernel.
//
// A convolution is a GEMM with a row for each output position, a column for each output channel,
// and a batch for each group. K goes through the channels of each tap, or position of the filter,
// in turn. No slice spans two taps.
#pragma once

#include "../product/params.h"
#include "window.h"

namespace ks::cv {

constexpr int kDirectThreads = 256;
// Each thread of the direct kernel sums a run of this many output channels.
constexpr int kDirectColumns = 8;

// For the direct kernel a slice is a whole tap, and the columns of all groups are one batch.
struct Direct {
  Divisor runs;  // A row of the output has this many runs of columns.
  Divisor columns_per_group;
  std::int32_t channels;
  std::int32_t loads_runs;  // A run's inputs are neighbours and aligned, so they come in one load.
  std::int32_t has_padded_weights;  // So do its weights.
  std::int32_t stores_runs;
  std::int64_t a_tap_step;  // The input moves this many bytes for each tap along the width.
  std::int64_t a_channel_step;
  std::int64_t b_channel_step;
};

// The rows of a strided data gradient's output, which are not evenly spaced. The extents are the
// width, the height and the depth, and the last step is that of the images.
struct Scatter {
  std::int32_t is_on;
  Divisor extents[3];
  std::int64_t steps[4];
};

// A weight gradient is a GEMM with a row for each filter, and a column for each channel of each
// tap. K goes through the output positions. A is then the output's gradient, and B the input.
struct Gradient {
  Divisor channels;  // One tap has this many of the columns.
  Divisor taps;      // The schedule has this many batches for each group, which is 1 or the taps.
  std::int32_t positions;
  std::int64_t a_filter_step;
  std::int64_t b_channel_step;
};

// Here `a.pitch` is the distance between images, and `k_bytes` counts the bytes of one tap.
struct Params : mm::Params {
  Window window;
  Divisor slices_per_tap;
  Direct direct;
  Scatter scatter;
  Gradient gradient;
  std::int32_t runs_beside;  // `let_next_start` explains this.
  std::int32_t low_bytes;    // `mm::with_terms` explains this.
  // The kernels that compute their own addresses use these steps, which are in bytes.
  std::int64_t tap_step;
  std::int64_t a_plane_step;
  std::int64_t b_plane_step;
  // The Hopper kernel uses these, which are in the coordinates of its tensor maps.
  std::int32_t a_rows;      // TMA loads this many rows of A into each stage,
  std::int32_t b_rows;      // and this many of B unless that is transposed.
  std::int32_t has_halves;  // `slices_per_tap` then counts halves of slices.
  std::int32_t halves;      // All the taps have this many.
  std::int32_t rank;
  std::int32_t first_tap;
  std::int32_t tap_steps[3];
  std::int32_t channels_per_group;
  std::int32_t images_per_group;
  std::int32_t images_per_plane;
};

}  // namespace ks::cv
