// What the parts of a product take, in cycles of a Hopper GPU.
//
// tests/benchmarks/fit_timings.h fits these to measurements; docs/architecture.md has the command.
#pragma once

#include <algorithm>

namespace ks::mm {

constexpr double kTimedMultiprocessors = 132;
// The estimates of kernels leave out this time, which a call pays for each.
constexpr double kLaunchCycles = 2500;

struct Timings {
  // A slice takes as long as the slowest of these.
  double column = 0.699;         // The tensor cores multiply 64 rows by one column.
  double promoting = 1.09;       // They take this multiple where e4m3 has one set of partial sums.
  double row = 1.44;             // A block loads one row.
  double shared_row = 0.394;     // A block gets one row from its partner.
  double ragged = 0.45;          // A row that straddles cache lines takes this much longer.
  double short_row = 0.415;      // So does a convolution's row that ends within its slice.
  double zero_filling = 1.95;    // So does a row that TMA must fill with zeros.
  double paired_slice = 37.7;    // The blocks of a pair of narrow tiles wait for each other.
  double gathering_taps = 1.36;  // A convolution's input takes this multiple of a row's time.
  double turns = 0.744;          // Rows take this multiple where warpgroups take turns.
  double loop = 116;             // One warpgroup goes round its loop, however narrow the tile.
  double long_loop = 298;        // Two warpgroups do.
  double load_latency = 1364.9;  // A stage is refilled, while the others are in use.
  // The whole GPU takes this long for a thousand bytes.
  double memory = 0.335;
  double writing = 0.482;  // A byte that it writes counts this many times.
  double shared_lines =
      0.00104;                   // It counts this much more if two tiles end within one cache line.
  double narrow_writing = 1.47;  // So it does if a tile has only one line of each row.
  double cache = 0.0791;
  // An epilogue starts, and stores one byte of each of a warp's rows.
  double epilogue = 295;
  double stored_byte = 3.94;
  double stored_element = 14.9;  // It stores one column without TMA.
  double clipping = 183;         // A tile ends within a box of the output.
  // A launch pays for these only once.
  double large_tile = 194;
  double pairing = 156;
  double crowding = 332;  // A block leaves no room for the next kernel to start early.
  double block = 2.63;    // One of the blocks that start together is set up.
  // A cluster adds its sums: once, for each column that a warp sends, and for each block.
  double splitting = 1087;
  double sent_column = 12.4;
  double split = 64.7;
  // Parts pass through the workspace: once, and for each column of a part that a block adds.
  double adding = 3276.6;
  double added_column = 21.9;
  // A thread for each pair adds them instead: once, for each round of blocks, and for each part.
  double adding_pairs = 351;
  double round_of_pairs = 1780;
  double added_pair = 49.7;
  // A gathering block waits once, and for each slice. It keeps its multiprocessor busy once,
  // and for each slice of words or of single elements.
  double gathering_block = 0.00102;
  double gathering_latency = 2920.4;
  double gathered_a = 1.41;  // The rows of A take this share of the time of B's.
  double gathering_epilogue = 323;
  double gathered_words = 264;
  double gathered_elements = 242;
  // Work that overlaps still delays the longer work by this share, within a slice and in all.
  double slice_interference = 2.12;
  double interference = 0.579;
  // Warpgroups that take turns spread their stores over time.
  double interference_in_turns = 0.48;
};

// Gives the time of two pieces of work that overlap, where the shorter delays the longer by
// `share`.
inline double overlapped(double one, double other, double share) {
  const double longer = std::max(one, other), shorter = std::min(one, other);
  return longer + share * shorter * shorter / (longer + 1);
}

}  // namespace ks::mm
