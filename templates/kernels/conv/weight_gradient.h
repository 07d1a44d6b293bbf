// Runs a weight gradient on a tiled kernel that loads both operands across K, as they lie.
// `Gradient`, in common/correlation/params.h, explains its GEMM.
#pragma once

#include "../common/correlation/correlate.h"

namespace ks::cv {

inline bool sums_positions(const mm::Detail& detail) {
  return detail.sides[0].loaded == mm::kEither;
}

// `problem` is the forward correlation. Its `out` is the output's gradient, its `w` is what the
// call writes, and its `c` has that shape.
class WeightGradient {
 public:
  WeightGradient(Queue& queue, const Correlation& problem)
      : queue_(queue), detail_(queue.detail), problem_(problem) {
    if (!has_terms()) return;
    const View &x = problem.x, &dy = problem.out;
    std::int64_t stride;
    copies_dy_ = !dy.merges({kImage, kDepth, kHeight, kWidth}, stride) || !can_load(dy) ||
                 (is_hopper() && dy.extents[kGroup] > 1 && dy.strides[kGroup] == 0);
    const bool has_groups_apart = x.extents[kGroup] == 1 || x.strides[kGroup] > 0;
    copies_x_ = !can_load(x) || (is_hopper() && !has_groups_apart);
    // A tile lies within one tap, so few channels leave it almost empty.
    unfolds_ = (is_hopper() && !suits_tma(problem.window(8))) ||
               (is_thin(problem.w, detail_) && 2 * bytes_per_image(true) <= queue.room);
  }

  // `epilogue` already has alpha, beta and the bias.
  ks_status run(const mm::Epilogue& epilogue) {
    const View &w = problem_.w, &dy = problem_.out;
    if (w.is_empty()) return KS_OK;
    if (dy.positions() > mm::kMaxExtent || w.count(kDepth, kChannel) * w.bits / 8 > mm::kMaxExtent)
      return fail(KS_INVALID_SHAPE,
                  "one image or one filter has over 2^31 positions or bytes; split the call");
    Params params{};
    params.epilogue = epilogue;
    // The filters are the rows here, and not the columns.
    for (mm::Matrix* vector :
         {&params.epilogue.alpha.vector, &params.epilogue.beta.vector, &params.epilogue.bias})
      std::swap(vector->row_stride, vector->column_stride);
    const bool stages_out = !as_matrix(w, result_);
    const View out = stages_out ? place_matrix(w) : w;
    as_matrix(out, result_);
    mm::describe_result(result_, params.epilogue);
    if (mm::Rows c; problem_.c.data != nullptr) {
      if (!as_matrix(problem_.c, c)) {
        const View staged = stages_out ? out : place_matrix(w);
        KS_TRY(queue_.copy(problem_.c, staged));
        as_matrix(staged, c);
      }
      params.epilogue.c = {c.data, c.batch_stride / 8, c.row_stride / 8, c.step / 8};
    }
    KS_TRY(sum_rounds(params));
    return stages_out ? queue_.copy(out, w) : KS_OK;
  }

 private:
  bool is_hopper() const { return detail_.traits & mm::kHopper; }
  bool has_terms() const { return !problem_.x.is_empty() && !problem_.out.is_empty(); }
  bool can_load(const View& view) const { return !is_hopper() || is_loadable(view, detail_); }

  static bool as_matrix(const View& w, mm::Rows& rows) {
    rows = {w.data,
            w.bits,
            false,
            w.extents[kGroup],
            w.extents[kImage],
            w.count(kDepth, kChannel),
            w.strides[kGroup],
            w.strides[kImage],
            0};
    return w.merges({kDepth, kHeight, kWidth, kChannel}, rows.step);
  }

  View place_matrix(View w) {
    std::int64_t stride = w.bits;
    for (int axis = kChannel; axis >= kGroup; stride *= w.extents[axis--])
      w.set(axis, w.extents[axis], stride);
    w.data = queue_.reserve(stride / 8);
    return w;
  }

  // Gives `view` aligned rows in the workspace, with the groups of a position side by side.
  View place_operand(View view) {
    for (int axis = kGroup; axis < kWidth; ++axis) view.exchange(axis, axis + 1);
    queue_.place(view);
    for (int axis = kWidth; axis > kGroup; --axis) view.exchange(axis, axis - 1);
    return view;
  }

  double bytes_per_image(bool unfolds) const {
    const View &x = problem_.x, &dy = problem_.out;
    const auto copied = [&](const View& view, std::int64_t bytes) {
      return double(view.extents[kGroup]) * view.positions() * mm::padded_pitch(bytes);
    };
    return copies_dy_ * copied(dy, dy.row_bytes()) +
           (unfolds ? copied(dy, x.row_bytes() * problem_.w.positions())
                    : copies_x_ * copied(x, x.row_bytes()));
  }

  // Gives these images with their operands as the kernel loads them.
  ks_status prepare(std::int64_t first, std::int64_t images, Correlation& some) {
    some = problem_;
    for (View* view : {&some.x, &some.out}) view->slice(kImage, first, images);
    if (copies_dy_) {
      const View given = std::exchange(some.out, place_operand(some.out));
      KS_TRY(queue_.copy(given, some.out));
    }
    if (!unfolds_ && !copies_x_) return KS_OK;
    const View given = some.x;
    const Window window = unfolds_ ? some.window(1) : single_tap();
    if (unfolds_) {
      std::copy_n(some.out.extents + kDepth, 3, some.x.extents + kDepth);
      some.w = unfolded(some.w, 0);
      some.x.extents[kChannel] = some.w.extents[kChannel];
      std::fill_n(some.motions, 3, Motion{});
    }
    some.x = place_operand(some.x);
    return queue_.copy(given, some.x, window);
  }

  ks_status describe(const Correlation& some, Params& params) const {
    const View &x = some.x, &dy = some.out;
    std::int64_t pitch;
    dy.merges({kImage, kDepth, kHeight, kWidth}, pitch);
    params.window = some.window(8);
    params.gradient.positions = dy.count(kImage, kWidth);
    params.gradient.a_filter_step = dy.strides[kChannel] / 8;
    params.gradient.b_channel_step = x.strides[kChannel] / 8;
    params.a = {dy.data, dy.strides[kGroup] / 8, pitch / 8};
    params.b = {x.data, x.strides[kGroup] / 8, x.strides[kImage] / 8};
    if (!is_hopper() || !queue_.launches) return KS_OK;
    params.encoded_maps |= 0b0101;
    KS_TRY(map_input(x, true, mm::kTransposedRows, 1, params));
    return mm::Mapped(dy.data, 1, false, dy.row_bytes())
        .then(params.gradient.positions, params.a.pitch)
        .then(dy.extents[kGroup], params.a.batch_stride)
        .encode(mm::kTransposedRows, params.b_maps[0]);
  }

  std::int64_t slices_of(std::int64_t images) const {
    return has_terms() *
           ceil_div(images * problem_.out.positions() * detail_.bits, 8 * mm::kSliceBytes);
  }

  // A tile of a Hopper kernel may span several taps, if each is a whole number of TMA's boxes.
  mm::Job plan_job(std::int64_t images, Params& params) const {
    const std::int64_t taps = unfolds_ ? 1 : problem_.w.positions(),
                       channels = result_.length / taps;
    const bool spans_taps = taps == 1 || (is_hopper() && channels % mm::kTransposedRows == 0);
    mm::Job job =
        mm::Job::of(result_, slices_of(images), is_hopper() ? 3 : 0, queue_.multiprocessors);
    job.limit = spans_taps && taps > 1 ? mm::Job::kWholeBoxes : mm::Job::kNoPairs;
    job.stores_by_lanes |= !spans_taps;
    if (is_hopper()) {
      job.set_row_bytes(0, result_.count * detail_.bits / 8, mm::kSliceBytes);
      job.set_row_bytes(1, channels * detail_.bits / 8, mm::kSliceBytes);
    }
    job.taps = std::min<std::int64_t>(taps, UINT8_MAX);
    params.gradient.channels = Divisor::of(channels);
    params.gradient.taps = Divisor::of(spans_taps ? 1 : taps);
    if (spans_taps) return job;
    job.batches *= taps;
    job.n = channels;
    params.epilogue.stores_pairs &= channels % 2 == 0;
    return job;
  }

  // Each round of images stores parts of its own.
  ks_status sum_rounds(Params& params) {
    const std::int64_t images = has_terms() ? problem_.out.extents[kImage] : 1;
    const double bytes = has_terms() ? bytes_per_image(unfolds_) : 0;
    const std::int64_t round =
        images_per_round(queue_, images, bytes, problem_.out.positions() + 1);
    const std::int64_t rounds = ceil_div(images, round), room = queue_.room;
    mm::Job job = plan_job(round, params);
    const double before = queue_.cycles;
    queue_.room =
        queue_.used +
        (room - queue_.used - std::int64_t(round * bytes) - 2 * mm::kBufferAlignment) / rounds;
    const mm::Division division = queue_.divide(job);
    queue_.room = room;
    queue_.cycles += (rounds - 1) * (queue_.cycles - before);
    const mm::Division all{division.spread, int(rounds * division.parts)};
    const std::int64_t part_bytes = mm::part_bytes(job, detail_, division.spread);
    char* const sums = all.parts > 1 ? queue_.reserve(all.parts * part_bytes) : nullptr;
    if (is_hopper() && queue_.launches && params.gradient.taps.value == 1)
      KS_TRY(mm::encode_result(result_, division.spread.width, params));

    const std::int64_t kept = queue_.used;
    for (std::int64_t first = 0; first < images; first += round) {
      const std::int64_t count = std::min(round, images - first);
      queue_.used = kept;
      if (Correlation some; has_terms()) {
        KS_TRY(prepare(first, count, some));
        KS_TRY(describe(some, params));
      }
      params.slices = slices_of(count);
      KS_TRY(mm::plan_division(job, detail_, division, params));
      params.parts.stores = all.parts > 1;
      params.parts.sums = sums + first / round * division.parts * part_bytes;
      if (queue_.launches)
        KS_TRY(mm::launch_tiles(queue_.choice, detail_, params, division.spread, queue_.stream));
    }
    params.parts.sums = sums;
    if (all.parts == 1 || !queue_.launches) return KS_OK;
    return mm::add_parts(queue_.choice, detail_, job, all, params, queue_.stream);
  }

  Queue& queue_;
  const mm::Detail& detail_;
  const Correlation& problem_;
  mm::Rows result_{};
  bool copies_x_ = false, copies_dy_ = false, unfolds_ = false;
};

}  // namespace ks::cv
