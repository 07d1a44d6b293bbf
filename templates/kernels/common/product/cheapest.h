// Finds the route that should be fastest among those that answer a request.
#pragma once

#include <algorithm>
#include <utility>

#include "../../tuned.h"
#include "launch.h"

namespace ks::mm {

// `differs(route, key)` says whether a route lacks one of the keys before the tile. `cost(detail)`
// gives a rank below 9, and the cycles that decide within it. A tuned choice for the nearest
// `sizes` comes before both.
template <class Differs, class Cost>
bool find_cheapest(const Table& table, const Detail* details, const Device& device,
                   std::int32_t forced, const std::int64_t* sizes, Differs differs, Cost cost,
                   std::int64_t* keys) {
  // A route for another GPU is the last resort, for its message.
  constexpr std::pair<int, double> kElsewhere{9, 0}, kNone{10, 0};
  std::pair<int, double> least = kNone;
  for (std::size_t route = 0; route < table.route_count; ++route) {
    const std::int64_t* built = table.values + route * kKeys;
    bool fits = forced == 0 || built[kKeys - 1] == forced;
    for (int key = 0; fits && key < kKeys - 1; ++key) fits = !differs(route, key);
    if (!fits) continue;
    const bool runs = device.error != cudaSuccess ||
                      (any_runs_on(table.archs + table.routes[route].archs, device.sm) &&
                       fits_shared_memory(details[route], device));
    const double distance = tuned_distance(table, route, device, sizes);
    const std::pair<int, double> own = !runs                   ? kElsewhere
                                       : distance != kNotTuned ? std::pair(-1, distance)
                                                               : cost(details[route]);
    if (own >= least) continue;
    least = own;
    std::copy_n(built, kKeys, keys);
  }
  return least != kNone;
}

}  // namespace ks::mm
