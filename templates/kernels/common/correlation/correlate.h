// Runs one `Correlation`, a few images at a time if it needs much workspace.
#pragma once

#include "describe.h"
#include "passes.h"

// The copies and sums for one round of images may take this much of the workspace, so that a large
// batch needs no more than a small one. Tests make it smaller.
#ifndef KS_ROUND_BYTES
#define KS_ROUND_BYTES (1 << 30)
#endif

namespace ks::cv {

// Describes `view` as a matrix for each group, with a row for each position, and gives false if its
// strides do not allow that. For the direct kernel, all the groups make one matrix.
inline bool as_rows(const View& view, const mm::Detail& detail, mm::Rows& rows) {
  rows = {view.data,
          view.bits,
          false,
          view.extents[kGroup],
          view.count(kImage, kWidth),
          view.extents[kChannel],
          view.strides[kGroup],
          0,
          view.strides[kChannel]};
  if (!view.merges({kImage, kDepth, kHeight, kWidth}, rows.row_stride)) return false;
  if (!(detail.traits & mm::kDirect)) return true;
  rows.length *= std::exchange(rows.batches, 1);
  rows.batch_stride = 0;
  return view.merges({kGroup, kChannel}, rows.step);
}

// Reserves workspace for a copy of the output, with the channels last and the groups side by side.
inline View place_result(Queue& queue, View view) {
  const std::int64_t groups = std::exchange(view.extents[kGroup], 1);
  view.extents[kChannel] *= groups;
  // The direct kernel needs no alignment, and padding could overflow a gradient's room.
  queue.place(view, queue.detail.traits & mm::kDirect);
  view.group(kChannel, groups);
  return view;
}

inline ks_status launch_divided(Queue& queue, const Correlation& problem, const mm::Rows& result,
                                Params& params) {
  const mm::Detail& detail = queue.detail;
  mm::Job job = mm::Job::of(result, params.slices, params.transposed, queue.multiprocessors);
  job.stores_by_lanes &= !params.scatter.is_on;
  if (params.slices > 0) {
    const std::int64_t reads =
        problem.out.positions() * problem.w.positions() / problem.x.positions();
    job.taps = std::clamp<std::int64_t>(reads, 1, UINT8_MAX);
    if (detail.traits & mm::kHopper) {
      const int unit = mm::kSliceBytes >> params.has_halves;
      job.set_row_bytes(0, problem.x.row_bytes(), unit);
      job.set_row_bytes(1, params.k_bytes, unit);
    }
  }
  const mm::Division division = queue.divide(job);
  KS_TRY(mm::plan_division(job, detail, division, params));
  if (division.parts > 1) params.parts.sums = queue.reserve(division.parts * params.parts.bytes);
  if (!queue.launches) return KS_OK;
  params.runs_beside =
      queue.follows_another && queue.used == queue.kept && detail.traits & mm::kHopper;
  if (detail.traits & mm::kHopper)
    KS_TRY(map_tensors(problem, result, detail, division.spread, params));
  KS_TRY(mm::launch_tiles(queue.choice, detail, params, division.spread, queue.stream));
  if (division.parts == 1) return KS_OK;
  return mm::add_parts(queue.choice, detail, job, division, params, queue.stream);
}

// The steps of `correlate` that depend on the kernel. A chain has its own.
struct Convolving {
  ks_status prepare(Queue& queue, const Correlation& problem, Form form, View& filter) {
    return problem.has_terms() ? prepare_filter(queue, problem, form, filter) : KS_OK;
  }

  ks_status launch(Queue& queue, const Correlation& problem, const mm::Rows& result,
                   Params& params) const {
    const mm::Detail& detail = queue.detail;
    if (detail.traits & mm::kDirect) {
      params.direct.runs = Divisor::of(ceil_div(result.length, kDirectColumns));
      params.direct.stores_runs = result.has_dense_rows() && result.length % kDirectColumns == 0 &&
                                  result.is_aligned(std::min(result.bits, 16));
    } else if (detail.traits & mm::kSplit && detail.traits & mm::kHopper && queue.launches) {
      KS_TRY(map_tensors(problem, result, detail, mm::Spread::whole(detail), params));
    }
    return detail.traits & (mm::kDirect | mm::kSplit)
               ? Passes{queue, result, params}.run()
               : launch_divided(queue, problem, result, params);
  }
};

// Runs one round of images, with a filter that is already prepared.
template <class Kernel>
ks_status run_images(Queue& queue, Correlation problem, const View& filter, Form form,
                     const mm::Epilogue& epilogue, const Kernel& kernel) {
  const mm::Detail& detail = queue.detail;
  Params params{};
  params.epilogue = epilogue;
  if (problem.has_terms()) {
    KS_TRY(prepare_input(queue, form, problem));
    problem.w = filter;
    describe_operands(problem, detail, params);
  }

  mm::Rows result, c;
  const bool stages_out = !as_rows(problem.out, detail, result) &&
                          !describe_scatter(problem.out, detail, params.scatter);
  const View out = stages_out ? place_result(queue, problem.out) : problem.out;
  as_rows(out, detail, result);
  mm::describe_result(result, params.epilogue);
  if (problem.c.data != nullptr) {
    if (!as_rows(problem.c, detail, c)) {
      const View staged = stages_out ? out : place_result(queue, problem.c);
      KS_TRY(queue.copy(problem.c, staged));
      as_rows(staged, detail, c);
    }
    params.epilogue.c = {c.data, c.batch_stride / 8, c.row_stride / 8, c.step / 8};
  }
  KS_TRY(kernel.launch(queue, problem, result, params));
  return stages_out ? queue.copy(out, problem.out) : KS_OK;
}

// Gives about the workspace that one image takes.
inline double bytes_per_image(const Correlation& problem, const mm::Detail& detail, Form form) {
  const View &out = problem.out, &x = problem.x;
  const double groups = out.extents[kGroup], outputs = groups * out.count(kDepth, kChannel);
  const auto copied = [&](double rows, std::int64_t length) {
    return groups * rows * round_up(length * detail.bits / 8, mm::kAlignment) *
           (detail.traits & mm::kSplit ? 2 : 1);
  };
  mm::Rows rows;
  Scatter scatter;
  double bytes = as_rows(out, detail, rows) || describe_scatter(out, detail, scatter)
                     ? 0
                     : outputs * out.bits / 8;
  bytes += outputs * size_of(detail.value) *
           (detail.traits & mm::kSeparate     ? 4
            : detail.traits & mm::kAccumulate ? 1
                                              : 0);
  if (form == Form::kUnfolded) {
    bytes += copied(out.positions(), row_length(problem, form, detail));
  } else if (has_runs(form)) {
    bytes += copied(x.extents[kDepth] * (form == Form::kStacks ? out : x).extents[kHeight],
                    (out.extents[kWidth] * problem.motions[2].stride + problem.w.extents[kWidth]) *
                        padded_channels(problem, form, detail));
  } else if (problem.has_terms() && needs_copy(x, detail)) {
    bytes += copied(x.positions(), x.extents[kChannel]);
  }
  return bytes;
}

// Gives how many of the images to run at a time, if each takes `bytes` of the workspace and has
// this many `rows`. It is at least 1, since an image is never divided.
inline std::int64_t images_per_round(const Queue& queue, std::int64_t images, double bytes,
                                     double rows) {
  // Rows, the direct kernel's threads and TMA's images are all counted in 31 bits. This bound
  // leaves two bits for an i16's planes and for rounding up.
  constexpr int kMostRowsPerRound = 1 << 29;
  // The rest of the room is for padding and for parts.
  constexpr double kShareOfRoom = 0.75;
  const double room = std::min<double>(KS_ROUND_BYTES, kShareOfRoom * (queue.room - queue.used));
  const double most = kMostRowsPerRound / rows;
  return mm::even_share(images, bytes > 0 ? std::min(most, room / std::max(bytes, 1.0)) : most);
}

// `epilogue` already has alpha, beta and the bias.
template <class Kernel = Convolving>
ks_status correlate(Queue& queue, const Correlation& problem, const mm::Epilogue& epilogue,
                    Kernel kernel = {}) {
  if (problem.out.is_empty()) return KS_OK;
  if (problem.out.positions() > mm::kMaxExtent)
    return fail(KS_INVALID_SHAPE, "one image has over 2^31 positions; split the call");
  // The kernel adds counts of slices to each other in 32 bits, so each may take only half of the
  // range.
  constexpr std::int64_t kMostSlices = mm::kMaxExtent / 2;
  Form form = form_of(problem, queue.detail, true);
  if (2 * bytes_per_image(problem, queue.detail, form) > queue.room)
    form = form_of(problem, queue.detail, false);
  if (row_length(problem, form, queue.detail) * queue.detail.bits / 8 > mm::kMaxExtent ||
      count_slices(problem, form, queue.detail) > kMostSlices) {
    return fail(KS_INVALID_SHAPE, "each output sums too many products; split the call");
  }
  View filter = problem.w;
  queue.used = queue.kept;
  KS_TRY(kernel.prepare(queue, problem, form, filter));
  const std::int64_t kept = queue.used, images = problem.out.extents[kImage];
  const double groups = problem.out.extents[kGroup];
  const double rows =
      problem.out.positions() * (queue.detail.traits & mm::kDirect
                                     ? 1 + groups * problem.out.extents[kChannel] / kDirectColumns
                                     : groups);
  const std::int64_t round =
      images_per_round(queue, images, bytes_per_image(problem, queue.detail, form), rows);
  for (std::int64_t first = 0; first < images; first += round) {
    Correlation some = problem;
    for (View* view : {&some.out, &some.c, &some.x}) {
      if (view->data != nullptr) view->slice(kImage, first, std::min(round, images - first));
    }
    queue.used = kept;
    KS_TRY(run_images(queue, some, filter, form, epilogue, kernel));
  }
  return KS_OK;
}

}  // namespace ks::cv
