// Fits the timings of chains to the measurements of time_layouts.cu. Its arguments are their file
// and timings.h, which it prints with the new values.
#include "../fit_timings.h"

#include "timed_layout.h"

int main(int, char** words) { fit_timings<ks::chaining::Timings, TimedLayout>(words[1], words[2]); }
