// The GEMM kernel for sm_80 and later.
#pragma once

#include "../common/product/ampere_loop.cuh"

namespace ks::mm {

template <class Config>
struct CopiedMatrices : Matrices {
  static constexpr bool kHasWholeSlices = true;

  CopiedRows<Config, Config::kM> a;
  CopiedRows<Config, Config::kN> b;

  KS_DEVICE CopiedMatrices(const Params& params, const Tile& tile)
      : a(params.a, tile.batch, tile.row, params.epilogue.m),
        b(params.b, tile.batch, tile.column, params.epilogue.n) {}

  KS_DEVICE bool is_whole(const Params& params, int slice) const {
    return a.rows >= Config::kM && b.rows >= Config::kN &&
           params.k_bytes - slice * kSliceBytes >= kSliceBytes;
  }

  KS_DEVICE void load_whole(const Params& params, int slice, char* stage) const {
    a.load_whole(params.a, 0, whole_piece(slice), stage);
    b.load_whole(params.b, 0, whole_piece(slice), stage + Config::kM * kSliceBytes);
  }

  KS_DEVICE void load(const Params& params, const Tile&, int slice, char* stage) const {
    with_piece(slice, params.k_bytes, [&](auto piece) {
      a.load(params.a, 0, piece, stage);
      b.load(params.b, 0, piece, stage + Config::kM * kSliceBytes);
    });
  }
};

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::kAmpereThreads<Config>, Config::kResidents)
    gemm_sm80(const __grid_constant__ mm::Params params) {
  mm::Ampere<Config, mm::CopiedMatrices<Config>>::run(params);
}

}  // namespace ks
