// The main loop for sm_80 and later. Each block computes one tile, and loads its slices through
// cp.async into a ring of stages in shared memory.
#pragma once

#include "../../early_start.cuh"
#include "added_pairs.cuh"
#include "slice_copies.cuh"
#include "terms.cuh"
#include "warp_product.cuh"

namespace ks::mm {

template <class Config, class Source>
struct Ampere {
  using Params = typename Source::Params;
  static constexpr int kThreads = kAmpereThreads<Config>;
  static constexpr int kWarps = kThreads / 32;
  static constexpr int kWarpsAcross = kThreads / 64;
  static constexpr int kWarpM = Config::kM / 2;
  static constexpr int kWarpN = Config::kN / kWarpsAcross;
  // A slice of f64 takes long enough for the next loads to start after it. Warps then work out
  // their addresses while others still multiply, and not all at once after the barrier.
  static constexpr bool kLoadsLate =
      std::is_same_v<typename Config::ElementA, double> && Config::kStages > 2;
  static constexpr bool kHasTensorCores = !kIsPlain<typename Config::ElementA>;
  using Part = std::conditional_t<kHasTensorCores, Fragment<kWarpM / 16, kWarpN / 8, 16>,
                                  PlainFragment<kWarpM / 16, kWarpN / 8>>;

  template <class... Terms, class Sets>
  static KS_DEVICE void multiply(const char* a, const char* b, Sets& sets) {
    (warp_product<Terms, kWarpM / 16, kWarpN / 8>(a + Terms::kPlaneA * Config::kPlaneBytes,
                                                  b + Terms::kPlaneB * Config::kPlaneBytes, sets),
     ...);
  }

  static KS_DEVICE Tile locate(const Params& params, std::uint32_t index) {
    const TilePlace place = params.schedule.place(index);
    return Source::placed(params, Tile::locate(params, index, place.batch, place.row * Config::kM,
                                               place.column, Config::kN));
  }

  static KS_DEVICE Part fragment_of(const Tile& tile, int warp, int lane) {
    return Part::at(tile.batch, tile.row + warp / kWarpsAcross * kWarpM,
                    tile.column + warp % kWarpsAcross * kWarpN, lane);
  }

  static KS_DEVICE void run(const Params& params) {
    if constexpr (!kSplitsBytes<Config>) {
      if (params.parts.pairs != 0) return add_pairs<Config, Source, Ampere>(params);
    }
    const Epilogue& epilogue = params.epilogue;
    const Tile tile = locate(params, blockIdx.x);
    const int warp = threadIdx.x / 32;
    const int warp_row = warp / kWarpsAcross * kWarpM, warp_column = warp % kWarpsAcross * kWarpN;
    const auto stage_of = [](int slice) {
      return first_stage() + slice % Config::kStages * Config::kStageBytes;
    };

    const Source source(params, tile);
    await_previous_kernel();
    typename Config::Accumulator sets[Config::kSets][kWarpM / 16][kWarpN / 2] = {};
    const auto multiply_stage = [&](int slice) KS_ALWAYS_INLINE {
      const char* const stage = stage_of(slice);
      if constexpr (kHasTensorCores) {
        with_terms<Config>(Source::low_bytes(params), [&](auto... terms) KS_ALWAYS_INLINE {
          multiply<decltype(terms)...>(stage + warp_row * kSliceBytes,
                                       stage + (Config::kM + warp_column) * kSliceBytes, sets);
        });
      } else {
        plain_product<Config>(stage, fragment_of({}, warp, threadIdx.x % 32), sets);
      }
    };
    KS_NO_UNROLL
    for (int ahead = 0; ahead < tile.slices + Config::kStages - 1; ++ahead) {
      const int slice = ahead - (Config::kStages - 1);
      if (slice >= 0) await_stage<Config::kStages - 2>();
      const auto load = [&] {
        if (ahead < tile.slices)
          source.load(params, tile, tile.first_slice + ahead, stage_of(ahead));
        end_stage();
      };
      if constexpr (kLoadsLate && Source::kHasWholeSlices) {
        // Without a branch between them, the loads go into the gaps between the last products.
        if (slice >= 0 && ahead < tile.slices &&
            source.is_whole(params, tile.first_slice + ahead)) {
          multiply_stage(slice);
          source.load_whole(params, tile.first_slice + ahead, stage_of(ahead));
          end_stage();
          continue;
        }
      }
      if constexpr (!kLoadsLate) load();
      if (slice >= 0) multiply_stage(slice);
      if constexpr (kLoadsLate) load();
    }

    typename Config::Sum sums[kWarpM / 16][kWarpN / 2];
    typename Config::Value values[kWarpM / 16][kWarpN / 2];
    if constexpr (Config::kIsComplex) keep_parts_apart(sets);
    recombine<Config>(Source::low_bytes(params), sets, sums);
    if (!combine_parts<kWarps>(params.parts, tile, warp, sums)) return;
    const Part part = fragment_of(tile, warp, threadIdx.x % 32);
    finish<Config>(epilogue, part, sums, values);
    if (!Source::kHasFewOutputs && epilogue.stores_pairs) {
      store<Config, true>(epilogue, part, tile.end, values);
    } else {
      store<Config, false>(epilogue, part, tile.end, values);
    }
  }
};

}  // namespace ks::mm
