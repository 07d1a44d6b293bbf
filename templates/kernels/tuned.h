// Follows a tuning file: a call takes the route that was chosen for the nearest problem.
#pragma once

#include "dispatch.h"

namespace ks {

// The route that was chosen for one problem. It holds on devices from `sm` up to but not including
// `until`.
struct Tuned {
  std::uint32_t route;
  std::uint16_t sm, until;
};

struct Tuning {
  const Tuned* problems;  // These are sorted by route.
  std::size_t count;
  const std::int64_t* sizes;  // Each problem has `size_count` sizes here.
  int size_count;
};

// One size that differs by a factor of two gives about this distance.
constexpr double kDoubling = 0x1p52;

constexpr double kNotTuned = -1;

// Gives the distance from `sizes` to the nearest problem that chose this route for this device, or
// `kNotTuned` if none did.
double tuned_distance(const Table& table, std::size_t route, const Device& device,
                      const std::int64_t* sizes) KS_SHARED(tuned_distance);

// Finds the route that was chosen for the nearest problem, reading only the decisive `keys`. Gives
// false if their request was not tuned for the current device, or if `is_exact` is set and it was
// not tuned on these very sizes.
bool find_tuned(const Table& table, const std::int64_t* keys, const std::int64_t* sizes,
                bool is_exact, Choice* choice) KS_SHARED(find_tuned);

}  // namespace ks
