// Chooses how a GEMM's work is divided among the blocks of one kernel.
#pragma once

#include <cstring>

#include "estimate.h"

namespace ks::mm {

// Says whether the stages have room for the sums that cluster_sums.cuh sends to one block.
inline bool can_split(const Detail& detail, const Spread& spread) {
  if (spread.splits == 1) return true;
  if (!kClustersCanAddSums || !(detail.traits & kHopper)) return false;
  if (spread.pairs * spread.splits > kLargestCluster) return false;
  const int warps = detail.m > 64 ? 8 : 4, warp_bytes = detail.m * detail.n * 4 / warps;
  return ceil_div(warps, spread.splits) * (spread.splits - 1) * warp_bytes <=
         ring_bytes(detail, spread.residents);
}

// Calls `use` with `whole`, and with each way to divide its sums along K that might pay.
template <class Use>
void for_each_split(const Job& job, const Detail& detail, const Spread& whole, Use use) {
  // Dividing helps only while it evens out a few rounds, and parts only while they fill the first.
  constexpr int kMostRounds = 6, kMostRoundsOfParts = 2, kFewestSlices = 2;
  use(Division{whole, 1});
  if (detail.traits & kTakesTurns) return;
  const double rounds = count_blocks(job, detail, {whole, 1}) / job.multiprocessors;
  for (const int splits : {1, 2, 3, 4}) {
    const Spread spread{whole.width, whole.pairs, splits, whole.residents};
    if (rounds * splits > kMostRounds || job.slices < kFewestSlices * splits) return;
    if (!can_split(detail, spread)) continue;
    if (splits > 1) use(Division{spread, 1});
    for (int parts = 2; job.may_store_parts && rounds * splits * parts <= kMostRoundsOfParts &&
                        kFewestSlices * splits * parts <= job.slices;
         parts *= 2) {
      use(Division{spread, parts});
    }
  }
}

template <class Use>
void for_each_division(const Job& job, const Detail& detail, Use use) {
  const int step = width_step(detail.sides[0].loaded, detail.sides[1].loaded);
  const int most_pairs = job.m > detail.m ? detail.cluster : 1;
  const int most_residents = detail.traits & kHopper ? detail.residents : 1;
  for (int width = detail.narrowest; width <= detail.n; width += step) {
    for (int pairs = 1; pairs <= most_pairs; ++pairs) {
      for (int residents = 1; residents <= most_residents; residents *= 2) {
        const Spread spread{width, pairs, 1, residents};
        if (residents == 1 || count_stages(detail, spread, job.transposed & 2) >= 2)
          for_each_split(job, detail, spread, use);
      }
    }
    if (width >= job.n) break;
  }
}

struct Cheapest {
  Division division;
  double cycles;
};

// A search takes longer than a launch, so each thread remembers its answers.
inline Cheapest divide(const Job& job, const Detail& detail) {
  struct Known {
    const Detail* detail;
    Job job;
    Cheapest cheapest;
  };
  constexpr int kBits = 7;
  static __thread Known all[1 << kBits];
  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(&detail);
  for (const std::int64_t size : {job.batches, job.m, job.n, 2 * job.slices + job.may_store_parts})
    hash = (hash ^ hash >> 32 ^ size) * 0x9e3779b97f4a7c15;
  Known& known = all[hash >> (64 - kBits)];
  if (known.detail == &detail && std::memcmp(&known.job, &job, sizeof job) == 0)
    return known.cheapest;

  known = {&detail, job, {{Spread::whole(detail), 1}, __builtin_inf()}};
  for_each_division(job, detail, [&](const Division& division) {
    const double cycles = estimate(job, detail, division);
    if (cycles < known.cheapest.cycles) known.cheapest = {division, cycles};
  });
  return known.cheapest;
}

}  // namespace ks::mm
