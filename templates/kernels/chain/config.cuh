// The compile-time description of a chain's kernel.
#pragma once

#include "../common/product/epilogue.cuh"
#include "../common/product/terms.cuh"
#include "params.h"

namespace ks::chaining {

template <class FirstTypes, class SecondTypes, int M, int Piece, int N, bool IsGated>
struct Config {
  static constexpr int kM = M;
  static constexpr int kPiece = Piece;
  static constexpr int kN = N;
  // The gated form multiplies A by two matrices.
  static constexpr int kBranches = 1 + IsGated;

  using First = mm::Config<FirstTypes, M, Piece, 1, 1>;
  struct Linear : First {
    using Activation = mm::activation::None;
  };
  using Second = mm::Config<SecondTypes, M, N, 1, 1>;
  // The output's epilogue runs on a chunk of columns at a time, which fills whole boxes.
  using Chunk = mm::Config<SecondTypes, M, sizeof(typename Second::Output) == 1 ? 128 : 64, 1, 1>;

  static constexpr int kPlanes = First::kPlanes;
  static constexpr int kSets = First::kSets;
  using Accumulator = typename First::Accumulator;
  // A piece is this much of the second product's K.
  static constexpr int kPieceBytes = Piece * sizeof(typename First::Output) / kPlanes;
  static constexpr int kPieceSteps = kPieceBytes / 32;
};

// A warp's part of `Columns` columns. Its epilogues are not hidden behind a long main loop.
template <int Blocks, int Columns>
struct Part : mm::Fragment<Blocks, Columns / 8, 16>, mm::ReadsVectorsFast {
  KS_DEVICE Part(int batch, int row, int column)
      : mm::Fragment<Blocks, Columns / 8, 16>(Part::at(batch, row, column)) {}
};

// Calls `action` with each element of an array of any rank.
template <class Registers, class Action>
KS_DEVICE void for_each_register(Registers& registers, Action action) {
  if constexpr (std::is_array_v<Registers>) {
    KS_UNROLL
    for (auto& inner : registers) for_each_register(inner, action);
  } else {
    action(registers);
  }
}

// Says where a tile lies.
struct Place {
  int batch;
  int row;
  int column;

  static KS_DEVICE Place of(const Params& params, std::uint32_t index, int rows, int columns) {
    const int across = params.across.split(index);
    const int down = params.tiles_per_batch.split(index);
    return {int(index), down * rows, across * columns};
  }
};

}  // namespace ks::chaining
