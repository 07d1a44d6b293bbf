// Rounds sizes up to whole pieces. The numbers must not be negative.
#pragma once

#include <cstdint>

namespace ks {

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

}  // namespace ks
