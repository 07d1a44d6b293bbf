// The GEMM kernel for sm_80 and later.
#pragma once

#include "../common/product/ampere_loop.cuh"

namespace ks::mm {

template <class Config>
struct CopiedMatrices : Matrices {
  KS_DEVICE CopiedMatrices(const Params&, const Tile&) {}

  KS_DEVICE void load(const Params& params, const Tile& tile, int slice, char* stage) const {
    const Operand &a = params.a, &b = params.b;
    with_piece(slice, params.k_bytes, [&](auto piece) {
      load_rows<Config::kM, kAmpereThreads<Config>>(a, a.data + tile.batch * a.batch_stride,
                                                    tile.row, params.epilogue.m, piece, stage);
      load_rows<Config::kN, kAmpereThreads<Config>>(b, b.data + tile.batch * b.batch_stride,
                                                    tile.column, params.epilogue.n, piece,
                                                    stage + Config::kM * kSliceBytes);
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
