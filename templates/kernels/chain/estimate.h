// Estimates the time of a chain, fused in one layout or as separate kernels.
#pragma once

#include <cmath>

#include "../common/product/remembered.h"
#include "../common/product/timings.h"
#include "layout.h"
#include "timings.h"

namespace ks::chaining {

// No tile has fewer columns than this.
constexpr std::int64_t kNarrow = 64;

struct SeparateJob {
  double cycles;  // The stages' own launchers estimate this many, besides their launches.
  double middle_bytes;
  double outputs;  // The stages' epilogues finish this many values,
  double terms;    // and read this many of their vectors and of C.
  // Stages of at most `kNarrow` columns have this many rows, and load this many slices of them.
  double narrow_rows;
  double narrow_slices;
  int stages;
};

// The launchers' own estimates choose among tiles, and so leave out what costs all tiles the same.
inline double estimate(const SeparateJob& job, const Detail& detail, const Timings& time = {}) {
  const bool is_hopper = detail.traits & mm::kHopper;
  const double each = (is_hopper ? time.output : time.ampere_output) +
                      (detail.traits & mm::kFused ? time.wide_output
                       : detail.bits == 8         ? time.integer_output
                                                  : 0);
  return job.cycles * (is_hopper ? time.separate : time.ampere_separate) +
         (job.narrow_slices * time.narrow_slice +
          job.narrow_rows * (detail.bits == 8) * time.narrow_integers) /
             1000 +
         job.stages * (is_hopper ? time.separate_launch : time.ampere_launch) +
         (job.outputs * each + job.terms * time.term) / 1000 +
         (job.stages > 2) * (time.gate_launch + time.gating * job.middle_bytes / 1000);
}

// What a fused kernel does for the rows of one warpgroup, or with `input_rows` of all of them.
struct Work : Shape {
  double rounds;  // Each warpgroup finishes this many tiles, of which some may lack the last.
  double first_products, second_products;  // These count steps of 32 bytes, times their columns.
  double epilogues;                        // This counts cycles.
  double input_rows, weight_rows[kRings];  // These count the rows of the slices that are loaded.

  Work(const Job& job, const Detail& detail, const Layout& layout, const Timings& time)
      : Shape(job, detail) {
    const double tiles =
        std::ceil(double(count_tiles(job, layout.sharers)) * across / job.multiprocessors);
    rounds = std::max(tiles * layout.sharers / layout.groups, 1.0);
    const double columns = double(pieces) * detail.n * job.branches;
    first_products = planes * planes * columns * job.slices * job.slice_bytes / 32;
    second_products = planes * planes * double(pieces) * piece_bytes / 32 *
                      (detail.traits & mm::kHopper ? width : detail.width);
    const double rounding = planes > 1         ? time.wide_column
                            : detail.bits == 8 ? time.integer_column
                                               : 0;
    const int chunk = job.out_bytes == 1 ? 128 : 64;
    epilogues =
        columns * (time.middle_column + rounding +
                   time.activation_step * detail.activation_steps / job.branches +
                   time.vector * job.vectors[0]) +
        round_up(width, chunk) *
            (time.output_column + rounding / 2 + time.stored_byte * job.out_bytes +
             time.vector * job.vectors[1] + mm::Timings{}.stored_element * job.stores_by_lanes);
    input_rows = std::min<double>(job.m, layout.groups * kGroupRows) * job.slices * planes *
                 (layout.holds_inputs ? 1 : pieces);
    weight_rows[kFirstWeights] = double(job.middle) * job.branches * job.slices * planes;
    weight_rows[kSecondWeights] = double(pieces) * std::min<double>(job.n, width) * planes *
                                  ceil_div(piece_bytes, mm::kSliceBytes);
  }
};

inline double estimate_ampere(const Job& job, const Detail& detail, const Layout& layout,
                              const Work& work, const Timings& time) {
  const double own = time.ampere_column * (work.first_products + work.second_products) +
                     time.ampere_epilogue * work.epilogues +
                     time.ampere_partial * work.pieces * job.partial_slices;
  const double waiting =
      time.ampere_start + work.pieces * (job.slices + 1.0) * time.ampere_stage + own;
  return mm::overlapped(work.rounds * layout.groups * own,
                        std::ceil(work.rounds / detail.residents) * waiting,
                        time.ampere_interference);
}

// Gives the time in which every warpgroup finishes one tile.
inline double estimate_round(const Job& job, const Layout& layout, const Work& work,
                             const Timings& time) {
  const double pieces = work.pieces, slices = job.slices, turns = layout.groups / layout.sharers;
  const double products = time.column * (work.first_products + work.second_products);
  const double alone =
      products + work.epilogues + time.tile + pieces * (time.piece + slices * time.slice);
  const double together = layout.groups * mm::overlapped(products, time.sharing * work.epilogues,
                                                         time.issue_interference) +
                          layout.groups * time.busy_tile;
  double loads = work.input_rows * time.row;
  loads = std::max(loads,
                   turns * (time.loading_tile + slices * time.loading_slice * (1 + job.has_taps)));
  // A ring that holds A can load ahead only into its other stages.
  const double loaded = slices * (layout.holds_inputs ? 1 : pieces);
  const double ahead = std::max(
      layout.stages[kInputs] - (layout.holds_inputs ? slices * (1 - 1 / pieces) * turns : 0), 1.0);
  double waiting = time.input_latency * loaded * turns / ahead;
  // While a tile is finished the ring is full, and the rest of the next tile waits.
  const double exposed = time.exposed * std::min(loads, work.epilogues + time.tile) *
                         std::max(1 - ahead / (loaded + 1), 0.0);
  for (const int ring : {kFirstWeights, kSecondWeights}) {
    if (layout.kept >> ring & 1) continue;
    loads += time.weight_row * work.weight_rows[ring];
    waiting =
        std::max(waiting, time.weight_latency * pieces * (ring == kFirstWeights ? slices : 1) /
                              (layout.stages[ring] - 1));
  }
  return exposed + mm::overlapped(mm::overlapped(alone, together, time.tile_interference),
                                  std::max(loads, waiting), time.load_interference);
}

inline double estimate(const Job& job, const Detail& detail, const Layout& layout,
                       const Timings& time = {}) {
  const Work work(job, detail, layout, time);
  // A row of the input is loaded again for each tap and for each block that shares it. Unless it is
  // held it is also loaded for each further piece, and by then may have left L2.
  const double loaded = double(job.slices) * job.slice_bytes * work.planes * work.across;
  // Each tile loads the weights that are not kept.
  const double streamed =
      work.across * double(work.planes) * job.middle / (layout.sharers * kGroupRows) *
      (!(layout.kept >> kFirstWeights & 1) * job.branches * double(job.slices) * job.slice_bytes +
       !(layout.kept >> kSecondWeights & 1) * work.width * detail.bits / 8);
  const double per_row = mm::overlapped(
      time.memory * (job.row_bytes + job.n * job.out_bytes) +
          time.reloading * job.row_bytes * (layout.holds_inputs ? 0 : work.pieces - 1),
      time.cache * std::max(loaded - job.row_bytes, 0.0) + time.streaming * streamed,
      time.cache_interference);
  const double memory =
      per_row * job.batches * job.m / 1000 * mm::kTimedMultiprocessors / job.multiprocessors;
  if (!(detail.traits & mm::kHopper))
    return mm::overlapped(estimate_ampere(job, detail, layout, work, time), memory,
                          time.interference);
  double once = time.start + time.group * layout.groups;
  for (const int ring : {kFirstWeights, kSecondWeights})
    once += (layout.kept >> ring & 1) * time.kept_row * work.weight_rows[ring];
  return once + mm::overlapped(work.rounds * estimate_round(job, layout, work, time), memory,
                               time.interference);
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
