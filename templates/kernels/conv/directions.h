// Puts each direction into the form of forward correlations, so that one kernel can serve all
// three.
#pragma once

#include <numeric>

#include "../common/correlation/bind.h"

namespace ks::cv {

// Where the taps and the padding along the width are multiples of the stride, each stride's inputs
// can be seen as one position with more channels. Gives that problem, or else `problem` itself.
inline Problem with_merged_width(const Problem& problem) {
  const Motion& motion = problem.motions[2];
  if (motion.stride == 1 || motion.dilation != 1 || motion.padding % motion.stride != 0 ||
      problem.filter.extents[kGroup] != 1 || problem.filter.bits < 8) {
    return problem;
  }
  Problem merged = problem;
  const bool has_addend = problem.direction != kForward && problem.addend.data != nullptr;
  for (View* view : {&merged.input, &merged.filter, has_addend ? &merged.addend : nullptr}) {
    if (view == nullptr) continue;
    std::int64_t step;
    const std::int64_t channels = view->extents[kChannel] * motion.stride,
                       width = view->extents[kWidth];
    if (view->is_empty() || width % motion.stride != 0 ||
        channels * view->bits / 8 > mm::kMaxExtent || !view->merges({kWidth, kChannel}, step)) {
      return problem;
    }
    view->set(kWidth, width / motion.stride, view->strides[kWidth] * motion.stride);
    view->set(kChannel, channels, step);
  }
  merged.motions[2] = {1, 1, motion.padding / motion.stride};
  return merged;
}

// A data gradient is computed in phases. Each phase has the input positions that leave the same
// remainder when divided by the stride.
inline std::int64_t phases_along(const Problem& problem, int axis) {
  return std::min(problem.motions[axis - kDepth].stride, problem.input.extents[axis]);
}

inline std::int64_t count_phases(const Problem& problem) {
  if (problem.direction != kDataGradient) return 1;
  if (problem.input.is_empty()) return 0;
  return phases_along(problem, kDepth) * phases_along(problem, kHeight) *
         phases_along(problem, kWidth);
}

// Gives the correlation for one phase. Only some of the taps reach that phase's positions, and they
// move over the output's gradient with a stride of 1, last tap first.
//
// A phase that no tap reaches along one axis takes all positions along the later axes, and leaves
// none for its siblings.
inline Correlation data_gradient(const Problem& problem, std::int64_t phase) {
  Correlation own{problem.input, problem.addend, problem.output, problem.filter.transposed(), {}};
  for (int axis = kDepth; axis <= kWidth; ++axis) {
    const auto [stride, dilation, padding] = problem.motions[axis - kDepth];
    const std::int64_t start = phase % phases_along(problem, axis), all = own.w.extents[axis];
    phase /= phases_along(problem, axis);
    if (own.w.positions() == 0) {
      if (start > 0) own.out.set(axis, 0, 0);
      continue;
    }
    for (View* view : {&own.out, &own.c}) {
      if (view->data != nullptr)
        view->slice(axis, start, ceil_div(view->extents[axis] - start, stride), stride);
    }
    const std::int64_t shared = std::gcd(stride, dilation), period = stride / shared;
    std::int64_t last = all - 1;
    while (last >= 0 && (start + padding - last * dilation) % stride != 0) --last;
    own.w.slice(axis, last, last < 0 ? 0 : last / period + 1, -period);
    own.motions[axis - kDepth] = {1, dilation / shared,
                                  (last * dilation - start - padding) / stride};
  }
  return own;
}

// A kernel with no weight gradient of its own takes the output's gradient as the filter, and the
// images as the channels to sum over. Stride and dilation change places.
inline Correlation weight_gradient(const Problem& problem) {
  Correlation own{problem.filter.transposed(),
                  problem.addend.transposed(),
                  problem.input.transposed(),
                  problem.output.transposed(),
                  {}};
  for (int axis = 0; axis < 3; ++axis) {
    const Motion& motion = problem.motions[axis];
    own.motions[axis] = {motion.dilation, motion.stride, motion.padding};
  }
  return own;
}

// For a weight gradient, `c` has the shape of `w`.
inline Correlation forward(const Problem& problem) {
  const Motion* motions = problem.motions;
  return {problem.output,
          problem.addend,
          problem.input,
          problem.filter,
          {motions[0], motions[1], motions[2]}};
}

inline Correlation correlation_of(const Problem& problem, std::int64_t phase) {
  if (problem.direction == kDataGradient) return data_gradient(problem, phase);
  return problem.direction == kWeightGradient ? weight_gradient(problem) : forward(problem);
}

}  // namespace ks::cv
