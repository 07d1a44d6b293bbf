// The tensor-core products that make up a sum. Most dtypes need one, and i16 needs four of its
// bytes.
//
// With x = 256·high + low, where only the high byte has a sign,
// x·w = 65536·(high·high) + 256·(high·low + low·high) + low·low.
#pragma once

#include "arithmetic.cuh"

namespace ks::mm {

// One product, which multiplies a plane of A by a plane of B and adds into one set of accumulators.
template <class A, class B, int Set = 0, int PlaneA = 0, int PlaneB = 0>
struct Term {
  using ElementA = A;
  using ElementB = B;
  static constexpr int kSet = Set;
  static constexpr int kPlaneA = PlaneA;
  static constexpr int kPlaneB = PlaneB;
};

// Calls `loop` with the terms that this launch multiplies. Bit 0 of `low_bytes` is set if an
// `EitherByte` of A is the low byte, and bit 1 says the same of B.
template <class Config, class Loop>
KS_DEVICE void with_terms(int low_bytes, Loop loop) {
  using High = std::int8_t;
  using Low = std::uint8_t;
  if constexpr (Config::kIsFused) {
    loop(Term<High, High>{}, Term<High, Low, 1, 0, 1>{}, Term<Low, Low, 2, 1, 1>{},
         Term<Low, High, 1, 1, 0>{});
  } else if constexpr (!std::is_same_v<typename Config::ElementA, EitherByte>) {
    loop(Term<typename Config::ElementA, typename Config::ElementB>{});
  } else if (low_bytes == 0) {
    loop(Term<High, High>{});
  } else if (low_bytes == 1) {
    loop(Term<Low, High>{});
  } else if (low_bytes == 2) {
    loop(Term<High, Low>{});
  } else {
    loop(Term<Low, Low>{});
  }
}

// Shifts each set of accumulators to its weight, and adds the sets up.
template <class Config, class Sets, class Sum, int Blocks, int Length>
KS_DEVICE void recombine(int low_bytes, const Sets& sets, Sum (&sums)[Blocks][Length]) {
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
      sums[block][at] = shifted(sets[0][block][at], 16 - 8 * (low_bytes % 2 + low_bytes / 2));
    } else if constexpr (Config::kIsComplex) {
      sums[block][at] = {sets[0][block][at], sets[1][block][at]};
    } else {
      sums[block][at] = sets[0][block][at];
    }
  }
}

}  // namespace ks::mm
