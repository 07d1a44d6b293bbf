// Chooses how a product's work is divided among the blocks of one kernel.
#pragma once

#include "estimate.h"
#include "remembered.h"

namespace ks::mm {

// Says whether the stages have room for the sums that cluster_sums.cuh sends to one block.
inline bool can_split(const Detail& detail, const Spread& spread) {
  if (spread.splits == 1) return true;
  if (!kClustersCanAddSums || !(detail.traits & kHopper) || detail.traits & kTakesTurns)
    return false;
  if (spread.pairs * spread.splits > kLargestCluster) return false;
  const int warps = detail.m > 64 ? 8 : 4, warp_bytes = detail.m * detail.n * 4 / warps;
  return ceil_div(warps, spread.splits) * (spread.splits - 1) * warp_bytes <=
         ring_bytes(detail, spread.residents);
}

// Says whether B is so small that it could stay in the stages. Pairs would then have nothing to
// share.
inline bool may_keep_b(const Job& job, int width) {
  constexpr int kMostSlices = 4;
  return job.limit == Job::kAnySpread && job.batches == 1 && job.n <= width &&
         job.slices <= kMostSlices;
}

// Calls `use` with `whole`, and with each way to divide its sums along K that might pay.
template <class Use>
void for_each_split(const Job& job, const Detail& detail, const Spread& whole, Use use) {
  // Dividing helps only while it evens out a few rounds, and parts only while they fill the first.
  constexpr int kMostRounds = 6, kMostRoundsOfParts = 2, kFewestSlices = 2;
  use(Division{whole, 1});
  if (detail.traits & kTakesTurns && !(detail.traits & kConvolves)) return;
  const int residents = count_residents(detail, whole);
  const double rounds = count_blocks(job, detail, {whole, 1}) / job.multiprocessors /
                        (detail.traits & kHopper ? 1 : residents);
  for (const int splits : {1, 2, 3, 4}) {
    const Spread spread{whole.width, whole.pairs, splits, whole.residents};
    if (rounds * splits > kMostRounds || job.slices < kFewestSlices * splits) return;
    if (!can_split(detail, spread)) continue;
    if (splits > 1) use(Division{spread, 1});
    const int most = std::min({kMostRoundsOfParts / (rounds * splits),
                               double(job.slices / (kFewestSlices * splits)),
                               job.room / part_bytes(job, detail, spread)});
    for (int parts = 2; parts <= most; parts *= 2) use(Division{spread, parts});
    const int filling = std::min<int>(
        most, count_usable(job, spread) * residents / count_blocks(job, detail, {spread, 1}));
    if (filling & (filling - 1)) use(Division{spread, filling});
  }
}

template <class Use>
void for_each_division(const Job& job, const Detail& detail, Use use) {
  const int step = width_step(detail.sides[0].loaded, detail.sides[1].loaded, job.transposed);
  const int most_pairs = job.limit == Job::kAnySpread && job.m > detail.m ? detail.cluster : 1;
  const int most_residents = detail.traits & kHopper ? detail.residents : 1;
  for (int width = detail.narrowest; width <= detail.n; width += step) {
    if (job.limit == Job::kWholeBoxes && width % kTransposedRows != 0) continue;
    for (int pairs = 1; pairs <= (may_keep_b(job, width) ? 1 : most_pairs); ++pairs) {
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

inline Cheapest divide(const Job& job, const Detail& detail) {
  const struct {
    Job job;
    const Detail* detail;
  } key{job, &detail};
  return remembered(key, [&] {
    Cheapest cheapest{{Spread::whole(detail), 1}, __builtin_inf()};
    for_each_division(job, detail, [&](const Division& division) {
      const double cycles = estimate(job, detail, division);
      if (cycles < cheapest.cycles) cheapest = {division, cycles};
    });
    return cheapest;
  });
}

// Sets the parts and the schedule of `params`, which has its slices.
inline ks_status plan_division(const Job& job, const Detail& detail, const Division& division,
                               Params& params) {
  params.transposed = job.transposed;
  params.parts.groups = Divisor::of(job.batches);
  params.parts.slices = ceil_div(params.slices, division.parts * division.spread.splits);
  params.parts.stores = division.parts > 1;
  params.keeps_b =
      may_keep_b(job, division.spread.width) && division.parts * division.spread.splits == 1;
  Rows all{};
  all.batches = job.batches * division.parts;
  all.count = job.m;
  all.length = job.n;
  KS_TRY(plan_schedule(all, detail, division.spread, job.multiprocessors, params));
  params.parts.bytes = part_bytes(job, detail, division.spread);
  return KS_OK;
}

// Launches the kernel once more with no slices, so that it adds `division`'s parts and runs the
// epilogue.
inline ks_status add_parts(const Choice& choice, const Detail& detail, const Job& job,
                           const Division& division, Params& params, ks_stream stream) {
  params.slices = params.parts.stores = 0;
  params.parts.loads = division.parts;
  params.schedule.tiles = job.batches * params.schedule.per_batch.value;
  const Adding adding(job, detail, division);
  const std::int64_t pairs = params.parts.bytes / size_of(detail.value) / 2;
  if (adding.by_pairs < adding.by_tiles && pairs < kMaxExtent) {
    params.parts.pairs = pairs;
    const Launch launch{dim3(ceil_div(pairs, detail.threads)), detail.threads, stream};
    const cudaError_t error = launch.run(*choice.instance, choice.device, &params);
    return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
  }
  // Adding a few parts takes less time than passing sums within a cluster.
  constexpr int kFewestPartsToSplit = 4;
  Spread spread = division.spread;
  if (division.parts < kFewestPartsToSplit) spread.splits = 1;
  return launch_tiles(choice, detail, params, spread, stream);
}

}  // namespace ks::mm
