// What the parts of a chain take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::chaining {

struct Timings {
  // The tensor cores multiply 64 rows and 32 bytes of K by one column.
  double column = 0.256;
  // A warpgroup finishes one column of the middle. It takes more for each step of an activation,
  // for each vector, and to requantise or to shift.
  double middle_column = 4.41;
  double activation_step = 0.943;
  double vector = 5.21;
  double integer_column = 4.12;
  double wide_column = 22.8;
  // It finishes one column of the output, and stores one byte of it.
  double output_column = 6.76;
  double stored_byte = 1.05;
  // The warpgroups delay each other by this share of that time, and besides by this much for each
  // tile.
  double sharing = 0.576;
  double busy_tile = 179;
  // A warpgroup waits once for each slice, each piece and each tile.
  double slice = 206;
  double piece = 387;
  double tile = 163;
  // A block loads one row of A, this multiple for a convolution, and one row of the weights.
  double row = 1.3;
  double tap_row = 1.1;
  double weight_row = 1.95;
  // Its threads start the loads of a tile, and of a slice.
  double loading_tile = 400;
  double loading_slice = 80;
  // A stage is refilled from memory, or from L2, while the others are in use.
  double input_latency = 2070;
  double weight_latency = 1310;
  // This share of the loads that a short ring cannot start early adds to a tile's time.
  double exposed = 0.379;
  double exposed_in_turns = 0.1;
  // The whole GPU moves a thousand bytes of memory, loads them from L2, and loads them again.
  double memory = 0.267;
  double cache = 0.12;
  double reloading = 0.426;
  double streaming = 0.0449;  // It loads that much of the weights.
  // A launch pays for these once: itself, each warpgroup, and each row of the weights it keeps.
  double start = 347;
  double group = 315;
  double kept_row = 1.11;
  // Work that overlaps still delays the longer work by these shares: products and epilogues, one
  // warpgroup and all of them, a tile and its loads, and the kernel and the memory.
  double issue_interference = 0.944;
  double tile_interference = 0.653;
  double load_interference = 0.309;
  double interference = 0.287;
  // The mma.sync kernel multiplies one column, takes this multiple of the epilogues' time, loads
  // one row, and waits for each stage and once.
  double ampere_column = 1.13;
  double ampere_epilogue = 0.959;
  double ampere_row = 0.395;
  double ampere_stage = 705;
  double ampere_start = 1440;
  double ampere_interference = 0.73;
  // On each engine, separate kernels take this multiple of their own estimates, and this much more
  // for each launch. Those of mma.sync also take time for a thousand outputs.
  double separate = 1.12;
  double separate_launch = 2710;
  double ampere_separate = 1.55;
  double ampere_launch = 1990;
  double ampere_output = 1.53;
  // A narrow stage takes this much more for a thousand slices of a row, and rows of integers.
  double narrow_slice = 3;
  double narrow_integers = 69.4;
  // A thousand outputs take this much more to requantise, to shift, or for each term.
  double integer_output = 0.292;
  double wide_output = 3.88;
  double term = 0.6;
  // The gated form has one more launch, which multiplies a thousand bytes in this time.
  double gate_launch = 796;
  double gating = 1.89;
};

}  // namespace ks::chaining
