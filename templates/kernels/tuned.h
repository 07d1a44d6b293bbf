// Follows a tuning file: a call takes the route that was chosen for the nearest problem.
#pragma once

#include "dispatch.h"

namespace ks {

// One problem's choice, on the devices from `sm` to before `until`.
struct Tuned {
  std::uint32_t route;
  std::uint16_t sm, until;
};

struct Tuning {
  const Tuned* problems;  // sorted by route
  std::size_t count;
  const std::int64_t* sizes;  // `size_count` for each problem
  int size_count;
};

constexpr double kNotTuned = -1;

// From `sizes` to the nearest problem that chose this route for this device, or `kNotTuned`.
double tuned_distance(const Table& table, std::size_t route, const Device& device,
                      const std::int64_t* sizes) KS_SHARED(tuned_distance);

// Reads only the decisive keys. False if their request was not tuned for the current device, or
// with `is_exact`, not on these very sizes.
bool find_tuned(const Table& table, const std::int64_t* keys, const std::int64_t* sizes,
                bool is_exact, Choice* choice) KS_SHARED(find_tuned);

}  // namespace ks
