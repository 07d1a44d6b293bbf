// What the parts of a product take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

#include <algorithm>

namespace ks::mm {

constexpr double kTimedMultiprocessors = 132;

struct Timings {
  // A slice takes as long as the slowest of these.
  double column = 1.27;          // The tensor cores multiply 64 rows by one column.
  double row = 1.61;             // A block loads one row.
  double shared_row = 1.41;     // A block gets one row from its partner.
  double ragged = 0.376;  // A row that straddles cache lines takes this much longer.
  double zero_filling = 0.674;  // So does a convolution's row that ends within its slice.
  double gathering_taps = 1.15;  // A convolution's input takes this multiple of a row's time.
  double turns = 0.855;  // Rows take this multiple where warpgroups take turns.
  double loop = 127;             // One warpgroup goes round its loop, however narrow the tile.
  double long_loop = 281;        // Two warpgroups do.
  double load_latency = 1399.4;  // A stage is refilled, while the others are in use.
  // The whole GPU takes this long for a thousand bytes.
  double memory = 0.314;
  double writing = 1.06;  // A byte that it writes counts this many times.
  double shared_lines = 0.3;  // It counts this much more if two tiles end within one cache line.
  double cache = 0.0693;
  // An epilogue starts, and stores one byte of each of a warp's rows.
  double epilogue = 742;
  double stored_byte = 1.69;
  double stored_element = 4.24;  // It stores one column without TMA.
  double clipping = 164;  // A tile ends within a box of the output.
  // A launch pays for these only once.
  double large_tile = 342;
  double pairing = 123;
  double resident = 2.93e-05;
  double block = 2.9;  // One of the blocks that start together is set up.
  // A cluster adds its sums: once, for each column that a warp sends, and for each block.
  double splitting = 1328.8;
  double sent_column = 12.5;
  double split = 0.00902;
  // Parts pass through the workspace: once, and for each column of a part that a block adds.
  double adding = 2083.4;
  double added_column = 21.8;
  // A thread for each pair adds them instead: once, for each round of blocks, and for each part.
  double adding_pairs = 135;
  double round_of_pairs = 1715.6;
  double added_pair = 61.2;
  // A gathering block waits once, and for each slice. It keeps its multiprocessor busy once,
  // and for each slice of words or of single elements.
  double gathering_block = 224;
  double gathering_latency = 2200;
  double gathered_a = 0.7;  // The rows of A take this share of the time of B's.
  double gathering_epilogue = 357;
  double gathered_words = 350;
  double gathered_elements = 300;
  // Work that overlaps still delays the longer work by this share, within a slice and in all.
  double slice_interference = 0.4;
  double interference = 0.747;
};

// Gives the time of two pieces of work that overlap, where the shorter delays the longer by `share`.
inline double overlapped(double one, double other, double share) {
  const double longer = std::max(one, other), shorter = std::min(one, other);
  return longer + share * shorter * shorter / (longer + 1);
}

}  // namespace ks::mm
