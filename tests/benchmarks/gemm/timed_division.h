// One measurement, as time_divisions.cu writes it and fit_timings.cpp reads it.
#pragma once

#include "kernsmith/common/product/estimate.h"

struct TimedDivision {
  int problem;  // The measurements of one problem follow each other, and have the same number.
  ks::mm::Job job;
  ks::mm::Detail detail;
  ks::mm::Division division;
  double seconds;

  double cycles(const ks::mm::Timings& timings) const {
    return estimate(job, detail, division, timings);
  }
};
