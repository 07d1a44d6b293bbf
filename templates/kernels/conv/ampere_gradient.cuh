// The weight gradient's kernel for elements of 32 and 64 bits. No instruction loads those across K,
// so cp.async transposes them one by one.
#pragma once

#include "../common/correlation/taps.cuh"
#include "../common/product/ampere_loop.cuh"

namespace ks::cv {

// Eight neighbouring threads take neighbouring channels of one position. A tile lies within one tap.
template <class Config>
struct CopiedPositions : GradientTaps {
  static constexpr int kBytes = sizeof(typename Config::ElementA);
  static constexpr int kPositions = mm::kSliceBytes / kBytes;
  // The threads take this many positions and rows at a time.
  static constexpr int kAlong = std::min(mm::kAmpereThreads<Config> / 8, kPositions);
  static constexpr int kDown = mm::kAmpereThreads<Config> / kAlong;

  int first_row = threadIdx.x % 8 + threadIdx.x / (8 * kAlong) * 8;
  const char* gradients;
  const char* inputs;
  Point reach;

  KS_DEVICE CopiedPositions(const Params& params, const mm::Tile& tile) {
    std::uint32_t tap = tile.column;
    const int channel = params.gradient.channels.split(tap);
    reach = params.window.reach(tap);
    gradients = params.a.data + tile.batch * params.a.batch_stride +
                (tile.row + first_row) * params.gradient.a_filter_step;
    inputs = params.b.data + tile.batch * params.b.batch_stride + params.window.offset(reach) +
             (channel + first_row) * params.gradient.b_channel_step;
  }

  // Only the first `rows` exist. `valid` is any address that may be read.
  template <int Rows>
  KS_DEVICE void load_column(char* to, const char* from, std::int64_t step, int rows, const char* valid) const {
    KS_UNROLL_BY(4)
    for (int row = 0; row < Rows; row += kDown, from += kDown * step) {
      const bool exists = first_row + row < rows;
      mm::copy_element<kBytes>(to + row * mm::kSliceBytes, exists ? from : valid, exists);
    }
  }

  KS_DEVICE void load(const Params& params, const mm::Tile& tile, int slice, char* stage) const {
    KS_NO_UNROLL
    for (int along = threadIdx.x / 8 % kAlong; along < kPositions; along += kAlong) {
      char* const to = mm::chunk_at(stage, first_row, along * kBytes / 16) + along * kBytes % 16;
      std::uint32_t position = slice * kPositions + along;
      const bool exists = position < std::uint32_t(params.gradient.positions);
      load_column<Config::kM>(to, gradients + position * params.a.pitch, params.gradient.a_filter_step,
                              exists ? params.epilogue.m - tile.row : 0, params.a.data);
      const Point corner = params.window.corner(position);
      load_column<Config::kN>(to + Config::kM * mm::kSliceBytes,
                              inputs + position * params.b.pitch + params.window.offset(corner),
                              params.gradient.b_channel_step,
                              exists && params.window.covers(corner, reach) ? tile.end - tile.column : 0,
                              params.b.data);
    }
  }
};

}  // namespace ks::cv

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::kAmpereThreads<Config>)
    conv_sm80_wgrad(const __grid_constant__ cv::Params params) {
  mm::Ampere<Config, cv::CopiedPositions<Config>>::run(params);
}

}  // namespace ks
