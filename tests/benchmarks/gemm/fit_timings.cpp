// Fits the timings of products to the measurements of time_divisions.cu. Its arguments are their
// file and timings.h, which it prints with the new values.
#include "../fit_timings.h"

#include "timed_division.h"

int main(int, char** words) { fit_timings<ks::mm::Timings, TimedDivision>(words[1], words[2]); }
