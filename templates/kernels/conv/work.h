// Makes the launches of a call, on whichever kernel its route has.
#pragma once

#include "directions.h"
#include "patch/launch.h"
#include "weight_gradient.h"

namespace ks::cv {

inline std::int64_t bytes_of_tensors(const Problem& problem) {
  double bytes = 0;
  for (const View* view : {&problem.input, &problem.filter, &problem.output})
    bytes += double(view->count(kGroup, kChannel)) * view->bits / 8;
  return std::min(bytes, 0x1p62);
}

struct Work {
  Problem problem{};
  mm::Epilogue epilogue{};

  ks_status operator()(Queue& queue) const {
    const bool writes_filter = problem.direction == kWeightGradient;
    const bool has_patches = queue.detail.traits & mm::kPatches;
    if (problem.direction != kForward) queue.room = bytes_of_tensors(problem);
    if (writes_filter && has_patches) return patch::run(queue, forward(problem), true, epilogue);
    if (writes_filter && sums_positions(queue.detail))
      return WeightGradient(queue, forward(problem)).run(epilogue);
    for (std::int64_t phase = 0; phase < count_phases(problem); ++phase) {
      const Correlation own = correlation_of(problem, phase);
      KS_TRY(has_patches ? patch::run(queue, own, false, epilogue) : correlate(queue, own, epilogue));
    }
    return KS_OK;
  }
};

}  // namespace ks::cv
