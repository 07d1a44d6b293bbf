// Deals the slides of depthwise.cuh to blocks, and estimates their time.
#pragma once

#include "estimate.h"

namespace ks::cv::patch {

// A block's weights may take this much shared memory, so that four blocks fit on any GPU.
constexpr int kSlideWeightBytes = 24 << 10;

inline std::int64_t count_taps(const Job& job) {
  return std::int64_t{job.sides[0].taps} * job.sides[1].taps * job.sides[2].taps;
}

// Each size is as in `Slide`, or in `Params`.
struct Slides {
  static constexpr int kResidents = 4;

  int spacing, period, runs, all_runs, chunks;
  std::int64_t along, count, columns, parts;
  std::int64_t turns;  // Each thread sums this many slides.

  explicit Slides(const Job& job) {
    // Eight chunks make a cache line.
    constexpr int kMostChunks = 8;
    const Job::Side& first = job.sides[0];
    const int shared = std::gcd(first.stride, first.dilation);
    const std::int64_t all_chunks = job.groups / 8, taps = count_taps(job);
    spacing = first.dilation / shared;
    period = std::min(first.stride / shared, first.taps);
    runs = ceil_div(first.taps, period * kRunTaps);
    all_runs = taps / first.taps * period * runs;
    along = ceil_div(first.outputs, kSlideOutputs * spacing);
    count = along * spacing * job.sides[1].outputs * job.sides[2].outputs * job.sides[3].outputs;
    chunks = even_share(all_chunks,
                        std::min<std::int64_t>(kMostChunks, kSlideWeightBytes / (taps * 8 * 4)));
    // In a small call, each block's weights would take most of the time.
    while (chunks > 2 && ceil_div(all_chunks, chunks) < job.multiprocessors &&
           count * chunks < 2 * kSlideThreads)
      chunks = ceil_div(chunks, 2);
    columns = ceil_div(all_chunks, chunks);
    const std::int64_t all_turns = ceil_div(count, kSlideThreads / chunks);
    turns = ceil_div(all_turns, std::clamp<std::int64_t>(kResidents * job.multiprocessors / columns,
                                                         1, all_turns));
    parts = ceil_div(all_turns, turns);
  }
};

inline double estimate_slides(const Job& job, const Timings& time = {}) {
  const Slides own(job);
  const double taps = count_taps(job),
               each = ceil_div(own.columns * own.parts, job.multiprocessors);
  const double busy =
      each * own.turns * (time.slide + own.all_runs * time.slide_run + taps * time.slide_tap);
  const double latency = time.slide_start + taps * own.chunks * time.slide_weight +
                         own.turns * (time.slide_latency + own.all_runs * time.run_latency);
  const double cycles =
      overlapped(busy, std::ceil(each / Slides::kResidents) * latency, time.slide_waiting);
  return overlapped(cycles, time.slide_memory / 1000 * count_bytes(job), time.interference);
}

}  // namespace ks::cv::patch
