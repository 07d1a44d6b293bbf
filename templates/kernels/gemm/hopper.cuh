// The GEMM kernel for sm_90a.
#pragma once

#include "../common/product/hopper_loop.cuh"

namespace ks::mm {

template <class Config>
struct MappedMatrices : WholeSums {
  KS_DEVICE MappedMatrices(const Params&, const Tile&) {}

  // The tensor maps count in bytes, except for tf32, which TMA must see as floats to round it.
  template <bool Transposed, int Rows, int Receivers>
  static KS_DEVICE void load_rows(const TensorMap& map, std::uint64_t* barrier, char* to, int slice,
                                  int row, int batch) {
    constexpr bool kRounds = std::is_same_v<typename Config::ElementA, cutlass::tfloat32_t>;
    const auto copy = [&](char* box, int inner, int outer) {
      const auto hint = static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);
      if constexpr (Receivers > 1) {
        cute::SM90_TMA_LOAD_MULTICAST_3D::copy(&map, barrier, (1 << Receivers) - 1, hint, box,
                                               inner, outer, batch);
      } else {
        cute::SM90_TMA_LOAD_3D::copy(&map, barrier, hint, box, inner, outer, batch);
      }
    };
    if constexpr (Transposed) {
      KS_UNROLL
      for (int at = 0; at < Rows; at += 64) copy(to + at * kSliceBytes, (row + at) * 2, slice * 64);
    } else {
      copy(to, slice * (kRounds ? kSliceBytes / 4 : kSliceBytes), row);
    }
  }

  KS_DEVICE void load(const Params& params, const Tile& tile, int slice, char* stage,
                      std::uint64_t* barrier) const {
    constexpr int kShare = Config::kN / Config::kCluster;
    const int share = blockIdx.x % Config::kCluster * kShare;
    load_rows<Config::kTransposedA, Config::kM, 1>(params.a_map, barrier, stage, slice, tile.row,
                                                   params.a.batch_stride != 0 ? tile.batch : 0);
    load_rows<Config::kTransposedB, kShare, Config::kCluster>(
        params.b_map, barrier, stage + (Config::kM + share) * kSliceBytes, slice,
        tile.column + share, params.b.batch_stride != 0 ? tile.batch : 0);
  }
};

template <class Config>
using HopperGemm = Hopper<Config, MappedMatrices<Config>>;

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::HopperGemm<Config>::kThreads, 1)
    __cluster_dims__(Config::kCluster, 1, 1) gemm_sm90(const __grid_constant__ mm::Params params) {
  mm::HopperGemm<Config>::run(params);
}

}  // namespace ks
