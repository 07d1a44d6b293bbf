// The GEMM kernel for sm_90a, from CUTLASS's wgmma and TMA atoms and its barriers.
//
// Blocks are persistent. One thread feeds a ring of stages through TMA, running ahead into the next
// tile, while one or two warpgroups multiply. The blocks of a cluster take tiles one above the
// other, and each loads its share of B for all of them.
//
// Two warpgroups share the largest tiles. Somewhat smaller ones they take whole and in turn, so
// that one's epilogue runs under the other's products.
#pragma once

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>

#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_desc.hpp>
#include <cute/arch/copy_sm90_tma.hpp>

#include "epilogue.cuh"
#include "wgmma.cuh"

namespace ks::mm {

template <class Config>
struct Hopper {
  static constexpr int kArea = Config::kM * Config::kN;
  static constexpr bool kTakesTurns = kArea == 128 * 128 || kArea == 128 * 192;
  static constexpr int kConsumers = Config::kM > 64 || kTakesTurns ? 2 : 1;
  static constexpr int kSharers = kTakesTurns ? 1 : kConsumers;  // of a tile
  static constexpr int kThreads = 128 * (kConsumers + 1);
  static constexpr int kBlocks = Config::kM / 64 / kSharers;
  static constexpr int kConsumerRegisters = kBlocks * Config::kN > 256 ? 240 : 232;
  static constexpr int kProducerRegisters = 504 - 2 * kConsumerRegisters;
  // A warp sends its 16 rows out 128 bytes at a time, from two buffers in turn.
  static constexpr int kBoxBytes = 16 * kSliceBytes;
  static constexpr int kBoxColumns = kSliceBytes / sizeof(typename Config::Output);
  using Part = Fragment<kBlocks, Config::kN / 8, 64>;

  struct Shared {
    char stages[Config::kStages][Config::kStageBytes];
    char boxes[4 * kConsumers][2][kBoxBytes];
    cutlass::arch::ClusterTransactionBarrier filled[Config::kStages];
    cutlass::arch::ClusterBarrier emptied[Config::kStages];
    cutlass::arch::ClusterBarrier turns[2];
  };

  struct Cursor {
    int stage = 0;
    int phase = 0;

    KS_DEVICE void advance() {
      if (++stage < Config::kStages) return;
      stage = 0;
      phase ^= 1;
    }

    KS_DEVICE void skip(int slices) {
      phase ^= (stage + slices) / Config::kStages % 2;
      stage = (stage + slices) % Config::kStages;
    }
  };

  // Calls `work` with the batch, first row and first column of each of this block's tiles.
  template <class Work>
  static KS_DEVICE void for_each_tile(const Schedule& schedule, Work work) {
    KS_NO_UNROLL
    for (std::uint32_t tile = blockIdx.x / Config::kCluster; tile < schedule.tiles;
         tile += gridDim.x / Config::kCluster) {
      const TilePlace place = schedule.place(tile);
      const int row = place.row * Config::kCluster + blockIdx.x % Config::kCluster;
      work(place.batch, row * Config::kM, place.column * Config::kN);
    }
  }

  // The maps count in bytes, but for tf32, which TMA rounds as it loads.
  template <bool Transposed, int Rows, int Receivers>
  static KS_DEVICE void load(const TensorMap& map, std::uint64_t* barrier, char* to, int slice,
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

  static KS_DEVICE void produce(const Params& params, Shared& shared) {
    constexpr int kShare = Config::kN / Config::kCluster;
    const int share = blockIdx.x % Config::kCluster * kShare;
    Cursor cursor;
    for_each_tile(params.schedule, [&](int batch, int row, int column) {
      KS_NO_UNROLL
      for (int slice = 0; slice < params.slices; ++slice, cursor.advance()) {
        shared.emptied[cursor.stage].wait(cursor.phase ^ 1);
        shared.filled[cursor.stage].arrive_and_expect_tx(params.loaded_bytes);
        auto* const barrier = reinterpret_cast<std::uint64_t*>(&shared.filled[cursor.stage]);
        char* const stage = shared.stages[cursor.stage];
        load<Config::kTransposedA, Config::kM, 1>(params.a_map, barrier, stage, slice, row,
                                                  params.a.batch_stride != 0 ? batch : 0);
        load<Config::kTransposedB, kShare, Config::kCluster>(
            params.b_map, barrier, stage + (Config::kM + share) * kSliceBytes, slice,
            column + share, params.b.batch_stride != 0 ? batch : 0);
      }
    });
  }

  static KS_DEVICE void release(Shared& shared, int stage) {
    const int thread = threadIdx.x % 128;
    if constexpr (Config::kCluster > 1) {
      shared.emptied[stage].arrive(thread / 32, thread % 32 == 0 && thread / 32 < Config::kCluster);
    } else if (thread == 0) {
      shared.emptied[stage].arrive();
    }
  }

  // Keeps the compiler from moving any use of the sums across an asynchronous product.
  template <class Sums>
  static KS_DEVICE void pin(Sums& sums) {
    KS_UNROLL
    for (auto& block : sums) {
      KS_UNROLL
      for (auto& sum : block) cute::warpgroup_fence_operand(as_register(sum));
    }
  }

  // `issued` is called once the last product is under way.
  template <class Sums, class Issued>
  static KS_DEVICE void multiply(int slices, Shared& shared, Cursor& cursor, int row, Sums& sums,
                                 Issued issued) {
    // A step along K is 32 bytes of a row, or 16 rows of a transposed tile. In units of 16 bytes.
    constexpr int kStepA = Config::kTransposedA ? kSliceBytes : 2;
    constexpr int kStepB = Config::kTransposedB ? kSliceBytes : 2;
    int previous = 0;
    pin(sums);
    KS_NO_UNROLL
    for (int slice = 0; slice < slices; ++slice, cursor.advance()) {
      const std::uint32_t stage = cute::cast_smem_ptr_to_uint(shared.stages[cursor.stage]);
      const std::uint64_t a = describe_tile(stage + row * kSliceBytes);
      const std::uint64_t b = describe_tile(stage + Config::kM * kSliceBytes);
      shared.filled[cursor.stage].wait(cursor.phase);
      cute::warpgroup_arrive();
      KS_UNROLL
      for (int step = 0; step < kSliceBytes / 32; ++step) {
        KS_UNROLL
        for (int block = 0; block < kBlocks; ++block) {
          wgmma<Config>(a + block * (kBlockBytes >> 4) + step * kStepA, b + step * kStepB,
                        sums[block], std::make_index_sequence<Config::kN / 2>{});
        }
      }
      cute::warpgroup_commit_batch();
      cute::warpgroup_wait<1>();
      if (slice > 0) release(shared, previous);
      previous = cursor.stage;
    }
    issued();
    cute::warpgroup_wait<0>();
    pin(sums);
    if (slices > 0) release(shared, previous);
  }

  // TMA clips at the edges, and goes on writing while the next tile is multiplied.
  template <class Values>
  static KS_DEVICE void store_by_map(const Params& params, char (&boxes)[2][kBoxBytes],
                                     int& box_index, const Part& part, Values& values) {
    using Out = typename Config::Output;
    const int lane = threadIdx.x % 32;
    KS_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      KS_UNROLL
      for (int first = 0; first < Config::kN; first += kBoxColumns) {
        char* const box = boxes[box_index ^= 1];
        if (lane == 0) cute::tma_store_wait<1>();
        __syncwarp();
        KS_UNROLL
        for (int at = 0; at < kBoxColumns; at += 8) {
          const int offset = (at + lane % 4 * 2) * sizeof(Out) ^ lane / 4 * 16;
          KS_UNROLL
          for (int half = 0; half < 2; ++half) {
            const int row = 2 * block + half, column = (first + at) / 4;
            *reinterpret_cast<Pair<Out>*>(box + (lane / 4 + 8 * half) * kSliceBytes + offset) =
                narrow<Out>(Part::cell(values, row, column), Part::cell(values, row, column + 1));
          }
        }
        cute::tma_store_fence();
        __syncwarp();
        if (lane == 0) {
          cute::SM90_TMA_STORE_3D::copy(&params.out_map, box, part.first_column + first,
                                        part.row(2 * block), part.batch);
          cute::tma_store_arrive();
        }
      }
    }
  }

  static KS_DEVICE void consume(const Params& params, Shared& shared) {
    // The shuffle shows the compiler that this is the same in a whole warp.
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0) - 4, group = warp / 4;
    const int first_row = kTakesTurns ? 0 : group * kBlocks * 64;
    Cursor cursor;
    int box_index = 0;
    [[maybe_unused]] std::uint32_t tiles_seen = 0;
    for_each_tile(params.schedule, [&](int batch, int row, int column) {
      if constexpr (kTakesTurns) {
        const std::uint32_t tile = tiles_seen++;
        if (int(tile % 2) != group) return cursor.skip(params.slices);
        if (tile > 0) shared.turns[group].wait((tile - 1) / 2 % 2);
      }
      typename Config::Sum sums[kBlocks][Config::kN / 2] = {};
      typename Config::Value values[kBlocks][Config::kN / 2];
      multiply(params.slices, shared, cursor, first_row, sums, [&] {
        if constexpr (kTakesTurns) shared.turns[group ^ 1].arrive();
      });
      const Part part = Part::at(batch, row + first_row + warp % 4 * 16, column);
      finish<Config>(params.epilogue, part, sums, values);
      if constexpr (Config::kN % kBoxColumns == 0) {
        if (params.stores_by_map)
          return store_by_map(params, shared.boxes[warp], box_index, part, values);
      }
      store<Config, false>(params.epilogue, part, values);
    });
    cute::tma_store_wait<0>();
  }

  static KS_DEVICE void synchronize() {
    if constexpr (Config::kCluster > 1) {
      cute::cluster_sync();
    } else {
      __syncthreads();
    }
  }

  static KS_DEVICE void run(const Params& params, Shared& shared) {
    if (threadIdx.x < Config::kStages) {
      shared.filled[threadIdx.x].init(1);
      shared.emptied[threadIdx.x].init(kSharers * Config::kCluster);
      if (threadIdx.x < 2) shared.turns[threadIdx.x].init(128);
      cutlass::arch::fence_barrier_init();
    }
    if (threadIdx.x == 32 && params.slices > 0) {
      cute::prefetch_tma_descriptor(reinterpret_cast<const cute::TmaDescriptor*>(&params.a_map));
      cute::prefetch_tma_descriptor(reinterpret_cast<const cute::TmaDescriptor*>(&params.b_map));
    }
    synchronize();
    // Up to here, a block may run while the stream's previous kernel is ending. So may the next.
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
    if (threadIdx.x < 128) {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_dealloc<kProducerRegisters>();
      if (threadIdx.x == 0) produce(params, shared);
      __syncwarp();
    } else {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_alloc<kConsumerRegisters>();
      consume(params, shared);
    }
    // The other block may still be releasing this one's stages.
    if constexpr (Config::kCluster > 1) synchronize();
  }
};

}  // namespace ks::mm

namespace ks {

template <class Config>
__global__ void __launch_bounds__(mm::Hopper<Config>::kThreads, 1)
    __cluster_dims__(Config::kCluster, 1, 1) gemm_sm90(const __grid_constant__ mm::Params params) {
  using Kernel = mm::Hopper<Config>;
  extern __shared__ __align__(1024) char swizzled[];
  Kernel::run(params, *reinterpret_cast<typename Kernel::Shared*>(swizzled));
}

}  // namespace ks
