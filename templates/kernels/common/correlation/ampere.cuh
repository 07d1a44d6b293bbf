// The convolution kernel for sm_80 and later, which gathers each tap's inputs through cp.async. Its
// addresses have 64 bits, so no tensor is too large.
#pragma once

#include "../product/ampere_loop.cuh"
#include "taps.cuh"

namespace ks::cv {

// One thread's share of the inputs of a tile's rows.
template <class Config>
struct CopiedInputs {
  static constexpr int kRowStep = mm::kAmpereThreads<Config> / 8;
  static constexpr int kRows = Config::kM / kRowStep;  // Each thread loads this many rows.

  Point corners[kRows];
  std::int64_t offsets[kRows];

  KS_DEVICE CopiedInputs(const Params& params, int batch, int first_row) {
    KS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      std::uint32_t image =
          min(first_row + row * kRowStep + int(threadIdx.x / 8), params.epilogue.m - 1);
      corners[row] = params.window.corner(image);
      offsets[row] = batch * params.a.batch_stride + image * params.a.pitch +
                     params.window.offset(corners[row]);
    }
  }

  // For each plane, this calls `load_filters` with the arguments of `mm::CopiedRows::load`.
  template <class LoadFilters>
  KS_DEVICE void load(const Params& params, std::uint32_t slice, char* stage,
                      LoadFilters load_filters) const {
    std::uint32_t tap = slice;
    const int within_tap = params.slices_per_tap.split(tap);
    mm::with_piece(within_tap, params.k_bytes,
                   [&](auto piece) { load_tap(params, tap, piece, stage, load_filters); });
  }

  template <bool MayBeTail, class LoadFilters>
  KS_DEVICE void load_tap(const Params& params, std::uint32_t tap, mm::Piece<MayBeTail> piece,
                          char* stage, LoadFilters load_filters) const {
    const Point reach = params.window.reach(tap);
    const std::int64_t shift = params.window.offset(reach) + piece.offset;
    KS_UNROLL
    for (int plane = 0; plane < Config::kPlanes; ++plane, stage += Config::kPlaneBytes) {
      const char* const inputs =
          params.a.data + (plane + params.low_bytes % 2) * params.a_plane_step;
      KS_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const bool inside = params.window.covers(corners[row], reach);
        piece.template copy<Config, Config::kM>(params.a, stage, row * kRowStep,
                                                inputs + (inside ? offsets[row] + shift : 0),
                                                inside ? piece.bytes : 0);
      }
      load_filters(tap * params.tap_step + (plane + params.low_bytes / 2) * params.b_plane_step,
                   piece, stage + Config::kM * mm::kSliceBytes);
    }
  }
};

template <class Config>
struct CopiedTaps : Taps {
  mm::CopiedRows<Config, Config::kN> filters;
  CopiedInputs<Config> inputs;

  KS_DEVICE CopiedTaps(const Params& params, const mm::Tile& tile)
      : filters(params.b, tile.batch, tile.column, params.epilogue.n),
        inputs(params, tile.batch, tile.row) {}

  KS_DEVICE void load(const Params& params, const mm::Tile&, std::uint32_t slice,
                      char* stage) const {
    inputs.load(params, slice, stage, [&](std::int64_t offset, auto piece, char* rows) {
      filters.load(params.b, offset, piece, rows);
    });
  }
};

}  // namespace ks::cv

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::kAmpereThreads<Config>)
    conv_sm80(const __grid_constant__ cv::Params params) {
  mm::Ampere<Config, cv::CopiedTaps<Config>>::run(params);
}

}  // namespace ks
