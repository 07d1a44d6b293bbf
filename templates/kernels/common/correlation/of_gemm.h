// Sees a GEMM as a convolution of one tap.
#pragma once

#include "../product/bind.h"
#include "view.h"

namespace ks::cv {

// The correlation gets no `c`, since the GEMM's epilogue already describes it. That description
// stays valid because the whole matrix is one image, which is never divided into rounds.
inline Correlation as_correlation(const mm::Problem& problem) {
  Correlation own{View::of(problem.result, kWidth),
                  {},
                  View::of(problem.operands[0], kWidth),
                  View::of(problem.operands[1], kImage),
                  {}};
  own.w.is_split = problem.b_is_split;
  if (problem.b_is_split) own.w.plane_stride = problem.b.strides[0] * 8;
  return own;
}

}  // namespace ks::cv
