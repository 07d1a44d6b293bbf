// The GEMM kernel for sm_80 and later: a block for each tile, and a ring of cp.async stages.
#pragma once

#include <cute/arch/copy_sm80.hpp>

#include "epilogue.cuh"
#include "warp_product.cuh"

namespace ks::mm {

template <class Config>
struct Ampere {
  static constexpr int kWarpsAcross = Config::kN >= 128 ? 4 : 2;
  static constexpr int kThreads = 2 * kWarpsAcross * 32;
  static constexpr int kWarpM = Config::kM / 2;
  static constexpr int kWarpN = Config::kN / kWarpsAcross;
  using Part = Fragment<kWarpM / 16, kWarpN / 8, 16>;

  // Bytes beyond K become zeros. Rows beyond the matrix repeat its last, and are never stored.
  template <int Rows>
  static KS_DEVICE void load(const Operand& operand, int batch, int first_row, int rows,
                             int k_bytes, int slice, char* to) {
    const int chunk = threadIdx.x % 8, offset = slice * kSliceBytes + chunk * 16;
    const int bytes = min(max(k_bytes - offset, 0), 16);
    const char* from = operand.data + batch * operand.batch_stride + (bytes > 0 ? offset : 0);
    const std::uint32_t cell = cute::cast_smem_ptr_to_uint(chunk_at(to, threadIdx.x / 8, chunk));
    KS_UNROLL
    for (int row = 0; row < Rows; row += kThreads / 8) {
      const int own = min(first_row + row + int(threadIdx.x / 8), rows - 1);
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(cell + row * kSliceBytes),
                   "l"(from + own * operand.pitch), "r"(bytes)
                   : "memory");
    }
  }

  static KS_DEVICE void run(const Params& params, char* stages) {
    const Epilogue& epilogue = params.epilogue;
    const TilePlace place = params.schedule.place(blockIdx.x);
    const int row = place.row * Config::kM, column = place.column * Config::kN;
    const int warp = threadIdx.x / 32;
    const int warp_row = warp / kWarpsAcross * kWarpM, warp_column = warp % kWarpsAcross * kWarpN;

    typename Config::Sum sums[kWarpM / 16][kWarpN / 2] = {};
    KS_NO_UNROLL
    for (int ahead = 0; ahead < params.slices + Config::kStages - 1; ++ahead) {
      const int slice = ahead - (Config::kStages - 1);
      if (slice >= 0) cute::cp_async_wait<Config::kStages - 2>();
      if (slice >= 0) __syncthreads();
      if (ahead < params.slices) {
        char* const stage = stages + ahead % Config::kStages * Config::kStageBytes;
        load<Config::kM>(params.a, place.batch, row, epilogue.m, params.k_bytes, ahead, stage);
        load<Config::kN>(params.b, place.batch, column, epilogue.n, params.k_bytes, ahead,
                         stage + Config::kM * kSliceBytes);
      }
      cute::cp_async_fence();
      if (slice < 0) continue;
      const char* stage = stages + slice % Config::kStages * Config::kStageBytes;
      warp_product<Config, kWarpM / 16, kWarpN / 8>(
          stage + warp_row * kSliceBytes, stage + (Config::kM + warp_column) * kSliceBytes, sums);
    }

    typename Config::Value values[kWarpM / 16][kWarpN / 2];
    const Part part = Part::at(place.batch, row + warp_row, column + warp_column);
    finish<Config>(epilogue, part, sums, values);
    if (epilogue.stores_pairs) {
      store<Config, true>(epilogue, part, values);
    } else {
      store<Config, false>(epilogue, part, values);
    }
  }
};

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::Ampere<Config>::kThreads)
    gemm_sm80(const __grid_constant__ mm::Params params) {
  extern __shared__ __align__(128) char stages[];
  mm::Ampere<Config>::run(params, stages);
}

}  // namespace ks
