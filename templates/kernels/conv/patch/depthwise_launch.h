// Launches the path of depthwise.cuh.
#pragma once

#include "describe.h"
#include "search.h"

namespace ks::cv::patch {

// A block's weights may take this much shared memory, so that four blocks fit on any GPU.
constexpr int kSlideWeightBytes = 24 << 10;

inline std::int64_t count_taps(const Job& job) {
  return std::int64_t{job.sides[0].taps} * job.sides[1].taps * job.sides[2].taps;
}

inline bool can_slide(const Correlation& problem, const Job& job) {
  // These bounds keep a slide's offsets, positions and number within their bits.
  constexpr int kLongestReach = 1 << 12, kMostOutputs = 1 << 28;
  const auto is_short = [&](const Job::Side& side) {
    const std::int64_t reach = (side.taps + std::int64_t{kRunTaps + kSlideOutputs} * side.stride) * side.dilation;
    return reach < std::min(kLongestReach, side.longest_patch);
  };
  return !job.is_gradient && job.channels == 1 && job.filters == 1 && job.x_unit == kChunkBytes &&
         job.y_unit == kChunkBytes && count_taps(job) * 8 * 4 <= kSlideWeightBytes &&
         std::all_of(job.sides, job.sides + 3, is_short) && problem.x.positions() <= kMostOutputs &&
         double(problem.out.count(kImage, kWidth)) * std::max(job.sides[0].dilation, job.sides[1].dilation) <= kMostOutputs;
}

inline ks_status slide(Queue& queue, Correlation problem, const mm::Epilogue& epilogue) {
  // Slides go down the height, so that neighbouring threads read neighbouring memory.
  if (problem.out.extents[kHeight] > 1 && problem.w.extents[kHeight] >= problem.w.extents[kWidth]) {
    for (View* view : {&problem.out, &problem.c, &problem.x, &problem.w}) view->exchange(kHeight, kWidth);
    std::swap(problem.motions[1], problem.motions[2]);
  }
  const Job job = job_of(problem, false, 0, queue.choice.device);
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

  // Eight chunks make a cache line.
  constexpr int kMostChunks = 8, kResidents = 4;
  const Job::Side& first = job.sides[0];
  const int shared = std::gcd(first.stride, first.dilation), spacing = first.dilation / shared;
  const std::int64_t all_chunks = job.groups / 8, taps = count_taps(job);
  const std::int64_t along = ceil_div(first.outputs, kSlideOutputs * spacing);
  const std::int64_t slides = along * spacing * problem.out.count(kImage, kHeight);
  int chunks = even_share(all_chunks, std::min<std::int64_t>(kMostChunks, kSlideWeightBytes / (taps * 8 * 4)));
  // In a small call, each block's weights would take most of the time.
  while (chunks > 2 && ceil_div(all_chunks, chunks) < job.multiprocessors && slides * chunks < 2 * kSlideThreads) chunks = ceil_div(chunks, 2);
  const int period = std::min(first.stride / shared, first.taps), runs = ceil_div(first.taps, period * kRunTaps);
  const int all_runs = taps / first.taps * period * runs, reach = spacing * first.stride;
  params.slide = {true, Divisor::of(chunks), Divisor::of(taps), Divisor::of(job.sides[1].outputs), Divisor::of(spacing),
                  Divisor::of(along), Divisor::of(job.sides[2].outputs), std::uint32_t(slides),
                  Divisor::of(period), Divisor::of(runs), reach, std::int32_t(reach * params.x.steps[0]), all_runs};
  params.y.together = kSlideThreads / chunks;
  const std::int64_t columns = ceil_div(all_chunks, chunks), turns = ceil_div(slides, params.y.together);
  const std::int64_t most = std::clamp<std::int64_t>(kResidents * job.multiprocessors / columns, 1, turns);
  params.columns = Divisor::of(columns);
  params.parts = Divisor::of(ceil_div(turns, ceil_div(turns, most)));
  return launch_blocks(queue, columns * params.parts.value, kSlideThreads, 16 * all_runs + taps * chunks * 8 * 4, params);
}

}  // namespace ks::cv::patch
