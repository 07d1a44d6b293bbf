// The instructions that a warp of the patch kernels runs together.
#pragma once

#include <cute/arch/copy_sm75.hpp>
#include <cute/arch/mma_sm80.hpp>

#include "../../common/product/config.cuh"
#include "../../common/product/stages.cuh"

namespace ks::cv::patch {

// Loads four 8×8 matrices. Each lane gives the address of one row.
template <bool Transposes>
KS_DEVICE void load_matrices(const char* row, std::uint32_t (&to)[4]) {
  using Atom = std::conditional_t<Transposes, cute::SM75_U16x8_LDSM_T, cute::SM75_U32x4_LDSM_N>;
  Atom::copy(*reinterpret_cast<const cute::uint128_t*>(row), to[0], to[1], to[2], to[3]);
}

// Adds the product of a 16×16 and a 16×8 matrix to `d`.
template <class Element>
KS_DEVICE void multiply_matrices(const std::uint32_t* a, const std::uint32_t* b, float* d) {
  using Atom =
      std::conditional_t<std::is_same_v<Element, __half>, cute::SM80_16x8x16_F32F16F16F32_TN,
                         cute::SM80_16x8x16_F32BF16BF16F32_TN>;
  Atom::fma(d[0], d[1], d[2], d[3], a[0], a[1], a[2], a[3], b[0], b[1], d[0], d[1], d[2], d[3]);
}

template <class T>
KS_DEVICE T from_lane(T value, int lane) {
  return __shfl_sync(~0u, value, lane);
}

}  // namespace ks::cv::patch
