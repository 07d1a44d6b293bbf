// The chain kernel for sm_90a.
//
// Blocks are persistent, and keep the weights in shared memory if they fit. Each warpgroup owns 64
// rows. Warpgroups that share a tile also share each stage of the weights. Where all weights are
// kept, they may instead take tiles in turn, so that one stores its output while another loads its
// input.
#pragma once

#include "hopper_loads.cuh"
#include "middle.cuh"
#include "output.cuh"

namespace ks::chaining {

template <class Config>
struct Hopper {
  using Loads = chaining::Loads<Config>;
  using Accumulator = typename Config::Accumulator;
  using Branches = Accumulator[Config::kBranches][Config::kSets][1][Config::kPiece / 2];
  using Sets = Accumulator[Config::kSets][1][Config::kN / 2];

  // The first warpgroup only loads, and gives most of its registers to the others.
  static constexpr int kGroups = Config::kM / kGroupRows;
  static constexpr int kThreads = 128 * (kGroups + 1);
  static constexpr int kLoadingRegisters = kGroups == 2 ? 40 : 32;
  static constexpr int kRegisters = kGroups == 2 ? 232 : kGroups == 3 ? 160 : 112;

  // One product computes both branches of the gated form, whose rows and sums follow each other.
  template <int RowBytes, class... Terms>
  static KS_DEVICE void multiply_first(const Params& params, int row, bool releases_inputs,
                                       Cursor<kInputs>& inputs, Cursor<kFirstWeights>& weights,
                                       Branches& branches) {
    const int plane = inputs.ring.stage_bytes / 2;
    int last_inputs = 0, last_weights = 0;
    const auto release = [&](bool is_wanted) {
      inputs.release(last_inputs, is_wanted && releases_inputs);
      weights.release(last_weights, is_wanted);
    };
    fence(branches);
    KS_NO_UNROLL
    for (int slice = 0; slice < params.first.slices; ++slice, inputs.advance(), weights.advance()) {
      const int a = inputs.address() + row * RowBytes, b = weights.address();
      weights.await_filled();
      inputs.await_filled();
      begin_products();
      KS_UNROLL
      for (int step = 0; step < RowBytes / 32; ++step) {
        (wgmma<Terms, Config::kBranches * Config::kPiece>(
             describe<RowBytes>(a, Terms::kPlaneA * plane, step),
             describe<RowBytes>(b, Terms::kPlaneB * Config::kPiece * RowBytes, step),
             &branches[0][Terms::kSet][0][0]),
         ...);
      }
      commit_products();
      await_products<1>();
      release(slice > 0);
      last_inputs = inputs.stage;
      last_weights = weights.stage;
    }
    await_products<0>();
    fence(branches);
    release(params.first.slices > 0);
  }

  template <int N, class... Terms>
  static KS_DEVICE void multiply_second(int b, Held<Config, 1>& held, Sets& sets) {
    constexpr int kRowBytes = Loads::kSecondRowBytes, kSteps = kRowBytes / 32;
    begin_products();
    KS_UNROLL
    for (int step = 0; step < Config::kPieceSteps; ++step) {
      (wgmma<Terms, N>(
           held[Terms::kPlaneA][step][0],
           describe<kRowBytes>(
               b, (Terms::kPlaneB * Loads::kSecondSlices + step / kSteps) * N * kRowBytes,
               step % kSteps),
           sets[Terms::kSet][0]),
       ...);
    }
    commit_products();
    await_products<0>();
  }

  // `warp` counts among those that multiply.
  static KS_DEVICE void consume(const Params& params, int start, int warp) {
    Cursor<kInputs> inputs(params, start);
    Cursor<kFirstWeights> first(params, start);
    Cursor<kSecondWeights> second(params, start);
    ChunkStores<typename Config::Chunk> stores{start + kBarrierBytes + warp * (kGroupBoxBytes / 4)};
    const int group = warp / 4;
    const bool takes_turns = params.sharers < params.groups;
    const int first_row = takes_turns ? 0 : group * kGroupRows,
              loaded_pieces = params.holds_inputs ? 1 : params.pieces;
    Turn turn(start, group);
    int skipped = group;
    const auto multiply_tile = [&](Place place) KS_ALWAYS_INLINE {
      if (takes_turns) {
        inputs.skip(skipped * loaded_pieces * params.first.slices);
        skipped = params.groups - 1;
        turn.await(group);
      }
      const int row = place.row + first_row + warp % 4 * 16, first_stage = inputs.stage,
                first_phase = inputs.phase;
      Sets sets = {};
      KS_NO_UNROLL
      for (int piece = 0; piece < params.pieces; ++piece, second.advance()) {
        if (params.holds_inputs) inputs.stage = first_stage, inputs.phase = first_phase;
        const bool releases_inputs = !params.holds_inputs || piece + 1 == params.pieces;
        Branches branches = {};
        mm::with_terms<typename Config::First>(0, [&](auto... terms) KS_ALWAYS_INLINE {
          mm::with_width<64, 128, 64>(Loads::slice_bytes(params), [&](auto bytes) KS_ALWAYS_INLINE {
            multiply_first<bytes.value, decltype(terms)...>(params, first_row, releases_inputs,
                                                            inputs, first, branches);
          });
        });
        if (takes_turns && piece + 1 == loaded_pieces) turn.pass(group, params.groups);
        Held<Config, 1> held;
        finish_piece<Config, 1>(params, place.batch, row, piece * Config::kPiece, branches, held);
        second.await_filled();
        fence(held);
        fence(sets);
        mm::with_terms<typename Config::Second>(0, [&](auto... terms) KS_ALWAYS_INLINE {
          mm::with_width<kWidthStep, Config::kN, kWidthStep>(
              params.second.width, [&](auto n) KS_ALWAYS_INLINE {
                multiply_second<n.value, decltype(terms)...>(second.address(), held, sets);
              });
        });
        fence(sets);
        fence(held);
        second.release(second.stage);
      }
      finish_output<Config, 1>(params.second.epilogue, place, row, sets,
                               [&](int column, const auto& part, auto& values) KS_ALWAYS_INLINE {
                                 stores.store(params.second, column, part, values);
                               });
      return true;
    };
    Loads::for_each_tile(params, multiply_tile, takes_turns ? group : 0,
                         takes_turns ? params.groups : 1);
    stores.await_all();
  }

  // One thread of each of four warps does a share of this.
  static KS_DEVICE void prepare(const Params& params, int start, int warp) {
    const int readers = 4 * params.sharers;
    if (warp == kInputs) Cursor<kInputs>(params, start).prepare(readers);
    if (warp == kFirstWeights) Cursor<kFirstWeights>(params, start).prepare(readers);
    if (warp == kSecondWeights) Cursor<kSecondWeights>(params, start).prepare(readers);
    if (warp != kRings) return;
    Turn(start, 0).prepare(kGroups);
    if (params.first.slices > 0) {
      prefetch(params.first.a_maps[0]);
      for (int branch = 0; branch < Config::kBranches; ++branch)
        prefetch(params.first.b_maps[branch]);
    }
    if (params.pieces > 0) prefetch(params.second.b_maps[0]);
    if (params.second.stores_by_map) prefetch(params.second.out_maps[0]);
  }

  static KS_DEVICE void run(const Params& params) {
    const int warp = own_warp(), start = shared_start();
    if (warp < 4 && is_elected()) prepare(params, start, warp);
    __syncwarp();
    __syncthreads();
    if (warp < 4) {
      shrink_registers<kLoadingRegisters>();
      await_previous_kernel();
      if (is_elected()) Loads::run(params, start, warp);
      __syncwarp();
    } else if (warp / 4 <= params.groups) {
      grow_registers<kRegisters>();
      await_previous_kernel();
      consume(params, start, warp - 4);
    }
  }
};

}  // namespace ks::chaining

namespace ks {

template <class Config>
__global__ void __launch_bounds__(chaining::Hopper<Config>::kThreads, 1)
    chain_sm90(const __grid_constant__ chaining::Params params) {
  chaining::Hopper<Config>::run(params);
}

}  // namespace ks
