// CUTLASS's mma.sync kernels for 4 bits and 1 bit, with A row-major and B column-major.
#include <cutlass/gemm/device/gemm.h>

#include "problem.h"

namespace {

template <class Element, class Operator>
Gemm make(const Problem& problem) {
  using namespace cutlass;
  constexpr int kDepth = 512 / sizeof_bits<Element>::value, kAlignment = kDepth / 4;
  using Kernel =
      gemm::device::Gemm<Element, layout::RowMajor, Element, layout::ColumnMajor, int,
                         layout::RowMajor, int, arch::OpClassTensorOp, arch::Sm80,
                         gemm::GemmShape<128, 256, kDepth>, gemm::GemmShape<64, 64, kDepth>,
                         gemm::GemmShape<16, 8, kDepth / 2>,
                         epilogue::thread::LinearCombination<int, 4, int, int>,
                         gemm::threadblock::GemmIdentityThreadblockSwizzle<8>, 3, kAlignment,
                         kAlignment, false, Operator>;
  return [problem](const Matrices& at) {
    const auto [m, n, k] = std::tie(problem.m, problem.n, problem.k);
    int* const out = static_cast<int*>(at.out);
    REQUIRE_OK(Kernel{}({{m, n, k},
                         {static_cast<Element*>(at.a), k},
                         {static_cast<Element*>(at.b), k},
                         {out, n},
                         {out, n},
                         {1, 0}}));
  };
}

}  // namespace

Gemm cutlass_i4(const Problem& problem) {
  return make<cutlass::int4b_t, cutlass::arch::OpMultiplyAddSaturate>(problem);
}

Gemm cutlass_b1_and(const Problem& problem) {
  return make<cutlass::uint1b_t, cutlass::arch::OpAndPopc>(problem);
}
