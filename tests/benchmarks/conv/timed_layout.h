// One measurement, as time_choices.cu writes it and fit_timings.cpp reads it.
#pragma once

#include "kernsmith/conv/patch/slides.h"

struct TimedLayout {
  int problem;  // The measurements of one problem follow each other, and have the same number.
  ks::cv::patch::Job job;
  ks::cv::patch::Layout layout;  // This has no stages if the call slid.
  double seconds;

  double cycles(const ks::cv::patch::Timings& timings) const {
    return layout.stages == 0 ? estimate_slides(job, timings)
                              : estimate(job, layout, {job, layout}, timings);
  }
};
