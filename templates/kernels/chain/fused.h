// Runs a chain as one kernel. The launcher of convolutions prepares the operands, as if the chain's
// output were the first product's.
#pragma once

#include "../common/correlation/correlate.h"
#include "bind.h"
#include "estimate.h"

namespace ks::chaining {

using cv::View;

// Gives the reason why no kernel can fuse the call, or else null.
inline const char* why_unfused(const Bound& bound) {
  // A 32-bit sum of an i16 product's bytes is exact up to this many terms.
  constexpr std::int64_t kMostExactTerms = 1 << 15;
  if (bound.groups() > 1) return "`groups` is over 1";
  const std::int64_t terms = std::max(
      bound.stages[kFirst].problem.w.count(cv::kDepth, cv::kChannel), bound.middle.width());
  return bound.middle.shape.dtype == KS_I16 && terms > kMostExactTerms
             ? "a sum of i16 has over 32,768 terms"
             : nullptr;
}

// Says whether each output reads only its own position, and the positions are evenly spaced. If so,
// `rows` gets the input as a filter of one tap would be described.
inline bool is_matrix(const cv::Correlation& problem, View& rows) {
  bool is_plain = true;
  for (int axis = cv::kDepth; axis <= cv::kWidth; ++axis) {
    const cv::Motion& motion = problem.motions[axis - cv::kDepth];
    is_plain &= problem.w.extents[axis] == 1 && motion.padding == 0 && motion.stride == 1 &&
                problem.x.extents[axis] == problem.out.extents[axis];
  }
  std::int64_t stride;
  if (!is_plain || !problem.x.merges({cv::kImage, cv::kDepth, cv::kHeight, cv::kWidth}, stride))
    return false;
  rows = problem.x;
  rows.set(cv::kImage, rows.count(cv::kImage, cv::kWidth), stride);
  for (int axis = cv::kDepth; axis <= cv::kWidth; ++axis) rows.set(axis, 1, 0);
  return true;
}

struct Fused {
  const Bound& bound;
  const Detail& detail;
  // The benchmark that fits the timings chooses in the launcher's place.
  Cheapest (*arrange)(const Job&, const Detail&) = lay_out;
  View second{}, third{};

  bool is_hopper() const { return detail.traits & mm::kHopper; }
  bool is_gated() const { return bound.count > 2; }

  ks_status operator()(cv::Queue& queue) const {
    cv::Correlation problem = bound.stages[kFirst].problem;
    const Stage& last = bound.stages[kSecond];
    problem.out = last.problem.out;
    problem.c = last.problem.c;
    return cv::correlate(queue, problem, last.epilogue, *this);
  }

  ks_status prepare(cv::Queue& queue, cv::Correlation problem, cv::Form form, View& first) {
    second = bound.stages[kSecond].problem.w;
    if (!second.is_empty()) KS_TRY(cv::prepare_filter(queue, {}, cv::Form::kTaps, second));
    if (!problem.has_terms()) return KS_OK;
    KS_TRY(cv::prepare_filter(queue, problem, form, first));
    if (!is_gated()) return KS_OK;
    third = bound.stages[kThird].problem.w;
    KS_TRY(cv::prepare_filter(queue, problem, form, third));
    // The kernel finds a tap at the same place in both filters.
    if (std::equal(first.strides + cv::kDepth, first.strides + cv::kChannel,
                   third.strides + cv::kDepth))
      return KS_OK;
    for (View* view : {&first, &third}) {
      View to = *view;
      queue.place(to);
      KS_TRY(queue.copy(std::exchange(*view, to), to));
    }
    return KS_OK;
  }

  // Gives all of `params` that does not depend on the layout. `common` has the first product's
  // operands, and the output's epilogue.
  Job describe(const cv::Correlation& problem, const mm::Rows& result, const cv::Params& common,
               int multiprocessors, Params& params) const {
    const auto middle_epilogue = [&](int stage) {
      mm::Epilogue epilogue = bound.stages[stage].epilogue;
      epilogue.m = result.count;
      epilogue.n = bound.middle.width();
      return epilogue;
    };
    cv::Params& first = params.first = common;
    first.epilogue = middle_epilogue(kFirst);
    params.third = middle_epilogue(kThird);
    params.b3 = third.operand();
    params.second.epilogue = common.epilogue;
    params.second.b = second.operand();
    params.second.k_bytes = second.row_bytes();
    params.second_plane_step = second.plane_stride / 8;
    params.pieces = ceil_div(bound.middle.width(), detail.n);
    // Slices of half the size leave more room for the weights, wherever a whole one would be half
    // zeros.
    constexpr int kHalf = mm::kSliceBytes / 2;
    if (is_hopper() && problem.has_terms()) {
      View rows;
      params.has_taps = !is_matrix(problem, rows);
      first.has_halves =
          first.k_bytes < 3 * mm::kSliceBytes && ceil_div(first.k_bytes, kHalf) % 2 == 1;
      first.slices =
          problem.w.positions() * ceil_div(first.k_bytes, mm::kSliceBytes >> first.has_halves);
    }
    const double input_bytes = double(problem.x.count(cv::kImage, cv::kWidth)) *
                               problem.x.row_bytes() * (1 + problem.x.is_split);
    return {
        result.batches,
        result.count,
        bound.middle.width(),
        result.length,
        first.slices,
        std::int64_t(std::min(input_bytes / result.count, 0x1p40)),
        std::int16_t(multiprocessors),
        std::uint8_t(mm::kSliceBytes >> first.has_halves),
        std::uint8_t(bound.count - 1),
        std::uint8_t(result.bits / 8),
        std::uint8_t(params.has_taps),
        !result.is_storable(),
        std::uint8_t((first.b.batch_stride != 0 || params.b3.batch_stride != 0) << kFirstWeights |
                     (params.second.b.batch_stride != 0) << kSecondWeights),
        {count_terms(first.epilogue), count_terms(common.epilogue)},
        std::uint16_t(first.k_bytes % mm::kSliceBytes != 0 ? problem.w.positions() : 0)};
  }

  // Encodes a tiled map whose boxes have `rows` rows, of a whole slice or of half of one. This
  // leaves the places of the taps in `taps`.
  static ks_status map_rows(const View& view, int rows, bool has_halves, mm::TensorMap& map,
                            cv::Params& taps) {
    taps.first_tap = 0;
    taps.has_halves = has_halves;
    taps.b = view.operand();
    taps.b_plane_step = view.plane_stride / 8;
    KS_TRY(cv::map_filter(view, {rows, 1}, 1, taps));
    map = taps.b_maps[0];
    return KS_OK;
  }

  ks_status encode_maps(const cv::Correlation& problem, const mm::Rows& result, const Shape& shape,
                        Params& params) const {
    cv::Params &first = params.first, scratch{};
    const auto map_ring = [&](int ring, const View& view, int rows, bool has_halves,
                              mm::TensorMap& map) {
      params.rings[ring].box_rows = std::min<std::int64_t>(rows, view.extents[cv::kImage]);
      return map_rows(view, rows, has_halves, map, scratch);
    };
    KS_TRY(mm::encode_result(result, detail.width, params.second));
    if (params.pieces > 0)
      KS_TRY(map_ring(kSecondWeights, second, shape.width, shape.piece_bytes < mm::kSliceBytes,
                      params.second.b_maps[0]));
    if (first.slices == 0) return KS_OK;
    const int tile_rows = std::min<std::int64_t>(params.sharers * kGroupRows, result.count);
    if (View rows; is_matrix(problem, rows)) {
      KS_TRY(map_ring(kInputs, rows, tile_rows, first.has_halves, first.a_maps[0]));
    } else {
      params.rings[kInputs].box_rows = tile_rows;
      KS_TRY(cv::map_input(problem.x, false, tile_rows, 1, first));
    }
    if (is_gated())
      KS_TRY(map_ring(kFirstWeights, third, detail.n, first.has_halves, first.b_maps[1]));
    KS_TRY(map_ring(kFirstWeights, problem.w, detail.n, first.has_halves, first.b_maps[0]));
    first.first_tap = scratch.first_tap;
    std::copy_n(scratch.tap_steps, 3, first.tap_steps);
    return KS_OK;
  }

  ks_status launch(cv::Queue& queue, const cv::Correlation& problem, const mm::Rows& result,
                   const cv::Params& common) const {
    Params params{};
    const Job job = describe(problem, result, common, queue.multiprocessors, params);
    const auto [layout, cycles] = arrange(job, detail);
    const Shape shape(job, detail);
    const std::int64_t tiles = count_tiles(job, layout.sharers);
    if (double(tiles) * shape.across > INT32_MAX)
      return fail(KS_INVALID_SHAPE, "`out` has over 2^31 tiles; split the call");
    queue.cycles += mm::kLaunchCycles + cycles;
    if (!queue.launches) return KS_OK;

    params.tiles = tiles;
    params.tiles_per_batch = Divisor::of(tiles / job.batches);
    params.across = Divisor::of(shape.across);
    Launch launch{tiles * shape.across, detail.threads, queue.stream, detail.shared_bytes};
    if (is_hopper()) {
      params.groups = layout.groups;
      params.sharers = layout.sharers;
      params.holds_inputs = layout.holds_inputs;
      params.second.width = shape.width;
      launch.shared_bytes = kBarrierBytes + layout.groups * kGroupBoxBytes;
      for (int ring = 0; ring < kRings; ++ring) {
        const int bytes = stage_bytes(job, detail, layout.sharers, ring);
        params.rings[ring] = {int(launch.shared_bytes), bytes, layout.stages[ring], 0,
                              layout.kept >> ring & 1};
        launch.shared_bytes += bytes * layout.stages[ring];
      }
      launch.grid =
          std::clamp<std::int64_t>(job.multiprocessors / shape.across, 1, tiles) * shape.across;
      KS_TRY(encode_maps(problem, result, shape, params));
    }
    const cudaError_t error = launch.run(*queue.choice.instance, queue.choice.device, &params);
    return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
  }
};

}  // namespace ks::chaining
