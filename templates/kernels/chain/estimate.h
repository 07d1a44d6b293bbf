// Estimates the time of a chain, fused in one layout or as separate kernels.
#pragma once

#include <cmath>

#include "../common/product/remembered.h"
#include "../common/product/timings.h"
#include "layout.h"
#include "timings.h"

namespace ks::chaining {

struct SeparateJob {
  double cycles;  // The stages' own launchers estimate this many.
  double middle_bytes;
  int stages;
};

inline double estimate(const SeparateJob& job, const Detail& detail, const Timings& time = {}) {
  // A middle of up to about this size is still in L2 when the second product reads it.
  constexpr double kCachedBytes = 24e6;
  const double cached = job.middle_bytes * std::max(1 - job.middle_bytes / (2 * kCachedBytes), 0.0);
  const double gate =
      job.stages > 2 ? mm::kLaunchCycles + time.gating * job.middle_bytes / 1000 : 0;
  return job.cycles * (detail.traits & mm::kHopper ? time.separate : time.ampere_separate) +
         job.stages * time.separate_launch + gate - time.cached * cached / 1000;
}

inline double estimate(const Job& job, const Detail& detail, const Layout& layout,
                       const Timings& time = {}) {
  const Shape shape(job, detail);
  const double pieces = shape.pieces, slices = job.slices, terms = shape.planes * shape.planes;
  const double middle_columns = pieces * detail.n * job.branches,
               chunks = ceil_div(shape.width, 64);
  const double steps = slices * job.slice_bytes / 32,
               second_steps = pieces * shape.piece_bytes / 32;
  // In a round each warpgroup finishes its rows once, and so there may be a part of one.
  const int turns = layout.groups / layout.sharers;
  const double rounds = std::max(
      std::ceil(double(count_tiles(job, layout.sharers)) * shape.across / job.multiprocessors) /
          turns,
      1.0);
  const double rounding = shape.planes > 1   ? time.wide_column
                          : detail.bits == 8 ? time.integer_column
                                             : 0;
  const double epilogues =
      middle_columns * (time.middle_column + rounding +
                        time.activation_step * detail.activation_steps / job.branches +
                        time.vector * job.vectors[0]) +
      chunks * 64 *
          (time.output_column + rounding / 2 + time.stored_byte * job.out_bytes +
           time.vector * job.vectors[1] + time.stored_element * job.stores_by_lanes);
  const double memory = double(job.batches) * job.m *
                        (time.reading * job.row_bytes + time.writing * job.n * job.out_bytes) /
                        1000 * mm::kTimedMultiprocessors / job.multiprocessors;
  const double input_rows = std::min<double>(job.m, layout.groups * kGroupRows) * slices *
                            shape.planes * (layout.holds_inputs ? 1 : pieces);
  const double weight_rows[] = {0, double(job.middle) * job.branches * slices * shape.planes,
                                pieces * std::min<double>(job.n, shape.width) * shape.planes *
                                    ceil_div(shape.piece_bytes, mm::kSliceBytes)};

  if (!(detail.traits & mm::kHopper)) {
    const double products =
        time.ampere_column * terms * (steps * middle_columns + second_steps * detail.width);
    const double busy = mm::overlapped(
        layout.groups * (products + time.sharing * epilogues),
        time.ampere_row * (input_rows + weight_rows[1] + weight_rows[2]), time.load_interference);
    const double waiting =
        time.ampere_start + pieces * (slices + 1) * time.ampere_stage + products + epilogues;
    return mm::overlapped(
        mm::overlapped(rounds * busy, std::ceil(rounds / detail.residents) * waiting,
                       time.tile_interference),
        memory, time.interference);
  }

  const double products =
      terms * (steps * (time.column * middle_columns + time.reading_a * pieces) +
               second_steps * time.column * shape.width);
  const double alone =
      products + epilogues + time.tile + pieces * (time.piece + slices * time.slice);
  const double together = layout.groups * std::max(products, time.sharing * epilogues);
  double loads = input_rows * time.row * (job.has_taps ? mm::Timings{}.gathering_taps : 1),
         once = time.start + time.group * layout.groups;
  // A ring that holds A can load ahead only into its other stages.
  const double loaded = slices * (layout.holds_inputs ? 1 : pieces);
  const double ahead = std::max(
      layout.stages[kInputs] - (layout.holds_inputs ? slices * (1 - 1 / pieces) * turns : 0), 1.0);
  double waiting = time.input_latency * loaded * turns / ahead;
  // While warpgroups that share a tile finish it, its ring is full, and the rest of the next tile
  // waits.
  const double exposed = (turns > 1 ? time.exposed_in_turns : time.exposed) *
                         std::min(loads, epilogues + time.tile) *
                         std::max(1 - ahead / (loaded + 1), 0.0);
  for (const int ring : {kFirstWeights, kSecondWeights}) {
    if (layout.kept >> ring & 1) {
      once += time.kept_row * weight_rows[ring];
    } else {
      loads += time.weight_row * weight_rows[ring];
      waiting =
          std::max(waiting, time.weight_latency * pieces * (ring == kFirstWeights ? slices : 1) /
                                (layout.stages[ring] - 1));
    }
  }
  const double round = mm::overlapped(mm::overlapped(alone, together, time.tile_interference),
                                      std::max(loads, waiting), time.load_interference);
  return once + (turns - 1) * time.turn * loads / turns +
         mm::overlapped(rounds * (round + exposed), memory, time.interference);
}

struct Cheapest {
  Layout layout;
  double cycles;
};

inline Cheapest lay_out(const Job& job, const Detail& detail) {
  const struct {
    Job job;
    const Detail* detail;
  } key{job, &detail};
  return mm::remembered(key, [&] {
    Cheapest cheapest{{}, __builtin_inf()};
    for_each_layout(job, detail, [&](const Layout& layout) {
      const double cycles = estimate(job, detail, layout);
      if (cycles < cheapest.cycles) cheapest = {layout, cycles};
    });
    return cheapest;
  });
}

}  // namespace ks::chaining
