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

// Makes the copies that every phase of a data gradient would otherwise make again.
inline ks_status share_copies(Queue& queue, Problem& problem) {
  const Correlation first = data_gradient(problem, 0);
  const mm::Detail& detail = queue.detail;
  if (!first.has_terms() || form_of(first, detail, true) != Form::kTaps) return KS_OK;
  const auto copy = [&](View& view) {
    View to = as_loaded(view, detail);
    // One image at a time takes less of the workspace, where that is short.
    const double bytes = double(to.count(kGroup, kWidth)) * mm::padded_pitch(to.row_bytes());
    if (bytes > std::min<double>(KS_ROUND_BYTES,
                                 queue.room - queue.used -
                                     first.out.count(kGroup, kChannel) * first.out.bits / 8))
      return KS_OK;
    queue.place(to);
    return queue.copy(std::exchange(view, to), to);
  };
  View filter = problem.filter.transposed();
  if (detail.traits & mm::kHopper && !can_load_filter(filter, detail) &&
      !transposes_filter(filter, detail)) {
    KS_TRY(copy(filter));
    problem.filter = filter.transposed();
  }
  if (needs_copy(problem.output, detail)) KS_TRY(copy(problem.output));
  queue.kept = queue.used;
  return KS_OK;
}

struct Work {
  Problem problem{};
  mm::Epilogue epilogue{};

  ks_status operator()(Queue& queue) const {
    const bool has_patches = queue.detail.traits & mm::kPatches;
    // A data gradient's vectors have a value for each channel, which merging would change.
    const bool has_vectors =
        (epilogue.alpha.vector.column_stride | epilogue.beta.vector.column_stride |
         epilogue.bias.column_stride) != 0;
    Problem own =
        problem.direction == kDataGradient && has_vectors ? problem : with_merged_width(problem);
    if (own.direction != kForward) queue.room = bytes_of_tensors(own);
    if (own.direction == kWeightGradient && has_patches)
      return patch::run(queue, forward(own), true, epilogue);
    if (own.direction == kWeightGradient && sums_positions(queue.detail))
      return WeightGradient(queue, forward(own)).run(epilogue);

    // More phases than this do not overlap, since each takes a while to launch.
    constexpr std::int64_t kMostConcurrent = 4;
    const std::int64_t phases = count_phases(own);
    if (phases > 1 && !(queue.detail.traits & mm::kDirect)) KS_TRY(share_copies(queue, own));
    if (phases > 1 && queue.detail.traits & mm::kHopper)
      queue.concurrent = std::min(phases, kMostConcurrent);
    for (std::int64_t phase = 0; phase < phases; ++phase) {
      const Correlation each = correlation_of(own, phase);
      queue.follows_another = phase > 0;
      KS_TRY(has_patches ? patch::run(queue, each, false, epilogue)
                         : correlate(queue, each, epilogue));
    }
    return KS_OK;
  }
};

}  // namespace ks::cv
