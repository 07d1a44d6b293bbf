// Launches a patch kernel.
#pragma once

#include "depthwise_launch.h"
#include "search.h"

namespace ks::cv::patch {

// Launches the weight gradient's kernel again, so that it adds the parts and runs the epilogue.
inline ks_status add_parts(const Queue& queue, const Job& job, const Layout& layout,
                           const Sizes& sizes, Params& params) {
  // Threads share a weight's parts until they fill the GPU, or each has only a few.
  constexpr int kFewestParts = 4, kMostShift = 5;
  const std::int64_t kinds = sizes.columns * sizes.passes, weights = sizes.weights(layout);
  int& shift = params.sharer_shift;
  while (shift < kMostShift && kFewestParts << shift < sizes.parts &&
         kinds * weights << shift < kMostThreads * job.multiprocessors) {
    ++shift;
  }
  params.adds_parts = true;
  return launch_blocks(queue, kinds * ceil_div(weights << shift, kMostThreads), kMostThreads, 0,
                       params);
}

// Gives a problem without terms one position and one tap in place of its operands, which are then
// never read.
inline Correlation with_one_term(Correlation problem, bool is_gradient) {
  const View& result = is_gradient ? problem.w : problem.out;
  const std::int64_t groups = result.extents[kGroup], filters = problem.w.extents[kImage];
  View one = View::like(nullptr, 16);
  one.extents[kGroup] = groups;
  problem.x = one;
  one.extents[is_gradient ? kChannel : kImage] = filters;
  (is_gradient ? problem.out : problem.w) = one;
  std::fill_n(problem.motions, 3, Motion{});
  return problem;
}

// `epilogue` already has alpha, beta and the bias.
inline ks_status launch(Queue& queue, const Correlation& problem, const Job& job,
                        const Layout& layout, bool has_terms, const mm::Epilogue& epilogue) {
  const Sizes sizes(job, layout);
  if (sizes.tiles > mm::kMaxExtent ||
      sizes.passes * std::max(sizes.box_taps, ceil_div(sizes.tiles, sizes.parts) + 2) >
          mm::kMaxExtent)
    return fail(KS_INVALID_SHAPE, "the convolution has over 2^31 tiles or taps; split the call");
  Params params{};
  params.epilogue = epilogue;
  params.runs_beside = queue.follows_another;
  describe_tensors(problem, job, layout, sizes, params);
  describe_work(job, layout, sizes, params);
  if (!has_terms)
    params.x.channels = (job.is_gradient ? params.y.extents[0] : params.axes[0].taps) = 0;
  const bool has_parts = job.is_gradient && sizes.parts > 1;
  if (has_parts)
    params.sums =
        reinterpret_cast<float*>(queue.reserve(4 * sizes.blocks(job) * sizes.weights(layout)));
  KS_TRY(launch_blocks(queue, sizes.blocks(job), sizes.threads, sizes.shared_bytes, params));
  return has_parts ? add_parts(queue, job, layout, sizes, params) : KS_OK;
}

// `given` is as `job_of` takes it, but may lack terms.
inline ks_status run(Queue& queue, const Correlation& given, bool is_gradient,
                     const mm::Epilogue& epilogue) {
  if ((is_gradient ? given.w : given.out).is_empty()) return KS_OK;
  const bool has_terms = given.has_terms() && !given.out.is_empty();
  const Correlation problem = has_terms ? given : with_one_term(given, is_gradient);
  const Job job = job_of(problem, is_gradient, queue.room_for_parts(), queue.choice.device);
  const Cheapest cheapest = lay_out(job);
  if (has_terms && can_slide(problem, job)) {
    const Correlation turned = turned_to_slide(problem);
    const Job own = job_of(turned, false, 0, queue.choice.device);
    if (const double cycles = estimate_slides(own); cycles < cheapest.cycles) {
      queue.cycles += kLaunchCycles + cycles;
      return slide(queue, turned, own, epilogue);
    }
  }
  queue.cycles += kLaunchCycles + cheapest.cycles;
  return launch(queue, problem, job, cheapest.layout, has_terms, epilogue);
}

}  // namespace ks::cv::patch
