// Runs the output's epilogue on a chunk of columns at a time. The loop stays rolled, so a wide tile
// takes little more code than a narrow one, and skips the columns that a call lacks.
#pragma once

#include "config.cuh"

namespace ks::chaining {

// `row` is the first of the warp's. This calls `store(column, part, values)` for each chunk.
template <class Config, int Blocks, class Sets, class Store>
KS_DEVICE void finish_output(const mm::Epilogue& epilogue, Place place, int row, const Sets& sets,
                             Store store) {
  using Chunk = typename Config::Chunk;
  constexpr int kChunks = Config::kN / Chunk::kN, kCells = Chunk::kN / 2;
  if (row >= epilogue.m) return;
  typename Chunk::Sum all[Blocks][Config::kN / 2];
  mm::recombine<Chunk>(0, sets, all);
  // A rolled loop copies each chunk, for which the widest chunks leave no registers.
  KS_UNROLL_BY((Chunk::kN > 64 ? kChunks : 1))
  for (int chunk = 0; chunk < kChunks; ++chunk) {
    const int column = place.column + chunk * Chunk::kN;
    if (column >= epilogue.n) return;
    typename Chunk::Sum sums[Blocks][kCells];
    typename Chunk::Value values[Blocks][kCells];
    // Registers cannot be indexed at run time, so each chunk has a branch of its own.
    mm::with_width<1, kChunks, 1>(chunk + 1, [&](auto count) KS_ALWAYS_INLINE {
      KS_UNROLL
      for (int at = 0; at < Blocks * kCells; ++at)
        sums[at / kCells][at % kCells] = all[at / kCells][(count.value - 1) * kCells + at % kCells];
    });
    const Part<Blocks, Chunk::kN> part(place.batch, row, column);
    mm::finish<Chunk>(epilogue, part, sums, values);
    store(column, part, values);
  }
}

}  // namespace ks::chaining
