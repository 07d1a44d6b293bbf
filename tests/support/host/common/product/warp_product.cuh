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

}  // namespace ks::mm
