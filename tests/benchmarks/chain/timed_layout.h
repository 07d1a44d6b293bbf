// One measurement, as time_layouts.cu writes it and fit_timings.cpp reads it.
#pragma once

#include "kernsmith/chain/estimate.h"

struct TimedLayout {
  int problem;  // The measurements of one problem follow each other, and have the same number.
  ks::chaining::Detail detail;
  ks::chaining::Job job;
  ks::chaining::Layout layout;
  double copying;  // A fused call's copies are estimated at this many cycles.
  ks::chaining::SeparateJob separate;
  double seconds;

  double cycles(const ks::chaining::Timings& timings) const {
    return detail.is_fused() ? copying + estimate(job, detail, layout, timings)
                             : estimate(separate, detail, timings) - ks::mm::kLaunchCycles;
  }
};
