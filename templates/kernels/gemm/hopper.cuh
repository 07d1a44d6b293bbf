// The GEMM kernel for sm_90a.
#pragma once

#include "../common/product/hopper_loop.cuh"

namespace ks::mm {

// What one block loads of an operand for each slice of a tile. It loads no row beyond the matrix.
// Such rows of a stage keep their old bytes, which reach only sums that are never stored.
struct MappedRows {
  const TensorMap* map;
  int batch;
  int first;  // The tile starts at this row of the matrix,
  int start;  // and this block's share of it at this row of the tile.
  int rows;   // The tile has this many rows within the matrix.

  // `most` is the whole tile's rows. With two `sharers`, each loads half of them for both.
  KS_DEVICE MappedRows(const TensorMap (&maps)[2], const Operand& operand, bool is_transposed,
                       const Tile& tile, int first, int end, int most, int sharers)
      : batch(operand.batch_stride != 0 ? tile.batch : 0),
        first(first),
        rows(min(max(end - first, 0), most)) {
    const int share = is_transposed ? kTransposedRows : most >> (sharers - 1);
    start = (blockIdx.x & (sharers - 1)) * share;
    map = maps + (!is_transposed && rows - start < share);
    if (is_transposed) rows = (rows + kTransposedRows - 1) & -kTransposedRows;
    // The loading threads are too slow if they work these out again for each slice.
    hide_from_optimizer(map);
    hide_from_optimizer(batch);
  }

  // A slice is `Units` elements of the tensor map.
  template <int Units>
  KS_DEVICE void load(bool is_transposed, int sharers, int slice, char* to,
                      std::uint64_t* barrier) const {
    const auto copy = [&](int row, int inner, int outer) {
      const auto hint = static_cast<std::uint64_t>(cute::TMA::CacheHintSm90::EVICT_NORMAL);
      char* const box = to + row * kSliceBytes;
      if (sharers > 1) {
        cute::SM90_TMA_LOAD_MULTICAST_3D::copy(map, barrier, pair_mask(), hint, box, inner, outer,
                                               batch);
      } else {
        cute::SM90_TMA_LOAD_3D::copy(map, barrier, hint, box, inner, outer, batch);
      }
    };
    if (is_transposed) {
      KS_NO_UNROLL
      for (int row = start; row < rows; row += sharers * kTransposedRows)
        copy(row, (first + row) * 2, slice * 64);
    } else if (start < rows) {
      copy(start, slice * Units, first + start);
    }
  }
};

template <class Config>
struct MappedMatrices : Matrices {
  // Warpgroups take turns only where there are many tiles, which need no dividing.
  static constexpr Dividing kDividing = kHasTurns<Config> ? Dividing::kNever : Dividing::kAlways;
  // A few tiles with many parts are small ones. `Adding` must agree.
  static constexpr bool kAddsPairs = Config::kM == 64 && !kHasTurns<Config>;

  MappedRows a;
  MappedRows b;
  int bytes;  // This many arrive in each stage, from this block and from its partner.

  KS_DEVICE MappedMatrices(const Params& params, const Tile& tile)
      : a(params.a_maps, params.a, is_transposed<Config::kLoadedA>(params, 0), tile, tile.row,
          params.epilogue.m, Config::kM, 1),
        b(params.b_maps, params.b, is_transposed<Config::kLoadedB>(params, 1), tile, tile.column,
          params.epilogue.n, params.width, count_pairs<Config>(params)),
        bytes((a.rows + b.rows) * kSliceBytes) {}

  KS_DEVICE void leave_b_out() {
    b.rows = 0;
    bytes = a.rows * kSliceBytes;
  }

  KS_DEVICE void load(const Params& params, const Tile&, int slice, char* stage,
                      std::uint64_t* barrier) const {
    a.load<kSliceUnits<Config>>(is_transposed<Config::kLoadedA>(params, 0), 1, slice, stage,
                                barrier);
    b.load<kSliceUnits<Config>>(is_transposed<Config::kLoadedB>(params, 1),
                                count_pairs<Config>(params), slice,
                                stage + Config::kM * kSliceBytes, barrier);
  }
};

template <class Config>
using HopperGemm = Hopper<Config, MappedMatrices<Config>>;

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::HopperGemm<Config>::kThreads, Config::kResidents)
    gemm_sm90(const __grid_constant__ mm::Params params) {
  mm::HopperGemm<Config>::run(params);
}

}  // namespace ks
