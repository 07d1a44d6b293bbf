// Adds up the parts of a divided sum, always in the same order. `Parts` in params.h explains them.
#pragma once

#include "arithmetic.cuh"
#include "tile.cuh"

namespace ks::mm {

// A warp keeps its sums in memory in the order of its registers, so that loads and stores coalesce.
// A run is 16 bytes of a thread's sums, and each block of rows uses only its first `runs`.
template <class Sum, int Blocks, int Length>
struct StoredSums {
  static constexpr int kRun = 16 / sizeof(Sum), kRuns = Length / kRun;
  static constexpr int kWarpBytes = 32 * 16 * Blocks * kRuns;
  // A width is a whole number of these groups of runs, so each group needs only one test.
  static constexpr int kGroup = width_step() / 8;
  using Sums = Sum[Blocks][Length];

  struct alignas(16) Run {
    Sum sums[kRun];
  };

  static KS_DEVICE char* of_warp(char* first, std::int64_t warp) {
    return first + warp * kWarpBytes + threadIdx.x % 32 * sizeof(Run);
  }

  // Calls `use` with each run's offset in memory, and a copy of it.
  template <class Use>
  static KS_DEVICE void for_each_run(Sums& sums, int runs, Use use) {
    KS_UNROLL
    for (int index = 0; index < Blocks * kRuns; ++index) {
      Run run;
      KS_UNROLL
      for (int at = 0; at < kRun; ++at)
        run.sums[at] = sums[index / kRuns][index % kRuns * kRun + at];
      if (index % kRuns / kGroup * kGroup < runs) use(index * 32 * sizeof(Run), run);
    }
  }

  // Adds `count` stored sums that lie `step` bytes apart. It may add junk beyond `runs`.
  static KS_DEVICE void add_to(Sums& sums, int runs, const char* from, std::int64_t step,
                               int count) {
    constexpr int kLoads = Blocks > 1 ? Blocks * kRuns : kRuns < 8 ? kRuns : 8;
    KS_NO_UNROLL
    for (; count > 0; --count, from += step) {
      KS_UNROLL
      for (int index = 0; index < Blocks * kRuns; ++index) {
        if (index % kLoads == 0 && index >= runs) break;
        const Run loaded = reinterpret_cast<const Run*>(from)[index * 32];
        Sum* const own = &sums[index / kRuns][index % kRuns * kRun];
        KS_UNROLL
        for (int at = 0; at < kRun; ++at) own[at] = add(own[at], loaded.sums[at]);
      }
    }
  }

  static KS_DEVICE void store(Sums& sums, int runs, char* to) {
    for_each_run(sums, runs,
                 [&](int offset, const Run& run) { *reinterpret_cast<Run*>(to + offset) = run; });
  }
};

// Adds the stored parts to the sums of one of a tile's `Warps` warps. Gives true if the sums are
// then complete, and otherwise stores them as a part.
template <int Warps, class Sum, int Blocks, int Length>
KS_DEVICE bool combine_parts(const Parts& parts, const Tile& tile, int warp,
                             Sum (&sums)[Blocks][Length]) {
  using Stored = StoredSums<Sum, Blocks, Length>;
  char* const own = Stored::of_warp(parts.sums, std::int64_t{tile.index} * Warps + warp);
  Stored::add_to(sums, Stored::kRuns, own, parts.bytes, parts.loads);
  if (parts.stores) Stored::store(sums, Stored::kRuns, own);
  return !parts.stores;
}

}  // namespace ks::mm
