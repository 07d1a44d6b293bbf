// Chooses among the tiles that were built for a request.
#pragma once

#include "../common/correlation/correlate.h"
#include "../common/product/cheapest.h"
#include "directions.h"

namespace ks::cv {

// Says whether the filter's groups are so small that they would leave a tile almost empty.
inline bool suits_direct(const View& filter, const mm::Detail& direct) {
  return filter.extents[kGroup] > 1 &&
         filter.extents[kImage] * filter.extents[kChannel] <= direct.largest_direct_group;
}

// Estimates the clock cycles of a correlation on tiles. The direct kernel is chosen by
// `suits_direct` alone, so it needs no estimate.
inline double estimate(const Correlation& problem, const mm::Detail& detail, int multiprocessors) {
  mm::Rows result;
  as_rows(problem.out, detail, result);
  if (result.is_empty() || detail.traits & mm::kDirect) return 0;
  const std::int64_t tiles = mm::count_tiles(result, detail),
                     slices = count_slices(problem, form_of(problem, detail), detail);
  const std::int64_t parts = count_parts(tiles, slices, detail, multiprocessors);
  const double combining =
      parts > 1 ? detail.cost.combining_cycles + parts * detail.cost.part_cycles : 0;
  return combining +
         mm::estimate_tiles(tiles * parts, ceil_div(slices, parts), detail, multiprocessors);
}

inline ks_status choose_keys(const Table& table, const mm::Detail* details, const Call& call,
                             const Problem& problem, const Device& device, std::int32_t forced,
                             std::int64_t* keys) {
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
  const int multiprocessors = mm::count_multiprocessors(device);
  const Correlation first = count_phases(problem) > 0 ? correlation_of(problem, 0) : Correlation{};
  // A lower rank wins whatever the estimates say. Where the direct kernel does not suit the call,
  // it is only a fallback for a library that has no tiles.
  enum Rank : int { kSuitedDirect, kHopperTiles, kAmpereTiles, kUnsuitedDirect };
  const auto cost = [&](const mm::Detail& detail) {
    const Rank direct = suits_direct(problem.filter, detail) ? kSuitedDirect : kUnsuitedDirect;
    const Rank tiled = detail.traits & mm::kHopper ? kHopperTiles : kAmpereTiles;
    const int rank = detail.traits & mm::kDirect ? direct : tiled;
    return std::pair(rank, estimate(first, detail, multiprocessors));
  };
  // A tuning file's problems are compared by these sizes, which must match the planner's
  // `Geometry::coordinates`.
  const View &filter = problem.filter, &output = problem.output;
  const std::int64_t positions = std::max<std::int64_t>(output.positions(), 1);
  const std::int64_t sizes[] = {filter.extents[kGroup], output.extents[kImage] * positions,
                                filter.extents[kImage], filter.extents[kChannel],
                                filter.positions(),     problem.input.positions() / positions};
  if (mm::find_cheapest(table, details, device, forced, sizes, differs, cost, keys)) return KS_OK;
  KS_TRY(mm::check_possible("a convolution", call, asked, {}));
  KS_TRY(check_gradient_dtype(call));
  return mm::not_covered(table, asked, differs, nullptr);
}

}  // namespace ks::cv
