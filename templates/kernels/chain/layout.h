// Lists the ways in which a fused kernel can use a block's warps and shared memory.
#pragma once

#include "../common/product/rows.h"
#include "launch.h"
#include "params.h"

namespace ks::chaining {

// These are all that decide a fused call's layout.
struct Job {
  std::int64_t batches, m, middle, n;
  std::int64_t slices;     // The first product has this many,
  std::int64_t row_bytes;  // and reads about this much of the input for each row.
  std::int16_t multiprocessors;
  std::uint8_t slice_bytes;
  std::uint8_t branches;
  std::uint8_t out_bytes;
  std::uint8_t has_taps;
  std::uint8_t stores_by_lanes;
  std::uint8_t batched;  // This has a bit for each ring of weights that differ among the batches.
  std::uint8_t vectors[2];       // These are each epilogue's `count_terms`.
  std::uint16_t partial_slices;  // This many of `slices` end before their last byte.
  std::uint8_t unused[4];        // A key of `mm::remembered` may have no padding.
};

// C has a value for each row too, so it counts double.
inline std::uint8_t count_terms(const mm::Epilogue& epilogue) {
  return (epilogue.alpha.vector.data != nullptr) + (epilogue.bias.data != nullptr) +
         2 * (epilogue.c.data != nullptr);
}

struct Layout {
  int groups;
  int sharers;  // `Params` explains these two.
  int kept;     // This has a bit for each ring that `is_kept`.
  bool holds_inputs;
  int stages[kRings];
};

// The sizes that follow from a job and a kernel.
struct Shape {
  std::int64_t pieces, across;
  int planes, width, piece_bytes;

  Shape(const Job& job, const Detail& detail)
      : pieces(ceil_div(job.middle, detail.n)),
        across(ceil_div(job.n, detail.width)),
        planes(detail.traits & mm::kFused ? 2 : 1),
        width(round_up(std::min<std::int64_t>(job.n, detail.width), kWidthStep)),
        piece_bytes(detail.n * detail.bits / 8) {}
};

inline int stage_bytes(const Job& job, const Detail& detail, int sharers, int ring) {
  const Shape shape(job, detail);
  return shape.planes * (ring == kInputs         ? sharers * kGroupRows * job.slice_bytes
                         : ring == kFirstWeights ? job.branches * detail.n * job.slice_bytes
                                                 : shape.width * shape.piece_bytes);
}

inline std::int64_t count_tiles(const Job& job, int sharers) {
  return job.batches * ceil_div(job.m, sharers * kGroupRows);
}

// Gives each ring its stages, or else says that the layout does not fit.
inline bool divide_shared_memory(const Job& job, const Detail& detail, Layout& layout) {
  // A stage is released only once the next is in use.
  constexpr int kFewestStages = 2;
  const Shape shape(job, detail);
  const double rounds =
      1 + double(count_tiles(job, layout.sharers)) * shape.across / job.multiprocessors;
  const double per_tile[] = {double(job.slices) * (layout.holds_inputs ? 1 : shape.pieces),
                             double(job.slices) * shape.pieces, double(shape.pieces)};
  double room = int(detail.shared_bytes) - kBarrierBytes - layout.groups * kGroupBoxBytes;
  int bytes[kRings];
  for (int ring = 0; ring < kRings; ++ring) {
    const bool is_whole = layout.kept >> ring & 1 || (ring == kInputs && layout.holds_inputs);
    const double stages = std::max<double>(is_whole ? per_tile[ring] : 0,
                                           layout.kept >> ring & 1 ? 0 : kFewestStages);
    bytes[ring] = stage_bytes(job, detail, layout.sharers, ring);
    if ((room -= stages * bytes[ring]) < 0) return false;
    layout.stages[ring] = stages;
  }
  if (layout.stages[kInputs] > mm::kRingStages) return false;
  // Each further stage goes to the ring that is the least ahead. A's come from memory, and so take
  // about twice as long to arrive as the weights, which come from L2.
  for (;;) {
    int chosen = -1;
    double least = __builtin_inf();
    for (int ring = 0; ring < kRings; ++ring) {
      const int stages = layout.stages[ring];
      if (layout.kept >> ring & 1 || bytes[ring] > room ||
          stages >= std::min<double>(mm::kRingStages, std::int64_t(rounds) * per_tile[ring]))
        continue;
      const double ahead = (stages - 1) / per_tile[ring] / (ring == kInputs ? 2 : 1);
      if (ahead < least) least = ahead, chosen = ring;
    }
    if (chosen < 0) return true;
    ++layout.stages[chosen];
    room -= bytes[chosen];
  }
}

template <class Use>
void for_each_layout(const Job& job, const Detail& detail, Use use) {
  const int most_groups = detail.m / kGroupRows;
  if (!(detail.traits & mm::kHopper)) return use(Layout{most_groups, most_groups});
  constexpr int kFirst = 1 << kFirstWeights, kSecond = 1 << kSecondWeights,
                kBoth = kFirst | kSecond;
  const Shape shape(job, detail);
  // A is loaded again for each piece only if it cannot be held.
  const auto offer = [&](Layout layout) {
    layout.holds_inputs = shape.pieces > 1;
    if (layout.kept & job.batched) return;
    if (!divide_shared_memory(job, detail, layout)) {
      if (!std::exchange(layout.holds_inputs, false) || !divide_shared_memory(job, detail, layout))
        return;
    }
    use(layout);
  };
  const double tiles_per_block = double(count_tiles(job, 1)) * shape.across / job.multiprocessors;
  for (int groups = 1; groups <= most_groups; ++groups) {
    for (const int kept : {kBoth, kFirst, kSecond, 0}) offer({groups, groups, kept});
    if (groups > 1 && job.slices > 0) offer({groups, 1, kBoth});
    if (groups >= tiles_per_block) break;
  }
}

}  // namespace ks::chaining
