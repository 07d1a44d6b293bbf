// Estimates the time of one way to divide a product among blocks.
#pragma once

#include <cmath>

#include "grid.h"
#include "timings.h"

namespace ks::mm {

// These are all that decide how a call is divided, so that every run adds in the same order.
struct Job {
  std::int64_t batches, m, n, slices;
  std::int64_t room;  // Parts may take this many bytes of the workspace.
  std::int16_t multiprocessors;
  std::uint8_t transposed;  // This is as in `Params`.
  std::uint8_t out_bytes;
  std::uint8_t taps;    // A convolution reads each of its inputs about this many times.
  std::uint8_t ragged;  // This has a bit for each operand whose slices straddle cache lines.
  std::uint8_t stores_by_lanes;  // TMA cannot store the output.
  // A weight gradient has no pairs, and may need a width that is a multiple of `kTransposedRows`.
  enum : std::uint8_t { kAnySpread, kNoPairs, kWholeBoxes } limit;
  // TMA fills this many of the bytes of each operand's rows in a slice.
  std::int32_t zeros[2] = {};

  static Job of(const Rows& result, std::int64_t slices, int transposed, int multiprocessors) {
    return {result.batches,
            result.count,
            result.length,
            slices,
            INT64_MAX,
            std::int16_t(multiprocessors),
            std::uint8_t(transposed),
            std::uint8_t(result.bits / 8),
            1,
            0,
            !result.is_storable(),
            kAnySpread};
  }

  // Notes that TMA loads an operand's rows of `bytes` in pieces of `unit`. The zeros count double
  // in a row that ends within 16 bytes, which is far slower still.
  void set_row_bytes(int side, std::int64_t bytes, int unit) {
    if (bytes == 0) return;
    ragged |= (bytes % kSliceBytes != 0) << side;
    zeros[side] = (kSliceBytes - bytes * kSliceBytes / round_up(bytes, unit)) *
                  (bytes % kAlignment != 0 ? 2 : 1);
  }
};

struct Division {
  Spread spread;
  int parts;  // This many pass through the workspace, or else it is 1.
};

// Sizes near 2^31 may multiply to more than an integer holds.
inline double count_blocks(const Job& job, const Detail& detail, const Division& division) {
  const Spread& spread = division.spread;
  return double(job.batches) * ceil_div(job.n, spread.width) *
         round_up(ceil_div(job.m, detail.m), spread.pairs) * spread.splits * division.parts;
}

inline double part_bytes(const Job& job, const Detail& detail, const Spread& spread) {
  return count_blocks(job, detail, {spread, 1}) / spread.splits * detail.m * detail.n *
         size_of(detail.value);
}

// A copy costs a launch, and then time for each byte. Both are rough figures for Hopper.
inline double estimate_copy(double bytes) {
  constexpr double kFixedCycles = 3000, kCyclesPerByte = 1e-3;
  return kFixedCycles + kCyclesPerByte * bytes;
}

// The last launch of a divided sum adds its parts. It has either a block for each tile, or a thread
// for each pair of outputs, which is faster where there are few tiles and many parts.
struct Adding {
  double by_tiles, by_pairs;

  Adding(const Job& job, const Detail& detail, const Division& division, const Timings& time = {}) {
    const Spread& spread = division.spread;
    const double pairs = part_bytes(job, detail, spread) / size_of(detail.value) / 2;
    const double rounds = pairs / (job.multiprocessors * detail.threads * detail.residents);
    by_tiles =
        time.adding + time.added_column * spread.width * ceil_div(division.parts, spread.splits);
    by_pairs = time.adding_pairs +
               std::max(rounds, 1.0) * (time.round_of_pairs + time.added_pair * division.parts);
    if (detail.traits & kHopper && !(detail.traits & kConvolves) && detail.m > 64)
      by_pairs = __builtin_inf();
  }
};

// Larger clusters gain under 1% in the mean, and might find no room while another kernel holds most
// of the GPU.
constexpr int kLargestCluster = 4;

// A cluster lies within one group of multiprocessors, so large ones leave some idle. These are the
// clusters of each size that fit in the 132 of an H100 or H200, with one and two blocks in each.
inline double count_usable(const Job& job, const Spread& spread) {
  constexpr int kClusters[2][kLargestCluster + 1] = {{0, 132, 66, 39, 30}, {0, 264, 132, 79, 62}};
  const int size = spread.pairs * spread.splits, shares = spread.residents > 1;
  return job.multiprocessors * kClusters[shares][size] * size /
         (kTimedMultiprocessors * (1 + shares));
}

// Gives the blocks that share a multiprocessor.
inline int count_residents(const Detail& detail, const Spread& spread) {
  return detail.traits & kHopper ? spread.residents : detail.residents;
}

// Estimates the cycles of a gathering kernel, whose blocks wait for each slice.
inline double estimate_gathering(const Job& job, const Detail& detail, const Division& division,
                                 const Timings& time) {
  const double each = std::ceil(count_blocks(job, detail, division) / job.multiprocessors);
  // A loads its rows eight threads to a row, and warps without one do nothing.
  const double operands = 1 + std::min<double>(job.m, 16) / 16 * time.gathered_a;
  const double slices = ceil_div(job.slices, division.parts);
  const double elements = job.transposed != 0 || job.slices < 3
                              ? time.gathered_elements * 16 / detail.bits
                              : time.gathered_words;
  const double waiting =
      std::ceil(each / detail.residents) * (time.gathering_block + slices * time.gathering_latency);
  const double busy = each * (time.gathering_epilogue + slices * operands * elements);
  const double bytes = double(job.batches) * (job.m + job.n) * job.slices * kSliceBytes;
  return std::max({waiting, busy, time.memory * bytes / 1000}) +
         time.interference * std::min(waiting, busy);
}

inline double estimate_products(const Job& job, const Detail& detail, const Division& division,
                                const Timings& time) {
  const auto rounded_up = [](double count) {
    return double(std::int64_t(std::min(count, 1e18) + 0.999));
  };
  const auto [width, pairs, splits, residents] = division.spread;
  const bool is_hopper = detail.traits & kHopper, takes_turns = detail.traits & kTakesTurns;
  const double blocks = count_blocks(job, detail, division);
  const double usable = count_usable(job, division.spread), rounds = rounded_up(blocks / usable);
  const double slices = ceil_div(job.slices, splits * division.parts);

  // mma.sync has half the speed of wgmma, and the dtypes that wgmma lacks have far less.
  const bool is_slow = detail.bits > 16 && !(detail.traits & kTf32);
  const double products = time.column * detail.m / 64 * width *
                          (is_hopper ? 1
                           : is_slow ? 8
                                     : 2) *
                          (detail.traits & kPromotes && detail.n > 128 ? time.promoting : 1);
  const double a_rows = std::min<std::int64_t>(job.m, detail.m);
  const double b_rows =
      round_up(std::min<std::int64_t>(job.n, width), job.transposed & 2 ? kTransposedRows : 1);
  const bool convolves = detail.traits & kConvolves;
  const double plain_row = takes_turns ? time.turns : 1;
  const auto row_of = [&](int side) {
    const double zeros = double(job.zeros[side]) / kSliceBytes;
    return plain_row * (1 + (job.ragged >> side & 1) * (convolves ? time.short_row : time.ragged)) +
           zeros * zeros * time.zero_filling;
  };
  const double own_rows = round_up(a_rows, job.transposed & 1 ? kTransposedRows : 1) * row_of(0) *
                              (convolves ? time.gathering_taps : 1) +
                          b_rows / pairs * row_of(1);
  const double loads =
      time.row * own_rows + time.shared_row * (b_rows - b_rows / pairs) * plain_row;
  const double slice = overlapped(products, loads, time.slice_interference) +
                       time.paired_slice * (pairs > 1 && width <= 128 && !takes_turns);
  const int stages =
      is_hopper ? count_stages(detail, division.spread, job.transposed & 2) : detail.stages;
  const double latency =
      std::max(detail.m > 64 ? time.long_loop : time.loop, time.load_latency / (stages - 1));
  const double epilogue =
      time.epilogue + time.stored_byte * width * job.out_bytes * (1 + takes_turns) +
      time.clipping * (width * job.out_bytes % kSliceBytes != 0) +
      job.stores_by_lanes * time.stored_element *
          round_up(std::min<std::int64_t>(width, job.n), 32) * (1 + takes_turns);

  // A multiprocessor is held up by the work of all its tiles, or by the delays of one block's. Two
  // warpgroups that take turns, and blocks that share it, fill each other's delays.
  const double sharers = std::min<double>(rounds, takes_turns || !is_hopper ? 2 : residents);
  // An activation is computed on all of a tile's columns, even those that the launch does not use.
  // A multiprocessor finishes about this many of its steps in a cycle.
  constexpr double kStepsPerCycle = 64;
  const double activating = detail.activation_steps * detail.m * detail.n / kStepsPerCycle;
  const double summing = slices * (takes_turns ? std::max(slice, latency) : slice);
  const double busy =
      rounds * (sharers > 1 ? std::max(summing, activating) : summing + activating) + epilogue;
  const double delayed =
      rounded_up(rounds / sharers) * (slices * std::max(slice, latency) + epilogue + activating);
  const double sums = blocks / splits * a_rows * width * 4 * (division.parts > 1);
  const bool shares_lines = width < job.n && width * job.out_bytes % kSliceBytes != 0;
  const double writing =
      time.writing + shares_lines * time.shared_lines +
      (width < job.n) * time.narrow_writing * kSliceBytes / (width * job.out_bytes);
  const double bytes =
      double(job.batches) * ((job.m + job.n) * double(job.slices) * kSliceBytes / job.taps +
                             double(job.m) * job.n * job.out_bytes * writing);
  // A job that has only some of the multiprocessors has only their share of the memory.
  const double traffic =
      kTimedMultiprocessors / job.multiprocessors *
      std::max(time.memory * bytes,
               time.cache * (blocks * slices * own_rows / plain_row * kSliceBytes + 2 * sums));

  double cycles = overlapped(std::max(busy, delayed), traffic / 1000,
                             takes_turns ? time.interference_in_turns : time.interference) +
                  time.crowding * (residents == 1 || blocks > usable * (residents - 1));
  cycles += time.large_tile * detail.m * detail.n / (128 * 128) + time.pairing * (pairs > 1);
  cycles += time.block * std::min(blocks, usable * residents);
  if (splits > 1) {
    const double sending =
        time.splitting + time.sent_column * width * a_rows / 64 + time.split * splits;
    cycles += rounded_up(rounds / sharers) * sending;
  }
  return cycles;
}

inline double estimate(const Job& job, const Detail& detail, const Division& division,
                       const Timings& time = {}) {
  const double cycles = detail.traits & kGathers ? estimate_gathering(job, detail, division, time)
                                                 : estimate_products(job, detail, division, time);
  if (division.parts == 1) return cycles;
  const Adding adding(job, detail, division, time);
  return cycles + std::min(adding.by_tiles, adding.by_pairs);
}

}  // namespace ks::mm
