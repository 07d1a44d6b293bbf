// Launches the path of depthwise.cuh.
#pragma once

#include "describe.h"
#include "slides.h"

namespace ks::cv::patch {

inline bool can_slide(const Correlation& problem, const Job& job) {
  // These bounds keep a slide's offsets, positions and number within their bits.
  constexpr int kLongestReach = 1 << 12, kMostOutputs = 1 << 28;
  const auto is_short = [&](const Job::Side& side) {
    const std::int64_t reach =
        (side.taps + std::int64_t{kRunTaps + kSlideOutputs} * side.stride) * side.dilation;
    return reach < std::min(kLongestReach, side.longest_patch);
  };
  return !job.is_gradient && job.channels == 1 && job.filters == 1 && job.x_unit == kChunkBytes &&
         job.y_unit == kChunkBytes && count_taps(job) * 8 * 4 <= kSlideWeightBytes &&
         std::all_of(job.sides, job.sides + 3, is_short) && problem.x.positions() <= kMostOutputs &&
         double(problem.out.count(kImage, kWidth)) *
                 std::max(job.sides[0].dilation, job.sides[1].dilation) <=
             kMostOutputs;
}

// Slides go down the height, so that neighbouring threads read neighbouring memory.
inline Correlation turned_to_slide(Correlation problem) {
  if (problem.out.extents[kHeight] > 1 && problem.w.extents[kHeight] >= problem.w.extents[kWidth]) {
    for (View* view : {&problem.out, &problem.c, &problem.x, &problem.w})
      view->exchange(kHeight, kWidth);
    std::swap(problem.motions[1], problem.motions[2]);
  }
  return problem;
}

inline ks_status slide(Queue& queue, const Correlation& problem, const Job& job,
                       const mm::Epilogue& epilogue) {
  const std::int64_t ones[] = {1, 1, 1, 1};
  Params params{};
  params.epilogue = epilogue;
  params.runs_beside = queue.follows_another;
  params.x = box_of(problem.x, kChunkBytes, ones, ones);
  params.y = box_of(problem.out, kChunkBytes, ones, ones);
  params.w = filter_of(problem.w);
  describe_epilogue(problem, job, params);
  for (int axis = 0; axis < 3; ++axis) {
    const Job::Side& side = job.sides[axis];
    params.sides[axis] = {{}, side.stride, std::int32_t(problem.motions[2 - axis].padding), 0};
    params.axes[axis] = {Divisor::of(side.taps), {}, side.taps, side.dilation, 0};
  }

  const Slides own(job);
  const std::int64_t taps = count_taps(job), reach = own.spacing * job.sides[0].stride;
  params.slide = {true,
                  Divisor::of(own.chunks),
                  Divisor::of(taps),
                  Divisor::of(job.sides[1].outputs),
                  Divisor::of(own.spacing),
                  Divisor::of(own.along),
                  Divisor::of(job.sides[2].outputs),
                  std::uint32_t(own.count),
                  Divisor::of(own.period),
                  Divisor::of(own.runs),
                  int(reach),
                  std::int32_t(reach * params.x.steps[0]),
                  own.all_runs};
  params.y.together = kSlideThreads / own.chunks;
  params.columns = Divisor::of(own.columns);
  params.parts = Divisor::of(own.parts);
  return launch_blocks(queue, own.columns * own.parts, kSlideThreads,
                       16 * own.all_runs + taps * own.chunks * 8 * 4, params);
}

}  // namespace ks::cv::patch
