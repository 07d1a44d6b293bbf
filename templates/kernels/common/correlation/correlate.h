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
  queue.place(view);
  view.group(kChannel, groups);
  return view;
}

// Runs one round of images, with a filter that is already prepared.
inline ks_status run_images(Queue& queue, Correlation problem, const View& filter, Form form,
                            const mm::Epilogue& epilogue) {
  const mm::Detail& detail = queue.detail;
  Params params{};
  params.epilogue = epilogue;
  if (problem.has_terms()) {
    KS_TRY(prepare_input(queue, form, problem));
    problem.w = filter;
    KS_TRY(describe_operands(queue, problem, params));
  }

  mm::Rows result, c;
  const bool stages_out = !as_rows(problem.out, detail, result);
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
  if (detail.traits & mm::kDirect) {
    params.direct.runs = Divisor::of(ceil_div(result.length, kDirectColumns));
    params.direct.stores_runs = result.has_dense_rows() && result.length % kDirectColumns == 0 &&
                                result.is_aligned(std::min(result.bits, 16));
  } else if (detail.traits & mm::kHopper && queue.launches) {
    KS_TRY(mm::encode_result(result, detail.n, params));
  }
  KS_TRY((Passes{queue, result, params}.run()));
  return stages_out ? queue.copy(out, problem.out) : KS_OK;
}

// Gives how many images to run at a time, so that their workspace stays within KS_ROUND_BYTES. It
// is at least 1, since an image is never divided.
inline std::int64_t images_per_round(const Correlation& problem, const mm::Detail& detail,
                                     Form form) {
  const View &out = problem.out, &x = problem.x;
  const double groups = out.extents[kGroup], outputs = groups * out.count(kDepth, kChannel);
  const auto copied = [&](double rows, std::int64_t length) {
    return groups * rows * round_up(length * detail.bits / 8, mm::kAlignment) *
           (detail.traits & mm::kSplit ? 2 : 1);
  };
  mm::Rows rows;
  double bytes = as_rows(out, detail, rows) ? 0 : outputs * out.bits / 8;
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
  // Rows, the direct kernel's threads and TMA's images are all counted in 31 bits. This bound
  // leaves two bits for an i16's planes and for rounding up.
  constexpr int kMostRowsPerRound = 1 << 29;
  const double counted = detail.traits & mm::kDirect ? out.positions() + outputs / kDirectColumns
                                                     : groups * out.positions();
  const double most = std::min(kMostRowsPerRound / counted, KS_ROUND_BYTES / std::max(bytes, 1.0));
  return ceil_div(out.extents[kImage],
                  ceil_div(out.extents[kImage], std::max<std::int64_t>(most, 1)));
}

// `epilogue` already has alpha, beta and the bias.
inline ks_status correlate(Queue& queue, const Correlation& problem, const mm::Epilogue& epilogue) {
  if (problem.out.is_empty()) return KS_OK;
  if (problem.out.positions() > mm::kMaxExtent)
    return fail(KS_INVALID_SHAPE, "one image has over 2^31 positions; split the call");
  // The kernel adds counts of slices to each other in 32 bits, so each may take only half of the
  // range.
  constexpr std::int64_t kMostSlices = mm::kMaxExtent / 2;
  const Form form = form_of(problem, queue.detail);
  if (row_length(problem, form, queue.detail) * queue.detail.bits / 8 > mm::kMaxExtent ||
      count_slices(problem, form, queue.detail) > kMostSlices) {
    return fail(KS_INVALID_SHAPE, "each output sums too many products; split the call");
  }
  View filter = problem.w;
  queue.used = 0;
  if (problem.has_terms()) KS_TRY(prepare_filter(queue, problem, form, filter));
  const std::int64_t kept = queue.used, images = problem.out.extents[kImage];
  const std::int64_t round = images_per_round(problem, queue.detail, form);
  for (std::int64_t first = 0; first < images; first += round) {
    Correlation some = problem;
    for (View* view : {&some.out, &some.c, &some.x}) {
      if (view->data != nullptr) view->slice(kImage, first, std::min(round, images - first));
    }
    queue.used = kept;
    KS_TRY(run_images(queue, some, filter, form, epilogue));
  }
  return KS_OK;
}

}  // namespace ks::cv
