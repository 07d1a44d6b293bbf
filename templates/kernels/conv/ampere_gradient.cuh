// The weight gradient's kernel for elements of 32 and 64 bits. No instruction loads those across K,
// so cp.async places them one by one.
#pragma once

#include "../common/correlation/taps.cuh"
#include "../common/product/ampere_loop.cuh"

namespace ks::cv {

// Eight neighbouring threads take neighbouring channels of one position. A tile lies within one
// tap.
template <class Config>
struct CopiedPositions : GradientTaps {
  static constexpr int kBytes = sizeof(typename Config::ElementA);
  static constexpr bool kIsPlain = mm::kIsPlain<typename Config::ElementA>;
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

  // Loads one position of a tile's rows, of which the first `rows` exist. `valid` is any address
  // that may be read.
  template <int Rows>
  KS_DEVICE void load_column(char* to, int along, const char* from, std::int64_t step, int rows,
                             const char* valid) const {
    const int chunk = along * kBytes / 16, within = along * kBytes % 16;
    KS_UNROLL_BY(4)
    for (int row = first_row; row < first_row + Rows; row += kDown, from += kDown * step) {
      char* const own = kIsPlain ? to + mm::words_at<Rows>(row, chunk) + within * Rows
                                 : mm::chunk_at(to, row, chunk) + within;
      mm::copy_element<kBytes>(own, row < rows ? from : valid, row < rows);
    }
  }

  KS_DEVICE void load(const Params& params, const mm::Tile& tile, int slice, char* stage) const {
    KS_NO_UNROLL
    for (int turn = threadIdx.x / 8 % kAlong; turn < kPositions; turn += kAlong) {
      // A warp's four positions fall in different banks.
      const int along = kIsPlain ? turn % 4 * 8 + turn / 4 : turn;
      std::uint32_t position = slice * kPositions + along;
      const bool exists = position < std::uint32_t(params.gradient.positions);
      load_column<Config::kM>(stage, along, gradients + position * params.a.pitch,
                              params.gradient.a_filter_step,
                              exists ? params.epilogue.m - tile.row : 0, params.a.data);
      const Point corner = params.window.corner(position);
      load_column<Config::kN>(
          stage + Config::kM * mm::kSliceBytes, along,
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
__global__ void __launch_bounds__(mm::kAmpereThreads<Config>, Config::kResidents)
    conv_sm80_wgrad(const __grid_constant__ cv::Params params) {
  mm::Ampere<Config, cv::CopiedPositions<Config>>::run(params);
}

}  // namespace ks
