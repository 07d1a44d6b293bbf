// One way to lay a convolution over the blocks of a patch kernel, and the sizes that follow from
// it.
#pragma once

#include <algorithm>
#include <numeric>

#include "../../common/product/rows.h"
#include "params.h"

namespace ks::cv::patch {

using mm::even_share;

// These are all that decide a call's layout, so that every run adds in the same order.
struct Job {
  struct Side {
    std::int32_t inputs, outputs, taps, stride, dilation;
    // A patch and a tile may span this many positions, which keeps their offsets within 31 bits.
    std::int32_t longest_patch, longest_tile;
  } sides[kSides];
  std::int32_t groups, channels, filters;
  std::int32_t most_parts;
  std::int32_t shared_bytes;
  std::int32_t multiprocessors;
  std::int32_t is_gradient;
  std::int16_t x_unit, y_unit;  // These are as in `Box`.
  WeightRows weight_rows;
  std::int32_t y_bytes;  // An element of `Params::y` has this size.
};

struct Layout {
  std::int16_t tile[kSides];
  std::int16_t box[3];
  std::int16_t octets, chunks;
  std::int16_t warp_blocks, splits;
  std::int16_t stages;
  std::int16_t residents;  // The launch has about this many blocks for each multiprocessor.
};

// Gives the most chunks that one octet's groups reach into.
inline std::int64_t chunks_of_octet(const Job& job) {
  const std::int64_t whole = 8 % job.filters == 0 ? 8 / job.filters : job.filters % 8 == 0;
  const std::int64_t groups =
      std::min<std::int64_t>(whole > 0 ? whole : (job.filters + 6) / job.filters + 1, job.groups);
  // Each octet's first channel is a multiple of this.
  const std::int64_t multiple =
      groups == job.groups && (job.groups == 1 || job.groups * job.filters <= 8)
          ? 8
          : std::gcd(std::max<std::int64_t>(whole, 1) * job.channels, 8);
  return ceil_div(groups * job.channels + 8 - multiple, 8);
}

// Gives the most chunks by which a block's last octet starts after its first.
inline std::int64_t spread_of(const Job& job, std::int64_t octets) {
  if (job.filters % (8 * octets) == 0) return 0;
  const std::int64_t between = 8 * (octets - 1);
  const std::int64_t groups =
      8 * octets % job.filters == 0 ? between / job.filters : ceil_div(between, job.filters);
  return ceil_div(std::min<std::int64_t>(groups, job.groups - 1) * job.channels, 8);
}

// Each size is as in `Params`. The rest mean something only if `fits` is set.
struct Sizes {
  bool fits = false;
  std::int64_t spacings[kSides], cells[kSides];
  std::int64_t positions = 1, patch_cells = 1, box_taps = 1;
  std::int64_t tiles = 1, columns, passes, parts;
  std::int64_t terms, own_channels, cell_chunks;
  std::int64_t row_blocks, steps, column_warps, warps, threads;
  std::int64_t pitch, second_pitch, second_bytes, sums_pitch;
  std::int64_t x_table, y_table, first_stage, stage_bytes, table, second, zeros, shared_bytes;
  std::int64_t residents;
  bool keeps_weights = false;

  Sizes(const Job& job, const Layout& layout) {
    fits = measure_patch(job, layout) && deal_warps(job, layout) && place_buffers(job, layout);
    if (fits) deal_tiles(job, layout);
  }

  std::int64_t blocks(const Job& job) const {
    return parts * columns * (job.is_gradient ? passes : 1);
  }

  // One part of a block's weight gradient has this many sums in the workspace.
  std::int64_t weights(const Layout& layout) const {
    return layout.octets * 8 * box_taps * own_channels;
  }

 private:
  bool measure_patch(const Job& job, const Layout& layout) {
    constexpr int kMostCells = 1 << 14;
    passes = ceil_div(chunks_of_octet(job), layout.chunks);
    for (int index = 0; index < kSides; ++index) {
      const Job::Side& side = job.sides[index];
      const std::int64_t tile = layout.tile[index], box = index < 3 ? layout.box[index] : 1;
      const std::int64_t span = (tile - 1) * side.stride + (box - 1) * side.dilation;
      spacings[index] = tile > 1 && box > 1 ? std::gcd(side.stride, side.dilation)
                        : tile > 1          ? side.stride
                                            : side.dilation;
      cells[index] = span / spacings[index] + 1;
      patch_cells *= cells[index];
      if (span >= side.longest_patch || tile > side.longest_tile || patch_cells > kMostCells)
        return false;
      positions *= tile;
      box_taps *= box;
      tiles *= ceil_div(side.outputs, tile);
      passes *= ceil_div(side.taps, box);
    }
    terms = round_up(box_taps * layout.chunks, 2);
    own_channels = std::min<std::int64_t>(job.channels, layout.chunks * 8);
    cell_chunks = spread_of(job, layout.octets) + layout.chunks;
    columns = ceil_div(std::int64_t{job.groups} * job.filters, 8 * layout.octets);
    return true;
  }

  bool deal_warps(const Job& job, const Layout& layout) {
    // Warps that have no sums still help to load.
    constexpr int kFewestThreads = 128;
    row_blocks = job.is_gradient ? terms / 2 : ceil_div(positions, 16);
    steps = job.is_gradient ? ceil_div(positions, 16) : terms / 2;
    column_warps = ceil_div(layout.octets, kWarpOctets);
    warps = ceil_div(row_blocks, layout.warp_blocks) * column_warps * layout.splits;
    threads = std::max<std::int64_t>(32 * warps, kFewestThreads);
    return threads <= kMostThreads && cell_chunks <= threads;
  }

  bool place_buffers(const Job& job, const Layout& layout) {
    // With an odd number of chunks between them, eight neighbouring rows fall in different banks.
    constexpr int kBankBytes = 128;
    const bool transposes = job.is_gradient || job.weight_rows == kOfFilters;
    pitch = (cell_chunks | 1) * kChunkBytes;
    second_pitch = ((transposes ? layout.octets : terms) | 1) * kChunkBytes;
    second_bytes = (transposes ? steps * 16 : layout.octets * 8) * second_pitch;
    stage_bytes = round_up(patch_cells * pitch, kBankBytes);
    sums_pitch = row_blocks * 16 + 4;
    x_table = 2 * kListedTurns * kTurnBytes;
    y_table = x_table + patch_cells * 8;
    const std::int64_t tables = round_up(y_table + round_up(positions, 16) * 8, kBankBytes);
    if (job.is_gradient) {
      first_stage = tables;
      second = stage_bytes;
      table = second + second_bytes;
      stage_bytes = round_up(table + steps * 16 * 4, kBankBytes);
    } else {
      table = tables;
      second = round_up(table + terms * 4, kBankBytes);
      const std::int64_t others = second + layout.stages * stage_bytes + kChunkBytes;
      keeps_weights = passes <= layout.stages ||
                      others + passes * second_bytes <= room_of(job, layout.residents);
      first_stage = second + (keeps_weights ? passes : layout.stages) * second_bytes;
    }
    zeros = first_stage + layout.stages * stage_bytes;
    const std::int64_t sums = job.is_gradient * layout.splits * layout.octets * 8 * sums_pitch * 4;
    shared_bytes = std::max(zeros + kChunkBytes, sums);
    // A thread has 128 registers.
    residents = layout.residents;
    return shared_bytes <= room_of(job, residents) && threads * residents <= 512;
  }

  // CUDA takes a kibibyte for each block, and the limit of one block allows for that.
  static std::int64_t room_of(const Job& job, std::int64_t residents) {
    constexpr int kReservedBytes = 1 << 10;
    return (job.shared_bytes + kReservedBytes) / residents - kReservedBytes;
  }

  void deal_tiles(const Job& job, const Layout& layout) {
    parts = 1;
    const std::int64_t kinds = blocks(job);
    std::int64_t most = job.multiprocessors * residents / kinds;
    // Where one round of blocks would leave many multiprocessors idle, several rounds even out.
    if (most < 3 && !job.is_gradient) most = ceil_div(4 * job.multiprocessors * residents, kinds);
    if (job.is_gradient) {
      const double all = double(job.groups) * job.filters * job.channels * job.sides[0].taps *
                         job.sides[1].taps * job.sides[2].taps;
      most = std::min<double>(most, job.most_parts * all / (double(kinds) * weights(layout)));
    }
    parts = even_share(tiles, most);
  }
};

}  // namespace ks::cv::patch
