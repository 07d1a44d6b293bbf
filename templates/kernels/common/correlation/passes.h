// Launches the direct kernel or one for i16: once, or several times with partial sums in between.
#pragma once

#include "params.h"
#include "queue.h"

namespace ks::cv {

inline std::int64_t count_blocks(const mm::Rows& result, const mm::Detail& detail) {
  return detail.traits & mm::kDirect
             ? ceil_div(result.count * ceil_div(result.length, kDirectColumns), kDirectThreads)
             : mm::count_tiles(result, detail);
}

// Chooses how many parts to divide each sum into. A small output with a long sum would leave
// multiprocessors idle, so more blocks share the sum, as in split-K.
inline std::int64_t count_parts(std::int64_t blocks, std::int64_t slices, const mm::Detail& detail,
                                int multiprocessors) {
  if (detail.traits & mm::kDirect) {
    // The direct kernel aims at a full GPU, and 8 of its blocks make the 2,048 threads that a
    // Hopper multiprocessor holds.
    constexpr int kBlocksPerMultiprocessor = 8;
    // Each part must be stored and added again, so parts are neither short nor many. Both bounds
    // were tuned on Hopper.
    constexpr int kFewestTapsPerPart = 16, kMostParts = 128;
    const std::int64_t filling = kBlocksPerMultiprocessor * multiprocessors / blocks;
    return std::clamp<std::int64_t>(std::min(filling, slices / kFewestTapsPerPart), 1, kMostParts);
  }
  const mm::Cost& cost = detail.cost;
  std::int64_t parts = 1;
  if (cost.fewest_slices_to_divide != 0 && slices >= cost.fewest_slices_to_divide) {
    // The time is slices / parts + parts * slices_per_addition, which is least where the two terms
    // are equal.
    while (parts < multiprocessors / blocks &&
           cost.slices_per_addition * (parts + 1) * (parts + 1) <= slices) {
      ++parts;
    }
  }
  if (cost.most_slices_per_part == 0) return parts;
  return std::max(parts, ceil_div(slices, cost.most_slices_per_part));
}

inline double estimate_parts(std::int64_t tiles, std::int64_t slices, std::int64_t parts,
                             const mm::Detail& detail, int multiprocessors) {
  const double combining =
      parts > 1 ? detail.cost.combining_cycles + parts * detail.cost.part_cycles : 0;
  return combining +
         mm::estimate_tiles(tiles * parts, ceil_div(slices, parts), detail, multiprocessors);
}

inline std::int64_t part_bytes(std::int64_t blocks, const mm::Detail& detail) {
  const int area =
      detail.traits & mm::kDirect ? kDirectThreads * kDirectColumns : detail.m * detail.n;
  return blocks * area * size_of(detail.value);
}

struct Passes {
  Queue& queue;
  const mm::Rows& result;
  Params& params;

  ks_status launch(std::int64_t parts, ks_stream stream) {
    const mm::Spread spread = mm::Spread::whole(queue.detail);
    mm::Rows all = result;
    all.batches *= parts;
    if (queue.detail.traits & mm::kDirect) {
      const std::int64_t blocks = count_blocks(result, queue.detail);
      if (blocks > INT32_MAX / kDirectThreads)
        return fail(KS_INVALID_SHAPE, "one image of `out` is too large; split the call");
      params.schedule.tiles = blocks * parts;
      params.schedule.per_batch = Divisor::of(blocks);
    } else {
      KS_TRY(mm::plan_schedule(all, queue.detail, spread, queue.multiprocessors, params));
    }
    return queue.launches ? mm::launch_tiles(queue.choice, queue.detail, params, spread, stream)
                          : KS_OK;
  }

  // Runs the `accumulate` strategy, in which each launch adds one product of bytes to the sums that
  // the launch before it left.
  ks_status accumulate(std::int64_t parts) {
    params.parts.sums = queue.reserve(params.parts.bytes);
    for (std::int64_t turn = 0; turn < 4 * parts; ++turn) {
      params.low_bytes = turn % 4;
      params.parts.first_slice = turn / 4 * params.parts.slices;
      params.parts.loads = turn > 0;
      params.parts.stores = turn + 1 < 4 * parts;
      KS_TRY(launch(1, queue.stream));
    }
    return KS_OK;
  }

  // Launches the second to fourth products of the `separate` strategy, each on a stream of its own.
  // CUDA lets a stream be destroyed while its work is in flight.
  ks_status launch_beside(std::int64_t parts, cudaEvent_t start, cudaEvent_t end) {
    for (params.low_bytes = 1; params.low_bytes < 4; ++params.low_bytes) {
      params.parts.sums += parts * params.parts.bytes;
      cudaStream_t side = nullptr;
      cudaError_t error = cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
      if (error == cudaSuccess) error = cudaStreamWaitEvent(side, start, 0);
      const ks_status status = error == cudaSuccess ? launch(parts, side) : KS_OK;
      if (error == cudaSuccess) error = cudaEventRecord(end, side);
      if (error == cudaSuccess) error = cudaStreamWaitEvent(queue.stream, end, 0);
      if (side != nullptr) cudaStreamDestroy(side);
      KS_TRY(status);
      if (error != cudaSuccess) return cuda_failure("branching into another stream", error);
    }
    return KS_OK;
  }

  ks_status launch_all_four(std::int64_t parts) {
    cudaEvent_t start = nullptr, end = nullptr;
    cudaError_t error = cudaEventCreateWithFlags(&start, cudaEventDisableTiming);
    if (error == cudaSuccess) error = cudaEventCreateWithFlags(&end, cudaEventDisableTiming);
    if (error == cudaSuccess) error = cudaEventRecord(start, queue.stream);
    ks_status status = error == cudaSuccess ? launch(parts, queue.stream)
                                            : cuda_failure("recording an event", error);
    if (status == KS_OK) status = launch_beside(parts, start, end);
    for (const cudaEvent_t event : {start, end}) {
      if (event != nullptr) cudaEventDestroy(event);
    }
    return status;
  }

  // Launches all the parts at once, and then once more to add them up. That last launch has no
  // slices, so it only loads the parts and runs the epilogue.
  ks_status combine(std::int64_t parts, int products) {
    char* const sums = params.parts.sums = queue.reserve(products * parts * params.parts.bytes);
    params.parts.stores = true;
    KS_TRY(products > 1 && queue.launches ? launch_all_four(parts) : launch(parts, queue.stream));
    params.slices = params.low_bytes = params.parts.stores = 0;
    params.parts.sums = sums;
    params.parts.loads = products * parts;
    return launch(1, queue.stream);
  }

  ks_status run() {
    const mm::Detail& detail = queue.detail;
    const std::int64_t blocks = count_blocks(result, detail);
    std::int64_t wanted = count_parts(blocks, params.slices, detail, queue.multiprocessors);
    params.parts.groups = Divisor::of(result.batches);
    params.parts.bytes = part_bytes(blocks, detail);
    if (detail.traits & mm::kSplit) {
      queue.cycles += estimate_parts(blocks, params.slices, wanted, detail, queue.multiprocessors);
    } else {
      wanted = std::clamp<std::int64_t>(queue.room_for_parts() / params.parts.bytes, 1, wanted);
    }
    params.parts.slices = ceil_div(params.slices, wanted);
    if (params.slices == 0) return launch(1, queue.stream);
    const std::int64_t parts = ceil_div(params.slices, params.parts.slices);
    if (detail.traits & mm::kAccumulate) return accumulate(parts);
    if (detail.traits & mm::kSeparate) return combine(parts, 4);
    return parts > 1 ? combine(parts, 1) : launch(1, queue.stream);
  }
};

}  // namespace ks::cv
