// Adds up the parts of a divided sum with a thread for each pair of outputs, so that even one
// tile's parts keep the whole GPU busy. `Adding`, in estimate.h, says when a launch does this.
#pragma once

#include "../../early_start.cuh"
#include "epilogue.cuh"
#include "parts.cuh"

namespace ks::mm {

// `Loop` is the main loop that stored the parts, which knows the tile and the fragment of each.
template <class Config, class Source, class Loop>
KS_DEVICE void add_pairs(const typename Source::Params& params) {
  using Sum = typename Config::Sum;
  using Out = typename Config::Output;
  using Part = typename Loop::Part;
  constexpr int kLength = 2 * Part::kColumns;
  using Stored = StoredSums<Sum, Part::kBlocks, kLength>;
  constexpr int kRunPairs = Stored::kRun / 2, kWarpPairs = Stored::kWarpBytes / sizeof(Pair<Sum>);
  const std::uint32_t pair = blockIdx.x * blockDim.x + threadIdx.x;
  const std::uint32_t warp = pair / kWarpPairs, within = pair % kWarpPairs;
  const int cell = within / (32 * kRunPairs) * Stored::kRun + within % kRunPairs * 2;
  const Tile tile = Loop::locate(params, warp / Loop::kWarps);
  const Part fragment = Loop::fragment_of(tile, warp % Loop::kWarps, within / kRunPairs % 32);
  const RowPart<2> part{tile.batch, fragment.row(cell / kLength * 2 + cell / 2 % 2),
                        fragment.column(cell % kLength / 4 * 2)};
  await_previous_kernel();
  if (pair >= params.parts.pairs || part.own_row >= params.epilogue.m ||
      part.first_column >= tile.end)
    return;

  Sum sums[1][2] = {};
  const char* from = params.parts.sums + std::int64_t{pair} * sizeof(Pair<Sum>);
  // A batch of loads is in flight together, even if there are fewer parts.
  constexpr int kBatch = 8;
  KS_NO_UNROLL
  for (int left = params.parts.loads; left > 0; left -= kBatch) {
    Pair<Sum> loaded[kBatch] = {};
    KS_UNROLL
    for (int at = 0; at < kBatch; ++at, from += params.parts.bytes) {
      if (at < left) loaded[at] = *reinterpret_cast<const Pair<Sum>*>(from);
    }
    KS_UNROLL
    for (const Pair<Sum>& own : loaded) {
      sums[0][0] = add(sums[0][0], own.first);
      sums[0][1] = add(sums[0][1], own.second);
    }
  }
  typename Config::Value values[1][2];
  finish<Config>(params.epilogue, part, sums, values);
  const Pair<Out> outputs = narrow<Out>(values[0][0], values[0][1]);
  const std::int64_t step = params.epilogue.out.column_stride;
  char* const to = Source::output_line(params, part.batch, part.own_row) + part.first_column * step;
  *reinterpret_cast<Out*>(to) = outputs.first;
  if (part.first_column + 1 < tile.end) *reinterpret_cast<Out*>(to + step) = outputs.second;
}

}  // namespace ks::mm
