// Divides a tile's sums among blocks or launches, and adds the parts up in a fixed order.
#pragma once

#include "../product/arithmetic.cuh"
#include "../product/tile.cuh"
#include "params.h"

namespace ks::cv {

// The base of a convolution's `Source`; see ../product/tile.cuh.
struct PartialSums {
  using Params = cv::Params;

  static KS_DEVICE mm::Tile locate(const Params& params, std::uint32_t index, std::uint32_t batch,
                                   int row, int column) {
    const Parts& parts = params.parts;
    const int group = parts.groups.split(batch), first = parts.first_slice + batch * parts.slices;
    return {index, group, row, column, first, min(parts.slices, params.slices - first)};
  }

  static KS_DEVICE int low_bytes(const Params& params) { return params.low_bytes; }

  // Adds the stored parts to the sums. Gives true if the sums are then complete, and otherwise
  // stores them as a part.
  template <int Threads, class Sum, int Blocks, int Length>
  static KS_DEVICE bool combine_parts(const Params& params, const mm::Tile& tile, int thread,
                                      Sum (&sums)[Blocks][Length]) {
    constexpr int kRun = 16 / sizeof(Sum), kRuns = Blocks * Length / kRun;
    struct alignas(16) Run {
      Sum sums[kRun];
    };
    const auto cell = [&](int run, int at) -> Sum& {
      return sums[run * kRun / Length][run * kRun % Length + at];
    };
    char* const own =
        params.parts.sums + (std::int64_t{tile.index} * kRuns * Threads + thread) * sizeof(Run);
    KS_NO_UNROLL
    for (int part = 0; part < params.parts.loads; ++part) {
      const Run* runs = reinterpret_cast<const Run*>(own + part * params.parts.bytes);
      KS_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        const Run loaded = runs[run * Threads];
        KS_UNROLL
        for (int at = 0; at < kRun; ++at) cell(run, at) = mm::add(cell(run, at), loaded.sums[at]);
      }
    }
    if (!params.parts.stores) return true;
    KS_UNROLL
    for (int run = 0; run < kRuns; ++run) {
      Run stored;
      KS_UNROLL
      for (int at = 0; at < kRun; ++at) stored.sums[at] = cell(run, at);
      reinterpret_cast<Run*>(own)[run * Threads] = stored;
    }
    return false;
  }
};

}  // namespace ks::cv
