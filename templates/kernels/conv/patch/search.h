// Finds the layout of a patch kernel that should be fastest.
#pragma once

#include "../../common/product/remembered.h"
#include "estimate.h"

namespace ks::cv::patch {

// Calls `use` with the two or three tiles of up to `positions` outputs that are worth comparing.
// They waste the least on cells that only border the tile, and on outputs that do not exist.
template <class Use>
void for_each_tile(const Job& job, Layout layout, int positions, Use use) {
  // Lines of whole matrices have no bank conflicts, so the best such tile is tried too.
  struct Best {
    Layout layout;
    double waste = __builtin_inf();
  } best[2];
  const auto outputs = [&](int side) { return job.sides[side].outputs; };
  const auto consider = [&](int width) {
    layout.tile[0] = width;
    for (int height = std::min(positions / width, outputs(1)); height > 0; height /= 2) {
      layout.tile[1] = even_share(outputs(1), height);
      layout.tile[2] = even_share(outputs(2), positions / width / layout.tile[1]);
      layout.tile[3] = even_share(outputs(3), positions / width / layout.tile[1] / layout.tile[2]);
      double tiles = 1, cells = 1;
      for (int index = 0; index < kSides; ++index) {
        const Job::Side& side = job.sides[index];
        const double tile = layout.tile[index], box = index < 3 ? layout.box[index] : 1;
        const double span = (tile - 1) * side.stride + (box - 1) * side.dilation;
        tiles *= ceil_div(side.outputs, layout.tile[index]);
        cells *= tile > 1 && box > 1 ? span / std::gcd(side.stride, side.dilation) + 1 : tile * box;
        if (span >= side.longest_patch || tile > side.longest_tile) cells = __builtin_inf();
      }
      Best& own = best[width % 8 == 0];
      const double waste = tiles * (cells + 2 * positions);
      if (waste < own.waste) own = {layout, waste};
    }
  };
  for (int most = positions; most > 0; most /= 2) {
    if (most / 2 >= outputs(0)) continue;
    const int width = even_share(outputs(0), most);
    consider(width);
    if (width % 8 != 0 && most >= 8) consider(round_up(width, 8));
  }
  for (const Best& own : best) {
    if (own.waste < 1.3 * std::min(best[0].waste, best[1].waste)) use(own.layout);
  }
}

// Calls `use` with each way to deal a tile to warps and stages that fits.
template <class Use>
void for_each_dealing(const Job& job, Layout layout, Use use) {
  const int positions = layout.tile[0] * layout.tile[1] * layout.tile[2] * layout.tile[3];
  const int terms = layout.box[0] * layout.box[1] * layout.box[2] * layout.chunks;
  const int row_blocks = job.is_gradient ? ceil_div(terms, 2) : ceil_div(positions, 16);
  const int column_warps = ceil_div(layout.octets, kWarpOctets);
  const int fewest = ceil_div(row_blocks, kWarpBlocks) * column_warps;
  for (const int warps : {4, 8}) {
    if (fewest > warps || (warps > 4 && !job.is_gradient && row_blocks * column_warps <= 4))
      continue;
    layout.splits = job.is_gradient ? std::min<int>(warps / fewest, ceil_div(positions, 16)) : 1;
    layout.warp_blocks = ceil_div(row_blocks, warps / layout.splits / column_warps);
    for (layout.stages = 1; layout.stages <= 2; ++layout.stages) {
      // Fewer blocks than would fit pay less for their weights or their parts.
      int tried = 0;
      for (layout.residents = 4; layout.residents > 0 && tried < 2; --layout.residents) {
        const Sizes sizes(job, layout);
        if (!sizes.fits) continue;
        use(layout, sizes);
        tried += sizes.blocks(job) > job.multiprocessors * (layout.residents - 1) ? 1 : 2;
      }
    }
  }
}

template <class Use>
void for_each_layout_of_box(const Job& job, Layout layout, int fewest_positions, Use use) {
  constexpr int kMostOctets = 16, kMostChunks = 16, kMostPositions = 512;
  const std::int64_t octets = ceil_div(std::int64_t{job.groups} * job.filters, 8),
                     chunks = chunks_of_octet(job);
  for (int positions = fewest_positions; positions <= kMostPositions; positions *= 2) {
    for_each_tile(job, layout, positions, [&](Layout tiled) {
      for (int most_octets = 1; most_octets <= kMostOctets; most_octets *= 2) {
        tiled.octets = std::min<std::int64_t>(most_octets, octets);
        for (int most = kMostChunks; most > 0; most = tiled.chunks / 2) {
          tiled.chunks = even_share(chunks, most);
          for_each_dealing(job, tiled, use);
        }
        if (most_octets >= octets) break;
      }
    });
  }
}

// Calls `use` with at least one layout. A pass has all the taps, unless they leave no room for a
// tile of a fair size.
template <class Use>
void for_each_layout(const Job& job, Use use) {
  constexpr int kMostTaps = 512, kFewestPositions = 32;
  Layout layout{};
  for (int axis = 0, room = kMostTaps; axis < 3; room /= layout.box[axis++])
    layout.box[axis] = even_share(job.sides[axis].taps, room);
  for (bool is_found = false;;) {
    const bool is_one_tap = layout.box[0] * layout.box[1] * layout.box[2] == 1;
    const auto found = [&](const Layout& own, const Sizes& sizes) {
      is_found = true;
      use(own, sizes);
    };
    for_each_layout_of_box(job, layout, kFewestPositions, found);
    if (is_one_tap && !is_found) for_each_layout_of_box(job, layout, 1, found);
    if (is_found || is_one_tap) return;
    const int axis = layout.box[2] > 1 ? 2 : layout.box[1] > 1;
    layout.box[axis] = even_share(job.sides[axis].taps, ceil_div(layout.box[axis], 2));
  }
}

struct Cheapest {
  Layout layout;
  double cycles;
};

inline Cheapest lay_out(const Job& job) {
  return mm::remembered(job, [&] {
    Cheapest cheapest{{}, __builtin_inf()};
    for_each_layout(job, [&](const Layout& layout, const Sizes& sizes) {
      const double cycles = estimate(job, layout, sizes);
      if (cycles < cheapest.cycles) cheapest = {layout, cycles};
    });
    return cheapest;
  });
}

}  // namespace ks::cv::patch
