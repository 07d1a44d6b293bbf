// The chain kernel for sm_80 and later. Each warp owns whole rows of a tile. One ring of stages
// takes, for each piece of the middle, the slices of A and B1 and then that piece's part of B2.
#pragma once

#include "../common/correlation/ampere.cuh"
#include "middle.cuh"
#include "output.cuh"

namespace ks::chaining {

template <class Config>
struct Ampere {
  // This and the sizes of the stages must agree with the planner's `Fused::shared_bytes`.
  static constexpr int kStages = 3;
  static constexpr int kSecondSlices =
      (Config::kPieceBytes + mm::kSliceBytes - 1) / mm::kSliceBytes;
  static constexpr int kFirstRows = Config::kM + Config::kBranches * Config::kPiece;
  static constexpr int kSecondRows = kSecondSlices * Config::kN;
  struct Stage : Config::First {
    static constexpr int kPlaneBytes =
        (kFirstRows > kSecondRows ? kFirstRows : kSecondRows) * mm::kSliceBytes;
  };
  static constexpr int kThreads = mm::kAmpereThreads<Stage>;
  static constexpr int kBlocks = Config::kM / (kThreads / 2);

  static KS_DEVICE void load_first(const Params& params, const cv::CopiedInputs<Stage>& inputs,
                                   int batch, int piece, int slice, char* stage) {
    inputs.load(params.first, slice, stage, [&](std::int64_t offset, auto bytes, char* rows) {
      KS_UNROLL
      for (int branch = 0; branch < Config::kBranches; ++branch) {
        const mm::Operand& weights = branch == 0 ? params.first.b : params.b3;
        mm::CopiedRows<Stage, Config::kPiece>(weights, batch, piece * Config::kPiece,
                                              params.first.epilogue.n)
            .load(weights, offset, bytes, rows + branch * Config::kPiece * mm::kSliceBytes);
      }
    });
  }

  static KS_DEVICE void load_second(const Params& params, Place place, int piece, char* stage) {
    const mm::Params& second = params.second;
    const mm::CopiedRows<Stage, Config::kN> rows(second.b, place.batch, place.column,
                                                 second.epilogue.n);
    const int start = piece * Config::kPieceBytes;
    KS_NO_UNROLL
    for (int at = 0; at < Config::kPlanes * kSecondSlices; ++at) {
      const int plane = at / kSecondSlices, slice = at % kSecondSlices;
      mm::with_piece(slice, min(second.k_bytes - start, Config::kPieceBytes), [&](auto bytes) {
        rows.load(second.b, start + plane * params.second_plane_step, bytes,
                  stage + plane * Stage::kPlaneBytes + slice * Config::kN * mm::kSliceBytes);
      });
    }
  }

  template <class Term, class Branches>
  static KS_DEVICE void multiply_first(const char* stage, int warp_row, Branches& branches) {
    KS_UNROLL
    for (int branch = 0; branch < Config::kBranches; ++branch) {
      mm::warp_product<Term, kBlocks, Config::kPiece / 8>(
          stage + Term::kPlaneA * Stage::kPlaneBytes + warp_row * mm::kSliceBytes,
          stage + Term::kPlaneB * Stage::kPlaneBytes +
              (Config::kM + branch * Config::kPiece) * mm::kSliceBytes,
          branches[branch]);
    }
  }

  template <class Term, class Sets>
  static KS_DEVICE void multiply_second(const char* stage, const Held<Config, kBlocks>& held,
                                        Sets& sets) {
    KS_UNROLL
    for (int step = 0; step < Config::kPieceSteps; ++step) {
      mm::step_product<Term, kBlocks, Config::kN / 8>(
          held[Term::kPlaneA][step],
          stage + Term::kPlaneB * Stage::kPlaneBytes + step / 4 * Config::kN * mm::kSliceBytes,
          step % 4, sets[Term::kSet]);
    }
  }

  static KS_DEVICE void run(const Params& params) {
    const Place place = Place::of(params, blockIdx.x, Config::kM, Config::kN);
    const int warp_row = threadIdx.x / 32 * kBlocks * 16, slices = params.first.slices;
    const cv::CopiedInputs<Stage> inputs(params.first, place.batch, place.row);
    const auto stage_at = [](int stage) {
      return mm::first_stage() + stage * Config::kPlanes * Stage::kPlaneBytes;
    };
    int loaded_piece = 0, loaded_slice = 0, stage = 0;
    // Each call fills the stage that was read before the barrier.
    const auto load_next = [&]() KS_ALWAYS_INLINE {
      if (loaded_piece < params.pieces && loaded_slice < slices) {
        load_first(params, inputs, place.batch, loaded_piece, loaded_slice++, stage_at(stage));
      } else if (loaded_piece < params.pieces) {
        load_second(params, place, loaded_piece++, stage_at(stage));
        loaded_slice = 0;
      }
      mm::end_stage();
      stage = stage + 1 < kStages ? stage + 1 : 0;
    };
    await_previous_kernel();

    typename Config::Accumulator sets[Config::kSets][kBlocks][Config::kN / 2] = {};
    typename Config::Accumulator branches[Config::kBranches][Config::kSets][kBlocks]
                                         [Config::kPiece / 2] = {};
    // One loop does everything, so that the kernel has one copy of the loads.
    KS_NO_UNROLL
    for (int piece = 0, slice = 1 - kStages; piece < params.pieces; ++slice) {
      if (slice >= 0) mm::await_stage<kStages - 2>();
      load_next();
      if (slice < 0) continue;
      if (slice < slices) {
        mm::with_terms<typename Config::First>(0, [&](auto... terms) KS_ALWAYS_INLINE {
          (multiply_first<decltype(terms)>(stage_at(stage), warp_row, branches), ...);
        });
        continue;
      }
      Held<Config, kBlocks> held;
      finish_piece<Config, kBlocks>(params, place.batch, place.row + warp_row,
                                    piece * Config::kPiece, branches, held);
      mm::with_terms<typename Config::Second>(0, [&](auto... terms) KS_ALWAYS_INLINE {
        (multiply_second<decltype(terms)>(stage_at(stage), held, sets), ...);
      });
      for_each_register(branches, [](auto& sum) { sum = 0; });
      ++piece;
      slice = -1;
    }

    const mm::Epilogue& epilogue = params.second.epilogue;
    finish_output<Config, kBlocks>(
        epilogue, place, place.row + warp_row, sets,
        [&](int, const auto& part, auto& values) KS_ALWAYS_INLINE {
          if (epilogue.stores_pairs) {
            mm::store<typename Config::Chunk, true>(epilogue, part, epilogue.n, values);
          } else {
            mm::store<typename Config::Chunk, false>(epilogue, part, epilogue.n, values);
          }
        });
  }
};

}  // namespace ks::chaining

namespace ks {

template <class Config>
__global__ void __launch_bounds__(chaining::Ampere<Config>::kThreads)
    chain_sm80(const __grid_constant__ chaining::Params params) {
  chaining::Ampere<Config>::run(params);
}

}  // namespace ks
