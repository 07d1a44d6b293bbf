// Turns the sums of one piece of the middle into the second product's A, without leaving the
// registers. The values are rounded as a separate call would store them.
#pragma once

#include "config.cuh"
#include "pairs.cuh"

namespace ks::chaining {

// A thread has four registers of A for each step of 32 bytes along K, and each block of 16 rows.
template <class Config, int Blocks>
using Held = std::uint32_t[Config::kPlanes][Config::kPieceSteps][Blocks][4];

template <class Out, class Value>
KS_DEVICE std::uint32_t narrow_to_bits(Value first, Value second) {
  const mm::Pair<Out> pair = mm::narrow<Out>(first, second);
  return *reinterpret_cast<
      const std::conditional_t<sizeof pair == 4, std::uint32_t, std::uint16_t>*>(&pair);
}

// `pairs` has two bytes of each of two groups of 8 columns, as the sums lie. An 8-bit A instead
// wants four neighbours of those 16 columns, which two lanes of the row have.
KS_DEVICE std::uint32_t gather_neighbours(std::uint32_t pairs) {
  const int lane = threadIdx.x % 32, source = lane / 4 * 4 + lane % 2 * 2;
  return __byte_perm(__shfl_sync(~0u, pairs, source), __shfl_sync(~0u, pairs, source + 1),
                     lane & 2 ? 0x7632 : 0x5410);
}

// Runs one branch's epilogue. Each word gets a pair of neighbouring values.
template <class Stage, class Part, class Sets, int Blocks, int Words>
KS_DEVICE void finish_branch(const mm::Epilogue& epilogue, const Part& part, const Sets& sets,
                             std::uint32_t (&words)[Blocks][Words]) {
  typename Stage::Sum sums[Blocks][2 * Words];
  typename Stage::Value values[Blocks][2 * Words];
  mm::recombine<Stage>(0, sets, sums);
  mm::finish<Stage, false>(epilogue, part, sums, values);
  KS_UNROLL
  for (int at = 0; at < Blocks * Words; ++at) {
    const auto* const pair = values[at / Words] + at % Words * 2;
    words[at / Words][at % Words] = narrow_to_bits<typename Stage::Output>(pair[0], pair[1]);
  }
}

// `row` is the first of the warp's, and `column` the piece's first.
template <class Config, int Blocks, class Branches>
KS_DEVICE void finish_piece(const Params& params, int batch, int row, int column,
                            const Branches& branches, Held<Config, Blocks>& held) {
  using Middle = typename Config::First::Output;
  constexpr int kWords = Config::kPiece / 4;
  const Part<Blocks, Config::kPiece> part(batch, row, column);
  std::uint32_t words[Blocks][kWords];
  const auto for_each_word = [&](auto action) {
    KS_UNROLL
    for (int at = 0; at < Blocks * kWords; ++at) action(at / kWords, at % kWords);
  };
  // A ReLU after the rounding gives the same values, and takes one instruction for two of them.
  constexpr bool kClampsPairs =
      std::is_same_v<typename Config::First::Activation, mm::activation::Relu> &&
      !std::is_integral_v<Middle>;
  finish_branch<std::conditional_t<kClampsPairs, typename Config::Linear, typename Config::First>>(
      params.first.epilogue, part, branches[0], words);
  if constexpr (kClampsPairs)
    for_each_register(words, [](std::uint32_t& word) { word = relu_of_pair<Middle>(word); });
  if constexpr (Config::kBranches > 1) {
    std::uint32_t others[Blocks][kWords];
    finish_branch<typename Config::Linear>(params.third, part, branches[1], others);
    for_each_word([&](int block, int at) {
      words[block][at] = multiply_pairs<Middle>(words[block][at], others[block][at]);
    });
  }
  if constexpr (!std::is_integral_v<Middle>) {
    // The columns beyond the middle meet zeros of B2, but may hold infinities or NaNs.
    if (column + Config::kPiece > params.first.epilogue.n) {
      const int room = params.first.epilogue.n - part.first_column;
      for_each_word([&](int block, int at) {
        words[block][at] &= __funnelshift_lc(~0u, 0, 16 * min(max(room - at / 2 * 8, 0), 2));
      });
    }
    for_each_word([&](int block, int at) { held[0][at / 4][block][at % 4] = words[block][at]; });
  } else {
    for_each_word([&](int block, int at) {
      if (at % 4 >= 2) return;
      KS_UNROLL
      for (int plane = 0; plane < Config::kPlanes; ++plane) {
        // The first plane of an i16 has its high bytes.
        const int picks = sizeof(Middle) == 1 ? 0x5410 : plane == 0 ? 0x7531 : 0x6420;
        held[plane][at / 8][block][at / 4 % 2 * 2 + at % 2] =
            gather_neighbours(__byte_perm(words[block][at], words[block][at + 2], picks));
      }
    });
  }
}

}  // namespace ks::chaining
