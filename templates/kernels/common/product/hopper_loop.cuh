// The main loop for sm_90a, built from CUTLASS's barriers and its wgmma and TMA atoms.
//
// Blocks are persistent. One thread feeds a ring of stages through TMA, running ahead into the next
// tile, while one or two warpgroups multiply. The blocks of a cluster take tiles one above the
// other, and each loads its share of B for all of them.
//
// Two warpgroups share each of the largest tiles. With somewhat smaller tiles, each warpgroup takes
// a whole tile in turn, so that one runs its epilogue while the other multiplies.
#pragma once

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>

#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_desc.hpp>
#include <cute/arch/copy_sm90_tma.hpp>

#include "boxes.cuh"
#include "terms.cuh"
#include "tile.cuh"
#include "wgmma.cuh"

namespace ks::mm {

template <class Config, class Source>
struct Hopper {
  using Params = typename Source::Params;
  static constexpr int kArea = Config::kM * Config::kN;
  static constexpr bool kPromotes = kIsPromoted<typename Config::ElementA>;
  // The planner's `Target::takes_turns` must agree with this. Warpgroups that promote e4m3 sums
  // share any tile that they can, since each must wait for its products, and the other then keeps
  // the tensor cores busy.
  static constexpr bool kTakesTurns = (kArea == 128 * 128 || kArea == 128 * 192) &&
                                      !Config::kIsFused && sizeof(typename Config::Sum) == 4 &&
                                      !(kPromotes && Config::kM > 64);
  static constexpr int kConsumers = Config::kM > 64 || kTakesTurns ? 2 : 1;
  static constexpr int kGroupsPerTile = kTakesTurns ? 1 : kConsumers;
  static constexpr int kThreads = 128 * (kConsumers + 1);
  static constexpr int kBlocks = Config::kM / 64 / kGroupsPerTile;
  static constexpr int kConsumerRegisters = kBlocks * Config::kN > 256 ? 240 : 232;
  static constexpr int kProducerRegisters = 504 - 2 * kConsumerRegisters;
  // `promote_run` takes this many slices at a time. The tensor cores pause between runs, but a
  // longer run makes more code.
  static constexpr int kRunSlices = 8;
  using Part = Fragment<kBlocks, Config::kN / 8, 64>;

  struct Shared {
    char stages[Config::kStages][Config::kStageBytes];
    char boxes[4 * kConsumers][2][kBoxBytes];
    cutlass::arch::ClusterTransactionBarrier filled[Config::kStages];
    cutlass::arch::ClusterBarrier emptied[Config::kStages];
    cutlass::arch::ClusterBarrier turns[2];
  };

  // A place in the ring of stages. `phase` flips on each lap, as the parity of a barrier does.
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

  template <class Work>
  static KS_DEVICE void for_each_tile(const Params& params, Work work) {
    const int rank = blockIdx.x % Config::kCluster;
    KS_NO_UNROLL
    for (std::uint32_t tile = blockIdx.x / Config::kCluster; tile < params.schedule.tiles;
         tile += gridDim.x / Config::kCluster) {
      const TilePlace place = params.schedule.place(tile);
      work(Source::locate(params, tile * Config::kCluster + rank, place.batch,
                          (place.row * Config::kCluster + rank) * Config::kM,
                          place.column * Config::kN));
    }
  }

  static KS_DEVICE void produce(const Params& params, Shared& shared) {
    Cursor cursor;
    for_each_tile(params, [&](const Tile& tile) {
      const Source source(params, tile);
      KS_NO_UNROLL
      for (int slice = 0; slice < tile.slices; ++slice, cursor.advance()) {
        shared.emptied[cursor.stage].wait(cursor.phase ^ 1);
        shared.filled[cursor.stage].arrive_and_expect_tx(params.loaded_bytes);
        source.load(params, tile, tile.first_slice + slice, shared.stages[cursor.stage],
                    reinterpret_cast<std::uint64_t*>(&shared.filled[cursor.stage]));
      }
    });
    // A block must not exit while the cluster's other block may still signal its barriers, so it
    // waits until every stage has been released.
    if constexpr (Config::kCluster > 1) {
      KS_NO_UNROLL
      for (int stage = 0; stage < Config::kStages; ++stage, cursor.advance())
        shared.emptied[cursor.stage].wait(cursor.phase ^ 1);
    }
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
  static KS_DEVICE void fence_registers(Sums& sums) {
    KS_UNROLL
    for (auto& sum : sums) cute::warpgroup_fence_operand(as_register(sum));
  }

  template <class Sets>
  static KS_DEVICE void fence_sets(Sets& sets) {
    KS_UNROLL
    for (int at = 0; at < Config::kSets * kBlocks; ++at)
      fence_registers(sets[at / kBlocks][at % kBlocks]);
  }

  // Adds a tile's slices to `sets`. It calls `issued` once the last product is in flight.
  template <class... Terms, class Sets, class Issued>
  static KS_DEVICE void multiply(int slices, Shared& shared, Cursor& cursor, int row, Sets& sets,
                                 Issued issued) {
    // A step along K is 32 bytes of a row, or 16 rows of a transposed tile. Descriptors count these
    // steps in units of 16 bytes.
    constexpr int kStepA = Config::kTransposedA ? kSliceBytes : 2;
    constexpr int kStepB = Config::kTransposedB ? kSliceBytes : 2;
    constexpr int kPlane = Config::kPlaneBytes >> 4;
    int previous = 0;
    fence_sets(sets);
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
          (wgmma<Config, Terms>(
               a + Terms::kPlaneA * kPlane + block * (kBlockBytes >> 4) + step * kStepA,
               b + Terms::kPlaneB * kPlane + step * kStepB, sets[Terms::kSet][block],
               std::make_index_sequence<Config::kN / 2>{}),
           ...);
        }
      }
      cute::warpgroup_commit_batch();
      cute::warpgroup_wait<1>();
      if (slice > 0) release(shared, previous);
      previous = cursor.stage;
    }
    issued();
    cute::warpgroup_wait<0>();
    fence_sets(sets);
    if (slices > 0) release(shared, previous);
  }

  // Starts one slice's products for 64 rows, in sums that begin at zero. `row` and `column` count
  // within the tile.
  template <int Length>
  static KS_DEVICE void start_partial(Shared& shared, int stage, int row, int column,
                                      float (&partial)[Length]) {
    using Product = Term<typename Config::ElementA, typename Config::ElementB>;
    const std::uint32_t start = cute::cast_smem_ptr_to_uint(shared.stages[stage]);
    const std::uint64_t a = describe_tile(start + row * kSliceBytes);
    const std::uint64_t b = describe_tile(start + (Config::kM + column) * kSliceBytes);
    fence_registers(partial);
    cute::warpgroup_arrive();
    KS_UNROLL
    for (int step = 0; step < kSliceBytes / 32; ++step) {
      wgmma<Config, Product>(a + 2 * step, b + 2 * step, partial,
                             std::make_index_sequence<Length>{}, step > 0);
    }
    cute::warpgroup_commit_batch();
  }

  // Adds partial sums to the totals. The products that make them must have finished.
  template <int Length>
  static KS_DEVICE void add_partial(float (&partial)[Length], float* totals) {
    fence_registers(partial);
    KS_UNROLL
    for (int at = 0; at < Length; ++at) totals[at] += partial[at];
  }

  // Adds one set of partial sums while the tensor cores make the other. ptxas serialises every
  // product if one is still in flight at the end of a loop, so this loop is unrolled and waits for
  // its last product.
  template <int Length>
  static KS_DEVICE void promote_run(Shared& shared, Cursor& cursor, int row,
                                    float (&totals)[Length]) {
    float partials[2][Length];
    Cursor ahead = cursor;
    KS_UNROLL
    for (int slice = 0; slice <= kRunSlices; ++slice) {
      if (slice < kRunSlices) {
        shared.filled[ahead.stage].wait(ahead.phase);
        start_partial(shared, ahead.stage, row, 0, partials[slice % 2]);
        ahead.advance();
        if (slice == 0) continue;
        cute::warpgroup_wait<1>();
      } else {
        cute::warpgroup_wait<0>();
      }
      release(shared, cursor.stage);
      cursor.advance();
      add_partial(partials[(slice + 1) % 2], totals);
    }
  }

  // Does what `multiply` does, but adds each slice's sums to f32 totals, as cuBLASLt does for e4m3.
  template <class Totals>
  static KS_DEVICE void multiply_and_promote(int slices, Shared& shared, Cursor& cursor, int row,
                                             Totals& totals) {
    // The registers of a larger tile do not hold two sets of partial sums.
    if constexpr (kBlocks == 1 && Config::kN <= 128) {
      KS_NO_UNROLL
      for (; slices >= kRunSlices; slices -= kRunSlices)
        promote_run(shared, cursor, row, totals[0]);
    }
    // The widest tiles are multiplied in halves, so that even one set of partial sums fits.
    constexpr int kAcross = Config::kN > 192 ? 2 : 1, kWidth = Config::kN / kAcross;
    float partial[kWidth / 2];
    KS_NO_UNROLL
    for (; slices > 0; --slices, cursor.advance()) {
      shared.filled[cursor.stage].wait(cursor.phase);
      KS_UNROLL
      for (int piece = 0; piece < kBlocks * kAcross; ++piece) {
        const int block = piece / kAcross, column = piece % kAcross * kWidth;
        start_partial(shared, cursor.stage, row + block * 64, column, partial);
        cute::warpgroup_wait<0>();
        add_partial(partial, totals[block] + column / 2);
      }
      release(shared, cursor.stage);
    }
  }

  static KS_DEVICE void consume(const Params& params, Shared& shared, int warp) {
    const int group = warp / 4;
    const int first_row = kTakesTurns ? 0 : group * kBlocks * 64;
    Cursor cursor;
    int box_index = 0;
    [[maybe_unused]] std::uint32_t tiles_seen = 0;
    for_each_tile(params, [&](const Tile& tile) {
      if constexpr (kTakesTurns) {
        const std::uint32_t turn = tiles_seen++;
        if (int(turn % 2) != group) return cursor.skip(tile.slices);
        if (turn > 0) shared.turns[group].wait((turn - 1) / 2 % 2);
      }
      typename Config::Accumulator sets[Config::kSets][kBlocks][Config::kN / 2] = {};
      typename Config::Sum sums[kBlocks][Config::kN / 2];
      typename Config::Value values[kBlocks][Config::kN / 2];
      const auto pass_turn = [&] {
        if constexpr (kTakesTurns) shared.turns[group ^ 1].arrive();
      };
      if constexpr (kPromotes) {
        multiply_and_promote(tile.slices, shared, cursor, first_row, sets[0]);
        pass_turn();
      } else {
        with_terms<Config>(Source::low_bytes(params), [&](auto... terms) {
          multiply<decltype(terms)...>(tile.slices, shared, cursor, first_row, sets, pass_turn);
        });
      }
      recombine<Config>(Source::low_bytes(params), sets, sums);
      if (!Source::template combine_parts<128 * kGroupsPerTile>(
              params, tile, threadIdx.x % (128 * kGroupsPerTile), sums))
        return;
      const Part part = Part::at(tile.batch, tile.row + first_row + warp % 4 * 16, tile.column);
      finish<Config>(params.epilogue, part, sums, values);
      using Store = Boxes<Config, Part>;
      if constexpr (!Store::kFits) {
        store<Config, false>(params.epilogue, part, values);
      } else if (params.stores_by_map) {
        Store::by_map(params.out_map, shared.boxes[warp], box_index, part, values);
      } else {
        Store::by_lanes(params.epilogue, shared.boxes[warp][0], part, values);
      }
    });
    cute::tma_store_wait<0>();
  }

  static KS_DEVICE void await_barriers() {
    if constexpr (Config::kCluster > 1) {
      // `fence_barrier_init` has published the barriers, so a relaxed arrival is enough. A
      // releasing one would add a fence for the whole GPU.
      cute::cluster_arrive_relaxed();
      cute::cluster_wait();
    } else {
      __syncthreads();
    }
  }

  static KS_DEVICE void run(const Params& params) {
    extern __shared__ __align__(1024) char swizzled[];
    Shared& shared = *reinterpret_cast<Shared*>(swizzled);
    if (threadIdx.x < Config::kStages) {
      shared.filled[threadIdx.x].init(1);
      shared.emptied[threadIdx.x].init(kGroupsPerTile * Config::kCluster);
      if (threadIdx.x < 2) shared.turns[threadIdx.x].init(128);
      cutlass::arch::fence_barrier_init();
    }
    if (threadIdx.x == 32 && params.slices > 0) {
      cute::prefetch_tma_descriptor(reinterpret_cast<const cute::TmaDescriptor*>(&params.a_map));
      cute::prefetch_tma_descriptor(reinterpret_cast<const cute::TmaDescriptor*>(&params.b_map));
    }
    await_barriers();
    // Up to here the block touches no tensor, so it may run while the stream's previous kernel is
    // ending. It now waits for that kernel, and lets the next one start in the same way.
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
    // The shuffle shows the compiler that the index is the same in the whole warp.
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    if (warp < 4) {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_dealloc<kProducerRegisters>();
      // Unless the compiler sees that one lane is elected, it puts a loop over the lanes around
      // each TMA load.
      if (warp == 0 && cute::elect_one_sync()) produce(params, shared);
      __syncwarp();
    } else {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_alloc<kConsumerRegisters>();
      consume(params, shared, warp - 4);
    }
  }
};

}  // namespace ks::mm
