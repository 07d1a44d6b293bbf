// Lays tiles over an output, and launches a main loop on them.
#pragma once

#include <algorithm>

#include "launch.h"
#include "rows.h"

namespace ks::mm {

// Gives at least the blocks of one cluster, so that a call can be planned even without a GPU.
inline int count_multiprocessors(const Device& device) {
  constexpr int kLargestCluster = 2;
  return std::max(device.multiprocessors, kLargestCluster);
}

inline std::int64_t count_tiles(const Rows& result, const Detail& detail) {
  return result.batches * ceil_div(result.length, detail.n) *
         round_up(ceil_div(result.count, detail.m), detail.cluster);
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

// Gives the height of a band of the `Schedule`, in rows of the output, which is `across` tiles
// wide. All the numbers here were tuned on Hopper.
inline int count_band_rows(const Detail& detail, std::int64_t across) {
  // One round of blocks spans a convolution's output of up to this many tiles anyway. Its bands are
  // only two clusters high, so that neighbouring blocks share their inputs.
  constexpr int kNarrowOutputTiles = 16, kNarrowBandClusters = 2;
  if (detail.traits & kHopper && detail.traits & kConvolves && across <= kNarrowOutputTiles)
    return kNarrowBandClusters * detail.m * detail.cluster;

  // The 128×128 tile loads the most bytes for each product, and on 16 bits it is faster in low
  // bands.
  constexpr int kBandRows = 1024, kLowBandRows = 512;
  // On 8 bits, low bands help only where they let one round of blocks span the output and the usual
  // bands do not. That makes an i8 GEMM of 4096³ about 6% faster on an H100.
  constexpr int kTilesSpannedByBand = 16, kTilesSpannedByLowBand = 32;
  const bool is_load_heavy = detail.m == 128 && detail.n == 128 && detail.cluster == 2;
  const bool only_low_band_spans = kTilesSpannedByBand < across && across <= kTilesSpannedByLowBand;
  const bool low_band_helps = detail.bits == 16 || (detail.bits == 8 && only_low_band_spans);
  return is_load_heavy && low_band_helps ? kLowBandRows : kBandRows;
}

inline ks_status plan_schedule(const Rows& result, const Detail& detail, Schedule& schedule) {
  const int height = detail.m * detail.cluster;
  const std::int64_t down = ceil_div(result.count, height),
                     across = ceil_div(result.length, detail.n);
  if (down * across * result.batches > INT32_MAX) {
    return fail(KS_INVALID_SHAPE, "`out` has over 2^31 tiles; split the call");
  }
  const std::uint32_t band = std::min<std::int64_t>(count_band_rows(detail, across) / height, down);
  const std::uint32_t last_band = (down - 1) / band;
  schedule = {static_cast<std::uint32_t>(down * across * result.batches),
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
  const cudaError_t error = cudaFuncSetAttribute(
      choice.instance->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, detail.shared_bytes);
  return error == cudaSuccess ? KS_OK : cuda_failure("reserving shared memory", error);
}

// Launches a main loop. A convolution's `params` are the start of its larger struct.
inline ks_status launch_tiles(const Choice& choice, const Detail& detail, Params& params,
                              ks_stream stream) {
  std::uint32_t blocks = params.schedule.tiles;
  if (detail.traits & kHopper) {
    const std::uint32_t clusters = count_multiprocessors(choice.device) / detail.cluster;
    const std::int64_t rounds = ceil_div(blocks, clusters);
    // Hopper's blocks are persistent, and a launch has the fewest clusters that need no more
    // rounds, since further ones would only draw power. A convolution of up to this many rounds
    // gains more from a light last round, so it uses every cluster. The bound was tuned on Hopper.
    constexpr int kMostShortRounds = 4;
    const bool uses_all_clusters =
        detail.traits & kConvolves && 1 < rounds && rounds <= kMostShortRounds;
    blocks = (uses_all_clusters ? clusters : ceil_div(blocks, rounds)) * detail.cluster;
  }
  void* arguments[] = {&params};
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  // A Hopper kernel may start while the stream's previous kernel ends. That needs a single
  // predecessor, which the `separate` strategy's launches do not have.
  const unsigned attributes = (detail.traits & (kHopper | kSeparate)) == kHopper ? 1 : 0;
  const cudaLaunchConfig_t config{blocks, detail.threads, detail.shared_bytes,
                                  stream, &early_start,   attributes};
  const cudaError_t error = cudaLaunchKernelExC(&config, choice.instance->kernel, arguments);
  return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
}

}  // namespace ks::mm
