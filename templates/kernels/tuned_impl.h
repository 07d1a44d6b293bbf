// The definitions behind tuned.h. One object of a library includes this.
#pragma once

#include "dispatch_impl.h"
#include "tuned.h"

namespace ks {
namespace {

// Approximates a scaled logarithm without libm, since a double's bits grow as its logarithm does.
// The result has the size's sign, and is 0 only for 0.
double logarithm(std::int64_t size) {
  const double magnitude = __builtin_fabs(static_cast<double>(size)) + 1;
  std::int64_t bits;
  __builtin_memcpy(&bits, &magnitude, sizeof bits);
  const double above_one = bits - (std::int64_t{1023} << 52);
  return size < 0 ? -above_one : above_one;
}

double least_distance(const Table& table, std::size_t route, const Device& device,
                      const std::int64_t* sizes, bool is_exact) {
  if (table.tuning == nullptr) return kNotTuned;
  const Tuning& tuning = *table.tuning;
  std::size_t first = 0;
  for (std::size_t end = tuning.count; first < end;) {
    const std::size_t middle = (first + end) / 2;
    if (tuning.problems[middle].route < route) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  const bool has_device = device.error == cudaSuccess;
  if (has_device && !any_runs_on(archs_of(table, route), device.sm)) return kNotTuned;
  double least = kNotTuned;
  for (std::size_t at = first; at < tuning.count && tuning.problems[at].route == route; ++at) {
    const Tuned& problem = tuning.problems[at];
    if (has_device && (device.sm < problem.sm || device.sm >= problem.until)) continue;
    const std::int64_t* tuned = tuning.sizes + at * tuning.size_count;
    // The logarithms of two large sizes can be equal though the sizes are not.
    if (is_exact && compare(sizes, tuned, tuning.size_count) != 0) continue;
    double distance = 0;
    for (int size = 0; size < tuning.size_count; ++size) {
      distance += __builtin_fabs(logarithm(sizes[size]) - logarithm(tuned[size]));
    }
    if (least == kNotTuned || distance < least) least = distance;
  }
  return least;
}

}  // namespace

double tuned_distance(const Table& table, std::size_t route, const Device& device,
                      const std::int64_t* sizes) {
  return least_distance(table, route, device, sizes, false);
}

bool find_tuned(const Table& table, const std::int64_t* keys, const std::int64_t* sizes,
                bool is_exact, Choice* choice) {
  const Device device = current_device();
  double least = kNotTuned;
  for (std::size_t route = first_route(table, keys, table.decisive);
       answers(table, route, keys, table.decisive); ++route) {
    const double distance = least_distance(table, route, device, sizes, is_exact);
    if (distance == kNotTuned || (least != kNotTuned && distance >= least)) continue;
    least = distance;
    *choice = {route, table.routes[route].instance, device};
  }
  return least != kNotTuned;
}

}  // namespace ks
