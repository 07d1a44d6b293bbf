// What the parts of a chain take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::chaining {

struct Timings {
  // The tensor cores multiply 64 rows and 32 bytes of K by one column, and read that much of A.
  double column = 0.6;
  double reading_a = 8;
  // A warpgroup finishes one column of the middle. It takes more for each step of an activation,
  // each vector, and to requantise or to shift.
  double middle_column = 1.5;
  double activation_step = 0.5;
  double vector = 1.5;
  double integer_column = 4;
  double wide_column = 12;
  // It finishes one column of the output, stores one byte of it, or stores it without TMA.
  double output_column = 2;
  double stored_byte = 1;
  double stored_element = 14;
  double sharing = 0.6;  // Warpgroups delay each other by this share of that time.
  // A warpgroup waits once for each slice, each piece and each tile.
  double slice = 50;
  double piece = 300;
  double tile = 400;
  // A block loads one row of A, and one of the weights.
  double row = 1.6;
  double weight_row = 1.6;
  // A stage is refilled from memory, or from L2, while the others are in use.
  double input_latency = 1400;
  double weight_latency = 900;
  // This share of the loads that a short ring cannot start early adds to a tile's time.
  double exposed = 0.8;
  double exposed_in_turns = 0.1;
  double turn = 0.5;  // The last to take a turn ends this share of a tile's loads later.
  // The whole GPU takes this long to read a thousand bytes, and to write them.
  double reading = 0.42;
  double writing = 0.45;
  // A launch pays for these once: itself, each warpgroup, and each row of the weights it keeps.
  double start = 2000;
  double group = 100;
  double kept_row = 1.6;
  // Work that overlaps still delays the longer work by this share: in a tile, with its loads, and
  // in all.
  double tile_interference = 0.3;
  double load_interference = 0.3;
  double interference = 0.3;
  // The mma.sync kernel multiplies one column, loads one row, and waits for each stage and once.
  double ampere_column = 1.5;
  double ampere_row = 3;
  double ampere_stage = 600;
  double ampere_start = 3000;
  // Separate kernels take this multiple of their own estimates on each engine, and this much more
  // for each. A thousand bytes of the middle save this much if they stay in L2, and take this
  // long to pass through the gate.
  double separate = 1;
  double ampere_separate = 1;
  double separate_launch = 100;
  double cached = 0.1;
  double gating = 1.2;
};

}  // namespace ks::chaining
