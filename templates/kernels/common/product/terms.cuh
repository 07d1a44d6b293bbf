// The products that make a sum: one, or for i16 those of its bytes.
//
// With x = 256·high + low, where only the high byte has a sign,
// x·w = 65536·(high·high) + 256·(high·low + low·high) + low·low.
#pragma once

#include "config.cuh"

namespace ks::mm {

template <class A, class B, int Set = 0, int PlaneA = 0, int PlaneB = 0>
struct Term {
  using ElementA = A;
  using ElementB = B;
  static constexpr int kSet = Set;
  static constexpr int kPlaneA = PlaneA;
  static constexpr int kPlaneB = PlaneB;
};

// Calls `loop` with the terms of each step. Bits 0 and 1 of `lows` are set where an `EitherByte` of
// A or of B is the low one.
template <class Config, class Loop>
KS_DEVICE void with_terms(int lows, Loop loop) {
  using High = std::int8_t;
  using Low = std::uint8_t;
  if constexpr (Config::kIsFused) {
    loop(Term<High, High>{}, Term<High, Low, 1, 0, 1>{}, Term<Low, Low, 2, 1, 1>{},
         Term<Low, High, 1, 1, 0>{});
  } else if constexpr (!std::is_same_v<typename Config::ElementA, EitherByte>) {
    loop(Term<typename Config::ElementA, typename Config::ElementB>{});
  } else if (lows == 0) {
    loop(Term<High, High>{});
  } else if (lows == 1) {
    loop(Term<Low, High>{});
  } else if (lows == 2) {
    loop(Term<High, Low>{});
  } else {
    loop(Term<Low, Low>{});
  }
}

template <class Config, class Sets, class Sum, int Blocks, int Length>
KS_DEVICE void recombine(int lows, const Sets& sets, Sum (&sums)[Blocks][Length]) {
  KS_UNROLL
  for (int cell = 0; cell < Blocks * Length; ++cell) {
    const int block = cell / Length, at = cell % Length;
    [[maybe_unused]] const auto shifted = [&](auto sum, int bits) {
      return std::make_unsigned_t<std::common_type_t<Sum, decltype(sum)>>(sum) << bits;
    };
    if constexpr (Config::kIsFused) {
      sums[block][at] = shifted(sets[0][block][at], 16) + shifted(sets[1][block][at], 8) +
                        shifted(sets[2][block][at], 0);
    } else if constexpr (std::is_same_v<typename Config::ElementA, EitherByte>) {
      sums[block][at] = shifted(sets[0][block][at], 16 - 8 * (lows % 2 + lows / 2));
    } else {
      sums[block][at] = sets[0][block][at];
    }
  }
}

}  // namespace ks::mm
