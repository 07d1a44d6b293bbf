// One measurement, as time_layouts.cu writes it and fit_timings.cpp reads it.
#pragma once

#include "kernsmith/conv/patch/estimate.h"

struct TimedLayout {
  int problem;  // The measurements of one problem follow each other, and have the same number.
  ks::cv::patch::Job job;
  ks::cv::patch::Layout layout;
  double seconds;

  double cycles(const ks::cv::patch::Timings& timings) const { return estimate(job, layout, {job, layout}, timings); }
};
