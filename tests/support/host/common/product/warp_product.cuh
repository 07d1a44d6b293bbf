// Stands in for the header of this name. Each thread computes its own sums.
#pragma once

#include "arithmetic.cuh"
#include "stages.cuh"

namespace ks::mm {

template <class Term, int Blocks, int Groups, class Sum, int Sets>
void warp_product(const char* a, const char* b, Sum (&sets)[Sets][Blocks][4 * Groups]) {
  auto& sums = sets[Term::kSet];
  using A = typename Term::ElementA;
  using B = typename Term::ElementB;
  const int lane = threadIdx.x % 32;
  for (int block = 0; block < Blocks; ++block) {
    for (int at = 0; at < 4 * Groups; ++at) {
      const int row = block * 16 + at % 4 / 2 * 8 + lane / 4,
                column = at / 4 * 8 + lane % 4 * 2 + at % 2;
      const A* left = reinterpret_cast<const A*>(a + row * kSliceBytes);
      const B* right = reinterpret_cast<const B*>(b + column * kSliceBytes);
      Sum sum = sums[block][at];
      for (std::size_t k = 0; k < kSliceBytes / sizeof(A); ++k) {
        if constexpr (std::is_same_v<Sum, float>) {
          sum += float(left[k]) * float(right[k]);
        } else {
          sum = multiply_add(Sum(left[k]), Sum(right[k]), sum);
        }
      }
      sums[block][at] = sum;
    }
  }
}

// Multiplies 32 bytes of K, with A's fragment in the lanes' registers as the PTX manual lays it
// out.
template <class Term, class Sum>
void multiply_fragment(const std::uint32_t (&own)[4], const char* b, int pitch, int columns,
                       Sum* sums) {
  using A = typename Term::ElementA;
  constexpr int kPerWord = 4 / sizeof(A);
  struct Words {
    A elements[4][kPerWord];
  };
  const int lane = threadIdx.x % 32;
  const Words* const quad = of_all_lanes(reinterpret_cast<const Words&>(own)) + lane / 4 * 4;
  for (int half = 0; half < 2; ++half) {
    Sum left[8 * kPerWord];
    for (int k = 0; k < 8 * kPerWord; ++k)
      left[k] = Sum(quad[k / kPerWord % 4].elements[k / kPerWord / 4 * 2 + half][k % kPerWord]);
    for (int at = 0; at < columns / 4; ++at) {
      const auto* right = reinterpret_cast<const typename Term::ElementB*>(
          b + (at / 2 * 8 + lane % 4 * 2 + at % 2) * pitch);
      Sum& sum = sums[at / 2 * 4 + half * 2 + at % 2];
      for (int k = 0; k < 8 * kPerWord; ++k) sum = add(sum, multiply(left[k], Sum(right[k])));
    }
  }
}

template <class Term, int Blocks, int Groups, class Sum>
void step_product(const std::uint32_t (&left)[Blocks][4], const char* b, int step,
                  Sum (&sums)[Blocks][4 * Groups]) {
  for (int block = 0; block < Blocks; ++block)
    multiply_fragment<Term>(left[block], b + 32 * step, kSliceBytes, 8 * Groups, sums[block]);
}

}  // namespace ks::mm
