// Finds the route that should be fastest among those that answer a request.
#pragma once

#include <algorithm>
#include <utility>

#include "../../tuned.h"
#include "launch.h"

namespace ks::mm {

// Writes the keys of the best route to `keys`, and gives false if no route answers the request.
// `differs(route, key)` says whether a route has another value for one of the keys before the tile.
// `cost(detail)` gives a route's rank, from 0 to 8, and the cycles that decide within a rank.
// `forced` is the only tile allowed, or 0.
template <class OwnDetail, class Differs, class Cost>
bool find_cheapest(const Table& table, const OwnDetail* details, const Device& device,
                   std::int32_t forced, const std::int64_t* sizes, Differs differs, Cost cost,
                   std::int64_t* keys) {
  // A measurement beats any estimate. Among tuned routes, the problem nearest to `sizes` decides.
  constexpr int kTunedRank = -1;
  // A route for another GPU cannot run. It is the last resort, so that the error can name it.
  constexpr std::pair<int, double> kOtherGpu{9, 0}, kNone{10, 0};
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
    const std::pair<int, double> own = !runs                   ? kOtherGpu
                                       : distance != kNotTuned ? std::pair(kTunedRank, distance)
                                                               : cost(details[route]);
    if (own >= least) continue;
    least = own;
    std::copy_n(built, kKeys, keys);
  }
  return least != kNone;
}

}  // namespace ks::mm
