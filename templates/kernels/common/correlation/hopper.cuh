// The convolution kernel for sm_90a. TMA gathers each tap's inputs, and pads them with zeros.
#pragma once

#include "../product/hopper_loop.cuh"
#include "taps.cuh"

namespace ks::cv {

template <class Config>
struct MappedTaps : Taps {
  // The tensor maps count in bytes, except for tf32, which TMA must see as floats to round it.
  static constexpr int kSliceUnits =
      mm::kSliceBytes / (std::is_same_v<typename Config::ElementA, cutlass::tfloat32_t> ? 4 : 1);
  static constexpr int kShare = Config::kN / Config::kCluster;

  // The launcher divides a sum only through the workspace.
  static constexpr mm::Dividing kDividing = mm::Dividing::kByLaunches;

  int bytes;
  Point corner;
  std::uint32_t image;

  // A cluster's second tile may lie beyond the output, so the row is clamped.
  KS_DEVICE MappedTaps(const Params& params, const mm::Tile& tile) {
    bytes = params.loaded_bytes;
    image = min(tile.row, params.epilogue.m - 1);
    corner = params.window.corner(image);
    image += tile.batch * params.images_per_group;
  }

  KS_DEVICE void load_inputs(const Params& params, int channel, int plane, Point reach, char* to,
                             std::uint64_t* barrier) const {
    const auto [w, h, d] = corner.at;
    const int n = image + plane * params.images_per_plane;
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

  static KS_DEVICE void load_filter(const Params& params, const mm::Tile& tile, int channel,
                                    int tap, int plane, char* rows, std::uint64_t* barrier) {
    const auto hint = static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);
    const int share = blockIdx.x % Config::kCluster * kShare, column = tile.column + share;
    const int group = params.b.batch_stride != 0 ? tile.batch : 0;
    char* const to = rows + share * mm::kSliceBytes;
    if constexpr (Config::kCluster > 1) {
      cute::SM90_TMA_LOAD_MULTICAST_5D::copy(&params.b_maps[0], barrier, mm::pair_mask(), hint, to,
                                             channel, column, tap, group, plane);
    } else {
      cute::SM90_TMA_LOAD_5D::copy(&params.b_maps[0], barrier, hint, to, channel, column, tap,
                                   group, plane);
    }
  }

  KS_DEVICE void load(const Params& params, const mm::Tile& tile, std::uint32_t slice, char* stage,
                      std::uint64_t* barrier) const {
    std::uint32_t tap = slice;
    const int channel = params.slices_per_tap.split(tap) * kSliceUnits;
    const Point reach = params.window.reach(tap);
    KS_NO_UNROLL
    for (int plane = 0; plane < Config::kPlanes; ++plane, stage += Config::kPlaneBytes) {
      load_inputs(params, channel + tile.batch * params.channels_per_group,
                  plane + params.low_bytes % 2, reach, stage, barrier);
      load_filter(params, tile, channel, params.first_tap + int(tap) * params.tap_direction,
                  plane + params.low_bytes / 2, stage + Config::kM * mm::kSliceBytes, barrier);
    }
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
