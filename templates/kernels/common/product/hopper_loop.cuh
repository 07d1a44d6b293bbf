// The main loop for sm_90a, built from CUTLASS's barriers and its wgmma and TMA atoms.
//
// Blocks are persistent. A few threads feed a ring of stages through TMA, running ahead into the
// next tile, while one or two warpgroups multiply. The blocks of a cluster take tiles one above the
// other, and each loads its share of B for all of them. A cluster may also extend along blockIdx.y,
// where its blocks divide K; see cluster_sums.cuh.
//
// Two warpgroups share each of the largest tiles. With somewhat smaller tiles, each warpgroup takes
// a whole tile in turn, so that one runs its epilogue while the other multiplies.
#pragma once

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>

#include <cute/arch/cluster_sm90.hpp>
#include <cute/arch/copy_sm90_desc.hpp>
#include <cute/arch/copy_sm90_tma.hpp>

#include "added_pairs.cuh"
#include "cluster_sums.cuh"
#include "promoted_sums.cuh"
#include "ring.cuh"
#include "terms.cuh"

namespace ks::mm {

template <class Config, class Source>
struct Hopper {
  using Params = typename Source::Params;
  static constexpr bool kPromotes = kIsPromoted<typename Config::ElementA>;
  static constexpr bool kTakesTurns = kHasTurns<Config>;
  static constexpr int kConsumers = Config::kM > 64 || kTakesTurns ? 2 : 1;
  static constexpr int kGroupsPerTile = kTakesTurns ? 1 : kConsumers;
  // Two warpgroups get more registers from a third, which only loads. One needs no more, so two
  // warps load for it, and several such blocks fit in a multiprocessor. A lone thread would take
  // longer to start a slice's loads than a small tile takes to multiply it.
  static constexpr int kProducers = kConsumers > 1 ? 4 : 2;
  static constexpr int kThreads = 128 * kConsumers + 32 * kProducers;
  static constexpr int kProducerGroup = kConsumers > 1 ? 0 : 1;
  static constexpr int kBlocks = Config::kM / 64 / kGroupsPerTile;
  static constexpr int kConsumerRegisters = kBlocks * Config::kN > 256 ? 240 : 232;
  static constexpr int kProducerRegisters = 504 - 2 * kConsumerRegisters;
  using Part = Fragment<kBlocks, Config::kN / 8, 64>;

  static constexpr int kWarps = 4 * kGroupsPerTile;
  using Shared = Ring<Config, 4 * kConsumers, kWarps>;
  using Cursor = typename Shared::Cursor;

  // The two tiles of a pair have neighbouring numbers.
  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index) {
    const int pairs = count_pairs<Config>(params);
    const TilePlace place = params.schedule.place(index >> (pairs - 1));
    const int row = (place.row * pairs + (index & (pairs - 1))) * Config::kM;
    return Source::placed(
        params, Tile::locate(params, index, place.batch, row, place.column, params.width));
  }

  // `warp` counts among those of the tile.
  static KS_DEVICE Part fragment_of(const Tile& tile, int warp, int lane) {
    return Part::at(tile.batch, tile.row + warp / 4 * kBlocks * 64 + warp % 4 * 16, tile.column,
                    lane);
  }

  template <class Work>
  static KS_DEVICE void for_each_tile(const Params& params, Work work) {
    KS_NO_UNROLL
    for (std::uint32_t index = blockIdx.x;
         index < params.schedule.tiles * count_pairs<Config>(params); index += gridDim.x)
      work(locate(params, index));
  }

  // Each stage always has the same producer, which therefore cannot mistake one lap for another.
  static KS_DEVICE void produce(const Params& params, Shared& shared, int producer) {
    Cursor cursor(params, shared);
    // A GEMM that takes turns is too large to need several, and draws less power with one.
    constexpr int kAtWork = Source::kDividing == Dividing::kNever ? 1 : kProducers;
    if (producer >= kAtWork) return;
    const auto is_own = [&] { return (cursor.stage & (kAtWork - 1)) == producer; };
    int has_b = 0;
    for_each_tile(params, [&](const Tile& tile) KS_ALWAYS_INLINE {
      Source source(params, tile);
      has_b |= cursor.phase & params.keeps_b;
      if (has_b) source.leave_b_out();
      if (tile.index == blockIdx.x && !Source::runs_beside(params)) await_previous_kernel();
      KS_NO_UNROLL
      for (int slice = 0; slice < tile.slices; ++slice, cursor.advance()) {
        if (!is_own()) continue;
        cursor.await_emptied();
        cursor.filled().arrive_and_expect_tx(source.bytes);
        source.load(params, tile, tile.first_slice + slice, cursor.bytes(),
                    reinterpret_cast<std::uint64_t*>(&cursor.filled()));
      }
    });
    // A block must not exit while the cluster's other block may still signal its barriers, so it
    // waits until every stage has been released.
    if (count_pairs<Config>(params) > 1) {
      KS_NO_UNROLL
      for (int stage = 0; stage < cursor.stages; ++stage, cursor.advance()) {
        if (is_own()) cursor.await_emptied();
      }
    }
  }

  template <class Sets>
  static KS_DEVICE void fence_sets(Sets& sets) {
    KS_UNROLL
    for (int at = 0; at < Config::kSets * kBlocks; ++at)
      fence_registers(sets[at / kBlocks][at % kBlocks]);
  }

  // Starts the products of a tile's slices, and gives the stage of the last, which is in flight.
  // A slice of a small tile takes only as long as a few dozen instructions, so this loop has no
  // branch on the width or the layouts.
  template <int N, bool TransposedA, bool TransposedB, class... Terms, class Sets>
  static KS_DEVICE int start_slices(const Params& params, int slices, Cursor& cursor, int row,
                                    Sets& sets) {
    const bool has_halves = Source::has_halves(params) && !TransposedA;
    const Steps a_steps(TransposedA, has_halves, Config::kM), b_steps(TransposedB, has_halves, N);
    constexpr int kPlane = Config::kPlaneBytes >> 4;
    int previous = 0;
    KS_NO_UNROLL
    for (int slice = 0; slice < slices; ++slice, cursor.advance()) {
      const std::uint32_t a = cursor.describe(has_halves ? row / 2 : row),
                          b = cursor.describe(Config::kM);
      cursor.await_filled();
      cute::warpgroup_arrive();
      KS_UNROLL
      for (int step = 0; step < kSliceBytes / 32; ++step) {
        KS_UNROLL
        for (int block = 0; block < kBlocks; ++block) {
          (wgmma<Terms, N, TransposedA, TransposedB>(
               a_steps.describe(a + Terms::kPlaneA * kPlane, block, step),
               b_steps.describe(b + Terms::kPlaneB * kPlane, 0, step), sets[Terms::kSet][block]),
           ...);
        }
      }
      cute::warpgroup_commit_batch();
      cute::warpgroup_wait<1>();
      cursor.release(previous, slice > 0);
      previous = cursor.stage;
    }
    return previous;
  }

  // Adds a tile's slices to `sets`. It calls `issued` once the last product is in flight. A main
  // loop is short beside the epilogue, so a kernel can afford one for each width and layout.
  template <class... Terms, class Sets, class Issued>
  static KS_DEVICE void multiply(const Params& params, int slices, Cursor& cursor, int row,
                                 Sets& sets, Issued issued) {
    int last = 0;
    fence_sets(sets);
    with_layout<Config::kLoadedA>(params, 0, [&](auto a) KS_ALWAYS_INLINE {
      with_layout<Config::kLoadedB>(params, 1, [&](auto b) KS_ALWAYS_INLINE {
        constexpr bool kA = decltype(a)::value, kB = decltype(b)::value;
        constexpr int kStep = width_step(Config::kLoadedA, Config::kLoadedB, kA | kB << 1);
        // A convolution never has A alone transposed.
        if constexpr (kB || !kA || !Source::kMayScatter) {
          with_width<Config::kNarrowest, Config::kN, kStep>(
              params.width, [&](auto n) KS_ALWAYS_INLINE {
                last = start_slices<decltype(n)::value, kA, kB, Terms...>(params, slices, cursor,
                                                                          row, sets);
              });
        }
      });
    });
    issued();
    cute::warpgroup_wait<0>();
    fence_sets(sets);
    cursor.release(last, slices > 0);
  }

  // Adds what other blocks have summed, and gives whether this warp is to run the epilogue.
  template <class Sums>
  static KS_DEVICE bool complete(const Params& params, Shared& shared, const Tile& tile, int warp,
                                 bool has_rows, Sums& sums) {
    if constexpr (Source::kDividing == Dividing::kByLaunches) {
      return has_rows && combine_parts<kWarps>(params.parts, tile, warp, sums);
    } else if constexpr (Source::kDividing == Dividing::kAlways) {
      if (gridDim.y == 1 && params.parts.sums == nullptr) return has_rows;
      return combine_in_cluster<kWarps>(params, tile, warp, has_rows, shared.stages,
                                        shared.received[warp], sums);
    } else {
      return has_rows;
    }
  }

  static KS_DEVICE void consume(const Params& params, Shared& shared, int warp) {
    const int group = warp / 4;
    const int first_row = kTakesTurns ? 0 : group * kBlocks * 64;
    Cursor cursor(params, shared);
    int box_index = 0;
    std::uint32_t tiles_seen = 0;
    for_each_tile(params, [&](const Tile& tile) KS_ALWAYS_INLINE {
      const std::uint32_t turn = tiles_seen++;
      if (kTakesTurns && int(turn % 2) != group) return cursor.skip(tile.slices);
      typename Config::Accumulator sets[Config::kSets][kBlocks][Config::kN / 2] = {};
      if (turn < 2 && !Source::runs_beside(params)) await_previous_kernel();
      if constexpr (kTakesTurns) {
        // The tensor cores would idle if the sums were cleared only after this wait.
        fence_sets(sets);
        if (turn > 0) shared.turns[group].wait((turn - 1) / 2 % 2);
      }
      typename Config::Sum sums[kBlocks][Config::kN / 2];
      typename Config::Value values[kBlocks][Config::kN / 2];
      const auto pass_turn = [&] {
        if constexpr (kTakesTurns) shared.turns[group ^ 1].arrive();
      };
      if constexpr (kPromotes) {
        PromotedSums<Config, kBlocks, Cursor>::multiply(tile.slices, cursor, first_row, sets[0]);
        pass_turn();
      } else {
        with_terms<Config>(Source::low_bytes(params), [&](auto... terms) KS_ALWAYS_INLINE {
          multiply<decltype(terms)...>(params, tile.slices, cursor, first_row, sets, pass_turn);
        });
      }
      recombine<Config>(Source::low_bytes(params), sets, sums);
      const int row = tile.row + first_row + warp % 4 * 16;
      if (!complete(params, shared, tile, warp % kWarps, row < params.epilogue.m, sums)) return;
      const Part part = Part::at(tile.batch, row, tile.column);
      finish<Config>(params.epilogue, part, sums, values);
      using Store = Boxes<Config, Part>;
      if constexpr (!Store::kFits) {
        store<Config, false>(params.epilogue, part, tile.end, values);
      } else if (params.stores_by_map) {
        Store::by_map(params, tile, shared.boxes[warp], box_index, part, values);
      } else {
        Store::template by_lanes<Source>(params, tile.end, shared.boxes[warp][0], part, values);
      }
    });
    cute::tma_store_wait<0>();
    if (Source::runs_beside(params)) await_previous_kernel(false);
  }

  // One thread of each of four warps does a share of this. If the lanes of a warp each took a
  // barrier, they would go one after another, and take a microsecond.
  static KS_DEVICE void prepare(const Params& params, Shared& shared, int warp) {
    const auto init = [](auto& barriers, int arrivals) {
      KS_UNROLL
      for (auto& barrier : barriers) barrier.init(arrivals);
    };
    if (warp == 0) {
      const TensorMap* const all[] = {params.a_maps, params.b_maps, params.out_maps};
      KS_UNROLL
      for (int at = 0; at < 6; ++at) {
        const auto* map = reinterpret_cast<const cute::TmaDescriptor*>(all[at / 2] + at % 2);
        if (params.encoded_maps >> at & 1) cute::prefetch_tma_descriptor(map);
      }
      return;
    }
    if (warp == 1) init(shared.filled, 1);
    if (warp == 2) init(shared.emptied, kGroupsPerTile * count_pairs<Config>(params));
    if (warp == 3 && kTakesTurns) init(shared.turns, 128);
    if (warp == 3 && Source::kDividing == Dividing::kAlways) init(shared.received, 1);
    cutlass::arch::fence_barrier_init();
  }

  static KS_DEVICE void await_barriers(const Params& params) {
    if (count_pairs<Config>(params) > 1) {
      // `fence_barrier_init` has published the barriers, so a relaxed arrival is enough. A
      // releasing one would add a fence for the whole GPU.
      cute::cluster_arrive_relaxed();
      cute::cluster_wait();
    } else {
      __syncthreads();
    }
  }

  static KS_DEVICE void run(const Params& params) {
    if (Source::runs_beside(params)) let_next_start();
    if constexpr (Source::kAddsPairs) {
      if (params.parts.pairs != 0) return add_pairs<Config, Source, Hopper>(params);
    }
    extern __shared__ __align__(1024) char swizzled[];
    Shared& shared = *reinterpret_cast<Shared*>(swizzled);
    // The shuffle shows the compiler that the index is the same in the whole warp.
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    if (warp < 4 && cute::elect_one_sync()) prepare(params, shared, warp);
    __syncwarp();
    await_barriers(params);
    if (warp / 4 == kProducerGroup) {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_dealloc<kProducerRegisters>();
      // Unless the compiler sees that one lane is elected, it puts a loop over the lanes around
      // each TMA load.
      if (cute::elect_one_sync()) produce(params, shared, warp % 4);
      __syncwarp();
    } else {
      if constexpr (kConsumers > 1) cutlass::arch::warpgroup_reg_alloc<kConsumerRegisters>();
      consume(params, shared, kConsumers > 1 ? warp - 4 : warp);
    }
  }
};

}  // namespace ks::mm
