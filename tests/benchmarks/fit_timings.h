// Fits a launcher's timings to measurements. A `Timed` is one measurement: it has the number of its
// `problem`, its `seconds`, and a function `cycles` that gives its estimate under some `Timings`.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <random>
#include <regex>
#include <vector>

#include "kernsmith/common/product/timings.h"
#include "require_ok.h"

template <class Timings>
using Values = std::array<double, sizeof(Timings) / sizeof(double)>;
template <class Timed>
using Problems = std::vector<std::vector<Timed>>;

constexpr double kCyclesPerSecond = 1.75e9;

struct Score {
  double loss = 0;
  // The estimate's choices take this multiple of the best times, in the geometric mean and at
  // worst.
  double mean = 0, worst = 0;
};

// The loss is mostly the time lost by the estimate's choices, blurred so that near ties count. A
// little of it is the estimate's own error, which keeps it sound on shapes that were not timed.
template <class Timings, class Timed>
Score score(const Values<Timings>& values, const Problems<Timed>& problems) {
  constexpr double kSharpness = 40, kErrorWeight = 0.3;
  Timings timings;
  std::memcpy(static_cast<void*>(&timings), values.data(), sizeof timings);
  Score total;
  for (const auto& all : problems) {
    double weights = 0, lost = 0, error = 0, least = INFINITY, chosen = 0;
    for (const Timed& it : all) {
      const double cycles = it.cycles(timings) + ks::mm::kLaunchCycles;
      const double expected = std::log(cycles / kCyclesPerSecond / all[0].seconds);
      const double found = std::log(it.seconds / all[0].seconds);
      const double weight = std::exp(-kSharpness * std::clamp(expected, -5.0, 5.0));
      weights += weight;
      lost += weight * found * (1 + 10 * found);
      error += (expected - found) * (expected - found);
      if (cycles < least) least = cycles, chosen = found;
    }
    total.loss += (lost / weights + kErrorWeight * 10 * error / all.size()) / problems.size();
    total.mean += chosen / problems.size();
    total.worst = std::max(total.worst, chosen);
  }
  return {total.loss, std::exp(total.mean), std::exp(total.worst)};
}

// Each problem's fastest measurement comes first.
template <class Timed>
Problems<Timed> read(const char* path) {
  Problems<Timed> problems;
  std::ifstream file(path, std::ios::binary);
  for (Timed it; file.read(reinterpret_cast<char*>(&it), sizeof it);) {
    if (problems.empty() || problems.back()[0].problem != it.problem) problems.emplace_back();
    auto& all = problems.back();
    all.push_back(it);
    if (it.seconds < all[0].seconds) std::swap(all[0], all.back());
  }
  return problems;
}

// Prints the header that declares `Timings`, with the values that fit the measurements best.
template <class Timings, class Timed>
void fit_timings(const char* measurements, const char* header_path) {
  constexpr int kTries = 6000;
  const Problems<Timed> problems = read<Timed>(measurements);
  const Timings before;
  Values<Timings> values;
  std::memcpy(values.data(), &before, sizeof before);
  Score best = score<Timings>(values, problems);
  std::cerr << "before: " << best.mean << " of the best times, " << best.worst << " at worst\n";
  std::minstd_rand random;
  for (int left = kTries; left > 0; --left) {
    Values<Timings> tried = values;
    std::normal_distribution<double> step(0, 0.02 + 0.3 * left / kTries);
    // Steps multiply, so a value that came near zero could never grow again.
    constexpr double kLeast = 1e-3;
    for (int changes = random() % 3; changes >= 0; --changes) {
      double& value = tried[random() % tried.size()];
      value = std::max(value * std::exp(step(random)), kLeast);
    }
    if (const Score own = score<Timings>(tried, problems); own.loss < best.loss)
      best = own, values = tried;
  }
  std::cerr << "after: " << best.mean << " of the best times, " << best.worst << " at worst\n";

  std::ifstream header(header_path);
  std::string rest{std::istreambuf_iterator<char>(header), {}};
  // The formatter may have moved a value to the next line.
  const std::regex field("(\\n  double \\w+ =)[^;]+");
  for (const double value : values) {
    std::smatch found;
    REQUIRE_OK(!std::regex_search(rest, found, field));
    std::cout.precision(value < 1000 ? 3 : 5);
    std::cout << found.prefix() << found[1] << ' ' << value;
    rest = found.suffix();
  }
  REQUIRE_OK(std::regex_search(rest, field));
  std::cout << rest;
}
