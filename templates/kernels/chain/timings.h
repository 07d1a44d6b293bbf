// What the parts of a chain take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

namespace ks::chaining {

struct Timings {
  // The tensor cores multiply 64 rows and 32 bytes of K by one column.
  double column = 0.226;
  // A warpgroup finishes one column of the middle. It takes more for each step of an activation,
  // for each vector, and to requantise or to shift.
  double middle_column = 4.96;
  double activation_step = 0.977;
  double vector = 5.36;
  double integer_column = 3.44;
  double wide_column = 23.8;
  // It finishes one column of the output, and stores one byte of it.
  double output_column = 8.94;
  double stored_byte = 0.478;
  // The warpgroups delay each other by this share of that time, and besides by this much for each
  // tile.
  double sharing = 0.57;
  double busy_tile = 128;
  // A warpgroup waits once for each slice, each piece and each tile.
  double slice = 206;
  double piece = 399;
  double tile = 116;
  // A block loads one row of A, and one row of the weights.
  double row = 2.51;
  double weight_row = 0.206;
  // Its threads start the loads of a tile, and of a slice.
  double loading_tile = 133;
  double loading_slice = 125;
  // A stage is refilled from memory, or from L2, while the others are in use.
  double input_latency = 1770;
  double weight_latency = 1300;
  // This share of the loads that a short ring cannot start early adds to a tile's time.
  double exposed = 0.497;
  // The whole GPU moves a thousand bytes of memory, loads them from L2, and loads them again.
  double memory = 0.273;
  double cache = 0.134;
  double reloading = 0.367;
  double streaming = 0.0741;  // It loads that much of the weights.
  // A launch pays for these once: itself, each warpgroup, and each row of the weights it keeps.
  double start = 531;
  double group = 189;
  double kept_row = 1.04;
  // Work that overlaps still delays the longer work by these shares: products and epilogues, one
  // warpgroup and all of them, a tile and its loads, the memory and L2, and the kernel and both of
  // those.
  double issue_interference = 1.01;
  double tile_interference = 0.62;
  double load_interference = 0.285;
  double cache_interference = 0.602;
  double interference = 0.469;
  // The mma.sync kernel multiplies one column, takes this multiple of the epilogues' time, takes
  // longer to load a partial slice, and waits for each stage and once.
  double ampere_column = 1.32;
  double ampere_epilogue = 1.29;
  double ampere_partial = 600;
  double ampere_stage = 750;
  double ampere_start = 528;
  double ampere_interference = 0.212;
  // On each engine, separate kernels take this multiple of their own estimates, and this much more
  // for each launch and for a thousand outputs.
  double separate = 1.12;
  double separate_launch = 2700;
  double output = 0.0585;
  double ampere_separate = 1.48;
  double ampere_launch = 2220;
  double ampere_output = 1.94;
  // A narrow stage takes this much more for a thousand slices of a row, and rows of integers.
  double narrow_slice = 2.37;
  double narrow_integers = 88.6;
  // A thousand outputs take this much more to requantise, to shift, or for each term.
  double integer_output = 0.232;
  double wide_output = 3.94;
  double term = 0.589;
  // The gated form has one more launch, which multiplies a thousand bytes in this time.
  double gate_launch = 723;
  double gating = 1.75;
};

}  // namespace ks::chaining
