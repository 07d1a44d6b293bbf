// Estimates the time of one layout of a patch kernel.
#pragma once

#include "../../common/product/timings.h"
#include "layout.h"
#include "timings.h"

namespace ks::cv::patch {

using mm::overlapped;

// The time for which some work keeps each part of a multiprocessor busy, and a block waiting.
struct Effort {
  double shared = 0, issue = 0, cache = 0, latency = 0;

  void add(const Effort& other, double times) {
    shared += other.shared * times;
    issue += other.issue * times;
    cache += other.cache * times;
    latency += other.latency * times;
  }
};

inline Effort effort_of_box(const Timings& time, double cells, double cell_chunks, int unit,
                            double row_bytes, double threads) {
  const double chunks = cells * cell_chunks;
  // The few channels of a first layer are gathered for four cells at a time.
  const double batch = row_bytes <= 6 ? 4 : 1;
  const double chunk = unit == 2 && batch > 1 ? time.chunk_of_few
                       : unit == 2            ? time.chunk_of_elements
                       : unit < kChunkBytes   ? time.chunk_of_words * (0.5 + 2.0 / unit)
                                              : time.chunk;
  const bool is_whole_row = row_bytes <= cell_chunks * kChunkBytes;
  const double sectors = is_whole_row ? row_bytes / 32 : (cell_chunks + 0.5) / 2;
  const double arrival = unit == kChunkBytes ? time.arrival : time.narrow_arrival;
  return {chunks * arrival + cells * (is_whole_row ? 0 : time.cell), chunks * chunk,
          cells * sectors * time.sector,
          (chunks / threads + 0.5) * (unit == 2 ? time.gather_latency / batch : time.loop_latency)};
}

inline Effort effort_of_weights(const Job& job, const Layout& layout, const Sizes& sizes,
                                const Timings& time) {
  const double rows = layout.octets * sizes.terms * 8, weights = sizes.weights(layout);
  if (job.weight_rows != kSingleWeights) {
    return {rows * time.arrival, rows * time.weight_row, rows * time.sector / 2,
            rows / sizes.threads * time.loop_latency};
  }
  return {rows * time.arrival, weights * time.weight, weights * time.sector / 16,
          (weights / sizes.threads / 4 + 0.5) * time.weights_latency};
}

inline Effort effort_of_products(const Job& job, const Layout& layout, const Sizes& sizes,
                                 const Timings& time) {
  const double octets = double(layout.octets) / sizes.column_warps;
  const double loads =
      std::min(octets, 1 + double(sizes.cell_chunks - layout.chunks) / layout.octets * octets);
  // A matrix has eight outputs as its rows, which may be far apart or span several lines.
  const double apart =
      layout.tile[0] > 1 ? job.sides[0].stride / sizes.spacings[0] : sizes.cells[0];
  const bool wraps = layout.tile[0] % 8 != 0 && sizes.cells[0] > layout.tile[0];
  const double conflicts =
      std::gcd(std::int64_t(apart), 8) - 1 + wraps * std::min(1.0, 7.0 / layout.tile[0]);
  const double blocks = sizes.row_blocks * sizes.column_warps, warps = sizes.warps / layout.splits;
  const double right = std::max(octets / 2, 1.0);
  const double shared =
      time.matrices * (blocks * loads * (1 + conflicts * time.conflict) + warps * right);
  const double products = time.product * blocks * octets;
  Effort all;
  all.add({std::max(shared, products), warps * time.step + products / 4, 0,
           (time.step_latency + loads * time.matrices_latency +
            layout.warp_blocks * (octets + loads) * time.product_latency) /
               layout.splits},
          sizes.steps);
  return all;
}

inline Effort effort_of_turn(const Job& job, const Layout& layout, const Sizes& sizes,
                             const Timings& time) {
  Effort turn = effort_of_products(job, layout, sizes, time);
  turn.issue += sizes.threads / 32 * time.turn;
  turn.add(effort_of_box(time, sizes.patch_cells, sizes.cell_chunks, job.x_unit,
                         2.0 * job.groups * job.channels, sizes.threads),
           1);
  const double filters = double(job.groups) * job.filters;
  if (job.is_gradient) {
    turn.add(effort_of_box(time, sizes.steps * 16, layout.octets, job.y_unit, 2 * filters,
                           sizes.threads),
             1);
    turn.issue += sizes.steps * 16 * time.chunk;
    return turn;
  }
  const double outputs = sizes.positions * std::min<double>(layout.octets * 8, filters);
  const double stored = job.y_unit >= 8   ? time.stored_chunk / 8
                        : job.y_unit == 4 ? time.stored_pair / 2
                                          : time.stored_element;
  turn.add({outputs * stored, sizes.warps * time.epilogue, outputs * job.y_bytes / 32 * time.sector,
            time.epilogue_latency},
           1.0 / sizes.passes);
  if (!sizes.keeps_weights) turn.add(effort_of_weights(job, layout, sizes, time), 1);
  return turn;
}

// Gives the bytes of the input and the output that pass through memory.
inline double count_bytes(const Job& job) {
  double inputs = 2.0 * job.groups * job.channels,
         outputs = double(job.y_bytes) * job.groups * job.filters;
  for (const Job::Side& side : job.sides) {
    inputs *= std::min<double>(side.inputs, double(side.outputs) * side.taps);
    outputs *= side.outputs;
  }
  return inputs + outputs;
}

inline double estimate(const Job& job, const Layout& layout, const Sizes& sizes,
                       const Timings& time = {}) {
  const double turns = ceil_div(sizes.tiles, sizes.parts) * (job.is_gradient ? 1 : sizes.passes);
  Effort turn = effort_of_turn(job, layout, sizes, time), block;
  turn.latency = layout.stages > 1 ? std::max(turn.latency, time.load_latency)
                                   : turn.latency + time.load_latency;
  block.add(turn, turns);
  block.latency += time.start;
  if (job.is_gradient) {
    const double weights = sizes.weights(layout),
                 runs = weights / (sizes.parts > 1 && job.channels % 4 == 0 ? 4 : 1);
    block.add({weights * layout.splits / 32, runs * time.weight, weights / 8 * time.sector,
               runs / sizes.threads * (sizes.parts > 1 ? time.part_latency : time.sums_latency)},
              1);
  } else if (sizes.keeps_weights) {
    block.add(effort_of_weights(job, layout, sizes, time), sizes.passes);
  }

  const std::int64_t each = ceil_div(sizes.blocks(job), job.multiprocessors);
  const double busy = overlapped(overlapped(block.shared, block.issue, time.interference),
                                 block.cache, time.interference);
  const double cycles =
      overlapped(each * busy, ceil_div(each, sizes.residents) * block.latency, time.waiting);

  const double memory = time.memory / 1000 * count_bytes(job) *
                        (1 + (sizes.columns > 1) * time.scattering * 2 / layout.octets);
  const double sums = double(sizes.blocks(job)) * sizes.weights(layout);
  return overlapped(cycles, memory, time.interference) +
         (job.is_gradient && sizes.parts > 1) * (time.adding + time.added_sums / 1000 * sums);
}

}  // namespace ks::cv::patch
