// Chooses among the tiles that were built for a request.
#pragma once

#include "../common/correlation/run.h"
#include "../common/product/cheapest.h"
#include "work.h"

namespace ks::cv {

// Says whether the filter's groups are so small that they would leave a tile almost empty.
inline bool suits_direct(const View& filter, const mm::Detail& direct) {
  return filter.extents[kGroup] > 1 &&
         filter.extents[kImage] * filter.extents[kChannel] <= direct.largest_direct_group;
}

// Says whether the tiled kernels would have whole slices and tiles, so that no patch kernel can
// win. It must agree with the planner's `Geometry::fills_tiles`.
inline bool fills_tiles(const View& filter) {
  constexpr int kEnough = 64, kAligned = 8;
  const std::int64_t filters = filter.extents[kImage], channels = filter.extents[kChannel];
  return std::min(filters, channels) > kEnough && filters % kAligned == 0 &&
         channels % kAligned == 0;
}

// A lower rank wins whatever the estimates say. Where the direct kernel does not suit the call, it
// is only a fallback. A route that overflows a gradient's room is the last.
enum Rank : int { kSuitedDirect, kHopperTiles, kAmpereTiles, kUnsuitedDirect, kOverflowing };

// `tiles` is the rank of the best tiled kernel that was built, with which a patch kernel competes.
inline std::pair<int, double> cost_of(const Work& work, const Device& device,
                                      const mm::Detail& detail, Rank tiles) {
  const View& filter = work.problem.filter;
  Rank rank = detail.traits & mm::kHopper ? kHopperTiles : kAmpereTiles;
  if (detail.traits & mm::kDirect) {
    const bool competes = detail.traits & mm::kPatches && !fills_tiles(filter);
    rank = suits_direct(filter, detail) ? kSuitedDirect : competes ? tiles : kUnsuitedDirect;
    // The patch kernels never overflow, and their search takes a while.
    if (detail.traits & mm::kPatches && rank != tiles) return {rank, 0};
  }
  const Choice choice{0, nullptr, device};
  Queue queue = planning_queue(choice, detail);
  if (work(queue) != KS_OK) return {kOverflowing, __builtin_inf()};
  return queue.most_used > queue.room ? std::pair<int, double>(kOverflowing, queue.most_used)
                                      : std::pair<int, double>(rank, queue.cycles);
}

inline ks_status choose_keys(const Table& table, const mm::Detail* details, const Call& call,
                             const Work& work, const Device& device, std::int32_t forced,
                             std::int64_t* keys) {
  const Problem& problem = work.problem;
  const std::int64_t asked[] = {call.op,
                                call.activation,
                                call.a.tensor->dtype,
                                is_split(call) ? KS_I16 : call.b.tensor->dtype,
                                call.out.tensor->dtype,
                                call.direction,
                                problem.rank};
  const auto differs = [&](std::size_t route, int key) {
    return table.values[route * mm::kKeys + key] != asked[key];
  };
  // Gives the key of the tile, or 0.
  const auto find_tile = [&]() -> std::int64_t {
    // A tuning file's problems are compared by these sizes, which must match the planner's
    // `Geometry::coordinates`.
    const View &filter = problem.filter, &output = problem.output;
    const std::int64_t positions = std::max<std::int64_t>(output.positions(), 1);
    const std::int64_t sizes[] = {filter.extents[kGroup], output.extents[kImage] * positions,
                                  filter.extents[kImage], filter.extents[kChannel],
                                  filter.positions(),     problem.input.positions() / positions};
    Rank tiles = kAmpereTiles;
    const auto find = [&](auto cost) {
      return mm::find_cheapest(table, details, device, forced, sizes, differs, cost, keys);
    };
    find([&](const mm::Detail& detail) {
      if (detail.traits & mm::kHopper) tiles = kHopperTiles;
      return std::pair(0, 0.0);
    });
    const auto cost = [&](const mm::Detail& detail) {
      return cost_of(work, device, detail, tiles);
    };
    return find(cost) ? keys[mm::kKeys - 1] : 0;
  };
  const std::uint64_t known = fingerprint(
      {&problem.input, &problem.filter, &problem.output, &problem.addend}, problem.motions,
      {reinterpret_cast<std::intptr_t>(details), forced, device.error, device.ordinal, asked[0],
       asked[1], asked[2], asked[3], asked[4], asked[5], asked[6]});
  keys[mm::kKeys - 1] = mm::remembered(known, find_tile);
  std::copy_n(asked, mm::kKeys - 1, keys);
  if (keys[mm::kKeys - 1] != 0) return KS_OK;
  KS_TRY(mm::check_possible("a convolution", call, asked, {}));
  KS_TRY(check_gradient_dtype(call));
  return mm::not_covered(table, asked, differs, nullptr);
}

}  // namespace ks::cv
