// Lays tiles over an output, and launches a main loop on them.
#pragma once

#include <algorithm>

#include "../../early_start.h"
#include "../../shared_memory.h"
#include "launch.h"
#include "rows.h"

namespace ks::mm {

// Gives at least the blocks of one cluster, so that a call can be planned even without a GPU.
inline int count_multiprocessors(const Device& device) {
  constexpr int kPair = 2;
  return std::max(device.multiprocessors, kPair);
}

// Says how one launch lays a kernel's blocks over the output and the GPU.
struct Spread {
  int width;          // A block uses this many columns of its tile.
  int pairs;          // This many blocks of a cluster, one above the other, share their loads of B.
  int splits = 1;     // This many blocks of a cluster divide a tile's K.
  int residents = 1;  // This many blocks share a multiprocessor, and so each has fewer stages.

  static Spread whole(const Detail& detail) { return {detail.n, detail.cluster}; }
};

inline std::int64_t count_tiles(const Rows& result, const Detail& detail, const Spread& spread) {
  return result.batches * ceil_div(result.length, spread.width) *
         round_up(ceil_div(result.count, detail.m), spread.pairs);
}

inline std::int64_t count_tiles(const Rows& result, const Detail& detail) {
  return count_tiles(result, detail, Spread::whole(detail));
}

// Estimates the clock cycles of `tiles` tiles that each sum `slices` slices. The tiles run in
// rounds, with one tile on each multiprocessor.
inline double estimate_tiles(std::int64_t tiles, std::int64_t slices, const Detail& detail,
                             int multiprocessors) {
  const double products = double(slices) * detail.cost.slice_cycles;
  const double rounds = ceil_div(tiles, multiprocessors), epilogue = detail.cost.epilogue_cycles;
  const double cycles = detail.traits & kTakesTurns
                            ? rounds * std::max(products, epilogue) + epilogue
                            : rounds * (products + epilogue);
  return detail.cost.strategy_factor * cycles;
}

// Gives the height of a band of the `Schedule`, in clusters of `height` rows. The output is `down`
// of them high, and `across` tiles of `width` columns wide.
inline int count_band_clusters(std::int64_t down, std::int64_t across, int height, int width,
                               std::int64_t slices, int clusters) {
  // Where one round of blocks spans the output anyway, low bands let neighbouring blocks share
  // their operands.
  constexpr int kLowBand = 2;
  if (kLowBand * across <= clusters) return std::min<std::int64_t>(kLowBand, down);
  // Otherwise a band of A must stay in L2 while B streams past it. Narrow tiles load A more often,
  // so their band gets less room. These figures were tuned on Hopper.
  constexpr int kBandBytesPerColumn = 64 << 10, kLeastRows = 512, kMostRows = 1024;
  const std::int64_t fitting = kBandBytesPerColumn / kSliceBytes * width / (slices + !slices);
  const std::int64_t wanted = std::clamp<std::int64_t>(fitting, kLeastRows, kMostRows) / height;
  // B is read once for each band, so none is lower than the others.
  return ceil_div(down, std::max<std::int64_t>(down / wanted, 1));
}

// Sets the schedule of `params`, which has its slices.
inline ks_status plan_schedule(const Rows& result, const Detail& detail, const Spread& spread,
                               int multiprocessors, Params& params) {
  const int height = detail.m * spread.pairs;
  const std::int64_t down = ceil_div(result.count, height),
                     across = ceil_div(result.length, spread.width);
  if (down * across * result.batches > INT32_MAX) {
    return fail(KS_INVALID_SHAPE, "`out` has over 2^31 tiles; split the call");
  }
  const std::uint32_t band = count_band_clusters(down, across, height, spread.width, params.slices,
                                                 multiprocessors / spread.pairs);
  const std::uint32_t last_band = (down - 1) / band;
  params.schedule = {static_cast<std::uint32_t>(down * across * result.batches),
                     Divisor::of(down * across),
                     Divisor::of(band * across),
                     Divisor::of(band),
                     Divisor::of(down - last_band * band),
                     last_band};
  return KS_OK;
}

inline void describe_result(const Rows& result, Epilogue& epilogue) {
  epilogue.m = result.count;
  epilogue.n = result.length;
  epilogue.out = {result.data, result.batch_stride / 8, result.row_stride / 8, result.step / 8};
  epilogue.stores_pairs =
      result.has_dense_rows() && result.length % 2 == 0 && result.is_aligned(result.bits / 4);
}

inline ks_status check_built(const Instance* instance, const Device& device) {
  const bool runs = instance != nullptr &&
                    (device.error != cudaSuccess || any_runs_on(instance->archs, device.sm));
  return runs ? KS_OK
              : fail(KS_NOT_BUILT, "this kernel was not built for device %d", device.ordinal);
}

// Lets the kernel use its shared memory. This also makes a CUDA context current, which the driver
// needs before it can encode a tensor map.
inline ks_status load_kernel(const Choice& choice, const Detail& detail) {
  if (choice.device.error != cudaSuccess) {
    return cuda_failure("finding the current device", choice.device.error);
  }
  if (!fits_shared_memory(detail, choice.device)) {
    return fail(KS_NOT_BUILT,
                "the tile that was built takes %u bytes of shared memory, more than device %d has; "
                "give it fewer `stages`, or build with --arch sm_%d",
                detail.shared_bytes, choice.device.ordinal, choice.device.sm);
  }
  const int bytes = detail.traits & kPatches ? choice.device.shared_bytes : detail.shared_bytes;
  return allow_shared_memory(choice, bytes);
}

inline int stage_bytes(const Detail& detail, int width, bool transposes_b) {
  const int columns = round_up(width, transposes_b ? kTransposedRows : 1);
  return (detail.m + columns) * kSliceBytes * (detail.traits & kFused ? 2 : 1);
}

// Gives the shared memory that each of `residents` Hopper blocks in a multiprocessor has.
inline int shared_bytes_of(const Detail& detail, int residents) {
  // Hopper's multiprocessor has this much, and CUDA takes some for each block.
  constexpr int kSharedBytes = 228 << 10, kReservedBytes = 1 << 10;
  return std::min<int>(detail.shared_bytes, kSharedBytes / residents - kReservedBytes);
}

// Gives the part of that which is for the stages.
inline int ring_bytes(const Detail& detail, int residents) {
  const int others = detail.shared_bytes - detail.stages * stage_bytes(detail, detail.n, false);
  return shared_bytes_of(detail, residents) - others;
}

inline int count_stages(const Detail& detail, const Spread& spread, bool transposes_b) {
  const int fitting =
      ring_bytes(detail, spread.residents) / stage_bytes(detail, spread.width, transposes_b);
  return std::min(fitting, std::max<int>(detail.stages, kRingStages));
}

// Launches a main loop. A convolution's `params` are the start of its larger struct.
inline ks_status launch_tiles(const Choice& choice, const Detail& detail, Params& params,
                              const Spread& spread, ks_stream stream) {
  Launch launch{params.schedule.tiles, detail.threads, stream, detail.shared_bytes};
  // An early start needs a single predecessor, which the `separate` strategy's launches lack.
  launch.may_start_early = !(detail.traits & kSeparate);
  if (detail.traits & kHopper) {
    params.width = spread.width;
    params.pairs = spread.pairs;
    params.stage_bytes = stage_bytes(detail, spread.width, params.transposed & 2);
    params.stages = count_stages(detail, spread, params.transposed & 2);
    // A ring gives up stages to keep B only while it has this many.
    constexpr int kEnoughStages = 4;
    const int whole = params.slices > 0 ? params.stages / params.slices * params.slices : 0;
    params.keeps_b &= whole >= std::min(params.stages, kEnoughStages);
    if (params.keeps_b) params.stages = whole;
    const std::uint32_t tiles = params.schedule.tiles;
    const std::uint32_t room =
        count_multiprocessors(choice.device) * spread.residents / spread.pairs;
    const std::int64_t rounds = spread.splits > 1 ? 1 : ceil_div(tiles, room);
    // Hopper's blocks are persistent, and a launch has the fewest clusters that need no more
    // rounds, since further ones would only draw power. Blocks that share a multiprocessor, and a
    // convolution of up to this many rounds, gain more from a light last round. The bound was tuned
    // on Hopper.
    constexpr int kMostShortRounds = 4;
    const bool uses_all =
        rounds > 1 &&
        (spread.residents > 1 || (detail.traits & kConvolves && rounds <= kMostShortRounds));
    launch.grid = dim3((uses_all ? room : ceil_div(tiles, rounds)) * spread.pairs, spread.splits);
    launch.cluster = dim3(spread.pairs, spread.splits);
    launch.shared_bytes = shared_bytes_of(detail, spread.residents);
  }
  const cudaError_t error = launch.run(*choice.instance, choice.device, &params);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace ks::mm
