// The convolution kernel for sm_90a. TMA gathers each tap's inputs, and pads them with zeros.
#pragma once

#include "../product/hopper_loop.cuh"
#include "taps.cuh"

namespace ks::cv {

// A kernel that loads either layout also serves the gradients without a copy. A data gradient has B
// transposed, and a weight gradient both operands.
template <class Config>
constexpr bool kHasGradients = Config::kLoadedA == mm::kEither;

// Loads one tap's inputs, for the outputs from the one whose first tap falls on `corner` of image
// `n`.
KS_DEVICE void load_inputs(const Params& params, int channel, Point corner, int n, Point reach,
                           char* to, std::uint64_t* barrier) {
  const auto [w, h, d] = corner.at;
  const std::uint16_t s = reach.at[0], r = reach.at[1], t = reach.at[2];
  if (params.rank == 2) {
    cute::SM90_TMA_LOAD_IM2COL_4D::copy(&params.a_maps[0], barrier, to, channel, w, h, n, s, r);
  } else if (params.rank == 1) {
    cute::SM90_TMA_LOAD_IM2COL_3D::copy(&params.a_maps[0], barrier, to, channel, w, n, s);
  } else {
    cute::SM90_TMA_LOAD_IM2COL_5D::copy(&params.a_maps[0], barrier, to, channel, w, h, d, n, s, r,
                                        t);
  }
}

template <class Config>
struct MappedTaps : std::conditional_t<kHasGradients<Config>, GradientTaps, Taps> {
  static constexpr bool kMayScatter = kHasGradients<Config>;
  static constexpr mm::Dividing kDividing = mm::kSplitsBytes<Config> || mm::kHasTurns<Config>
                                                ? mm::Dividing::kByLaunches
                                                : mm::Dividing::kAlways;
  static constexpr bool kAddsPairs = !mm::kSplitsBytes<Config>;
  static constexpr auto kHint = static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);

  int a_rows, b_rows;
  int bytes;
  Point corner;
  std::uint32_t image;

  // A cluster's second tile may lie beyond the output, so the row is clamped.
  KS_DEVICE MappedTaps(const Params& params, const mm::Tile& tile) {
    const auto in_boxes = [](int rows) {
      return (rows + mm::kTransposedRows - 1) & -mm::kTransposedRows;
    };
    a_rows = mm::is_transposed<Config::kLoadedA>(params, 0)
                 ? in_boxes(min(params.epilogue.m - tile.row, Config::kM))
                 : params.a_rows;
    b_rows = mm::is_transposed<Config::kLoadedB>(params, 1) ? in_boxes(tile.end - tile.column)
                                                            : params.b_rows;
    bytes = (a_rows + b_rows) * mm::kSliceBytes * Config::kPlanes;
    image = min(tile.row, params.epilogue.m - 1);
    corner = params.window.corner(image);
    image += tile.batch * params.images_per_group;
  }

  KS_DEVICE void leave_b_out() {
    b_rows = 0;
    bytes = a_rows * mm::kSliceBytes * Config::kPlanes;
  }

  static KS_DEVICE bool has_halves(const Params& params) {
    return !mm::kSplitsBytes<Config> && params.has_halves;
  }

  static KS_DEVICE char* output_line(const Params& params, int batch, int row) {
    const Scatter& scatter = params.scatter;
    if (!kMayScatter || !scatter.is_on) return Taps::output_line(params, batch, row);
    char* line = Taps::output_line(params, batch, 0);
    std::uint32_t rest = row;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      line += scatter.extents[axis].split(rest) * scatter.steps[axis];
    return line + rest * scatter.steps[3];
  }

  KS_DEVICE void load_filter(const Params& params, const mm::Tile& tile, int channel, int tap,
                             int plane, char* rows, int half, std::uint64_t* barrier) const {
    const int pairs = mm::count_pairs<Config>(params), rank = blockIdx.x & (pairs - 1);
    const int group = params.b.batch_stride != 0 ? tile.batch : 0;
    const auto copy = [&](char* to, int inner, int outer) {
      if (pairs > 1) {
        cute::SM90_TMA_LOAD_MULTICAST_5D::copy(&params.b_maps[0], barrier, mm::pair_mask(), kHint,
                                               to, inner, outer, tap, group, plane);
      } else {
        cute::SM90_TMA_LOAD_5D::copy(&params.b_maps[0], barrier, kHint, to, inner, outer, tap,
                                     group, plane);
      }
    };
    if (mm::is_transposed<Config::kLoadedB>(params, 1)) {
      KS_NO_UNROLL
      for (int row = rank * mm::kTransposedRows; row < b_rows; row += pairs * mm::kTransposedRows)
        copy(rows + (row + half * 32) * mm::kSliceBytes, (tile.column + row) * 2, channel / 2);
    } else if (b_rows > 0) {
      const int row = rank * b_rows / 2;
      copy(rows + (half * params.width + row) * (mm::kSliceBytes >> has_halves(params)), channel,
           tile.column + row);
    }
  }

  // A slice of a weight gradient is 64 positions. The first map is still the input's.
  KS_DEVICE void load_positions(const Params& params, const mm::Tile& tile, std::uint32_t position,
                                char* stage, std::uint64_t* barrier) const {
    KS_NO_UNROLL
    for (int row = 0; row < a_rows; row += mm::kTransposedRows) {
      cute::SM90_TMA_LOAD_3D::copy(&params.b_maps[0], barrier, kHint, stage + row * mm::kSliceBytes,
                                   (tile.row + row) * 2, position, tile.batch);
    }
    const Point first = params.window.corner(position);
    KS_NO_UNROLL
    for (int row = 0; row < b_rows; row += mm::kTransposedRows) {
      std::uint32_t tap = tile.column + row;
      const int channel = params.gradient.channels.split(tap) * 2;
      load_inputs(params, channel + tile.batch * params.channels_per_group, first, position,
                  params.window.reach(tap), stage + (Config::kM + row) * mm::kSliceBytes, barrier);
    }
  }

  // Loads a slice, or one `half` of a stage. The half after the last is zeros.
  KS_DEVICE void load_tap(const Params& params, const mm::Tile& tile, std::uint32_t slice, int half,
                          char* stage, std::uint64_t* barrier) const {
    const bool is_beyond = has_halves(params) && int(slice) == params.halves;
    slice -= is_beyond;
    const int channel = (params.slices_per_tap.split(slice) + is_beyond) *
                        (mm::kSliceUnits<Config> >> has_halves(params));
    Point reach;
    int tap = params.first_tap;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const int along = axis < 2 ? params.window.axes[axis].taps.split(slice) : slice;
      reach.at[axis] = along * params.window.axes[axis].dilation;
      tap += along * params.tap_steps[axis];
    }
    const int low_bytes = mm::kSplitsBytes<Config> ? params.low_bytes : 0;
    KS_NO_UNROLL
    for (int plane = 0; plane < Config::kPlanes; ++plane, stage += Config::kPlaneBytes) {
      load_inputs(params, channel + tile.batch * params.channels_per_group, corner,
                  image + (plane + low_bytes % 2) * params.images_per_plane, reach,
                  stage + half * Config::kM * (mm::kSliceBytes / 2), barrier);
      load_filter(params, tile, channel, tap, plane + low_bytes / 2,
                  stage + Config::kM * mm::kSliceBytes, half, barrier);
    }
  }

  KS_DEVICE void load(const Params& params, const mm::Tile& tile, std::uint32_t slice, char* stage,
                      std::uint64_t* barrier) const {
    if (mm::is_transposed<Config::kLoadedA>(params, 0))
      return load_positions(params, tile, slice * 64, stage, barrier);
    const int pieces = 1 + has_halves(params);
    KS_NO_UNROLL
    for (int half = 0; half < pieces; ++half)
      load_tap(params, tile, slice * pieces + half, half, stage, barrier);
  }
};

template <class Config>
using Hopper = mm::Hopper<Config, MappedTaps<Config>>;

}  // namespace ks::cv

namespace ks {

template <class Config>
__global__ void __launch_bounds__(cv::Hopper<Config>::kThreads, Config::kResidents)
    conv_sm90(const __grid_constant__ cv::Params params) {
  cv::Hopper<Config>::run(params);
}

}  // namespace ks
